//! Panics and prints that reach the host, and the tests that are built on them.

mod checks;
#[cfg(feature = "test-runner")]
mod gpu_tests;

use crate::interface::host;
#[cfg(target_os = "linux")]
use crate::support::Printed;
use crate::support::{Project, manifest, validate};
#[cfg(target_os = "linux")]
use gpu_kiln_report::Sites;

const SHADER: &str = include_str!("fixtures/shader.rs");

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_host_gets_panics_and_prints_through_wgpu_ash_and_hot_reload() {
    let settings = "[package.metadata.rust-gpu.build]\nruns-on = [\"wgpu\"]";
    let sources = [SHADER, include_str!("fixtures/host.rs")];
    let project = host("reporting", "reporting", settings, sources);
    let script = "fn main() -> gpu_kiln::Result<()> {
        gpu_kiln::BuildScript::new(\"reporting-shader\").report_in_debug_builds().run()
    }";
    project
        .write("build.rs", script)
        .write(
            "src/vulkan.rs",
            include_str!("../interface/fixtures/vulkan.rs"),
        )
        .cargo("run")
        .assert()
        .success()
        .stdout_eq(snapbox::file!["fixtures/host.stdout"]);
}

#[test]
#[cfg(target_os = "linux")]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn chromium_runs_the_wgsl_from_a_stripped_bundle() {
    let settings = "[package.metadata.rust-gpu.build]\nshader-panic-strategy = \"report\"\n\
                    emit = [\"spirv\", \"wgsl\"]\nspirv-metadata = \"none\"";
    let project = Project::shader_with(settings);
    // Browsers lack the push constants of this kernel.
    let divide = "#[spirv(compute(threads(1)))]\npub fn divide";
    let (source, _) = SHADER.split_once(divide).unwrap();
    project
        .write("src/lib.rs", source)
        .write("page.html", include_str!("fixtures/page.html"));
    let bundled = project.gpu("bundle -o shader.kiln").assert().success();
    bundled.says(&["the panics and prints of `main_vs` are not reported"]);
    let build = project.gpu("build --mode prebuilt --prebuilt shader.kiln");
    build.assert().success();
    validate(&project.path("shader.spv"));

    let buffer = crate::support::chromium::run(project.root(), "page.html");
    let [mut from_wgsl, mut from_spirv] = [(); 2].map(|()| Sites::default());
    from_wgsl.add_wgsl(&project.text("shader.wgsl"));
    let spirv = project.bytes("shader.spv");
    let words = spirv.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
    from_spirv.add_spirv(&Vec::from_iter(words));
    let expected = "\
[pixel (0, 0) of `main_fs`] point (0.5, 0.5), 100%
pixel (1, 0) of `main_fs` panicked at src/lib.rs:52:17:
index out of bounds: the len is 1 but the index is 1
thread 63 of `shift` panicked at src/lib.rs:12:15:
index out of bounds: the len is 64 but the index is 64
";
    for sites in [from_wgsl, from_spirv] {
        assert_eq!(sites.decode(&buffer).to_string(), expected);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_route_gives_the_same_module_and_a_committed_interface_has_no_report_buffer() {
    let project = Project::new();
    let bindings = "[package.metadata.rust-gpu.bindings]\ninterface = \"interface.json\"";
    let (source, _) = SHADER.split_once("fn limit").unwrap();
    project
        .write("Cargo.toml", manifest("shader", bindings))
        .write("src/lib.rs", source);
    let module = |flags: &str| {
        project.gpu(&format!("build {flags}")).assert().success();
        validate(&project.path("shader.spv"));
        project.bytes("shader.spv")
    };
    let report = "--shader-panic-strategy report";
    assert_eq!(module(report), module(&format!("{report} --no-fast-path")));
    assert!(!String::from_utf8_lossy(&module("")).contains("gpu_kiln_report"));

    project.gpu("bindings").assert().success();
    let check = project.gpu(&format!("bindings --check {report}"));
    check.assert().success();
}
