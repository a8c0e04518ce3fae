//! `gpu-kiln-compat`, under the stable cargo. `extended::compat` runs the same scripts on the real crates.

pub mod hosts;

use crate::support::compiler::INSTALLED;
use crate::support::host::without_toolchain;
use crate::support::{Printed, Project, SHADER, disassemble, has_constant, validate};
use hosts::{EDITOR, OPTIONS, PLAIN};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_script_for_spirv_builder_follows_edits_and_shows_errors() {
    let project = PLAIN.project("compat-plain");
    let module = || {
        project
            .cargo("run")
            .assert()
            .success()
            .get_output()
            .stdout
            .clone()
    };
    assert!(has_constant(&module(), 2.0));
    assert_eq!(project.list("report/plain"), ["result.txt", "shader.spv"]);
    assert!(!disassemble(&project.path("report/plain/shader.spv")).contains("OpSource"));
    project
        .cargo("build -v")
        .assert()
        .success()
        .never_says("Running");
    project.edit("shader/src/lib.rs", "{ 2.0 }", "{ 2.5 }");
    assert!(has_constant(&module(), 2.5));

    let skipped = project.cargo("build").env("GPU_KILN_MODE", "skip");
    skipped
        .assert()
        .failure()
        .says(&["cannot honour the mode `skip`"]);
    project.edit("shader/src/lib.rs", "{ 2.5 }", "{ true }");
    project
        .cargo("build")
        .assert()
        .failure()
        .says(&["error[E0308]", "Error: the shader crate does not compile"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn two_builds_of_one_crate_each_get_a_variable() {
    let project = PLAIN.project("compat-twice");
    let again = "builder.shader_crate_features.default_features = false;\nbuilder.build()?;\nbuilder.build()?;\nOk(())";
    project.edit("build.rs", "Ok(())", again);
    for (variable, value) in [("shader.spv", 2.0), ("shader.2.spv", 4.0)] {
        project.edit("src/main.rs", "shader.spv", variable);
        let ran = project.cargo("run").assert().success();
        assert!(has_constant(&ran.get_output().stdout, value), "{variable}");
        ran.says(&["this one sets `shader.2.spv`"])
            .never_says("shader.3.spv");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_option_reaches_its_own_build_and_a_packager_gets_a_bundle_of_each() {
    let project = OPTIONS.project("compat-options");
    project.cargo("build").assert().success();
    assert_eq!(
        project.list("report/split"),
        ["draw-main_fs.spv", "result.txt", "step.spv"]
    );
    project
        .assert_constant("report/split/step.spv", 3.0)
        .assert_constant("report/whole/shader.spv", 2.0);
    validate(&project.path("report/whole/shader.spv"));
    let split = disassemble(&project.path("report/split/step.spv"));
    for part in [
        "ImageQuery",
        "SPV_KHR_shader_clock",
        "OpName %values",
        "Binding 1",
    ] {
        assert!(split.contains(part), "{part} is not in {split}");
    }

    // The script asks for a folder that does not exist, on purpose, and checks what `Install` got.
    project.edit("build.rs", "anyhow::ensure!", "// ");
    project
        .gpu_with_cargo("prebuild -o bundles")
        .assert()
        .success();
    assert_eq!(project.list("bundles"), ["shader.1.kiln", "shader.kiln"]);
    let compiled =
        ["split/step.spv", "whole/shader.spv"].map(|name| project.bytes(&format!("report/{name}")));
    let build = without_toolchain(&project, project.remove("report").cargo("build"));
    build
        .env("GPU_KILN_PREBUILT", project.path("bundles"))
        .assert()
        .success();
    assert!(
        compiled
            == ["split/step.spv", "whole/shader.spv"]
                .map(|name| project.bytes(&format!("report/{name}")))
    );
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_script_like_graphites_builds_from_a_bundle_with_no_toolchain() {
    let project = EDITOR.project("compat-editor");
    let run = || project.cargo("run -p compat-editor");
    let wgsl = run().assert().success().out();
    assert!(wgsl.contains("@compute") && wgsl.contains("3f"), "{wgsl}");
    let own = run().env("OWN_BACKEND", &INSTALLED.backend);
    assert_eq!(
        own.env("OWN_TOOLCHAIN", &INSTALLED.toolchain)
            .assert()
            .success()
            .out(),
        wgsl
    );
    let own = run().env("OWN_BACKEND", project.path("Cargo.toml"));
    own.env("OWN_TOOLCHAIN", "")
        .assert()
        .failure()
        .says(&["the given backend cannot be used"]);

    project
        .gpu_with_cargo("prebuild -p compat-editor -o bundles")
        .assert()
        .success();
    let packaged = || {
        without_toolchain(&project, run())
            .env("GPU_KILN_PREBUILT", project.path("bundles/shader.kiln"))
            .env("GPU_KILN_MODE", "prebuilt")
    };
    assert_eq!(packaged().assert().success().out(), wgsl);
    assert!(!project.path(".no-cache/releases").exists());
    project.edit("shader/src/lib.rs", "{ 3.0 }", "{ 3.5 }");
    packaged().assert().failure().says(&["src/lib.rs` differs"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_program_checks_and_watches_and_prints_no_directive() {
    let main = r#"
        use spirv_builder::{SpirvBuilder, SpirvBuilderError};

        fn main() {
            let mut builder = SpirvBuilder::new("shader", "spirv-unknown-vulkan1.2");
            let has = |result: spirv_builder::CompileResult, value: f32| {
                let module = std::fs::read(result.module.unwrap_single()).unwrap();
                module.chunks(4).any(|word| word == value.to_le_bytes())
            };
            let source = std::fs::read_to_string("shader/src/lib.rs").unwrap();
            let edit = |value| std::fs::write("shader/src/lib.rs", source.replace("0.25", value)).unwrap();

            let mut watcher = builder.clone().watch().unwrap();
            assert!(has(watcher.try_recv().unwrap().unwrap(), 0.25));
            assert!(watcher.try_recv().unwrap().is_none());
            edit("true");
            assert!(matches!(watcher.recv(), Err(SpirvBuilderError::BuildFailed)));
            edit("0.75");
            assert!(has(std::iter::repeat_with(|| watcher.recv()).flatten().next().unwrap(), 0.75));
            drop(watcher);

            assert!(matches!(builder.check(), Err(SpirvBuilderError::NoArtifactProduced { .. })));
            builder.toolchain_rustc_version = Some("1.80.0".parse().unwrap());
            assert!(matches!(builder.build(), Err(SpirvBuilderError::Unsupported(_))));
        }"#;
    let dependency = hosts::ours(&format!("{}, features = [\"watch\"]", hosts::WITHOUT_NAGA));
    let project = Project::new();
    project
        .write(
            "Cargo.toml",
            format!("[package]\nname = \"compat-watch\"\nedition = \"2024\"\n[dependencies]\nspirv-builder = {dependency}\n[workspace]\nmembers = [\"shader\"]"),
        )
        .write("src/main.rs", main)
        .package("shader", "", SHADER)
        .with_our_lockfile();
    project.cargo("run").assert().success().stdout_eq("");
}
