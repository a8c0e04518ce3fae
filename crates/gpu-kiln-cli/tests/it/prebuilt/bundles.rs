//! Making and verifying bundles.

use super::{BUNDLE, Fixture, edited, files_in};
use crate::support::compiler::{INSTALLED, commit_all};
use crate::support::{Printed, Project, SHADER, validate};
use snapbox::cmd::Command;

/// `cargo gpu` in the fixture, with the real compiler.
pub fn compiling(fixture: &Fixture, args: &str) -> Command {
    let mut command = fixture.std_gpu(args);
    command.env("GPU_KILN_CACHE_DIR", &INSTALLED.cache);
    Command::from_std(command).env("GPU_KILN_TOOLCHAIN", &INSTALLED.toolchain)
}

fn manifest_of(bundle: &[u8]) -> serde_json::Value {
    serde_json::from_slice(&super::unpack(bundle)["bundle.json"]).unwrap()
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_bundle_is_the_same_from_any_folder_and_gives_what_a_compile_gives() {
    let (here, there) = (Fixture::new(), Fixture::new());
    there.source.edit("shader/src/lib.rs", "\n", "\r\n");
    for fixture in [&here, &there] {
        let made = compiling(fixture, "bundle -p shader -o @/new.kiln").assert();
        made.success().says(&["Bundled shader"]);
    }
    let bundle = here.outside.bytes("new.kiln");
    assert!(bundle == there.outside.bytes("new.kiln"));
    // The committed bundle was made with `--no-fast-path`.
    let [new, committed] = [&bundle[..], *BUNDLE].map(manifest_of);
    for part in ["files", "dirs", "variables"] {
        assert_eq!(new["discovered"][part], committed["discovered"][part]);
    }
    let listed = here.outside.run("tar", "-tzf new.kiln").assert().success();
    listed.stdout_eq("bundle.json\ninterface.json\nmodules/0.spv\nmodules/0.wgsl\n");

    for command in ["build -o @/out", "bindings -o @/out/bindings.rs"] {
        let compile = compiling(&here, &format!("{command} -p shader"));
        compile.assert().success();
        let prebuilt = format!("{command} -p shader --mode prebuilt --prebuilt @/new.kiln");
        there.gpu(&prebuilt).assert().success();
    }
    validate(&there.outside.path("out/shader.spv"));
    assert!(
        there
            .outside
            .text("out/bindings.rs")
            .contains("pub struct Tint")
    );
    for file in ["out/shader.spv", "out/shader.wgsl", "out/bindings.rs"] {
        assert!(
            here.outside.bytes(file) == there.outside.bytes(file),
            "{file}"
        );
    }

    let rebuilt = compiling(&here, "verify --rebuild @/new.kiln").assert();
    rebuilt.success().says(&["matches a compile of shader"]);
    let altered = edited(&bundle, |_, entries| {
        entries
            .get_mut("modules/0.wgsl")
            .unwrap()
            .extend(b"// more");
    });
    here.outside.write("altered.kiln", altered);
    here.gpu("verify @/altered.kiln").assert().success();
    let rebuilt = compiling(&here, "verify --rebuild @/altered.kiln").assert();
    rebuilt
        .failure()
        .says(&["the module `shader` differs", "was altered"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_build_scripts_and_path_attributes_read_is_listed() {
    let project = Project::shader_with("");
    let script = "fn main() {\n    println!(\"cargo::rerun-if-changed=.\");\n    \
                  println!(\"cargo::rerun-if-env-changed=SHADER_SEED\");\n}\n";
    let outside = Project::new();
    outside.write("far.rs", "pub const FAR: f32 = 0.5;\n");
    let module = format!(
        "#[path = {:?}]\nmod far;\n\n#[spirv",
        outside.path("far.rs")
    );
    project
        .write("build.rs", script)
        .write("tests/table.txt", "1")
        .edit("src/lib.rs", "#[spirv", &module)
        .edit("src/lib.rs", "0.25", "far::FAR");
    let gpu = |args: &str| project.gpu(args).env("SHADER_SEED", "a secret");
    gpu("bundle").assert().success();
    let first = project.bytes("shader.kiln");
    // The script reads the folder that now holds the bundle.
    gpu("bundle").assert().success();
    assert!(first == project.bytes("shader.kiln"));
    assert!(!manifest_of(&first).to_string().contains("a secret"));
    gpu("verify shader.kiln").assert().success();

    project
        .write("tests/table.txt", "2")
        .write("tests/more.txt", "");
    outside.edit("far.rs", "0.5", "0.6");
    let refused = gpu("verify shader.kiln").env("SHADER_SEED", "b").assert();
    refused.failure().says(&[
        "`tests/table.txt` differs",
        "`tests/more.txt` is new",
        "far.rs` differs",
        "SHADER_SEED has another value",
    ]);
}

#[test]
fn a_bundle_writes_only_its_modules_and_never_through_a_link() {
    let fixture = Fixture::new();
    let outside = &fixture.outside;
    for name in ["../escaped", "PATH=x", "a\ncargo::rustc-cfg=x"] {
        let renamed = edited(*BUNDLE, |all, _| all["modules"][0]["name"] = name.into());
        outside.write("bad.kiln", renamed);
        let refused = fixture.build_from("@/bad.kiln").assert().failure();
        refused.says(&["module"]).never_says("\ncargo::");
    }
    let stray = edited(*BUNDLE, |_, all| {
        drop(all.insert("../escaped".into(), vec![1]))
    });
    outside.write("bad.kiln", stray);
    let refused = fixture.build_from("@/bad.kiln").assert().failure();
    refused.says(&["stray entry `../escaped`"]);
    let all = [files_in(outside.root()), files_in(fixture.source.root())].concat();
    assert!(!format!("{all:?}").contains("escaped"));

    outside.write("precious", "mine").write("out/other", "");
    std::os::unix::fs::symlink(outside.path("precious"), outside.path("out/shader.spv")).unwrap();
    let refused = fixture.build_from("@/shader.kiln").assert().failure();
    refused.says(&["out/shader.spv", "left alone"]);
    let fetch = fixture.gpu("fetch -p shader --store @/shader.kiln -o @/precious");
    fetch
        .assert()
        .failure()
        .says(&["is not a bundle, so it is left alone"]);
    assert_eq!(outside.text("precious"), "mine");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn odd_entry_point_names_come_out_of_a_bundle_as_out_of_a_compile() {
    let project = Project::shader_with("[package.metadata.rust-gpu.build]\nmultimodule = true");
    let named = r#"fragment(entry_point_name = "-rf \"../up\"\nnext")"#;
    project.edit("src/lib.rs", "fragment", named);
    project.gpu("build -o target/compiled").assert().success();
    project.gpu("bundle").assert().success();
    let build = "build -o target/taken --mode prebuilt --prebuilt shader.kiln";
    project.gpu(build).assert().success();
    assert_eq!(project.list("target/taken").len(), 2);
    let bindings = "bindings -o target/taken.rs --mode prebuilt --prebuilt shader.kiln";
    project.gpu(bindings).assert().success();
    assert!(
        project
            .text("target/taken.rs")
            .contains(r#""-rf \"../up\"\nnext""#)
    );
    assert_eq!(
        project.list("target/taken"),
        project.list("target/compiled")
    );
}

#[test]
fn a_file_that_is_no_bundle_is_refused_with_the_cause() {
    let fixture = Fixture::new();
    let newer = edited(*BUNDLE, |manifest, _| manifest["format"] = 2.into());
    let outside = &fixture.outside;
    outside
        .write("text", "<html>")
        .write("short", &BUNDLE[..BUNDLE.len() / 2])
        .write("newer", newer);
    let huge = std::fs::File::create(outside.path("huge")).unwrap();
    huge.set_len(1 << 32).unwrap();
    outside.run("mkfifo", "pipe").assert().success();
    for (file, cause) in [
        ("absent", "it does not exist"),
        ("text", "it is not a gzip file"),
        ("short", "it is damaged"),
        ("newer", "format 2, which needs a newer gpu-kiln"),
        ("huge", "larger than the limit of 64 MiB"),
        ("pipe", "not a plain file"),
    ] {
        let refused = fixture.gpu(&format!("verify @/{file}")).assert().failure();
        refused.says(&["cannot be read as a bundle", cause]);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_workspace_is_bundled_and_published_as_the_workflow_does_it() {
    let library = "#![no_std]\npub use spirv_std::glam;\n";
    let project = Project::workspace(&["a", "b", "common"], "");
    project
        .package("a", "", SHADER)
        .package("b", "", &SHADER.replace("0.25", "0.5"))
        .package("common", "", library)
        .write(".gitignore", "target\n");
    let outside = Project::new();
    let public_key = super::make_key(&outside, "ci");
    let gpu = |args: &str| {
        let args = args.replace('@', &outside.root().display().to_string());
        project
            .gpu(&args)
            .env("GPU_KILN_PUBLIC_KEY", &public_key)
            .assert()
    };
    gpu("bundle --workspace -o @/bundles --sign-key @/ci.key").success();
    let files = ["a.kiln", "a.kiln.minisig", "b.kiln", "b.kiln.minisig"];
    assert_eq!(outside.list("bundles"), files);

    commit_all(project.root());
    let publish = "publish --workspace --locked --require-rev --store @/store";
    let printed = gpu(&format!("{publish} @/bundles/a.kiln @/bundles/b.kiln")).success();
    assert_eq!(printed.out().matches("fetchurl {").count(), 4);
    let again = gpu(&format!("{publish} --sign-key @/ci.key")).success();
    assert_eq!(
        again.says(&["a is already in", "b is already in"]).out(),
        printed.out()
    );

    let build = "build --workspace --mode prebuilt --prebuilt @/store --keep-going";
    gpu(build)
        .failure()
        .says(&["matches `common`", "set `shader = false`"]);
    project.package(
        "common",
        "[package.metadata.rust-gpu.build]\nshader = false",
        library,
    );
    gpu(build).success();
    project.assert_constant("target/gpu/b/b.spv", 0.5);
}
