//! The same build scripts on Rust-GPU's crates and on `gpu-kiln-compat`, with one compiler and backend.

use super::set_up;
use crate::compat::hosts::{EDITOR, Host, OPTIONS, PLAIN, ours};
use crate::support::Project;
use crate::support::compiler::INSTALLED;
use snapbox::cmd::Command;
use std::collections::BTreeMap;

/// Builds the host with each of the two dependencies, and compares all that its script saw. `configure`
/// completes the command for Rust-GPU's crates.
#[track_caller]
fn assert_same(
    name: &str,
    host: &Host,
    patch: &str,
    configure: impl Fn(&Project, Command) -> Command,
) {
    let project = Project::kept(name);
    let report = format!("{}/report", host.dir);
    let run = |source: &str, cargo: Command| {
        host.write(&project, name, source);
        project
            .write("Cargo.toml", project.text("Cargo.toml") + patch)
            .remove(&report);
        let script = format!("{}/build.rs", host.dir);
        project.write(
            &script,
            project.text(&script) + "// Written again, so that cargo runs it.\n",
        );
        let printed = cargo.assert().success().get_output().stdout.clone();
        let mut seen = BTreeMap::from([("the program's output".to_owned(), printed)]);
        for build in project.list(&report) {
            for file in project.list(&format!("{report}/{build}")) {
                let mut content = project.bytes(&format!("{report}/{build}/{file}"));
                if build == "split" && file.ends_with(".spv") {
                    content = super::canonical(&content);
                }
                seen.insert(format!("{build}/{file}"), content);
            }
        }
        // gpu-kiln's naga is not the backend's, and spells function bodies in another way.
        for content in seen.values_mut() {
            if let Ok(text) = str::from_utf8(content)
                && text.contains("\n@compute")
            {
                let declarations = text.lines().filter(|line| !line.starts_with("    "));
                *content = String::from_iter(declarations.map(str::trim_end)).into_bytes();
            }
        }
        seen
    };
    let cargo = || project.cargo(&format!("run -p {name}"));
    let theirs = run("\"=0.11.0\"", configure(&project, cargo()));
    let ours = run(&ours(""), cargo());
    assert!(theirs.len() >= 3);
    assert_eq!(Vec::from_iter(theirs.keys()), Vec::from_iter(ours.keys()));
    for (file, content) in &theirs {
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap_or_default();
        assert!(
            *content == ours[file],
            "{file} differs:\n{}\n{}",
            text(content),
            text(&ours[file])
        );
    }
}

/// `cargo-gpu-install` finds the nightly and the backend where xtask has put them for cargo-gpu.
fn with_installed_backend(_: &Project, cargo: Command) -> Command {
    cargo
        .env("RUSTUP_HOME", set_up("incumbent/rustup"))
        .env("RUSTUP_TOOLCHAIN", "host")
        .env("XDG_CACHE_HOME", set_up("incumbent/cache"))
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_script_for_spirv_builder_gives_the_same_module() {
    // `spirv-builder` looks for the backend in the working folder too, so an empty crate can take the
    // place of the one that would build it again. It runs the cargo and rustc on `PATH`.
    let patch = "[patch.crates-io]\nrustc_codegen_spirv = { path = \"../empty-backend\" }\n";
    let manifest = "[package]\nname = \"rustc_codegen_spirv\"\nversion = \"0.11.0\"\nedition = \"2024\"\n\
                    [features]\nuse-compiled-tools = []\nuse-installed-tools = []\nskip-toolchain-check = []";
    Project::kept("empty-backend")
        .write("Cargo.toml", manifest)
        .write("src/lib.rs", "");
    assert_same("both-plain", &PLAIN, patch, |project, cargo| {
        let library = project.path(INSTALLED.backend.file_name().unwrap());
        let _ = std::fs::remove_file(&library);
        std::os::unix::fs::symlink(&INSTALLED.backend, library).unwrap();
        let nightly = INSTALLED.toolchain.join("bin");
        let stable = std::path::Path::new(env!("CARGO")).with_file_name("rustc");
        cargo
            .env(
                "PATH",
                format!("{}:{}", nightly.display(), std::env::var("PATH").unwrap()),
            )
            // As a variable, this would reach the nested cargo too.
            .args(["--config", &format!("build.rustc={stable:?}")])
    });
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_script_with_every_option_gives_the_same_modules() {
    assert_same("both-options", &OPTIONS, "", with_installed_backend);
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_script_like_graphites_gives_wgsl_with_the_same_declarations() {
    assert_same("both-editor", &EDITOR, "", with_installed_backend);
}
