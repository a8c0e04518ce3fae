//! An edit to a path dependency is compiled without cargo, with cargo's result.

use crate::support::{Printed, Project};

const BUILD: &str = "build -o out --spirv-metadata full";

/// The shaders `one` and `two` use `upper`, which uses `lower`.
fn project() -> Project {
    let project = Project::workspace(&["one", "two"], "");
    let shader = crate::support::SHADER.replace("0.25", "upper::value()");
    for name in ["one", "two"] {
        project.package(name, "upper.path = \"../upper\"", &shader);
    }
    for (name, more, source) in [
        (
            "upper",
            "lower.path = \"../lower\"",
            "pub fn value() -> f32 { lower::value::<1>() + 100.0 }",
        ),
        (
            "lower",
            "",
            "pub fn value<const N: u32>() -> f32 { N as f32 * 2.5 }",
        ),
    ] {
        let manifest =
            format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n{more}");
        project.write(format!("{name}/Cargo.toml"), manifest);
        project.write(
            format!("{name}/src/lib.rs"),
            format!("#![no_std]\n{source}"),
        );
    }
    project
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_edit_gives_the_bytes_and_messages_that_cargo_gives() {
    let project = project();
    let build = |flags: &str| project.gpu(&format!("{BUILD} {flags}")).assert();
    build("-p one").success();
    // The library, the edit, the constant that it gives, and whether it needs cargo.
    for (library, old, new, constant, needs_cargo) in [
        ("lower", "2.5", "3.5", Some(103.5), false),
        ("upper", "100.0", "200.0", Some(203.5), false),
        (
            "lower",
            "{ N as",
            "{ let unused = 1; N as",
            Some(203.5),
            false,
        ),
        ("lower", "3.5", "true", None, true),
        ("lower", "true", "2.5", Some(202.5), true),
        (
            "lower",
            "2.5",
            "include!(\"../../added.txt\")",
            Some(204.5),
            false,
        ),
        ("lower", "let unused = 1;", "", Some(204.5), false),
    ] {
        let file = format!("{library}/src/lib.rs");
        project.write("added.txt", "4.5");
        project.write_keeping_time(&file, project.text(&file).replace(old, new));
        let log = build("-p one -v").err();
        assert_eq!(log.contains("cargo rustc"), needs_cargo, "{new}: {log}");
        let (built, module) = (build("-p one -q"), project.bytes("out/one.spv"));
        let by_cargo = build("-p one -q --target-dir other --no-fast-path");
        assert_eq!(built.err(), by_cargo.err(), "{new}");
        assert_eq!(
            built.err().contains("unused variable"),
            project.text("lower/src/lib.rs").contains("unused") && constant.is_some()
        );
        assert!(module == project.bytes("out/one.spv"), "{new}");
        if let Some(constant) = constant {
            project.assert_constant("out/one.spv", constant);
        }
    }

    project.write_keeping_time("added.txt", "5.5");
    build("-p one -v").success().never_says("cargo rustc");
    project.assert_constant("out/one.spv", 205.5);
    // Cargo's own libraries are out of date, and it finds that out by itself.
    build("-p two").success();
    project.assert_constant("out/two.spv", 205.5);
    build("-p one -v").success().never_says("Running");
}
