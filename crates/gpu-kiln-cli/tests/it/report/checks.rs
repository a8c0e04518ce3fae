//! Whether a profile's `overflow-checks` and `debug-assertions` reach the shader. The GPU tests check
//! their results.

use crate::support::{Printed, Project, validate};

const SHADER: &str = "#![no_std]
use spirv_std::spirv;
#[spirv(compute(threads(1)))]
pub fn main(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] value: &mut u32) {
    debug_assert!(*value != 7, \"not seven\");
    *value = helper::square(*value) + 1;
}";

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_profiles_checks_apply_to_path_packages_or_a_warning_says_why_not() {
    let project = Project::shader_with(
        "helper.path = \"helper\"\n[package.metadata.rust-gpu.build]\nshader-panic-strategy = \"report\"\n\
         [profile.release.package.shader]\noverflow-checks = false\ndebug-assertions = false\n\
         [profile.release.package.helper]\noverflow-checks = false",
    );
    let helper = "#![no_std]\npub fn square(x: u32) -> u32 { x * x }";
    project
        .write("src/lib.rs", SHADER)
        .package("helper", "", helper);
    let build = |flags: &str| {
        let built = project.gpu(&format!("build {flags}")).assert().success();
        validate(&project.path("shader.spv"));
        let text = String::from_utf8_lossy(&project.bytes("shader.spv")).into_owned();
        let checks = ["not seven", "add with overflow", "multiply with overflow"];
        (checks.map(|check| text.contains(check)), built)
    };
    assert_eq!(build("").0, [false; 3]);

    project.edit("Cargo.toml", "false", "true");
    let (checks, built) = build("");
    assert_eq!(checks, [true; 3]);
    built.never_says("warning");
    let (checks, built) = build("--no-fast-path");
    assert_eq!(checks, [true, false, false]);
    built.says(&["the profile's `overflow-checks` is ignored"]);
}
