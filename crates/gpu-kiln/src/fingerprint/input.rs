//! The kinds of input, and the digest of each.

use super::folders;
use crate::util::{Context, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// All that one package, or one build, read.
pub(crate) type InputSet = BTreeSet<Input>;

/// Something that a result depends on. Being absent is a state like any other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Input {
    /// The content of a manifest or a configuration file.
    File(PathBuf),
    /// What a compiler read or a build script declared: a file, a whole folder, or nothing yet.
    Path(PathBuf),
    /// The files of the package in a folder.
    Package(PathBuf),
    /// The files that a proc macro may have read in the package in a folder.
    ForMacros(PathBuf),
    /// The size and time of a large file that only tools write.
    Artifact(PathBuf),
    /// Whether a file exists.
    Exists(PathBuf),
    /// Whether a source file mentions `no_std`.
    SaysNoStd(PathBuf),
    /// Which subfolders hold a package.
    Members(PathBuf),
    /// An environment variable.
    Variable(String),
    /// Whatever the named package read, where that could not be found out.
    Unknown(String),
}

impl Input {
    /// The file or folder whose content this input covers.
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Path(path) | Self::Package(path) | Self::ForMacros(path) => {
                Some(path)
            }
            _ => None,
        }
    }

    /// The files and folders that it covers now. An absent path covers itself.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        match self {
            Self::Path(dir) if dir.is_dir() => folders::whole(dir),
            Self::Package(dir) => folders::of_package(dir),
            Self::ForMacros(dir) => folders::for_macros(dir),
            _ => Vec::from_iter(self.path().map(Path::to_owned)),
        }
    }

    /// The same, without the folders.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut paths = self.paths();
        paths.retain(|path| !path.is_dir());
        paths
    }

    /// The digest of each path that it covers.
    pub(crate) fn contents(&self) -> BTreeMap<PathBuf, String> {
        // A package's empty folders mean nothing, and a build may create one for its outputs.
        let paths = if matches!(self, Self::Package(_) | Self::ForMacros(_)) {
            self.files()
        } else {
            self.paths()
        };
        let with_digest = |path: PathBuf| {
            // A package may hold large assets, which every build would have to read.
            let is_asset = matches!(self, Self::ForMacros(_))
                && path.metadata().is_ok_and(|it| it.len() > 1 << 18);
            let digest = match is_asset {
                true => format!("{:?}", (files::size_and_time(&path), change_time(&path))),
                false => content(&path),
            };
            (path, digest)
        };
        paths.into_iter().map(with_digest).collect()
    }

    /// A digest of its present state, or `None` if that cannot be known.
    pub(super) fn digest(&self, context: &Context) -> Option<String> {
        Some(match self {
            Self::File(path) => content(path),
            Self::Path(path) if !path.is_dir() => content(path),
            Self::Path(_) | Self::Package(_) | Self::ForMacros(_) => {
                listing_digest(self.contents())
            }
            Self::Artifact(path) => files::size_and_time(path).unwrap_or_default(),
            Self::Exists(path) => path.exists().to_string(),
            Self::SaysNoStd(path) => says_no_std(path).to_string(),
            Self::Members(dir) => {
                let members = files::list(dir)
                    .into_iter()
                    .filter(|dir| dir.join("Cargo.toml").exists());
                listing_digest(members.map(|dir| (dir, String::new())))
            }
            Self::Variable(name) => hash::key(&context.variable(name)),
            Self::Unknown(_) => return None,
        })
    }

    /// Whether something that it covers was written, created or removed after `start`.
    pub(crate) fn edited_since(&self, start: SystemTime) -> bool {
        // A removal shows only in the time of the folder that held the file.
        let paths = match self {
            Self::Path(path) if !path.exists() => {
                let holder = path.ancestors().find(|dir| dir.exists());
                Vec::from_iter(holder.map(Path::to_owned))
            }
            Self::Path(_) => self.paths(),
            _ => self.files(),
        };
        let now = SystemTime::now();
        paths
            .iter()
            .filter_map(|path| change_time(path))
            .any(|time| {
                // Some file systems round times down, by as much as two seconds.
                let is_rounded = time
                    .duration_since(SystemTime::UNIX_EPOCH)
                    .is_ok_and(|since| since.subsec_nanos() == 0);
                time <= now && time + Duration::from_secs(if is_rounded { 2 } else { 0 }) > start
            })
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path)
            | Self::Path(path)
            | Self::Package(path)
            | Self::ForMacros(path)
            | Self::Members(path)
            | Self::Artifact(path)
            | Self::Exists(path)
            | Self::SaysNoStd(path) => {
                let inside = if path.is_dir() { "a file in " } else { "" };
                write!(f, "{inside}`{}`", path.display())
            }
            Self::Variable(name) => write!(f, "the variable {name}"),
            Self::Unknown(package) => write!(f, "an unknown input of `{package}` may have"),
        }
    }
}

pub(crate) fn says_no_std(path: &Path) -> bool {
    let is_attribute = |line: &str| {
        line.split("//")
            .next()
            .is_some_and(|code| code.contains("no_std"))
    };
    std::fs::read_to_string(path).is_ok_and(|source| source.lines().any(is_attribute))
}

fn content(path: &Path) -> String {
    // Opening a named pipe would block.
    if path.is_file() {
        hash::file(path).unwrap_or_default()
    } else {
        String::new()
    }
}

/// Names are hashed as bytes, because they need not be UTF-8.
fn listing_digest(entries: impl IntoIterator<Item = (PathBuf, String)>) -> String {
    let mut listing = Vec::new();
    for (path, digest) in entries {
        listing.extend(path.as_os_str().as_encoded_bytes());
        listing.extend(format!("\0{digest}\0").bytes());
    }
    hash::bytes(&listing)
}

/// When the file last changed. On Unix this is the time that no program can set back.
fn change_time(path: &Path) -> Option<SystemTime> {
    let metadata = path.metadata().ok()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since = Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        );
        Some(SystemTime::UNIX_EPOCH + since)
    }
    #[cfg(not(unix))]
    metadata.modified().ok()
}
