//! The crates that are built.

use super::Bench;
use crate::setup::CURRENT;
use crate::shell::{cargo, root, run};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

const CAPABILITY_SETS: [&str; 4] = ["", "\"Int8\"", "\"Int16\"", "\"Int8\", \"Int64\""];

/// A constant that no shader has had.
pub fn new_constant() -> f32 {
    static EDITS: AtomicU32 = AtomicU32::new(1000);
    EDITS.fetch_add(1, Ordering::Relaxed) as f32 + 0.5
}

/// Removes the linked slices of the project in `dir`, so that its next edit links everything.
pub fn forget_slices(dir: &Path) -> Result<()> {
    for compiler in crate::shell::entries(&dir.join("target/gpu-kiln"), |_| true)? {
        let _ = fs_err::remove_dir_all(compiler.join("slices"));
    }
    Ok(())
}

/// Gives the shader in `dir` a constant that it has never had, and returns that constant.
pub fn edit(dir: &Path) -> Result<f32> {
    let value = new_constant();
    let source = include_str!("shader.rs.txt").replace("EDIT", &value.to_string());
    fs_err::write(dir.join("src/lib.rs"), source)?;
    Ok(value)
}

fn package(dir: &Path, name: &str, more: &str) -> Result<()> {
    fs_err::create_dir_all(dir.join("src"))?;
    let manifest = format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[dependencies]\nspirv-std = \"={}\"\n\
         [lints.rust]\nunexpected_cfgs = \"allow\"\n{more}\n",
        CURRENT.spirv_std
    );
    fs_err::write(dir.join("Cargo.toml"), manifest)?;
    edit(dir).map(drop)
}

/// Locks and downloads the dependencies, so that no time includes the network.
pub fn fetch(dir: &Path) -> Result<()> {
    run(cargo().args(["fetch", "--quiet"]).current_dir(dir))
}

impl Bench {
    /// A new package `shader` in a folder called `name`.
    pub(super) fn shader(&self, name: &str) -> Result<PathBuf> {
        let dir = self.dir.join(name);
        let _ = fs_err::remove_dir_all(&dir);
        package(&dir, "shader", "[workspace]")?;
        fetch(&dir).map(|()| dir)
    }

    /// Builds an app that reloads the shader crate in the folder `shader`, and returns the program. It
    /// writes each new module to `shader.spv` in its current folder.
    pub(super) fn app(&self, shader: &Path, library: &str, features: &str) -> Result<PathBuf> {
        let dir = self.dir.join("app");
        let [engine, runtime] =
            ["gpu-kiln", "gpu-kiln-runtime"].map(|name| root().join("crates").join(name));
        let manifest = format!(
            "[package]\nname = \"app\"\nedition = \"2024\"\n[workspace]\n\
             [dependencies]\ngpu-kiln-runtime = {{ path = {runtime:?}, features = [\"hot-reload\"] }}\n\
             [build-dependencies]\ngpu-kiln.path = {engine:?}\n"
        );
        let script = format!(
            "fn main() -> gpu_kiln::Result<()> {{ gpu_kiln::BuildScript::at({shader:?}).set(\"features\", {features:?}).run() }}"
        );
        fs_err::create_dir_all(dir.join("src"))?;
        fs_err::write(dir.join("Cargo.toml"), manifest)?;
        fs_err::write(dir.join("build.rs"), script)?;
        fs_err::write(
            dir.join("src/main.rs"),
            include_str!("app.rs.txt").replace("LIBRARY", library),
        )?;
        // Unoptimised, as an app is while its shaders are being written.
        let mut build = cargo();
        build
            .args(["build", "--quiet", "--target-dir"])
            .arg(crate::shell::work_dir().join("bench-app"));
        run(build.current_dir(&dir))?;
        Ok(crate::shell::work_dir().join("bench-app/debug/app"))
    }

    /// A new workspace of `count` shader crates in four capability sets, and its members' folders.
    pub(super) fn workspace(&self, name: &str, count: usize) -> Result<(PathBuf, Vec<PathBuf>)> {
        let (dir, mut members) = (self.dir.join(name), Vec::new());
        for index in 0..count {
            let (name, capabilities) = (format!("shader-{index:03}"), CAPABILITY_SETS[index % 4]);
            let settings =
                format!("[package.metadata.rust-gpu.build]\ncapabilities = [{capabilities}]");
            package(&dir.join(&name), &name, &settings)?;
            members.push(dir.join(name));
        }
        fs_err::write(
            dir.join("Cargo.toml"),
            "[workspace]\nresolver = \"3\"\nmembers = [\"shader-*\"]\n",
        )?;
        fetch(&dir).map(|()| (dir, members))
    }
}
