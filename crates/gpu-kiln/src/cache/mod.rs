//! The cache that all projects of a user share.
//!
//! Invariant: an entry is added and removed by one rename. A process holds a shared lock while it
//! uses an entry, and the exclusive lock while it deletes or replaces one.

pub(crate) mod gc;

use crate::util::{Context, Lock, Result, Variables, env, files};
use serde::{Deserialize, Serialize};
use std::io;
use std::path::{Path, PathBuf};

/// A folder of entries. Which input feeds which key:
///
/// | Area | Key |
/// |---|---|
/// | `Releases` | rust-gpu's version and source |
/// | `Backends` | that source (for a path, its files), its lockfile, SPIRV-Tools' origin, the compiler |
/// | `Recipes` | that source (for a path, its files), the compiler |
/// | `Builds` | the compiler, and whether it builds backends or probes |
/// | `Objects` | the C++ compiler |
/// | `Dependencies` | the compiler and its place, the backend file, cargo's home, the host's linker |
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

/// The folder of small remembered values.
pub(crate) const MEMOS: &str = "memos";
const DESCRIPTION: &str = "description";

/// The cache's folder, unless the user names another. Its name carries the format version.
pub(crate) fn default_dir(variables: &Variables) -> PathBuf {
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
    let given = variables
        .get(name)
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    let system = given.or_else(|| Some(std::env::home_dir()?.join(in_home)));
    system
        .unwrap_or_else(std::env::temp_dir)
        .join("rust-gpu")
        .join("kiln-v1")
}

/// A place in the cache, which may be empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub dir: PathBuf,
    lock: PathBuf,
}

impl Entry {
    pub(crate) fn new(context: &Context, area: Area, key: &str) -> Self {
        let (root, area) = (&context.cache_dir, area.name());
        Self {
            dir: root.join(area).join(key),
            lock: root.join("locks").join(format!("{area}-{key}")),
        }
    }

    /// Marks the entry as used now, and keeps it from being deleted while the lock lives.
    pub(crate) fn lease(&self, context: &Context) -> Result<Lock> {
        Lock::shared(context, &self.lock)
    }

    /// Keeps others from writing the entry. They are told that they wait for `what`.
    pub(crate) fn lock_for_writing(&self, context: &Context, what: &str) -> Result<Lock> {
        Lock::exclusive(context, &self.write_lock(), &format!("building {what}"))
    }

    fn write_lock(&self) -> PathBuf {
        self.lock.with_extension("write")
    }

    /// Returns what `read` finds in the entry, and a lease on it.
    ///
    /// If `read` finds nothing, one process fills a new folder with `make`. That folder replaces the
    /// entry as soon as no other process holds a lease on the old one.
    pub(crate) fn get_or_make<T>(
        &self,
        context: &Context,
        what: &str,
        read: impl Fn(&Path) -> Option<T>,
        make: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<(T, Lock)> {
        let leased = || -> Result<Option<(T, Lock)>> {
            let lease = self.lease(context)?;
            Ok(read(&self.dir).map(|found| (found, lease)))
        };
        if let Some(found) = leased()? {
            return Ok(found);
        }
        // No lease is held while waiting here, or the writer could never replace the entry.
        let _writing = self.lock_for_writing(context, what)?;
        if let Some(found) = leased()? {
            return Ok(found);
        }
        let staging = self.dir.with_extension("new");
        files::remove(&staging)?;
        fs_err::create_dir_all(&staging)?;
        let made = make(&staging).inspect_err(|_| drop(files::remove(&staging)))?;
        fs_err::write(staging.join(DESCRIPTION), what)?;
        if self.dir.exists() {
            let _unused = Lock::exclusive(context, &self.lock, &format!("using {what}"))?;
            self.discard()?;
        }
        files::rename(&staging, &self.dir)?;
        Ok((made, self.lease(context)?))
    }

    /// Creates an entry that is filled piece by piece, and says what it is for `cache list`.
    pub(crate) fn describe(&self, what: &str) -> Result<()> {
        files::write_if_changed(&self.dir.join(DESCRIPTION), what.as_bytes())
    }

    /// Removes the entry unless it is in use or being written, and returns whether it did.
    pub(crate) fn try_remove(&self) -> Result<bool> {
        let Some(_writing) = Lock::try_exclusive(&self.write_lock())? else {
            return Ok(false);
        };
        let Some(_unused) = Lock::try_exclusive(&self.lock)? else {
            return Ok(false);
        };
        match self.discard() {
            // A program that takes no lease, such as another tool's rustc, has loaded a library.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => return Ok(false),
            result => result?,
        }
        files::remove(&self.dir.with_extension("new"))?;
        Ok(true)
    }

    /// Renames the entry before deleting it, so that no half-deleted entry is ever read. Windows
    /// cannot delete a library that is loaded, so that is left for the next time.
    fn discard(&self) -> io::Result<()> {
        let old = self.dir.with_extension("old");
        files::remove(&old)?;
        if self.dir.exists() {
            files::rename(&self.dir, &old)?;
        }
        match files::remove(&old) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => Ok(()),
            result => result,
        }
    }
}

#[cfg(test)]
mod tests;
