//! Whether a profile's `overflow-checks` and `debug-assertions` reach the shader. The GPU tests check
//! their results.

use crate::support::{Printed, Project, manifest, validate};

const SHADER: &str = "#![no_std]
use spirv_std::spirv;
#[spirv(compute(threads(1)))]
pub fn main(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] value: &mut u32) {
    debug_assert!(*value != 7, \"not seven\");
    *value = helper::square(*value) + 1;
}";

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_profiles_checks_apply_to_path_packages() {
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
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn without_reports_only_checks_that_are_meant_for_the_shader_apply() {
    let project = Project::new();
    let helper = "#![no_std]\npub fn square(x: u32) -> u32 { x * x }";
    project
        .package("helper", "", helper)
        .package("shader", "", SHADER);
    let module = |tables: &str, flags: &str| {
        let more = format!("helper.path = '../helper'\n[workspace]\n{tables}");
        project.write("shader/Cargo.toml", manifest("shader", &more));
        let build = project.gpu(&format!("build --shader-crate shader {flags}"));
        build.assert().success();
        project.bytes("shader.spv")
    };
    let plain = module("", "");
    let hardened = "[profile.release]\noverflow-checks = true\ndebug-assertions = true\n\
                    [profile.release.package.'*']\noverflow-checks = true\n";
    assert!(module(hardened, "") == plain);
    let reporting = module(hardened, "--shader-panic-strategy report");
    assert!(String::from_utf8_lossy(&reporting).contains("multiply with overflow"));

    let own = module(
        "[profile.release.package.shader]\noverflow-checks = true",
        "",
    );
    let named = "[profile.ship]\ninherits = 'release'\noverflow-checks = true";
    assert!(own != plain && module(named, "--profile ship") == own);
}
