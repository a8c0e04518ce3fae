//! The real backend, shared through a store.

use super::{Entries, make_key, pack};
use crate::support::compiler::INSTALLED;
use crate::support::{Printed, Project};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_backend_is_installed_only_if_the_users_key_signed_it_and_it_loads() {
    let (project, outside) = (Project::shader(), Project::new());
    let (ours, theirs) = (make_key(&outside, "ours"), make_key(&outside, "theirs"));
    let publish = |more: &str| {
        let args = format!(
            "publish --backend --json --store store --shader-crate {} {more}",
            project.root().display()
        );
        outside.gpu(&args).assert()
    };
    publish("").failure().says(&["it must be signed"]);
    let published = super::json(&publish("--sign-key ours.key").success());
    let path = published["file"]["path"].as_str().unwrap();

    // With no C++ compiler, a backend can only come from the store.
    let install = |store: &str, key: &str| {
        let variables = [
            ("GPU_KILN_CACHE_DIR", outside.path("cache")),
            ("GPU_KILN_TOOLCHAIN", INSTALLED.toolchain.clone()),
            ("GPU_KILN_PREBUILT", outside.path(store)),
            ("CXX", outside.path("none")),
        ];
        let install = project.gpu("install").envs(variables);
        install.env("GPU_KILN_BACKEND_KEY", key).assert()
    };
    let refused = |store: &str, key: &str, why: &str| {
        install(store, key)
            .failure()
            .says(&[why, "a C++ compiler is needed"]);
        assert!(outside.list("cache/backends").is_empty());
    };
    refused("store", &theirs, "not valid for any of `backend-keys`");
    let settings =
        format!("[package.metadata.rust-gpu.prebuilt]\nbackend-keys = [{ours:?}]\n[lints");
    project.edit("Cargo.toml", "[lints", &settings);
    refused("store", "", "put it in GPU_KILN_BACKEND_KEY");

    let library = INSTALLED.backend.file_name().unwrap().to_str().unwrap();
    let forge = |key: &serde_json::Value, name: &str| {
        let manifest = serde_json::json!({ "format": 1, "key": key, "compiler": "", "host": "", "backend": "" });
        let mut entries = Entries::from([("backend.json".into(), manifest.to_string().into())]);
        entries.extend([library, name].map(|name| (name.to_owned(), b"no library".to_vec())));
        outside.write(format!("forged/{path}"), pack(&entries));
    };
    let sign = || {
        outside
            .run("minisign", &format!("-S -s ours.key -m forged/{path}"))
            .assert()
            .success()
    };
    forge(&published["key"], library);
    refused("forged", &ours, "it is not signed");
    sign();
    refused("forged", &ours, "does not load here");
    forge(&"another".into(), library);
    sign();
    refused(
        "forged",
        &ours,
        "published for another rust-gpu, compiler or host",
    );
    forge(&published["key"], "spirv-/../../up.recipe");
    sign();
    refused("forged", &ours, "stray entry");

    let installed = install("store", &ours).success();
    installed
        .says(&["Fetched a signed backend"])
        .never_says("Building");
    let fetched = std::fs::read(installed.out().trim()).unwrap();
    assert!(fetched == std::fs::read(&INSTALLED.backend).unwrap());

    // Compiled dependencies serve a cache at the publisher's path, and the first store has another's.
    let with_store = |args: &str, store: &str| {
        let command = project
            .gpu(args)
            .env("GPU_KILN_CACHE_DIR", outside.path("cache"));
        let command = command.env("GPU_KILN_TOOLCHAIN", &INSTALLED.toolchain);
        let command = command.env("GPU_KILN_PREBUILT", outside.path(store));
        command
            .env("GPU_KILN_BACKEND_KEY", &ours)
            .assert()
            .success()
    };
    let build = "build --mode compile --spirv-metadata full";
    with_store(build, "store").says(&["Compiling core"]);
    let compiled = project.bytes("shader.spv");
    let key = outside.path("ours.key");
    with_store(
        &format!("publish --backend --sign-key {}", key.display()),
        "store",
    );
    let forget = || {
        outside
            .remove("cache/dependencies")
            .remove("cache/backends");
        project.remove("target").remove("shader.spv");
    };
    forget();
    let built = with_store(build, "store");
    built.says(&["Fetched a compiled `core`"]);
    assert_eq!(
        built.err().matches("Compiling").count(),
        1,
        "{}",
        built.err()
    );
    assert!(project.bytes("shader.spv") == compiled);

    // A project with other dependencies still gets `core`.
    forget();
    project.edit(
        "Cargo.toml",
        "[dependencies]",
        "[dependencies]\ncfg-if = \"1\"",
    );
    with_store(build, "store")
        .says(&["Compiling spirv-std"])
        .never_says("Compiling core");
}
