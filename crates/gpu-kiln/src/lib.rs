//! Builds [rust-gpu] shader crates from stable Rust.
//!
//! The shader's `spirv-std` dependency picks the compiler and its backend. This crate gets
//! both, keeps them in a cache that all projects share, and compiles the shader.
//!
//! In a build script, use [`BuildScript`]:
//!
//! ```no_run
//! fn main() -> gpu_kiln::Result<()> {
//!     gpu_kiln::BuildScript::new("my-shader").run()
//! }
//! ```
//!
//! In a tool of your own, use [`Engine`]:
//!
//! ```no_run
//! # fn main() -> gpu_kiln::Result<()> {
//! let engine = gpu_kiln::Engine::new(gpu_kiln::Request::new("path/to/shader"))?;
//! for plan in engine.resolve()? {
//!     if let Some(shaders) = engine.build(&plan)? {
//!         println!("{}: {} modules", plan.package_name(), shaders.modules.len());
//!     }
//! }
//! # Ok(()) }
//! ```
//!
//! [rust-gpu]: https://github.com/Rust-GPU/rust-gpu

#![allow(
    clippy::needless_doctest_main,
    reason = "the examples are whole build scripts"
)]

mod backend;
mod bindings;
mod build_script;
mod cache;
mod cargo;
mod compile;
mod doctor;
mod engine;
mod env;
mod error;
mod event;
mod explain;
mod files;
mod hash;
mod output;
pub mod prebuilt;
mod process;
mod request;
mod resolve;
mod settings;
mod shaders;
mod shim;
mod snapshot;
mod text;
mod toolchain;
mod vendor;
#[cfg(feature = "watch")]
mod watch;

pub use bindings::{GeneratedFile, read_interface, reflect_file};
pub use build_script::BuildScript;
pub use cache::upkeep::{CacheEntry, GcPolicy};
pub use compile::{Analysis, Compiler};
pub use doctor::Check;
pub use engine::Engine;
pub use error::{Error, ErrorKind, Result};
pub use event::Event;
pub use explain::{Explanation, SettingValue};
pub use gpu_kiln_interface as interface;
pub use output::Outputs;
pub use request::Request;
pub use resolve::Plan;
pub use settings::reference::{capability_names, settings_reference};
pub use shaders::{BuiltWith, EntryPoint, Inputs, LockedPackage, Module, Origin, Shaders};
pub use toolchain::{KnownToolchain, Toolchain};
#[cfg(feature = "watch")]
pub use watch::{WatchEvent, Watcher};

/// The readers of untrusted text, for the fuzz targets. Not part of the API.
#[cfg(fuzzing)]
pub mod fuzzing {
    /// Reads a dep-info file.
    pub fn dep_info(text: &str) {
        crate::compile::dep_info::DepInfo::parse(text);
    }

    /// Reads a bundle, and the same bytes as one that is already decompressed.
    pub fn bundle(bytes: &[u8]) {
        crate::prebuilt::fuzz(bytes);
    }
}
