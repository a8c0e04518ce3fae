//! The public view of a build's input set.

use super::{Input, InputSet};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// What the compiler and the build scripts really read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inputs {
    /// Files, as absolute paths, apart from those of downloaded packages and generated ones. A
    /// path that a build script declared is here even if nothing is there.
    pub files: BTreeSet<PathBuf>,
    /// Folders that a build script declared as a whole. Their files are in `files` too.
    pub dirs: BTreeSet<PathBuf>,
    /// Environment variables and their values, apart from those that cargo sets.
    pub variables: BTreeMap<String, Option<String>>,
    /// The registry and git packages that were compiled.
    pub packages: BTreeSet<LockedPackage>,
    /// The inputs that `files` and `dirs` were listed from.
    #[serde(default)]
    set: InputSet,
}

/// A registry or git package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LockedPackage {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Its source as `Cargo.lock` spells it, without credentials.
    pub source: String,
}

impl Inputs {
    /// Adds `inputs`, and lists their files as they are now. The caller fills in `variables`.
    pub(crate) fn add(&mut self, inputs: impl IntoIterator<Item = Input>) {
        for input in inputs {
            self.files.extend(input.files());
            self.dirs
                .extend(input.path().filter(|path| path.is_dir()).map(PathBuf::from));
            self.set.insert(input);
        }
    }

    /// The input set, with any paths that a user of the API added to the public fields.
    pub(crate) fn set(&self) -> InputSet {
        let known: BTreeSet<_> = self.set.iter().filter_map(Input::path).collect();
        let added = (self.files.iter().chain(&self.dirs))
            .filter(|path| !path.ancestors().any(|above| known.contains(above)));
        added
            .cloned()
            .map(Input::Path)
            .chain(self.set.iter().cloned())
            .collect()
    }
}
