//! Links the shader crate into modules, and derives their interface and WGSL.
//!
//! The backend's own link takes the whole program, and is nearly all of an edit's time. So where it
//! can, [`sliced`] links only the entry points whose code changed. [`route`] says when it cannot.

mod assemble;
mod cache;
mod collect;
mod derive;
mod jobs;
mod libraries;
mod paths;
mod platforms;
mod report;
mod route;
mod schedule;
mod shaders;
mod sliced;
mod stub;
mod symbols;
mod wgsl;

pub(crate) use assemble::{Link, Linked};
pub(crate) use platforms::{check_settings, wgpu_version};
#[cfg(feature = "watch")]
pub(crate) use route::is_merged_for_hot_reload;
pub use shaders::{EntryPoint, Module, Origin, Shaders};
