//! `BuildScript`, under the stable cargo and with no CLI.

use crate::support::host::{
    add_app, app, build_dependency, build_script, main_rs, module_of, without_toolchain,
};
use crate::support::{Printed, Project, SHADER, has_constant, manifest};
use snapbox::cmd::Command;

/// Asserts that the app's embedded module has the constant `value`.
#[track_caller]
fn assert_embeds(run: Command, value: f32) {
    let ran = run.assert().success();
    assert!(
        has_constant(&ran.get_output().stdout, value),
        "no {value} after:\n{}",
        ran.err()
    );
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn it_reruns_exactly_when_an_input_changes() {
    let project = app("reruns");
    let value =
        "include!(\"../../factor.in\") * helper::value() * env!(\"KILN_WORD\").len() as f32";
    let helper = "#![no_std]\npub const fn value() -> f32 { if cfg!(feature = \"more\") { 7.0 } else { 3.0 } }\n";
    project
        .package(
            "shader",
            "helper = { path = \"../helper\" }",
            &SHADER.replace("0.25", &format!("const {{ {value} }}")),
        )
        .package("helper", "[features]\nmore = []", helper)
        .write("factor.in", "0.5");
    let cargo = |args: &str, word: &str| project.cargo(args).env("KILN_WORD", word);
    assert_embeds(cargo("run", "a"), 1.5);
    cargo("build -v", "a")
        .assert()
        .success()
        .never_says("Running");
    project.edit("src/main.rs", "fn main", "// host only\nfn main");
    cargo("build -v", "a")
        .assert()
        .success()
        .says(&["Compiling reruns"])
        .never_says("build-script-build`");

    project.write("factor.in", "2.5");
    assert_embeds(cargo("run", "a"), 7.5);
    project.edit("helper/src/lib.rs", "3.0", "5.0");
    assert_embeds(cargo("run", "a"), 12.5);
    assert_embeds(cargo("run", "abc"), 37.5);
    project.edit(
        "shader/Cargo.toml",
        "\"../helper\"",
        "\"../helper\", features = [\"more\"]",
    );
    assert_embeds(cargo("run", "abc"), 52.5);
    project.edit("shader/src/lib.rs", "const {", "const { 2.0 *");
    assert_embeds(cargo("run", "abc"), 105.0);
    project.write("Cargo.lock", project.text("Cargo.lock"));
    cargo("build -v", "abc")
        .assert()
        .success()
        .never_says("Running");
    cargo("update helper", "abc").assert().success();
    project.edit("helper/Cargo.toml", "0.1.0", "0.1.1");
    cargo("build -v", "abc")
        .assert()
        .success()
        .says(&["build-script-build`"]);
    cargo("build -v", "abc")
        .assert()
        .success()
        .never_says("Running");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn warnings_and_errors_reach_the_user() {
    let project = app("diagnostics");
    project.edit(
        "shader/src/lib.rs",
        "*colour =",
        "let spare = 1;\n    *colour =",
    );
    project
        .cargo("build")
        .assert()
        .success()
        .says(&["unused variable: `spare`"]);
    project.edit("shader/src/lib.rs", "0.25", "true");
    project.cargo("build").assert().failure().says(&[
        "error[E0308]: mismatched types",
        "shader/src/lib.rs:7",
        "could not compile `shader`",
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn several_scripts_run_at_once_under_release_and_under_clippy() {
    let project = Project::workspace(&["first", "second", "third", "shader", "other"], "");
    add_app(&project, "first", "together-1", "shader", "");
    add_app(&project, "second", "together-2", "shader", "");
    add_app(&project, "third", "together-3", "other", "");
    project
        .package("shader", "", SHADER)
        .package("other", "", &SHADER.replace("0.25", "0.75"))
        .with_our_lockfile();
    project
        .cargo("build --release -j 4 -p together-*")
        .assert()
        .success();
    assert_embeds(project.cargo("run --release -p together-2"), 0.25);
    assert_embeds(project.cargo("run --release -p together-3"), 0.75);

    // Clippy would refuse this line, if it were let into the shader's build.
    project.edit("shader/src/lib.rs", "0.25)", "(|| { return 0.5; })())");
    let linted = project.cargo("clippy -p together-1 --message-format json -- -D warnings");
    assert!(has_constant(&module_of(&linted.assert().success()), 0.5));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_crate_can_build_itself_as_the_shader() {
    let project = Project::new();
    let engine = build_dependency();
    project
        .write("Cargo.toml", manifest("itself", &engine))
        .write("build.rs", build_script("itself"))
        .write("src/lib.rs", SHADER)
        .write("src/main.rs", main_rs("itself"))
        .with_our_lockfile();
    assert_embeds(project.cargo("run"), 0.25);
    project
        .cargo("build -v")
        .assert()
        .success()
        .never_says("Running");
    project.edit("src/lib.rs", "0.25", "0.5");
    assert_embeds(project.cargo("run"), 0.5);
}

#[cfg(target_os = "linux")]
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_shader_crate_can_come_from_a_registry() {
    let (dependency, config) = &*crate::workspaces::REGISTRY;
    let project = Project::new();
    let only_resolved = format!("[target.'cfg(any())'.dependencies]\n{dependency}");
    add_app(
        &project,
        ".",
        "from-a-registry",
        "registry-shader",
        &only_resolved,
    );
    project
        .write(".cargo/config.toml", config)
        .with_our_lockfile();
    assert_embeds(project.cargo("run"), 0.25);
    project
        .cargo("build -v")
        .assert()
        .success()
        .never_says("Running");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn without_a_toolchain_it_gives_the_command_and_skip_needs_none() {
    let project = app("no-toolchain");
    let cargo = |args: &str| without_toolchain(&project, project.cargo(args));
    for (name, value) in [("GPU_KILN_MODE", "skip"), ("DOCS_RS", "1")] {
        cargo("run")
            .env(name, value)
            .assert()
            .success()
            .stdout_eq("");
        assert!(!project.path(".no-cache/releases").exists());
    }
    cargo("build").assert().failure().says(&[
        "needs nightly-2026-08-15, which is not installed",
        "install it with: rustup toolchain install nightly-2026-08-15",
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_cli_works_inside_a_build_script() {
    let project = app("runs-the-cli");
    let script = format!(
        r#"fn main() {{
    let out = std::env::var("OUT_DIR").unwrap();
    let build = ["gpu", "build", "--shader-crate", "shader", "--output-dir", &out];
    assert!(std::process::Command::new({:?}).args(build).status().unwrap().success());
    println!("cargo::rustc-env=shader.spv={{out}}/shader.spv");
    println!("cargo::rustc-check-cfg=cfg(gpu_shaders)");
    println!("cargo::rustc-cfg=gpu_shaders");
}}"#,
        crate::support::binary()
    );
    project.write("build.rs", script);
    assert_embeds(project.cargo("run"), 0.25);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_example_tool_gets_a_compiler_and_a_cargo_command() {
    let project = Project::shader();
    let example = crate::support::checkout().join("crates/gpu-kiln/examples/own_tool.rs");
    let engine = build_dependency().replace("build-", "");
    let tool = format!(
        "[package]\nname = \"own-tool\"\nedition = \"2024\"\n[[bin]]\nname = \"own-tool\"\npath = {example:?}\n{engine}"
    );
    let outside = Project::new();
    outside.write("Cargo.toml", tool).with_our_lockfile();
    let ran = outside
        .cargo("run --")
        .arg(project.root())
        .assert()
        .success();
    ran.stdout_eq(snapbox::str![[r#"
compiler: rustc 1.99[..]
backend: [..]rustc_codegen_spirv[..]
shader v0.1.0 [..]
└── spirv-std v0.11.0
cargo tree: exit [..]: 0
shader: fragment shader `main_fs`

"#]]);
}
