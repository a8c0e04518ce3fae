//! Crates that need `std`, and versions that do not fit.

use crate::support::{Printed, Project, SHADER};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_crate_without_no_std_is_told_to_add_it() {
    let project = Project::shader();
    let source = SHADER.replace(
        "#![no_std]",
        "#[derive(Clone)]\npub struct Pair(pub Option<u32>);",
    );
    let failed = project
        .write("src/lib.rs", &source)
        .gpu("build")
        .assert()
        .failure();
    failed
        .says(&["--> src/lib.rs:1:1", "due to 1 previous error"])
        .never_says("build-std");
    for remedy in [
        "#![no_std]",
        "#![cfg_attr(target_arch = \"spirv\", no_std)]",
    ] {
        failed.says(&[remedy]);
        project.write("src/lib.rs", format!("{remedy}\n{source}"));
        project.gpu("build").assert().success();
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_dependency_that_needs_std_is_named_with_the_path_to_it() {
    let project = Project::workspace(&["shader", "maths"], "");
    let maths =
        "[package]\nname = \"maths\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[dependencies]\n";
    project
        .package("shader", "maths.path = \"../maths\"", SHADER)
        .write("maths/Cargo.toml", format!("{maths}either = \"1\"\n"))
        .write("maths/src/lib.rs", "#![no_std]\n");
    let build = || project.gpu("build -p shader").assert();
    build().failure().says(&[
        "`either` needs `std`",
        "--> maths/Cargo.toml:7:1",
        "through shader -> maths -> either",
        "`default-features = false`",
        "`[target.'cfg(not(target_arch = \"spirv\"))'.dependencies]`",
        "could not compile `either` (lib) due to 1 previous error",
    ]);
    for remedy in [
        "either = { version = \"1\", default-features = false }",
        "[target.'cfg(not(target_arch = \"spirv\"))'.dependencies]\neither = \"1\"",
    ] {
        project.write("maths/Cargo.toml", format!("{maths}{remedy}\n"));
        build().success();
    }

    project.write(
        "maths/src/lib.rs",
        "pub fn one() -> Option<u32> { Some(1) }\n",
    );
    build().failure().says(&[
        "--> maths/src/lib.rs:1:1",
        "through shader -> maths",
        "add `#![no_std]`",
        "due to 1 previous error",
    ]);
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_glam_of_the_users_is_told_to_drop_std_and_to_match_that_of_spirv_std() {
    let project = Project::shader_with("glam = \"0.32\"");
    project.write(
        "src/lib.rs",
        SHADER.replace("Vec4::splat", "glam::Vec4::splat"),
    );
    let remedy = "default-features = false, features = [\"libm\"]";
    project.gpu("build").assert().failure().says(&[
        "`glam` needs `std`",
        remedy,
        "due to 1 previous error",
    ]);
    project.edit(
        "Cargo.toml",
        "\"0.32\"",
        &format!("{{ version = \"0.32\", {remedy} }}"),
    );
    let remedy = "default-features = false, features = [\"glam_0_32\"]";
    project
        .gpu("build")
        .assert()
        .failure()
        .says(&["mixes the types of glam 0.32.", remedy]);
    project.edit(
        "Cargo.toml",
        "\"0.11.0\"",
        &format!("{{ version = \"0.11.0\", {remedy} }}"),
    );
    project.gpu("build").assert().success();
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_glam_that_is_too_new_gets_the_command_that_locks_an_older_one() {
    follow_cargo_update("0.10.0-alpha.1", "1.96", SHADER);
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_libm_that_is_too_new_gets_the_command_that_locks_an_older_one() {
    let source = SHADER.replace("0.25", "spirv_std::num_traits::Float::exp(colour.x)");
    follow_cargo_update("0.9.0", "1.71", &source);
}

/// Builds with the newest dependencies, and again after the command that the error gives.
fn follow_cargo_update(spirv_std: &str, rust: &str, source: &str) {
    let project =
        Project::shader_with("[package.metadata.rust-gpu.install]\nspirv-tools = \"installed\"");
    project
        .edit("Cargo.toml", "0.11.0", &format!("={spirv_std}"))
        .edit(
            "Cargo.toml",
            "\"2024\"",
            &format!("\"2021\"\nrust-version = \"{rust}\""),
        )
        .write("src/lib.rs", source);
    let lock = project
        .cargo("generate-lockfile")
        .env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
    lock.assert().success();
    let failed = project.gpu("build").assert().failure();
    failed.says(&[
        &format!("is too new for spirv-std {spirv_std}"),
        "--> Cargo.toml:11:1",
        "due to 1 previous error",
    ]);
    failed.never_says("panicked");
    let error = failed.err();
    let command = error
        .split("run `cargo ")
        .nth(1)
        .unwrap()
        .split('`')
        .next()
        .unwrap();
    project.cargo(command).assert().success();
    project.gpu("build").assert().success();
}
