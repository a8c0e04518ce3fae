//! The Windows binary under Wine, on bundles that Linux made. Wine's disks ignore letter case.

use super::set_up;
use crate::support::{Printed, Project, SHADER};
use snapbox::cmd::Command;

/// `cargo-gpu.exe`, in the project's folder.
fn windows(project: &Project, args: &str) -> Command {
    (project.run(set_up("wine/run"), ""))
        .arg(set_up("wine/cargo-gpu.exe"))
        .args(args.split(' '))
        .env("GPU_KILN_CACHE_DIR", "target/cache")
}

const FROM_BUNDLE: &str = "build --mode prebuilt --prebuilt shader.kiln --output-dir out";

#[test]
#[cfg_attr(not(feature = "test-extended"), ignore = "run by `cargo xtask wine`")]
fn reflect_diff_verify_and_a_build_from_a_bundle_give_what_they_give_on_linux() {
    let project = Project::shader();
    for args in ["build --output-dir target/linux", "bundle -o shader.kiln"] {
        project.gpu(args).assert().success();
    }
    // As git checks it out on Windows.
    project.write("src/lib.rs", SHADER.replace('\n', "\r\n"));
    windows(&project, "verify shader.kiln").assert().success();
    windows(&project, FROM_BUNDLE).assert().success();
    assert!(project.bytes("out/shader.spv") == project.bytes("target/linux/shader.spv"));
    assert_eq!(
        project.json("out/manifest.json")[0]["source_path"],
        "out/shader.spv"
    );

    let reflect = "reflect --json out/shader.spv";
    let interface = windows(&project, reflect).assert().success().out();
    assert_eq!(interface, project.gpu(reflect).assert().success().out());
    project.write("target/old.json", &interface);
    project.write("target/new.json", interface.replace("main_fs", "other"));
    let diff = |args: &str| {
        let on_linux = project.gpu(args).assert();
        let on_windows = windows(&project, args).assert();
        assert_eq!(on_windows.out(), on_linux.out());
        on_windows
    };
    diff("diff target/old.json target/old.json").success();
    diff("diff target/old.json target/new.json").failure();

    project.edit("src/lib.rs", "0.25", "0.75");
    for args in ["verify shader.kiln", FROM_BUNDLE] {
        let refused = windows(&project, args).assert().failure();
        refused.says(&["src/lib.rs"]);
    }
}

#[test]
#[cfg_attr(not(feature = "test-extended"), ignore = "run by `cargo xtask wine`")]
fn modules_whose_names_differ_only_in_case_never_replace_each_other() {
    let project = Project::shader_with("[package.metadata.rust-gpu.build]\nmultimodule = true");
    let bundle = |names: &[&str]| {
        let entry = |name: &&str| format!("#[spirv(compute(threads(1)))] pub fn {name}() {{}}\n");
        let head = "#![no_std]\n#![allow(non_snake_case)]\nuse spirv_std::spirv;\n".to_owned();
        project.write(
            "src/lib.rs",
            head + &names.iter().map(entry).collect::<String>(),
        );
        project.gpu("bundle -o shader.kiln").assert().success();
        windows(&project, FROM_BUNDLE).assert()
    };
    bundle(&["Blur"]).success();
    let first = project.bytes("out/Blur.spv");

    bundle(&["Blur", "blur"])
        .failure()
        .says(&["`Blur.spv` and `blur.spv` would be one file"]);
    assert_eq!(project.list("out"), ["Blur.spv", "manifest.json"]);
    assert!(project.bytes("out/Blur.spv") == first);
    let on_linux = project.gpu("build --output-dir target/linux").assert();
    on_linux.success().says(&["differ only in letter case"]);
    assert_eq!(project.list("target/linux").len(), 3);

    // Removing the old name must not remove the new module.
    bundle(&["blur"]).success();
    let names = project.list("out");
    assert_eq!(names.concat().to_lowercase(), "blur.spvmanifest.json");
    assert!(project.bytes(&format!("out/{}", names[0])) != first);
}
