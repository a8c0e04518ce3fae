//! The shortcuts: that they are taken, and that they give what cargo alone would.

use crate::support::{Printed, Project, SHADER, manifest};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn only_the_needed_programs_run() {
    let project = Project::shader();
    let programs = |flags: &str| -> Vec<String> {
        let said = project
            .gpu(&format!("build -v {flags}"))
            .assert()
            .success()
            .err();
        let commands = said
            .lines()
            .filter_map(|line| line.trim().strip_prefix("Running "));
        let name = |command: &str| {
            let program = std::path::Path::new(command.split(' ').next().unwrap());
            program.file_stem().unwrap().to_string_lossy().into_owned()
        };
        commands.map(name).collect()
    };
    programs("");
    let times = || ["shader.spv", "manifest.json"].map(|file| project.modified(file));
    let before = times();
    assert_eq!(programs(""), [""; 0]);
    assert_eq!(times(), before);
    project.edit("src/lib.rs", "0.25", "0.75");
    // One call compiles the crate, and one links the slice.
    assert_eq!(programs(""), ["rustc", "rustc"]);
    // New flags are resolved once, by `cargo metadata`.
    programs("--multimodule");
    assert_eq!(programs(""), ["rustc"]);
    assert_eq!(programs("--multimodule"), ["rustc"]);

    project.remove("target");
    project
        .gpu("build")
        .assert()
        .success()
        .says(&["Compiling shader"])
        .never_says("Compiling core")
        .never_says("Compiling glam");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn same_named_path_crates_of_two_workspaces_stay_apart() {
    let shared = Project::new();
    let projects = [1.5, 2.5].map(|value: f32| {
        let project = Project::shader_with("helper = { path = \"helper\" }");
        project
            .package(
                "helper",
                "",
                &format!("#![no_std]\npub fn value() -> f32 {{ {value} }}\n"),
            )
            .edit("src/lib.rs", "0.25", "helper::value()");
        (project, value)
    });
    for round in 0..2 {
        for (project, value) in &projects {
            project.write(
                "src/lib.rs",
                format!("{}// {round}\n", project.text("src/lib.rs")),
            );
            project
                .gpu("build --target-dir")
                .arg(shared.root())
                .assert()
                .success();
            project.assert_constant("shader.spv", *value);
        }
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_capability_rebuilds_dependencies_only_if_they_could_notice_it() {
    const FLAGS: &str = "--capabilities Int8,Int16 --extensions SPV_KHR_shader_clock";
    let (fast, plain) = (Project::new(), Project::kept("plain-capabilities"));
    // Without the capability, plain rust-gpu refuses the helper's byte.
    let helper = "#![no_std]\npub fn scale(x: f32) -> f32 { f32::from(x as u8) * if cfg!(told) { 4.5 } else { 3.5 } }\n";
    for project in [&fast, &plain] {
        project
            .write("Cargo.toml", manifest("shader", "helper.path = \"helper\""))
            .write(
                "src/lib.rs",
                SHADER.replace("0.25", "helper::scale(colour.x)"),
            )
            .package("helper", "", helper)
            .remove("helper/build.rs");
    }
    let build = |constant: f32| {
        let built = fast.gpu(&format!("build {FLAGS}")).assert().success();
        let reference = plain.gpu(&format!("build --no-fast-path {FLAGS}"));
        reference.assert().success();
        assert!(fast.bytes("shader.spv") == plain.bytes("shader.spv"));
        fast.assert_constant("shader.spv", constant);
        built
    };
    let refused = fast.gpu("build --strict-rust-gpu").assert().failure();
    refused.says(&["Compiling helper", "Int8"]);
    build(3.5).never_says("Compiling helper");

    let script = r#"fn main() {
        if std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap().contains("+Int8") {
            println!("cargo::rustc-cfg=told");
        }
    }"#;
    for project in [&fast, &plain] {
        project.write("helper/build.rs", script);
    }
    build(4.5);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_rustc_call_that_is_too_long_for_a_command_line_is_recorded_and_replayed() {
    // Cargo lists them in one argument, which then has more than the 128 KiB that Linux takes.
    let features = (0..1500).map(|number| format!("f{number:099} = []\n"));
    let project = Project::shader_with(&format!("[features]\n{}", features.collect::<String>()));
    project.gpu("build").assert().success();
    project.edit("src/lib.rs", "0.25", "0.75");
    let edited = project.gpu("build -v").assert().success();
    edited.says(&["arguments --out-dir"]);
    project.assert_constant("shader.spv", 0.75);
}
