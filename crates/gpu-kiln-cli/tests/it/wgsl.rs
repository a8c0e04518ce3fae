//! WGSL, through `--emit` and through the backend's own target.

use crate::support::{Printed, Project, SHADER, validate};

const NAMES: &str = r#"#![no_std]
use spirv_std::{glam::Vec4, spirv};

pub mod blur {
    use super::*;
    #[spirv(fragment)]
    pub fn main_fs(colour: &mut Vec4) { *colour = Vec4::X; }
}
#[spirv(fragment)]
pub fn pass2(colour: &mut Vec4) { *colour = Vec4::Y; }
#[spirv(fragment)]
pub fn discard(colour: &mut Vec4) { *colour = Vec4::Z; }
"#;

/// Asserts that the manifest's names are those in the file that its field `path` names.
#[track_caller]
fn check_names(project: &Project, path: &str) {
    let manifest = project.json("out/manifest.json");
    let mut names = Vec::new();
    for item in manifest.as_array().unwrap() {
        let field = |name: &str| item[name].as_str().unwrap();
        let declaration = format!("fn {}(", field("wgsl_entry_point"));
        assert!(project.text(field(path)).contains(&declaration), "{item}");
        names.push((field("entry_point"), field("wgsl_entry_point")));
    }
    let expected = [
        ("blur::main_fs", "blur_main_fs"),
        ("discard", "discard_"),
        ("pass2", "pass2_"),
    ];
    assert_eq!(names, expected);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn one_compile_gives_both_formats_with_the_real_names() {
    let project = Project::shader();
    project.write("src/lib.rs", NAMES);
    project
        .gpu("build -o out --emit spirv,wgsl")
        .assert()
        .success();
    assert_eq!(
        project.list("out"),
        ["manifest.json", "shader.spv", "shader.wgsl"]
    );
    validate(&project.path("out/shader.spv"));
    check_names(&project, "wgsl_path");

    project
        .gpu("build -o out --emit wgsl --multimodule")
        .assert()
        .success();
    assert_eq!(
        project.list("out"),
        [
            "blur-main_fs.wgsl",
            "discard.wgsl",
            "manifest.json",
            "pass2.wgsl"
        ]
    );
    check_names(&project, "source_path");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_naga_target_gives_the_real_names_too() {
    let project = Project::shader();
    project.write("src/lib.rs", NAMES);
    for flag in ["--multimodule=false", "--multimodule"] {
        project
            .gpu("build -o out --target spirv-unknown-naga-wgsl")
            .arg(flag)
            .assert()
            .success();
        check_names(&project, "source_path");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_naga_cannot_translate_is_named_and_its_spirv_is_kept() {
    let project = Project::shader();
    let clock = "#[spirv(fragment)]\npub fn size(#[spirv(point_coord)] at: spirv_std::glam::Vec2, #[spirv(helper_invocation)] helper: bool, out: &mut f32) { *out = if helper { at.x } else { at.y }; }";
    project.write("src/lib.rs", [SHADER, clock].concat());
    project
        .gpu("build -o out --emit spirv,wgsl")
        .assert()
        .failure()
        .says(&["could not translate the entry point `size` to WGSL"]);
    assert_eq!(project.list("out"), ["manifest.json", "shader.spv"]);
    validate(&project.path("out/shader.spv"));
}
