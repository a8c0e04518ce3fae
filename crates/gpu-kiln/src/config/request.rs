//! What the user asks for.

use super::settings::Platform;
use crate::util::{Error, ErrorKind, MessageFormat, Options, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Which shader packages to build, and how. The fields mirror cargo's flags.
///
/// ```
/// let mut request = gpu_kiln::Request::new("my-workspace");
/// request.packages.push("my-shader".to_owned());
/// request.set("multimodule", true).set("capabilities", ["Int8"]);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Request {
    /// The folder that the request is made in. Relative paths start here.
    pub dir: PathBuf,
    /// The manifest to start from, or its folder. Default: the nearest above `dir`.
    pub manifest_path: Option<PathBuf>,
    /// Packages by `name`, `name@version` or glob. Default: the manifest's own package.
    pub packages: Vec<String>,
    /// Build every shader crate of the workspace.
    pub workspace: bool,
    /// Packages to leave out, by name or glob.
    pub exclude: Vec<String>,
    /// Variants to build in place of each package's plain build. A package need not have all of them.
    pub variants: Vec<String>,
    /// Build each package plainly, and in every variant that it has.
    pub all_variants: bool,
    /// Cargo's target directory.
    pub target_dir: Option<PathBuf>,
    /// The cache.
    pub cache_dir: Option<PathBuf>,
    /// Fail rather than change `Cargo.lock`.
    pub locked: bool,
    /// Do not use the network.
    pub offline: bool,
    /// How many jobs to run at once. A negative number counts back from the number of cores.
    pub jobs: Option<i32>,
    /// After a failure, go on with what does not depend on it.
    pub keep_going: bool,
    /// Use no cache of our own: no stamp, recorded call, linked slice or shared dependency.
    pub no_fast_path: bool,
    /// Cargo's `--message-format`. A JSON format turns diagnostics into [`Event::CargoMessage`](crate::Event).
    pub message_format: Option<String>,
    /// Whether cargo's own lines carry ANSI colours.
    pub colour: bool,
    /// How many times to pass `-v` to cargo.
    pub verbosity: u8,
    pub(crate) settings: BTreeMap<String, serde_json::Value>,
    /// The platforms that the package in `dir` implies, if its build script made the request.
    pub(crate) host_platforms: Option<Vec<Platform>>,
    /// Values that hide those of this process's environment.
    pub(crate) variables: BTreeMap<String, Option<String>>,
}

impl Request {
    /// A request for the package at or above `dir`.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            ..Self::default()
        }
    }

    /// Gives a setting a value that beats variables and manifests, as a flag does.
    ///
    /// `key` is spelt as in the manifest, such as `multimodule` or `capabilities`; a key of the
    /// `bindings` table starts with `bindings.`. A wrong key or value fails when it is resolved.
    /// The value `()` gives any other key its default, whatever variables and manifests say.
    pub fn set(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.settings.insert(key.to_owned(), value);
        self
    }

    /// Reads the request that a build script saved, in order to repeat its build.
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| {
            let message = format!("the saved request is damaged: {error}");
            Error::new(ErrorKind::Settings, message).with_source(error)
        })
    }

    /// The flags that every cargo run takes.
    pub(crate) fn options(&self) -> Options {
        Options {
            locked: self.locked,
            offline: self.offline,
            jobs: self.jobs,
            keep_going: self.keep_going,
            no_fast_path: self.no_fast_path,
            message_format: MessageFormat::parse(self.message_format.as_deref()),
            colour: self.colour,
            verbosity: self.verbosity,
        }
    }
}
