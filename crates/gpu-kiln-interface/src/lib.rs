//! What a shader asks of its host, as plain data.
//!
//! An [`Interface`] is reflected from SPIR-V, stored as versioned JSON, compared with its
//! successor, and turned into Rust bindings. This crate does no I/O, and refuses input beyond
//! its [`limits`] without a panic.

mod compare;
mod error;
mod generate;
mod json;
pub mod limits;
mod model;
mod options;
mod reflect;
mod report;
mod stages;
mod table;
#[cfg(test)]
mod tests;

pub use compare::Incompatibility;
pub use error::Error;
pub use generate::{GENERATED_MARK, ModuleCode};
pub use model::*;
pub use options::BindingOptions;
pub use reflect::entry_points;
