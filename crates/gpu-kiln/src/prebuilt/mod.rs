//! Prebuilt shaders and backends.
//!
//! A [`Bundle`] holds a shader crate's modules, and a record of all that they were made from. A
//! store is a folder, git repository, S3 bucket or web server that holds bundles by their
//! [source key](crate::Engine::source_key). A store is never trusted to be right: each bundle is
//! [checked](crate::Engine::verify) against the source before it is used.
//!
//! [`Engine::build`](crate::Engine::build) and [`BuildScript`](crate::BuildScript) do this by
//! themselves, as the `prebuilt` settings say.

mod archive;
mod backend;
mod bundle;
mod discovered;
pub mod limits;
mod lookup;
mod make;
mod publish;
mod revision;
mod shelf;
mod signature;
#[cfg(feature = "sign")]
mod signing;
mod source;
mod store;
#[cfg(test)]
mod tests;
mod verify;

pub use bundle::Bundle;
pub use lookup::Fetched;
pub use publish::{Link, PublishOptions, Published};
#[cfg(feature = "sign")]
pub use signing::SigningKey;

pub(crate) use backend::fetch_backend;
#[cfg(fuzzing)]
pub(crate) use bundle::fuzz;
pub(crate) use lookup::{Lookup, find};
pub(crate) use store::hide_secrets;

use crate::{Error, ErrorKind};

fn error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Prebuilt, message)
}

/// Text from a bundle or a store, made fit for one line of a terminal.
fn printable(text: &str) -> String {
    const MAX: usize = 300;
    let mut line = String::new();
    for c in text.chars().take(MAX) {
        if c.is_control() {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line.extend(text.chars().nth(MAX).map(|_| '…'));
    line
}
