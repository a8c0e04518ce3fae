//! Lowered code in the rest of the tool. `cargo xtask agree` checks its values.

use crate::support::{Printed, Project, checkout, manifest, validate};

/// A package whose GPU tests are `source`.
#[cfg(feature = "test-runner")]
fn tested(name: &str, dependencies: &str, source: &str) -> Project {
    let (project, path) = (Project::new(), checkout().join("crates/gpu-kiln-test"));
    let manifest = manifest(
        name,
        &format!("gpu-kiln-test.path = {path:?}\n{dependencies}"),
    );
    project
        .with_our_lockfile()
        .write("Cargo.toml", manifest)
        .write("src/lib.rs", source);
    project
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_stage_keeps_its_interface_and_code_that_needs_no_lowering_its_module() {
    let source = include_str!("fixtures/stages.rs");
    let settings = "[package.metadata.rust-gpu.build]\nmultimodule = true\n\
                    capabilities = [\"RayQueryKHR\", \"RuntimeDescriptorArray\"]\nextensions = [\"SPV_KHR_ray_query\"]";
    let project = Project::shader_with(settings);
    let build = |source: &str, flags: &str| {
        project.write("src/lib.rs", source);
        project
            .gpu(&format!("build -o out {flags}"))
            .assert()
            .success();
        let modules = ["compute", "vertex", "fragment", "query"].map(|it| format!("out/{it}.spv"));
        modules.iter().for_each(|it| validate(&project.path(it)));
        let interface = project
            .gpu(&format!("reflect --json {flags}"))
            .assert()
            .success();
        (interface.out(), modules.map(|it| project.bytes(&it)))
    };
    let indexed = source.replace(
        "for x in $all.iter() {",
        "for i in 0..$all.len() { let x = &$all[i];",
    );
    let plain = build(&indexed, "--strict-rust-gpu");
    assert!(plain == build(&indexed, ""));
    assert_eq!(plain.0, build(source, "").0);
    project.gpu("build --strict-rust-gpu").assert().failure();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_buffer_of_any_layout_keeps_its_rust_type_in_the_interface() {
    let source = "#![no_std]
        use spirv_std::{glam::Vec3, spirv};
        #[repr(C)] pub enum Shape { Ball(f32), Box(Vec3, u32) }
        #[repr(C)] pub struct Body { flags: u8, mass: f32, at: Vec3, shape: Shape }
        #[spirv(compute(threads(1)))]
        pub fn main(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] bodies: &mut [Body]) {
            for body in bodies {
                if let Shape::Box(size, _) = body.shape { body.at += size; body.flags = 1; }
            }
        }";
    let project = Project::shader_with("[package.metadata.rust-gpu.build]\nruns-on = [\"web\"]");
    project.write("src/lib.rs", source);
    let bindings = project.gpu("bindings -o bindings.rs").assert().success();
    bindings.never_says("warning");
    let text = project.text("bindings.rs");
    for part in [
        "pub struct Body",
        "pub flags: u8",
        "Body, size 40;",
        "min_size: 40,",
    ] {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
    assert!(!text.contains("rt::Need::"), "{text}");
}

#[test]
#[cfg(feature = "test-runner")]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_panic_in_core_has_its_message_and_the_users_line() {
    let project = tested("panics", "", include_str!("fixtures/panics.rs"));
    let printed = project.gpu("test").assert().code(101).out();
    for (line, message) in [
        (7, "assertion `left == right` failed\n  left: 6\n right: 7"),
        (
            10,
            "assertion `left != right` failed\n  left: -3\n right: -3",
        ),
        (13, "100% too far"),
        (16, "called `Result::unwrap()` on an `Err` value"),
        (19, "internal error: entered unreachable code: got 301"),
        (22, "range end index 5 out of range for slice of length 3"),
    ] {
        let (_, after) = printed
            .split_once(&format!("panicked at src/lib.rs:{line}:"))
            .expect(&printed);
        assert!(
            after.split_once('\n').unwrap().1.starts_with(message),
            "{printed}"
        );
    }
}

#[test]
#[cfg(feature = "test-runner")]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn published_crates_compute_what_they_do_on_the_cpu() {
    let source = include_str!("fixtures/crates.rs");
    let project = tested("published", include_str!("fixtures/crates.toml"), source);
    let printed = project.gpu("test --release").assert().success().out();
    let count = source.matches("#[gpu_test").count();
    assert!(
        printed.contains(&format!("ok. {count} passed")),
        "{printed}"
    );
}
