//! Projects whose build scripts compile against both Rust-GPU's crates and `gpu-kiln-compat`.

use crate::support::{Project, checkout, manifest};

/// Its constant is 2, or 3 with the feature `nodes` alone.
const SOURCE: &str = r#"#![no_std]
use spirv_std::{glam::{UVec3, Vec4}, spirv};

#[spirv(compute(threads(64)))]
pub fn step(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] values: &mut [f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] _unread: &[u32],
) {
    values[id.x as usize] *= if cfg!(feature = "usual") { 2.0 } else if cfg!(feature = "nodes") { 3.0 } else { 4.0 };
}

pub mod draw {
    use super::*;
    #[spirv(fragment)]
    pub fn main_fs(tint: Vec4, colour: &mut Vec4) {
        *colour = tint * 0.5;
    }
}
"#;

/// The builders ignore these keys, which are for the CLI.
const TABLES: &str = "[features]\ndefault = [\"usual\"]\nusual = []\nnodes = []\n\
                      [package.metadata.rust-gpu.build]\nmultimodule = true\nspirv-metadata = \"full\"\nall-features = true";

pub struct Host {
    /// The dependency that the script was written for.
    pub dependency: &'static str,
    /// The folder of the package with the script.
    pub dir: &'static str,
    script: &'static str,
    /// The variable that names the file which the program prints.
    variable: Option<&'static str>,
}

pub const PLAIN: Host = Host {
    dependency: "spirv-builder",
    dir: ".",
    script: include_str!("scripts/plain.rs"),
    variable: Some("shader.spv"),
};

pub const OPTIONS: Host = Host {
    dependency: "cargo-gpu-install",
    dir: ".",
    script: include_str!("scripts/options.rs"),
    variable: None,
};

pub const EDITOR: Host = Host {
    dependency: "cargo-gpu-install",
    dir: "shader/host",
    script: include_str!("scripts/editor.rs"),
    variable: Some("WGSL_PATH"),
};

/// What the one changed line of a manifest gives the dependency. `more` adds keys.
pub fn ours(more: &str) -> String {
    let path = checkout().join("crates/gpu-kiln-compat");
    format!("{{ package = \"gpu-kiln-compat\", path = {path:?}{more} }}")
}

/// The key that leaves out naga, so that the script shares its engine with other tests.
pub const WITHOUT_NAGA: &str = ", default-features = false";

impl Host {
    /// Writes a workspace of the package `name` and the shader. `source` is that of the dependency.
    pub fn write(&self, project: &Project, name: &str, source: &str) {
        let Self {
            dependency, dir, ..
        } = self;
        let package = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n[build-dependencies]\nanyhow = \"1\"\n{dependency} = {source}\n"
        );
        let workspace =
            format!("[workspace]\nresolver = \"3\"\nmembers = [\"shader\", \"{dir}\"]\n");
        if *dir == "." {
            project.write("Cargo.toml", package + &workspace);
        } else {
            project
                .write("Cargo.toml", workspace)
                .write(format!("{dir}/Cargo.toml"), package);
        }
        let print = self.variable.map(|name| {
            format!("std::io::Write::write_all(&mut std::io::stdout(), include_bytes!(env!({name:?}))).unwrap();")
        });
        project
            .write(
                format!("{dir}/build.rs"),
                [self.script, include_str!("scripts/report.rs")].concat(),
            )
            .write(
                format!("{dir}/src/main.rs"),
                format!("fn main() {{ {} }}", print.unwrap_or_default()),
            )
            .write("shader/Cargo.toml", manifest("shader", TABLES))
            .write("shader/src/lib.rs", SOURCE)
            .with_our_lockfile();
    }

    /// A new project that uses `gpu-kiln-compat`.
    pub fn project(&self, name: &str) -> Project {
        let project = Project::new();
        let is_for_wgsl = self.script.contains("naga-wgsl");
        self.write(
            &project,
            name,
            &ours(if is_for_wgsl { "" } else { WITHOUT_NAGA }),
        );
        project
    }
}
