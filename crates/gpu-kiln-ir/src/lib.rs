//! SPIR-V as all of gpu-kiln reads it.
//!
//! [`words`] splits a module into instructions and copies nothing. It is all that an app ships.
//! The feature `module` adds the grammar, and the `Module` that passes edit and that reflection and
//! the checks read.
//!
//! This crate serves gpu-kiln's others, and its API may change in any release.

#[cfg(feature = "module")]
mod module;
pub mod words;

#[cfg(feature = "module")]
pub use module::*;
