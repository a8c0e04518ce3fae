//! Apps whose build script uses the engine.

use super::{Printed, Project, SHADER, checkout};
use snapbox::cmd::OutputAssert;
use std::path::Path;

/// The `[build-dependencies]` table with the engine of this checkout.
pub fn build_dependency() -> String {
    let engine = checkout().join("crates/gpu-kiln");
    format!("[build-dependencies]\ngpu-kiln = {{ path = {engine:?} }}\n")
}

/// A `build.rs` that builds the package `shader`.
pub fn build_script(shader: &str) -> String {
    format!(
        "fn main() -> gpu_kiln::Result<()> {{\n    gpu_kiln::BuildScript::new({shader:?}).run()\n}}\n"
    )
}

/// A program that writes the module of the library `shader` to its standard output.
pub fn main_rs(shader: &str) -> String {
    format!(
        "fn main() {{\n    #[cfg(gpu_shaders)]\n    \
         std::io::Write::write_all(&mut std::io::stdout(), include_bytes!(env!(\"{shader}.spv\"))).unwrap();\n}}\n"
    )
}

/// Adds the app `name` in the folder `dir`. `more` goes on in `[dependencies]`.
pub fn add_app(project: &Project, dir: &str, name: &str, shader: &str, more: &str) {
    let manifest = format!(
        "[package]\nname = \"{name}\"\nedition = \"2024\"\n{}[dependencies]\n{more}\n",
        build_dependency()
    );
    project
        .write(format!("{dir}/Cargo.toml"), manifest)
        .write(format!("{dir}/build.rs"), build_script(shader))
        .write(
            format!("{dir}/src/main.rs"),
            main_rs(&shader.replace('-', "_")),
        );
}

/// A workspace of the app `name` at the root, and the member `shader`.
pub fn app(name: &str) -> Project {
    let project = Project::new();
    add_app(
        &project,
        ".",
        name,
        "shader",
        "[workspace]\nmembers = [\"shader\"]",
    );
    project.package("shader", "", SHADER).with_our_lockfile();
    project
}

/// The module that a build script gave its package, from cargo's JSON messages.
#[track_caller]
pub fn module_of(built: &OutputAssert) -> Vec<u8> {
    let messages = built.out();
    let path = messages.lines().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        let pair = message["env"]
            .as_array()?
            .iter()
            .find(|pair| pair[0] == "shader.spv")?;
        Some(pair[1].as_str()?.to_owned())
    });
    std::fs::read(Path::new(&path.expect("no build script set `shader.spv`"))).unwrap()
}

/// Makes the root package of [`app`] a library that builds for any target, installed or not, and
/// returns the workspace wrapper that it needs for that.
#[cfg(unix)]
pub fn without_std(project: &Project) -> std::path::PathBuf {
    project
        .remove("src/main.rs")
        .write("src/lib.rs", "#![feature(no_core)]\n#![no_core]\n");
    project.script("wrapper", "RUSTC_BOOTSTRAP=1 exec \"$@\" --cfg hostile")
}

/// `cargo` with a cache and a rustup home that are empty, so that no shader can be compiled.
pub fn without_toolchain(project: &Project, cargo: snapbox::cmd::Command) -> snapbox::cmd::Command {
    // Setting RUSTC would rebuild the engine in the target directory that other tests share.
    cargo
        .env("GPU_KILN_CACHE_DIR", project.path(".no-cache"))
        .env("RUSTUP_HOME", project.path("no-rustup"))
        .env(
            "CARGO_BUILD_RUSTC",
            Path::new(env!("CARGO")).with_file_name("rustc"),
        )
}

impl Project {
    /// `cargo gpu`, for a command that runs the stable cargo as [`cargo`](Self::cargo) does.
    pub fn gpu_with_cargo(&self, args: &str) -> snapbox::cmd::Command {
        let cargo = self.std_cargo("");
        let variables = cargo
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?)));
        self.gpu(args).envs(variables).env("CARGO", env!("CARGO"))
    }
}
