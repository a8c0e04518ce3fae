//! The checks of `.ci/run` that need a program which stable Rust does not come with.

use crate::setup::conda_packages;
use crate::shell::{cargo_in, has, output, root, run};
use anyhow::Result;
use std::path::PathBuf;
use std::process::Command;

/// Type-checks the published crates with the Rust that their manifests state as the oldest.
pub fn minimum_rust() -> Result<()> {
    let bin = rust(env!("CARGO_PKG_RUST_VERSION"))?;
    // The older versions of wgpu and glam compile the same source, and wgpu 28 has a minimum of its own.
    let features = ["wgpu", "glam", "ash", "hot-reload"].map(|it| format!("gpu-kiln-runtime/{it}"));
    run(cargo_in(&bin)?
        .args(["check", "--locked", "--features=gpu-kiln-compat/watch"])
        .arg(format!("--features={}", features.join(","))))
}

/// The `bin` of a release of Rust: from rustup, or else from conda-forge.
fn rust(version: &str) -> Result<PathBuf> {
    let install = [
        "toolchain",
        "install",
        "--profile=minimal",
        "--no-self-update",
        version,
    ];
    if run(Command::new("rustup").args(install)).is_err() {
        return conda_packages(&format!("rust-{version}"), &[&format!("rust={version}")]);
    }
    let sysroot = ["run", version, "rustc", "--print=sysroot"];
    Ok(PathBuf::from(output(Command::new("rustup").args(sysroot))?).join("bin"))
}

/// Checks the dependencies against `deny.toml`. Advisories are left out: they need a download from
/// GitHub, and can fail a commit that passed the day before.
pub fn dependencies() -> Result<()> {
    let program = match has("cargo-deny") {
        true => "cargo-deny".into(),
        false => conda_packages("cargo-deny", &["cargo-deny"])?.join("cargo-deny"),
    };
    run(Command::new(program)
        .args(["--locked", "check", "licenses", "bans"])
        .current_dir(root()))
}
