//! Reflection, generated bindings and hot reload. The programs that they build are in `fixtures`.

mod bindings;
mod new;
mod random_structs;
mod reflect;
mod reload;
mod spirv_cross;
mod versions;
#[cfg(target_os = "linux")]
mod web;

use crate::support::{Project, checkout, manifest};

/// Dependencies that give each program and its build script the same features, so that wgpu and
/// naga are compiled once for all of them.
const SHARED_DEPENDENCIES: &str = r#"ash = "0.38"
glam = { version = "0.34", features = ["bytemuck"] }
gpu-kiln = { version = "*", features = ["watch", "wgsl"] }
wgpu = { version = "31", default-features = false, features = ["std", "spirv", "wgsl", "vulkan", "metal", "dx12"] }"#;

/// Those as tables for a host's manifest.
pub fn shared_dependencies() -> String {
    let all = SHARED_DEPENDENCIES;
    format!(
        "[target.'cfg(all())'.dependencies]\n{all}\n[target.'cfg(all())'.build-dependencies]\n{all}\n"
    )
}

/// A host package with a shader package in `shader/`, whose library is called `library`.
pub fn host(name: &str, library: &str, settings: &str, [shader, main]: [&str; 2]) -> Project {
    let [engine, runtime] =
        ["gpu-kiln", "gpu-kiln-runtime"].map(|name| checkout().join("crates").join(name));
    let host = format!(
        r#"[package]
name = "{name}"
edition = "2024"

[workspace]
members = ["shader"]

[patch.crates-io]
gpu-kiln.path = {engine:?}
gpu-kiln-runtime.path = {runtime:?}

[dependencies]
gpu-kiln-runtime = {{ version = "*", features = ["wgpu", "ash", "glam", "hot-reload"] }}
pollster = "0.4"
{}"#,
        shared_dependencies()
    );
    let more = format!("[lib]\nname = \"{library}\"\n{settings}");
    let build = format!(
        "fn main() -> gpu_kiln::Result<()> {{ gpu_kiln::BuildScript::new(\"{name}-shader\").run() }}"
    );
    let project = Project::kept(name);
    project
        .with_our_lockfile()
        .write("Cargo.toml", host)
        .write("build.rs", build)
        .write("src/main.rs", main)
        .write("src/gpu.rs", include_str!("fixtures/gpu.rs"))
        .write(
            "shader/Cargo.toml",
            manifest(&format!("{name}-shader"), &more),
        )
        .write("shader/src/lib.rs", shader);
    project
}

/// Compiles `fixtures/tail.comp` with Khronos's compiler, to `tail.spv`.
fn compile_glsl(project: &Project) {
    project.write("tail.comp", include_str!("fixtures/tail.comp"));
    project
        .run("glslangValidator", "-V tail.comp -o tail.spv")
        .assert()
        .success();
}
