//! A rust-gpu whose backend builds in a second. It loads, but cannot compile a shader.

use crate::support::compiler::INSTALLED;
use crate::support::{Project, manifest};
use std::process::Command;

/// Counts its builds, holds on while told to, and fails if the user's settings reach it.
const BUILD_SCRIPT: &str = r##"const _: &str = r#"
channel = "nightly-2026-08-15"
"#;
fn main() {
    println!("cargo::rerun-if-changed=src");
    assert!(std::env::var("TARGET") == std::env::var("HOST"));
    for name in ["CLIPPY_ARGS", "CARGO_FEATURE_HOSTILE", "CARGO_CFG_HOSTILE"] {
        assert!(std::env::var_os(name).is_none(), "{name} leaked");
    }
    let log = std::fs::File::options().append(true).create(true).open("../../builds");
    std::io::Write::write_all(&mut log.unwrap(), b"+").unwrap();
    while std::fs::exists("../../hold").unwrap() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
"##;

/// Like the real one, it takes `std` from the compiler: rustup's rustc finds no `libstd` library.
const BACKEND: &str = r#"#![feature(rustc_private)]
extern crate rustc_driver;
#[cfg(hostile)]
compile_error!("the environment leaked");
#[unsafe(no_mangle)]
pub fn __rustc_codegen_backend() { std::process::exit(0) }
"#;

const BUILDER: &str = r#"#[derive(Default)]
pub struct SpirvBuilder { pub rustc_codegen_spirv_location: Option<std::path::PathBuf> }
impl SpirvBuilder {
    pub fn new(_: String, _: String) -> Self { Self::default() }
    pub fn release(self, _: bool) -> Self { self }
    pub fn build(&self) -> std::io::Result<()> {
        let mut cargo = std::process::Command::new("cargo");
        cargo.arg("rustc").env("CARGO_ENCODED_RUSTFLAGS", "--cfg=stand_in").status().map(drop)
    }
}
"#;

/// A project with the stand-in under `rust-gpu`, its user under `shader`, and a cold `cache`.
pub struct StandIn(pub Project);

impl StandIn {
    pub fn new() -> Self {
        let project = Project::new();
        let backend = "[lib]\ncrate-type = [\"dylib\"]\n[features]\nuse-compiled-tools = []\nuse-installed-tools = []\n\
                       [dependencies]\nslow-part = { path = \"../slow-part\" }";
        for (name, more, source) in [
            ("spirv-std", "", "#![no_std]"),
            ("spirv-builder", "", BUILDER),
            ("slow-part", "", ""),
            ("rustc_codegen_spirv", backend, BACKEND),
        ] {
            let manifest = format!(
                "[package]\nname = \"{name}\"\nversion = \"0.11.0\"\nedition = \"2024\"\n{more}"
            );
            project
                .write(format!("rust-gpu/{name}/Cargo.toml"), manifest)
                .write(format!("rust-gpu/{name}/src/lib.rs"), source);
        }
        let by_path = "{ path = \"../rust-gpu/spirv-std\" }";
        project
            .write("rust-gpu/rustc_codegen_spirv/build.rs", BUILD_SCRIPT)
            .write(
                "shader/Cargo.toml",
                manifest("shader", "").replace("\"0.11.0\"", by_path),
            )
            .write("shader/src/lib.rs", "#![no_std]");
        Self(project)
    }

    /// `cargo gpu` in the shader's folder, with the project's own cache and the real toolchain.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.0.std_gpu(args);
        command
            .current_dir(self.0.path("shader"))
            .env("GPU_KILN_CACHE_DIR", self.0.path("cache"))
            .env("GPU_KILN_TOOLCHAIN", &INSTALLED.toolchain);
        command
    }

    pub fn gpu(&self, args: &str) -> snapbox::cmd::Command {
        self.command(args).into()
    }

    /// How many builds of the backend have begun.
    pub fn builds(&self) -> usize {
        std::fs::read(self.0.path("builds")).map_or(0, |marks| marks.len())
    }
}
