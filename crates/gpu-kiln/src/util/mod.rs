//! What every other layer needs: the context, errors, events, files and processes.

mod context;
pub(crate) mod disk;
pub(crate) mod env;
mod error;
mod event;
pub(crate) mod files;
mod group;
pub(crate) mod hash;
pub(crate) mod letter_case;
mod lock;
pub(crate) mod process;
pub(crate) mod system;
pub(crate) mod text;

pub(crate) use context::{Context, MessageFormat, Options, Variables};
pub use error::{Error, ErrorKind, Result};
pub use event::Event;
pub(crate) use lock::Lock;
pub(crate) use system::System;

/// The version of gpu-kiln and a hash of its source. It is in the key of every stamp and memo, so
/// that another build of gpu-kiln never trusts them.
pub(crate) const TOOL_ID: &str = env!("GPU_KILN_TOOL_ID");
