//! Several shader crates at once, and shader crates that are dependencies.

use crate::support::{Printed, Project, SHADER, validate};

const HELPER: &str = "#![no_std]\nuse spirv_std as _;\npub fn half(x: f32) -> f32 { x / 2.0 }\n";

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn workspace_builds_each_shader_crate_with_its_own_settings() {
    let project = Project::workspace(
        &[
            "plain", "split", "reexport", "helper", "unused", "host", "left-out",
        ],
        "",
    );
    let reexport = "#![no_std]\npub use plain::*;\n";
    project
        .package("plain", "", SHADER)
        .package(
            "split",
            "[package.metadata.rust-gpu.build]\nmultimodule = true",
            SHADER,
        )
        .package("reexport", "plain = { path = \"../plain\" }", reexport)
        .package("helper", "", HELPER)
        .package("unused", "", "#![no_std]\n")
        .package("host", "", "pub fn host() -> String { String::new() }\n")
        .package(
            "left-out",
            "",
            "#![no_std]\ncompile_error!(\"left out\");\n",
        );
    project
        .gpu("build --workspace --exclude left-*")
        .assert()
        .success();
    assert_eq!(project.list("target/gpu"), ["plain", "reexport", "split"]);
    assert_eq!(
        project.list("target/gpu/split"),
        ["main_fs.spv", "manifest.json"]
    );
    validate(&project.path("target/gpu/reexport/reexport.spv"));

    project.gpu("build -p split").assert().success();
    validate(&project.path("main_fs.spv"));
    project
        .gpu("build -p plain -p split -o both")
        .assert()
        .success();
    assert_eq!(project.list("both"), ["plain", "split"]);
    project
        .gpu("build --manifest-path plain/Cargo.toml -o one")
        .assert()
        .success();
    assert_eq!(
        project.json("one/manifest.json")[0]["source_path"],
        "../one/plain.spv"
    );

    let both = "build -p left-out -p plain -j 1 -o after";
    project.gpu(both).assert().failure().says(&["left out"]);
    assert!(project.list("after").is_empty());
    project.gpu(both).arg("--keep-going").assert().failure();
    assert_eq!(project.list("after"), ["plain"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn two_crates_never_overwrite_each_others_module() {
    let project = Project::workspace(&["first", "second"], "");
    project
        .package("first", "", SHADER)
        .package("second", "", &SHADER.replace("0.25", "0.75"));
    project
        .gpu("build --multimodule -o out -p first")
        .assert()
        .success();
    project
        .gpu("build --multimodule -o out -p second")
        .assert()
        .failure()
        .says(&[
            "main_fs.spv` was written for `first` in",
            "own `output-dir`",
        ]);
    project.assert_constant("out/main_fs.spv", 0.25);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn crates_that_share_a_folder_share_its_manifest() {
    let project = Project::workspace(&["a", "b", "c"], "");
    let variant =
        "[package.metadata.rust-gpu.variants.split]\nmultimodule = true\noutput-dir = \"../out\"";
    project
        .package("a", variant, SHADER)
        .package("b", "", SHADER)
        .package("c", "", SHADER);
    let build = |args: &str| project.gpu(&format!("build {args}")).assert().success();
    let listed = |dir: &str| {
        let manifest = project.json(&format!("{dir}/manifest.json"));
        let items = manifest.as_array().unwrap().iter().map(|item| {
            let file = item["source_path"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap();
            format!("{}:{file}", item["package"].as_str().unwrap_or_default())
        });
        let mut items = Vec::from_iter(items);
        items.sort();
        items.join(" ")
    };
    build("-p a -o out");
    assert_eq!(listed("out"), ":a.spv");
    build("--workspace");
    std::thread::scope(|scope| {
        for args in ["-p b -o out", "-p c -o out", "-p a --variant split"] {
            scope.spawn(move || build(args));
        }
    });
    let all = "a.split:main_fs.spv a:a.spv b:b.spv c:c.spv";
    assert_eq!(listed("out"), all);
    let time = project.modified("out/manifest.json");
    build("-p b -o out").never_says("warning");
    assert_eq!(project.modified("out/manifest.json"), time);

    // A copy stands for a fresh clone, which this machine has no record of.
    crate::support::copy_dir(&project.path("out"), &project.path("copy"));
    build("-p b -o copy");
    assert_eq!(listed("copy"), all);

    project
        .remove("c")
        .remove("out/main_fs.spv")
        .edit("Cargo.toml", ", \"c\"", "");
    project.edit(
        "b/Cargo.toml",
        "[lints",
        "[lib]\nname = \"renamed\"\n[lints",
    );
    build("-p b -o out");
    assert_eq!(listed("out"), "a:a.spv b:renamed.spv");
    assert_eq!(
        project.list("out"),
        ["a.spv", "c.spv", "manifest.json", "renamed.spv"]
    );
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn resolver_1_does_not_turn_on_the_hosts_features() {
    let project = Project::workspace(&["shader", "helper"], "");
    let host_only = "helper = { path = \"../helper\" }\n\
        [target.'cfg(not(target_arch = \"spirv\"))'.dependencies]\nhelper = { path = \"../helper\", features = [\"std\"] }";
    project
        .edit("Cargo.toml", "resolver = \"3\"", "resolver = \"1\"")
        .package(
            "shader",
            host_only,
            &SHADER.replace("0.25", "helper::half(3.0)"),
        )
        .package(
            "helper",
            "[features]\nstd = []",
            &[HELPER, "#[cfg(feature = \"std\")] extern crate std;"].concat(),
        );
    project.gpu("build -p shader").assert().success();
    project.assert_constant("shader.spv", 1.5);
    project.edit("helper/src/lib.rs", "2.0", "4.0");
    project.gpu("build -p shader").assert().success();
    project.assert_constant("shader.spv", 0.75);
}

/// A registry that has the shader crate `registry-shader`, as the line that depends on it and
/// the configuration that names the registry.
#[cfg(target_os = "linux")]
pub static REGISTRY: std::sync::LazyLock<(&str, String)> = std::sync::LazyLock::new(|| {
    let source = Project::kept("registry-shader");
    source
        .write(
            "Cargo.toml",
            crate::support::manifest("registry-shader", "[workspace]"),
        )
        .write("src/lib.rs", SHADER);
    let index = crate::support::compiler::publish_locally(&source, "registry-shader");
    (
        "registry-shader = { version = \"0.1.0\", registry = \"local\" }",
        format!("[registries.local]\nindex = \"{index}\"\n"),
    )
});

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_dependency_from_a_registry_builds_and_its_folder_is_not_written_to() {
    let project = Project::shader_with(REGISTRY.0);
    project.write(".cargo/config.toml", &REGISTRY.1);
    let metadata = project
        .cargo("metadata --format-version 1")
        .assert()
        .success()
        .out();
    let manifest = metadata
        .split('"')
        .find(|text| text.ends_with("registry-shader-0.1.0/Cargo.toml"));
    let folder = std::path::Path::new(manifest.unwrap()).parent().unwrap();
    let listing = || {
        project
            .run("ls", "-lRA --full-time")
            .arg(folder)
            .assert()
            .success()
            .out()
    };
    let (before, lockfile) = (listing(), project.bytes("Cargo.lock"));

    project
        .gpu("build -p registry-shader --locked")
        .assert()
        .success();
    project
        .assert_constant("registry_shader.spv", 0.25)
        .remove("registry_shader.spv");
    project
        .gpu("build --shader-crate")
        .arg(folder)
        .assert()
        .success();
    validate(&project.path("registry_shader.spv"));
    assert_eq!(listing(), before);
    assert_eq!(project.bytes("Cargo.lock"), lockfile);
}
