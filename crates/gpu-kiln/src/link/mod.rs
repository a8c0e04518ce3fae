//! The one pipeline from the shader crate's source to its modules, their interface and their WGSL.
//!
//! A file may import only those in the rows below it.
//!
//! | File | Job |
//! |---|---|
//! | [`pipeline`] | the steps, in order |
//! | [`derive`](mod@derive) | linked modules → [`Shaders`] |
//! | [`trace`] | the links that `inspect` reads lines from |
//! | [`platforms`] | what `runs-on` checks |
//! | [`finish`] | the passes that need all of a crate's modules |
//! | [`wgsl`] | translation |
//! | [`unoptimised`], [`messages`] | further links: for a quick first module, and for the linker's messages |
//! | [`slices`] | cuts slices, and gets each linked or from the cache |
//! | [`arrays`] | the limit on the length of a local array |
//! | [`linker`] | the one function that links |
//! | [`stub`], [`collect`], [`libraries`] | the files that the backend reads and writes |
//! | [`description`] | the value that describes a link |
//! | [`crate_build`] | what all steps share |
//! | [`cache`], [`schedule`], [`shaders`] | the cache, parallel links, and the result |

mod arrays;
mod cache;
mod collect;
mod crate_build;
mod derive;
mod description;
mod finish;
mod libraries;
mod linker;
mod messages;
mod pipeline;
mod platforms;
mod schedule;
mod shaders;
mod slices;
mod stub;
mod trace;
mod unoptimised;
mod wgsl;

pub use crate_build::Choose;
pub(crate) use crate_build::CrateBuild;
pub(crate) use pipeline::{OnUnoptimised, build};
pub(crate) use platforms::{check_settings, wgpu_version};
pub use shaders::{EntryPoint, Module, Origin, Shaders};
pub use trace::Trace;
