//! `cargo gpu build` on one package.

use crate::support::{Printed, Project, SHADER, disassemble, validate};
use snapbox::str;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_manifest_with_only_spirv_std_gives_valid_spirv() {
    let project = Project::shader();
    project
        .gpu("build")
        .assert()
        .success()
        .stdout_eq("")
        .says(&["Finished shader → shader.spv (1 entry point)"]);
    validate(&project.path("shader.spv"));
    snapbox::assert_data_eq!(
        project.text("manifest.json"),
        str![[r#"
[
  {
    "source_path": "shader.spv",
    "entry_point": "main_fs",
    "wgsl_entry_point": "main_fs"
  }
]
"#]]
    );
}

const DRAW: &str = r#"
pub mod draw {
    use super::*;
    #[spirv(vertex)]
    pub fn main_vs(#[spirv(position)] position: &mut Vec4) {
        *position = Vec4::W;
    }
}
"#;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn outputs_follow_the_entry_points_and_other_files_stay() {
    let project = Project::shader_with("[features]\ngpu = []");
    project
        .write("src/lib.rs", [SHADER, DRAW].concat())
        .write("build/mine.spv", "not the tool's");
    // `gpu` and `build` are values here, although cargo passes the same words before them.
    let build = "gpu build --features gpu --output-dir build -m list.json";
    project.gpu(build).assert().success();
    assert_eq!(
        project.list("build"),
        ["list.json", "mine.spv", "shader.spv"]
    );

    project.gpu(build).arg("--multimodule").assert().success();
    assert_eq!(
        project.list("build"),
        ["draw-main_vs.spv", "list.json", "main_fs.spv", "mine.spv"]
    );
    validate(&project.path("build/draw-main_vs.spv"));
    assert_eq!(
        project.json("build/list.json")[0],
        serde_json::json!({
            "source_path": "build/draw-main_vs.spv",
            "entry_point": "draw::main_vs",
            "wgsl_entry_point": "drawmain_vs",
        })
    );

    let before = project.modified("build/main_fs.spv");
    project.write("src/lib.rs", SHADER);
    project.gpu(build).arg("--multimodule").assert().success();
    assert_eq!(
        project.list("build"),
        ["list.json", "main_fs.spv", "mine.spv"]
    );
    assert_eq!(project.modified("build/main_fs.spv"), before);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn two_stages_of_one_name_both_reach_the_output() {
    let project = Project::shader();
    let source = [SHADER, DRAW].concat();
    project.write(
        "src/lib.rs",
        source.replace("(vertex)", "(vertex(entry_point_name = \"main_fs\"))"),
    );
    for (flag, modules) in [("--multimodule=false", 1), ("--multimodule", 2)] {
        project.gpu("build -o out").arg(flag).assert().success();
        assert_eq!(project.list("out").len(), modules + 1);
        let manifest = project.json("out/manifest.json");
        let mut stages = Vec::new();
        for item in manifest.as_array().unwrap() {
            let stage = item["stage"].as_str().unwrap();
            let text = disassemble(&project.path(item["source_path"].as_str().unwrap()));
            assert!(
                text.to_lowercase()
                    .contains(&format!("opentrypoint {stage}"))
            );
            stages.push(stage);
        }
        stages.sort_unstable();
        assert_eq!(stages, ["fragment", "vertex"]);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn diagnostics_read_as_cargos_and_a_failure_keeps_the_outputs() {
    let project = Project::shader();
    project.edit("src/lib.rs", "*colour =", "let spare = 1;\n    *colour =");
    for _ in 0..2 {
        let built = project.gpu("build").assert().success();
        built.says(&["warning: unused variable: `spare`", "--> src/lib.rs:6:9"]);
    }
    let denied = project.gpu("build --deny-warnings").assert().failure();
    denied.says(&["error: unused variable: `spare`"]);

    let good = project.bytes("shader.spv");
    project.write("src/lib.rs", SHADER.replace("0.25", "true"));
    project
        .gpu("build -q")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error[E0308]: mismatched types
[..]--> src/lib.rs:6:27
...
error: could not compile `shader` (lib) due to 1 previous error

"#]]);
    assert_eq!(project.bytes("shader.spv"), good);

    project.write("src/lib.rs", SHADER);
    project.gpu("build -q").assert().success().stderr_eq("");
    let coloured = project.gpu("build --color always").assert().success();
    coloured.says(&["\x1b["]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn code_that_needs_a_newer_compiler_is_told_which_one_is_pinned() {
    let project = Project::shader();
    project.edit("Cargo.toml", "edition", "rust-version = \"1.200\"\nedition");
    project.gpu("build").assert().failure().says(&[
        "requires rustc 1.200",
        "the shader's compiler is older than this code needs: rust-gpu 0.11.0 pins it to rustc 1.99",
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_crate_without_entry_points_is_told_how_to_get_one() {
    let project = Project::shader();
    project.write("src/lib.rs", "#![no_std]\nuse spirv_std as _;\n");
    project
        .gpu("build -q")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: `shader` has no entry point
help: mark a public function with a stage, [..]

"#]]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn features_and_link_options_reach_the_module() {
    let project = Project::shader_with("[features]\ndefault = [\"half\"]\nhalf = []\ntriple = []");
    let value = "(if cfg!(feature = \"half\") { 0.5 } else { 2.0 }) * (if cfg!(feature = \"triple\") { 3.0 } else { 1.0 })";
    project.edit("src/lib.rs", "0.25", value);
    for (flags, value) in [
        ("", 0.5),
        ("--all-features", 1.5),
        ("--no-default-features -F triple", 6.0),
    ] {
        project
            .gpu(&format!("build -j 1 {flags}"))
            .assert()
            .success();
        project.assert_constant("shader.spv", value);
    }

    let text = |flags: &str| {
        project.gpu(&format!("build {flags}")).assert().success();
        disassemble(&project.path("shader.spv"))
    };
    assert!(!text("").contains("OpName"));
    assert!(text("--spirv-metadata name-variables").contains("\"colour\""));
    let full = text("--spirv-metadata full");
    assert!(full.contains("pub fn main_fs"));
    assert!(!full.contains(project.root().to_str().unwrap()));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_target_capabilities_and_panic_strategy_reach_the_module() {
    let project = Project::shader();
    let source = SHADER
        .replace("colour: &mut", "x: f32, colour: &mut")
        .replace("0.25", "f32::from(x as u8)");
    project.write(
        "src/lib.rs",
        source.replace("*colour =", "assert!(x > 0.0, \"too small\");\n*colour ="),
    );
    project
        .gpu("build --target vulkan1.1 --capabilities int8 --shader-panic-strategy debug-printf --debug")
        .assert()
        .success();
    let text = disassemble(&project.path("shader.spv"));
    for part in [
        "Version: 1.3",
        "OpCapability Int8",
        "NonSemantic.DebugPrintf",
        "too small",
    ] {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn json_messages_are_cargos_and_one_more() {
    let project = Project::shader();
    let printed = project
        .gpu("build --message-format json --target-dir elsewhere")
        .assert()
        .success()
        .out();
    let messages: Vec<serde_json::Value> = printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let [dependencies @ .., own, finished, last] = &messages[..] else {
        panic!("{printed}")
    };
    let count = |reason: &str| (dependencies.iter().filter(|it| it["reason"] == reason)).count();
    assert!(count("compiler-artifact") > 1 && count("build-finished") == 0);
    assert_eq!(own["target"]["name"], "shader");
    let listing = project.json(own["filenames"][0].as_str().unwrap());
    assert!(project.bytes(listing["module"].as_str().unwrap()) == project.bytes("shader.spv"));
    assert_eq!(finished["success"], true);
    assert_eq!(last["reason"], "shader-built");
    assert_eq!(
        last["modules"],
        serde_json::json!([project.path("shader.spv")])
    );
    assert_eq!(last["entry_points"][0]["name"], "main_fs");
    assert!(project.path("elsewhere/gpu-kiln").is_dir() && !project.path("target").exists());

    // Neither format makes the other compile again.
    for format in ["human", "json"] {
        let again = project.gpu(&format!(
            "build -v --message-format {format} --target-dir elsewhere"
        ));
        again.assert().success().never_says("Dirty");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_release_build_embeds_sources_only_if_asked() {
    let project = Project::shader_with(
        "[profile.release]\ndebug = true\n[profile.release.package.shader]\ndebug = true\n\
         [profile.ship]\ninherits = 'release'",
    );
    for (flags, has_source, has_names) in [
        ("", false, false),
        ("--multimodule", false, false),
        ("--profile ship", false, false),
        ("--shader-panic-strategy debug-printf", false, false),
        ("--extra-args=--no-spirv-opt", false, false),
        ("--spirv-metadata name-variables", false, true),
        ("--spirv-metadata full", true, true),
    ] {
        project
            .remove("out")
            .gpu(&format!("build -o out {flags}"))
            .assert()
            .success();
        let name = project
            .list("out")
            .into_iter()
            .find(|it| it.ends_with(".spv"));
        let path = project.path("out").join(name.unwrap());
        crate::support::validate(&path);
        let text = crate::support::disassemble(&path);
        let found = (text.contains("Vec4::splat"), text.contains("OpName"));
        assert_eq!(found, (has_source, has_names), "{flags}");
    }
}
