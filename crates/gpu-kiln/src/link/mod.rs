//! Links the shader crate into modules, and derives their interface and WGSL.

mod assemble;
mod collect;
mod paths;
mod shaders;
mod wgsl;

pub(crate) use assemble::Link;
pub(crate) use collect::BackendOutput;
pub use shaders::{EntryPoint, Module, Origin, Shaders};
