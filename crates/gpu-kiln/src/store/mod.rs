//! Stores: a folder, git repository, web server or S3 bucket that holds files by path.
//!
//! Invariant: a credential goes only to its server. It is in no message, argument or file.

pub(crate) mod archive;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod denials;
mod directory;
mod git;
#[cfg(feature = "http")]
mod headers;
#[cfg(feature = "http")]
mod http;
pub mod limits;
mod network;
#[cfg(feature = "http")]
mod proxy;
#[cfg(feature = "s3")]
mod s3;
pub(crate) mod signature;
#[cfg(feature = "sign")]
pub(crate) mod signing;
pub(crate) mod slots;
mod transport;
pub(crate) mod upload;

pub(crate) use directory::read_file;
pub(crate) use git::git_command;

use crate::config::Location;
use crate::config::location::Url;
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Result, hash};
use network::Network;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use transport::Transport;

/// An open store. Its paths have forward slashes, and never come from a bundle or a store.
pub(crate) trait Store {
    /// The file at `path`, if there is one. It is an error if it has more than `limit` bytes.
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>>;

    /// Why every file so far seemed absent, if the store may in fact have refused to show them.
    fn denial(&self) -> Option<Error> {
        None
    }

    /// Adds a whole file unless there is one at `path`, and returns whether it did.
    fn create(&mut self, path: &str, content: &[u8]) -> Result<bool>;

    /// Makes what was created visible to others. After `false`, another writer was first: all
    /// that was created is forgotten, and the store shows its new state.
    fn commit(&mut self, _message: &str) -> Result<bool> {
        Ok(true)
    }

    /// Where anyone who may read the store can download `path`.
    fn url(&self, path: &str) -> Option<String>;
}

/// What a store is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A build, which may run where nobody expects a dialog.
    Build,
    /// The same, for a backend. That always needs a signature.
    Backend,
    Fetch,
    Publish,
}

impl Location {
    /// Whether each bundle from here is checked against a signature or a pinned hash.
    fn is_vouched_for(&self, plan: &Plan) -> bool {
        let is_pinned = self.url().is_some_and(|url| url.pin.is_some());
        is_pinned || !plan.settings.prebuilt.public_keys.is_empty()
    }

    pub(crate) fn check_pin(&self, bundle: &[u8]) -> Result<()> {
        match self.url().and_then(|url| url.pin.as_ref()) {
            Some(pin) if *pin != hash::sri(bundle) => Err(error(format!(
                "its hash is {}, and not the one that is pinned",
                hash::sri(bundle)
            ))),
            _ => Ok(()),
        }
    }

    /// Whether a bundle that came from here earlier, perhaps under laxer settings, may be used.
    pub(crate) fn trusts_copy(&self, plan: &Plan, bundle: &[u8]) -> bool {
        let address = |url: &Url| url.parameter("endpoint").unwrap_or(url.base.clone());
        let is_plain =
            (self.url()).is_some_and(|it| Transport::of(&address(it)) == Transport::Plain);
        (!is_plain || self.is_vouched_for(plan)) && self.check_pin(bundle).is_ok()
    }

    pub(crate) fn check_reachable(&self, context: &Context, plan: &Plan) -> Result<()> {
        if !self.is_local() && Network::of(context, plan, false)?.is_offline {
            return Err(error("it is not contacted in offline mode"));
        }
        Ok(())
    }

    /// Opens the store. A folder that is published to need not exist yet.
    pub(crate) fn open(
        &self,
        context: &Context,
        plan: &Plan,
        purpose: Purpose,
    ) -> Result<Box<dyn Store>> {
        if purpose != Purpose::Publish && self.path().is_some_and(|path| !path.exists()) {
            return Err(error("it does not exist"));
        }
        self.check_reachable(context, plan)?;
        let is_vouched_for =
            matches!(purpose, Purpose::Backend | Purpose::Publish) || self.is_vouched_for(plan);
        let network = || Network::of(context, plan, is_vouched_for);
        Ok(match self {
            Self::Path(root) => Box::new(directory::Directory(root.clone())),
            Self::Git { url, branch } => {
                let branch = branch.as_deref();
                Box::new(git::Git::open(context, network()?, url, branch, purpose)?)
            }
            #[cfg(feature = "http")]
            Self::Http(url) => Box::new(http::Http::open(context, network()?, url)),
            #[cfg(not(feature = "http"))]
            Self::Http(_) => return Err(needs_feature("http")),
            #[cfg(feature = "s3")]
            Self::S3(url) => Box::new(s3::S3::open(context, network()?, url)?),
            #[cfg(not(feature = "s3"))]
            Self::S3(_) => return Err(needs_feature("s3")),
        })
    }
}

#[cfg(not(feature = "s3"))]
fn needs_feature(feature: &str) -> crate::util::Error {
    error(format!(
        "gpu-kiln was built without its feature `{feature}`"
    ))
    .with_help(
        "enable that where the build script depends on gpu-kiln, or run `cargo gpu fetch` first",
    )
}

/// A path, as part of a URL.
pub(crate) fn encode_path(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b':')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// The URL of the file at `path` in a store that is served at `base`.
fn url_of(base: &str, path: &str) -> String {
    format!("{base}/{}", encode_path(path))
}

/// An error of a bundle or a store.
pub(crate) fn error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Prebuilt, message)
}

/// A store's error and its first help, as one item of a list.
pub(crate) fn reason(store: &str, cause: &Error) -> String {
    let fix = cause.help().first().map(|help| format!(" ({help})"));
    let cause = cause.to_string().replace('\n', "\n    ");
    format!("`{store}`: {cause}{}", fix.unwrap_or_default())
}
