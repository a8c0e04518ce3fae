//! Flags, variables and manifest keys: what they accept, which wins, and how a mistake reads.

use crate::support::{Printed, Project, SHADER};
use serde_json::{Value, json};
use snapbox::cmd::Command;
use snapbox::str;

/// The settings that `explain` reports, each as its value.
#[track_caller]
fn settings(explain: Command) -> Value {
    let shown = explain.arg("--json").assert().success().out();
    let mut all = serde_json::from_str::<Value>(&shown).unwrap()["settings"].take();
    for setting in all.as_object_mut().unwrap().values_mut() {
        *setting = setting["value"].take();
    }
    all
}

#[test]
fn flag_beats_variable_beats_package_beats_workspace_even_at_the_default() {
    let project = Project::workspace(
        &["shader"],
        "[workspace.metadata.rust-gpu]\nprebuilt.mode = \"skip\"\n\
         build = { target = \"vulkan1.1\", multimodule = true, capabilities = [\"Int8\"], deny-warnings = true }",
    );
    let own = "[package.metadata.rust-gpu]\nprebuilt.mode = \"compile\"\n\
               build = { target = \"vulkan1.3\", multimodule = false, capabilities = [\"Int16\"] }";
    project.package("shader", own, SHADER);
    let explain = |flags: &str| project.gpu(&format!("explain -p shader {flags}"));

    let merged = settings(explain(""));
    assert_eq!(merged["target"], "spirv-unknown-vulkan1.3");
    assert_eq!(merged["multimodule"], false);
    assert_eq!(merged["capabilities"], json!(["Int16"]));
    assert_eq!(merged["deny-warnings"], true);
    assert_eq!(merged["mode"], "compile");
    assert_eq!(
        settings(explain("").env("GPU_KILN_MODE", "prebuilt"))["mode"],
        "prebuilt"
    );

    let flags = "--mode auto --target spirv-unknown-vulkan1.2 --deny-warnings=false";
    let flagged = settings(explain(flags).env("GPU_KILN_MODE", "prebuilt"));
    assert_eq!(flagged["mode"], "auto");
    assert_eq!(flagged["target"], "spirv-unknown-vulkan1.2");
    assert_eq!(flagged["deny-warnings"], false);
}

#[test]
fn every_key_of_the_incumbent_equals_its_flag() {
    let project = Project::shader_with(
        r#"[features]
gpu = []
[package.metadata.rust-gpu.install]
spirv_builder_version = "0.11.0"
rebuild-codegen = true
auto_install_rust_toolchain = true
clear-target = false
force-overwrite-lockfiles-v4-to-v3 = false
[package.metadata.rust-gpu.build]
release = false
target = "spirv-unknown-vulkan1.1"
features = ["gpu"]
default-features = false
deny_warnings = true
multimodule = true
preserve-bindings = true
spirv-metadata = "NameVariables"
capabilities = ["int8", "INT16"]
extensions = ["SPV_KHR_shader_clock"]
relax-struct-store = true
relax-logical-pointer = true
relax-block-layout = true
uniform-buffer-standard-layout = true
scalar-block-layout = true
skip-block-layout = true
extra-args = ["--no-spirv-opt"]
shader-panic-strategy = { DebugPrintfThenExit = { print-inputs = true, print-backtrace = true } }
"#,
    );
    let flags = "explain --shader-crate . --spirv-builder-version 0.11.0 --rebuild-codegen \
        --auto-install-rust-toolchain --no-clear-target --force-overwrite-lockfiles-v4-to-v3 --debug \
        --target vulkan1.1 --features gpu --no-default-features --deny-warnings --multimodule \
        --preserve-bindings --spirv-metadata name-variables --capabilities Int8 --capabilities Int16 \
        --extensions SPV_KHR_shader_clock --relax-struct-store --relax-logical-pointer \
        --relax-block-layout true --uniform-buffer-standard-layout --scalar-block-layout \
        --skip-block-layout --extra-args --no-spirv-opt \
        --shader-panic-strategy debug-printf+inputs+backtrace";
    let from_keys = settings(project.gpu("explain"));
    assert_eq!(from_keys["profile"], "dev");
    assert_eq!(from_keys["capabilities"], json!(["Int8", "Int16"]));
    assert_eq!(
        from_keys,
        settings(Project::shader_with("[features]\ngpu = []").gpu(flags))
    );
}

#[test]
fn a_misspelt_key_gets_its_line_and_the_nearest_name() {
    let project = Project::shader_with("[package.metadata.rust-gpu.build]\nmultimodul = true");
    project.gpu("build").assert().failure().stderr_eq(str![[r#"
error: unknown key `multimodul`
  --> [ROOT]/Cargo.toml:12
   |
12 | multimodul = true
   |
help: did you mean `multimodule`?

"#]]);
    project.edit(
        "Cargo.toml",
        "multimodul = true",
        "capabilities = [\"Flaot64\"]",
    );
    project.gpu("build").assert().failure().says(&[
        "unknown capability `Flaot64`",
        "Cargo.toml:12",
        "did you mean `Float64`?",
    ]);
    project.edit(
        "Cargo.toml",
        "capabilities = [\"Flaot64\"]",
        "toolchain = \"x\"",
    );
    project.gpu("build").assert().failure().says(&[
        "`toolchain` is in the wrong table",
        "[package.metadata.rust-gpu.install]",
    ]);
}

#[test]
fn a_misspelt_table_is_warned_of_every_time() {
    let project = Project::shader_with("[package.metadata.rust_gpu.build]\nmultimodule = true");
    for _ in 0..2 {
        project.gpu("show spirv-source").assert().success().says(&[
            "warning: `[package.metadata.rust_gpu]` is ignored: spell it `[package.metadata.rust-gpu]`",
        ]);
    }
}

#[test]
fn a_bad_value_names_the_setting_and_its_origin() {
    let project = Project::shader();
    project
        .gpu("build")
        .env("GPU_KILN_MODE", "fast")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: unknown value for `mode`: `fast` (from GPU_KILN_MODE)
help: use one of: auto, compile, prebuilt, skip

"#]]);
    project
        .gpu("build --target wasm32-unknown-unknown")
        .assert()
        .failure()
        .says(&["`target` must be a SPIR-V target"]);
}

#[test]
fn credentials_in_a_url_are_never_shown() {
    let project = Project::shader();
    let explain = project.gpu("explain -v");
    let store = "http://user:hunter2@127.0.0.1:1/shaders";
    let shown = explain.env("GPU_KILN_PREBUILT", store).assert().success();
    assert!(shown.out().contains("127.0.0.1:1/shaders"));
    assert!(!(shown.out() + &shown.err()).contains("hunter2"));
}
