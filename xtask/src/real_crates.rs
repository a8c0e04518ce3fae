//! Published shader crates for the tests and the benchmark, moved to the current spirv-std.

use crate::setup::CURRENT;
use crate::shell::{cargo, output, run, work_dir};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder, name and version of each. The first two depend on the third.
const CRATES: [(&str, &str, &str); 3] = [
    ("vortx", "vortx-shaders", "0.5.0"),
    ("nexus", "nexus_rbd_shaders3d", "0.7.0"),
    ("khal-std", "khal-std", "0.4.0"),
];

/// Returns a folder that holds the three side by side. Copy it before building in it.
pub fn download() -> Result<PathBuf> {
    let dir = work_dir().join("real-crates");
    if dir.exists() {
        return Ok(dir);
    }
    let staging = dir.with_extension("new");
    let _ = fs_err::remove_dir_all(&staging);
    fs_err::create_dir_all(&staging)?;
    for (folder, name, version) in CRATES {
        let copy = staging.join(folder);
        run(Command::new("cp")
            .arg("-R")
            .arg(unpacked(name, version)?)
            .arg(&copy))?;
        let mut manifest =
            with_current_spirv_std(&fs_err::read_to_string(copy.join("Cargo.toml"))?);
        if folder == "khal-std" {
            ensure!(
                manifest.contains("glam_0_33"),
                "khal-std names no spirv-std"
            );
        } else {
            manifest += "\n[workspace]\n[patch.crates-io]\nkhal-std.path = \"../khal-std\"\n";
        }
        fs_err::write(copy.join("Cargo.toml"), manifest)?;
    }
    fs_err::rename(staging, &dir)?;
    Ok(dir)
}

/// The folder in which cargo unpacks a registry crate.
fn unpacked(name: &str, version: &str) -> Result<PathBuf> {
    let dir = work_dir().join("download");
    fs_err::create_dir_all(dir.join("src"))?;
    fs_err::write(dir.join("src/lib.rs"), "")?;
    let manifest = format!(
        "[package]\nname = \"download\"\nedition = \"2024\"\n[dependencies]\n{name} = \"={version}\"\n[workspace]\n"
    );
    fs_err::write(dir.join("Cargo.toml"), manifest)?;
    let metadata: serde_json::Value = serde_json::from_str(&output(
        cargo()
            .args(["metadata", "--format-version=1"])
            .current_dir(dir),
    )?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == name)
        .and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.context("cargo did not download it")?).with_file_name(""))
}

/// In a published manifest, each dependency is a table that begins with its version.
fn with_current_spirv_std(manifest: &str) -> String {
    let version = format!("version = \"{}\"", CURRENT.spirv_std);
    let previous = std::iter::once("").chain(manifest.lines());
    let line = |(line, previous): (&str, &str)| {
        if previous.ends_with("dependencies.spirv-std]") {
            format!("{version}\ndefault-features = false\nfeatures = [\"glam_0_33\"]\n")
        } else if previous.ends_with("dependencies.spirv-std-macros]") {
            format!("{version}\n")
        } else {
            format!("{line}\n")
        }
    };
    manifest.lines().zip(previous).map(line).collect()
}
