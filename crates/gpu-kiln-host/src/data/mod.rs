//! Bytes as numbers of a Rust type. It needs no device.

mod file;
mod literal;
mod npy;
mod number;
mod picture;
mod rows;
mod show;
mod size;
mod source;
#[cfg(test)]
mod tests;
mod texels;

pub(crate) use file::write_file;
pub(crate) use number::{Cell, Number};
pub(crate) use rows::{Rows, is_padding, parts};
pub(crate) use show::{example, start_of, type_name};
pub use size::Size;
pub(crate) use source::{FileKind, Filled, Source, Target};
pub(crate) use texels::Format;

/// The most bytes in one buffer or image. No device binds much more.
const MAX_BYTES: usize = 1 << 31;
