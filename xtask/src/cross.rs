//! Type-checks and lints for the systems that this one is not.

use crate::setup;
use crate::shell::{cargo, cargo_in, output, run, status};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const WASM: &str = "wasm32-unknown-unknown";
const DESKTOPS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

/// A release that conda-forge has for all three targets.
const CONDA_RUST: &str = "1.94";

/// The packages that run in a browser, with the oldest and the newest wgpu.
const FOR_WASM: &[&str] = &[
    "--package=gpu-kiln-runtime",
    "--package=example-web",
    "--features=wgpu-27,wgpu,glam",
];

/// Gets the standard library of `target` from rustup. If that fails, it gets a whole Rust that has
/// the library from conda-forge, and returns its `bin`.
pub fn standard_library(target: &str) -> Result<Option<PathBuf>> {
    let dir = output(Command::new("rustc").args(["--print=target-libdir", "--target", target]))?;
    if Path::new(&dir).is_dir()
        || run(Command::new("rustup").args(["target", "add", target])).is_ok()
    {
        return Ok(None);
    }
    let libraries = [DESKTOPS[0], DESKTOPS[1], WASM].map(|name| format!("rust-std-{name}"));
    let (rust, libraries) = (format!("rust={CONDA_RUST}"), libraries.iter());
    let packages: Vec<&str> = libraries.chain([&rust]).map(String::as_str).collect();
    setup::conda_packages("cross", &packages).map(Some)
}

/// Runs clippy for Windows, macOS and the web, or for those of them whose names contain `filter`.
pub fn lint(filter: &str) -> Result<()> {
    let json = output(cargo().args([
        "metadata",
        "--locked",
        "--all-features",
        "--format-version=1",
    ]))?;
    let metadata: Value = serde_json::from_str(&json)?;
    let packages = metadata["packages"].as_array().context("no packages")?;
    let features = format!("--features={}", features(packages).join(","));
    let whole: &[&str] = &["--workspace", "--all-targets", &features];
    let all = DESKTOPS.map(|target| (target, whole)).into_iter();
    let wanted: Vec<_> = (all.chain([(WASM, FOR_WASM)]))
        .filter(|(target, _)| target.contains(filter))
        .collect();
    ensure!(!wanted.is_empty(), "no target's name has `{filter}`");
    let ring = ring_library(packages)?;
    for (target, selection) in wanted {
        let mut clippy = match standard_library(target)? {
            Some(bin) => cargo_in(&bin)?,
            None => cargo(),
        };
        status("Linting", format_args!("for {target}"));
        run(clippy
            .args(["clippy", "--locked", "--keep-going", "--target", target])
            // This takes the place of ring's build script, which needs the target's C compiler.
            .arg(format!("--config=target.{target}.{ring}.rustc-cfg=[]"))
            .args(selection)
            .args(["--", "-D", "warnings"])
            .env("GPU_KILN_MODE", "skip"))?;
    }
    Ok(())
}

/// The features of the workspace's packages. Those that pick a version of wgpu or glam are left out:
/// they compile the same source again, and would double the time.
fn features(packages: &[Value]) -> Vec<String> {
    let mut all = Vec::new();
    for package in packages.iter().filter(|it| it["source"].is_null()) {
        let name = package["name"].as_str().unwrap_or_default();
        let features = package["features"].as_object().into_iter().flatten();
        let wanted =
            features.filter(|(it, _)| !it.starts_with("wgpu-") && !it.starts_with("glam-"));
        all.extend(wanted.map(|(feature, _)| format!("{name}/{feature}")));
    }
    all
}

/// The `links` key of ring, which has its version in it.
fn ring_library(packages: &[Value]) -> Result<&str> {
    let ring = packages.iter().find(|package| package["name"] == "ring");
    (ring.and_then(|ring| ring["links"].as_str())).context("ring is no longer a dependency")
}
