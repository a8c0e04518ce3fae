//! The cache that all projects of a user share.
//!
//! Invariant: an entry appears by one rename, and goes by one rename. Whoever uses it holds a
//! shared lock, and whoever deletes it holds that lock exclusively.

pub(crate) mod lock;
pub(crate) mod upkeep;

use crate::snapshot::Snapshot;
use crate::{Engine, Event, Result, env, files, hash};
use lock::Lock;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The cache's folder. Its name carries the format version.
#[derive(Clone, Debug)]
pub(crate) struct Cache {
    root: PathBuf,
}

/// A folder of entries. Which input feeds which key:
///
/// | Area | Key |
/// |---|---|
/// | `Releases` | rust-gpu's version and source |
/// | `Backends` | that source (for a path, its files), its lockfile, SPIRV-Tools' origin, the compiler |
/// | `Recipes` | that source (for a path, its files), the compiler |
/// | `Builds` | the compiler, and whether it builds backends or probes |
/// | `Objects` | the C++ compiler |
/// | `Dependencies` | the compiler and its place, the backend file, cargo's home |
/// | `Shims` | the shim's source, the compiler |
/// | `Bundles` | the source key |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Area {
    Releases,
    Backends,
    Recipes,
    Builds,
    Objects,
    Dependencies,
    Shims,
    Bundles,
}

impl Area {
    const ALL: [Self; 8] = [
        Self::Backends,
        Self::Dependencies,
        Self::Builds,
        Self::Objects,
        Self::Recipes,
        Self::Releases,
        Self::Shims,
        Self::Bundles,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Releases => "releases",
            Self::Backends => "backends",
            Self::Recipes => "recipes",
            Self::Builds => "builds",
            Self::Objects => "objects",
            Self::Dependencies => "dependencies",
            Self::Shims => "shims",
            Self::Bundles => "bundles",
        }
    }
}

/// The folder of [`remember`].
const MEMOS: &str = "memos";
const DESCRIPTION: &str = "description";

impl Cache {
    /// The cache in `dir`, or in the default place.
    pub(crate) fn at(dir: Option<PathBuf>, variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let default = || {
            let name = if cfg!(windows) {
                env::LOCALAPPDATA
            } else {
                env::XDG_CACHE_HOME
            };
            let in_home = if cfg!(target_os = "macos") {
                "Library/Caches"
            } else {
                ".cache"
            };
            let given = variable(name)
                .map(PathBuf::from)
                .filter(|dir| dir.is_absolute());
            let system = given.or_else(|| Some(std::env::home_dir()?.join(in_home)));
            system
                .unwrap_or_else(std::env::temp_dir)
                .join("rust-gpu")
                .join("kiln-v1")
        };
        Self {
            root: dir.unwrap_or_else(default),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn entry(&self, area: Area, key: &str) -> Entry {
        Entry {
            dir: self.root.join(area.name()).join(key),
            lock: self
                .root
                .join("locks")
                .join(format!("{}-{key}", area.name())),
        }
    }
}

/// The value that `compute` last gave for `key`, if none of its inputs has changed since. A cache
/// that cannot be written only makes this slower.
pub(crate) fn remember<T: Serialize + DeserializeOwned>(
    engine: &Engine,
    key: &impl Serialize,
    compute: impl FnOnce() -> Result<(T, Snapshot)>,
) -> Result<T> {
    let path = engine
        .cache
        .root
        .join(MEMOS)
        .join(hash::key(&(crate::shim::TOOL_ID, key)));
    if let Some((value, inputs)) = files::read_sealed::<(T, Snapshot)>(&path) {
        match inputs.changed(engine) {
            None => return Ok(value),
            Some(input) => engine.emit(Event::Detail("Changed", &input.to_string())),
        }
    }
    let memo = compute()?;
    let _ = files::write_sealed(&path, &memo);
    Ok(memo.0)
}

/// A place in the cache, which may be empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub dir: PathBuf,
    lock: PathBuf,
}

impl Entry {
    /// Marks the entry as used now, and keeps it from being deleted while the lock lives.
    pub(crate) fn lease(&self, engine: &Engine) -> Result<Lock> {
        Lock::shared(engine, &self.lock)
    }

    /// Keeps others from writing the entry. They are told that they wait for `what`.
    pub(crate) fn lock_for_writing(&self, engine: &Engine, what: &str) -> Result<Lock> {
        Lock::exclusive(
            engine,
            &self.lock.with_extension("write"),
            &format!("building {what}"),
        )
    }

    /// Returns what `read` finds in the entry. If it finds nothing, one process fills a fresh
    /// folder with `make`, which then replaces the entry. Hold a [`lease`](Self::lease).
    pub(crate) fn get_or_make<T>(
        &self,
        engine: &Engine,
        what: &str,
        read: impl Fn(&Path) -> Option<T>,
        make: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        if let Some(found) = read(&self.dir) {
            return Ok(found);
        }
        let _lock = self.lock_for_writing(engine, what)?;
        if let Some(found) = read(&self.dir) {
            return Ok(found);
        }
        let staging = self.dir.with_extension("new");
        files::remove(&staging)?;
        fs_err::create_dir_all(&staging)?;
        let made = make(&staging).inspect_err(|_| drop(files::remove(&staging)))?;
        fs_err::write(staging.join(DESCRIPTION), what)?;
        self.discard()?;
        fs_err::rename(&staging, &self.dir)?;
        Ok(made)
    }

    /// Creates an entry that is filled piece by piece, and says what it is for `cache list`.
    pub(crate) fn describe(&self, what: &str) -> Result<()> {
        files::write_if_changed(&self.dir.join(DESCRIPTION), what.as_bytes())
    }

    /// Removes the entry, so that no part of it is ever seen under its name.
    pub(crate) fn discard(&self) -> Result<()> {
        let old = self.dir.with_extension("old");
        files::remove(&old)?;
        if self.dir.exists() {
            fs_err::rename(&self.dir, &old)?;
        }
        Ok(files::remove(&old)?)
    }

    /// Removes the entry unless it is in use, and tells whether it did.
    pub(crate) fn try_remove(&self) -> Result<bool> {
        let Some(_lock) = Lock::try_exclusive(&self.lock)? else {
            return Ok(false);
        };
        self.discard()?;
        files::remove(&self.dir.with_extension("new"))?;
        Ok(true)
    }
}
