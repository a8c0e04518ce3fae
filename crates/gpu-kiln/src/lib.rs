//! Builds [rust-gpu] shader crates from stable Rust.
//!
//! The shader's `spirv-std` dependency picks the compiler and its backend. This crate gets
//! both, keeps them in a cache that all projects share, and compiles the shader.
//!
//! In a build script, use [`BuildScript`]. In a tool of your own, use [`Engine`].
//!
//! [rust-gpu]: https://github.com/Rust-GPU/rust-gpu

#![allow(
    clippy::needless_doctest_main,
    reason = "the examples are whole build scripts"
)]

mod backend;
mod bundle;
mod cache;
mod cargo;
mod compile;
mod config;
mod diagnostics;
mod fingerprint;
mod link;
mod ops;
pub mod prebuilt;
mod resolve;
mod shim;
mod store;
mod toolchain;
mod util;

pub use cache::gc::{CacheEntry, GcPolicy};
pub use compile::{BuiltWith, Compiler};
pub use config::Request;
pub use config::settings::reference::{capability_names, settings_reference};
pub use fingerprint::{Inputs, LockedPackage};
pub use gpu_kiln_interface as interface;
pub use link::{Choose, EntryPoint, Module, Origin, Shaders, Trace};
pub use ops::{
    Analysis, BuildScript, Check, Engine, Explanation, GeneratedFile, GpuTest, GpuTests, Outputs,
    SettingValue, read_interface, reflect_file,
};
#[cfg(feature = "watch")]
pub use ops::{WatchEvent, Watcher};
pub use resolve::Plan;
pub use toolchain::{KnownToolchain, Toolchain};
pub use util::{Error, ErrorKind, Event, Result};

/// What `gpu-kiln-compat` is built on. Not part of the API.
#[doc(hidden)]
pub mod compat {
    pub use crate::ops::{Built, Printing, Script};
}

/// The readers of untrusted text, for the fuzz targets. Not part of the API.
#[cfg(fuzzing)]
pub mod fuzzing {
    /// Reads a dep-info file.
    pub fn dep_info(text: &str) {
        crate::fingerprint::dep_info::DepInfo::parse(text);
    }

    /// Reads a bundle, and the same bytes as one that is already decompressed.
    pub fn bundle(bytes: &[u8]) {
        crate::bundle::fuzz(bytes);
    }
}
