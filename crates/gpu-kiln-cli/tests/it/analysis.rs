//! Cargo's other subcommands, for the SPIR-V target.

use crate::support::{Printed, Project, SHADER};

/// Code that only the SPIR-V target sees, with a lint in it.
const GPU_ONLY: &str = "\n/// Doubles.\n#[cfg(target_arch = \"spirv\")]\npub fn gpu_only(x: f32) -> f32 {\n    return x * 2.0;\n}\n";

fn project() -> Project {
    let project = Project::shader();
    project.write("src/lib.rs", [SHADER, GPU_ONLY].concat());
    project
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn check_speaks_cargos_json_as_an_editor_expects() {
    let project = project();
    project.gpu("check").assert().success();
    assert!(!project.path("shader.spv").exists());

    project.edit("src/lib.rs", "x * 2.0", "x > 2.0");
    let editor = "check --workspace --message-format=json-diagnostic-rendered-ansi --keep-going --all-targets";
    let printed = project.gpu(editor).assert().failure().out();
    let messages: Vec<serde_json::Value> = printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let error = messages
        .iter()
        .find(|message| message["message"]["code"]["code"] == "E0308");
    assert_eq!(
        error.unwrap()["message"]["spans"][0]["file_name"],
        "src/lib.rs"
    );
    assert_eq!(messages.last().unwrap()["reason"], "build-finished");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn clippy_warns_denies_and_fixes() {
    let project = project();
    project
        .gpu("clippy")
        .assert()
        .success()
        .says(&["warning: unneeded `return`"]);
    project
        .gpu("clippy -- -D warnings")
        .assert()
        .failure()
        .says(&["error: unneeded `return`"]);
    project
        .gpu("clippy --fix --allow-no-vcs")
        .assert()
        .success();
    assert!(project.text("src/lib.rs").contains("    x * 2.0\n"));
    project.gpu("clippy -- -D warnings").assert().success();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn doc_expand_and_any_other_subcommand_see_the_spirv_target() {
    let project = project();
    let expanded = project.gpu("expand").assert().success().out();
    assert!(
        expanded.contains("pub fn gpu_only") && expanded.contains("rust_gpu::spirv"),
        "{expanded}"
    );

    let said = project.gpu("doc --no-deps").assert().success().err();
    let index = said
        .lines()
        .find_map(|line| line.trim().strip_prefix("Generated "));
    assert!(project.text(index.unwrap()).contains("gpu_only"));

    let tree = project
        .gpu("cargo -- tree --depth 1")
        .assert()
        .success()
        .out();
    assert!(tree.contains("spirv-std v0.11.0"));
    project
        .gpu("cargo -- no-such-subcommand")
        .assert()
        .code(101);
}
