//! The host that `cargo gpu run`, `bench`, `inspect` and `preview` supply for a shader.
//!
//! A module may import only those in the rows below it.
//!
//! | Module | Job |
//! |---|---|
//! | [`bench`](mod@bench), [`inspect`], [`preview`] | one command each. None prints |
//! | [`run`] | one dispatch, and its results |
//! | [`device`] | wgpu: the adapter, uploads, dispatches and one drawn frame |
//! | [`resources`] | an entry point's interface and `--set` → the bytes of all that it binds |
//! | [`program`] | compiles one entry point for a purpose |
//! | [`data`] | bytes as numbers of a Rust type: literals, `.npy`, `.png` and text |
//!
//! This crate serves `cargo gpu`, and its API may change in any release. No build script depends on it.

pub mod bench;
pub mod data;
pub mod device;
pub mod inspect;
pub mod preview;
pub mod program;
pub mod resources;
pub mod run;
