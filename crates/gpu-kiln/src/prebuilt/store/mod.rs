//! Places that hold files by path.
//!
//! Invariant: a credential goes only to its server. It is in no message, argument or file.

mod directory;
mod git;
#[cfg(feature = "http")]
mod http;
mod location;
mod network;
#[cfg(feature = "s3")]
mod s3;

pub(super) use directory::read_file;
pub(super) use git::git_command;
pub(super) use location::Location;
pub(crate) use location::hide_secrets;

use super::error;
use crate::{Engine, Plan, Result};
use network::Network;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// An open store. Its paths have forward slashes, and never come from a bundle or a store.
pub(super) trait Store {
    /// The file at `path`, if there is one. It is an error if it has more than `limit` bytes.
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>>;

    /// Adds a whole file unless there is one at `path`, and tells whether it did.
    fn create(&mut self, path: &str, content: &[u8]) -> Result<bool>;

    /// Makes what was created visible to others. After `false`, another writer was first: all
    /// that was created is forgotten, and the store shows its new state.
    fn commit(&mut self, _message: &str) -> Result<bool> {
        Ok(true)
    }

    /// Where anyone who may read the store can download `path`.
    fn url(&self, path: &str) -> Option<String>;
}

impl Location {
    pub(super) fn check_reachable(&self, engine: &Engine, plan: &Plan) -> Result<()> {
        if !self.is_local() && Network::of(engine, plan)?.is_offline {
            return Err(error("it is not contacted in offline mode"));
        }
        Ok(())
    }

    pub(super) fn open(&self, engine: &Engine, plan: &Plan) -> Result<Box<dyn Store>> {
        if self.path().is_some_and(|path| !path.exists()) {
            return Err(error("it does not exist"));
        }
        self.open_to_write(engine, plan)
    }

    /// Like [`open`](Self::open), but a folder need not exist yet.
    pub(super) fn open_to_write(&self, engine: &Engine, plan: &Plan) -> Result<Box<dyn Store>> {
        self.check_reachable(engine, plan)?;
        let network = || Network::of(engine, plan);
        Ok(match self {
            Self::Path(root) => Box::new(directory::Directory(root.clone())),
            Self::Git { url, branch } => {
                Box::new(git::Git::open(engine, network()?, url, branch.as_deref())?)
            }
            #[cfg(feature = "http")]
            Self::Http(url) => Box::new(http::Http::open(engine, network()?, url)?),
            #[cfg(not(feature = "http"))]
            Self::Http(_) => return Err(needs_feature("http")),
            #[cfg(feature = "s3")]
            Self::S3(url) => Box::new(s3::S3::open(engine, network()?, url)?),
            #[cfg(not(feature = "s3"))]
            Self::S3(_) => return Err(needs_feature("s3")),
        })
    }
}

#[cfg(not(feature = "s3"))]
fn needs_feature(feature: &str) -> crate::Error {
    error(format!(
        "gpu-kiln was built without its feature `{feature}`"
    ))
    .with_help(
        "enable that where the build script depends on gpu-kiln, or run `cargo gpu fetch` first",
    )
}

/// A path, as part of a URL.
pub(super) fn encode_path(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b':')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}
