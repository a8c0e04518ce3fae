//! The state of a set of inputs, kept in order to tell later whether any has changed.

use crate::{Engine, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Inputs, each with a digest of its state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot(Vec<(Input, String)>);

/// The inputs that several snapshots of one moment have read so far.
#[derive(Default)]
pub(crate) struct Digests(BTreeMap<Input, String>);

/// Something that a result depends on. Being absent is a state like any other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Input {
    /// A file's content. Times are not trusted: an edit can keep both size and time.
    File(PathBuf),
    /// The names and contents of the source files under a folder.
    Tree(PathBuf),
    /// The size and time of a large file that only tools write.
    Artifact(PathBuf),
    /// Whether a file exists.
    Exists(PathBuf),
    /// Whether a source file mentions `no_std`.
    SaysNoStd(PathBuf),
    /// Which subfolders hold a package.
    Packages(PathBuf),
    /// An environment variable.
    Variable(String),
}

/// The digest of an input that changed while it was being read. It equals no state.
const UNKNOWN: &str = "?";

impl Snapshot {
    /// The inputs as they are now.
    pub(crate) fn take(engine: &Engine, inputs: impl IntoIterator<Item = Input>) -> Self {
        let inputs: BTreeSet<Input> = inputs.into_iter().collect();
        let with_digest = |input: Input| {
            let digest = input.digest(engine);
            (input, digest)
        };
        Self(inputs.into_iter().map(with_digest).collect())
    }

    /// Like [`take`](Self::take), but an input that `seen` has is not read again.
    pub(crate) fn take_once(
        engine: &Engine,
        inputs: impl IntoIterator<Item = Input>,
        seen: &mut Digests,
    ) -> Self {
        let inputs: BTreeSet<Input> = inputs.into_iter().collect();
        let with_digest = |input: Input| {
            let digest = seen.0.entry(input.clone());
            (
                input,
                digest
                    .or_insert_with_key(|input| input.digest(engine))
                    .clone(),
            )
        };
        Self(inputs.into_iter().map(with_digest).collect())
    }

    /// The inputs of a step that began at `start`. There is no telling which version of a file
    /// that was edited since then the step saw, so such a file counts as changed.
    pub(crate) fn since(
        engine: &Engine,
        start: SystemTime,
        inputs: impl IntoIterator<Item = Input>,
    ) -> Self {
        let mut snapshot = Self::take(engine, inputs);
        for (input, digest) in &mut snapshot.0 {
            if input.edited_since(start) {
                *digest = UNKNOWN.to_owned();
            }
        }
        snapshot
    }

    /// The first input that differs now.
    pub(crate) fn changed(&self, engine: &Engine) -> Option<&Input> {
        self.0
            .iter()
            .find(|(input, digest)| input.digest(engine) != *digest)
            .map(|(input, _)| input)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.0.iter().map(|(input, _)| input)
    }

    /// Adds `other`, whose digests win.
    pub(crate) fn merge(&mut self, other: Self) {
        let merged: BTreeMap<_, _> = self.0.drain(..).chain(other.0).collect();
        self.0 = merged.into_iter().collect();
    }
}

impl Input {
    /// A file or folder, whichever `path` is.
    pub(crate) fn at(path: PathBuf) -> Self {
        if path.is_dir() {
            Self::Tree(path)
        } else {
            Self::File(path)
        }
    }

    /// The files whose content this input covers.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::File(path) => vec![path.clone()],
            Self::Tree(dir) => {
                let mut found = files::walk(dir, &files::is_source_dir);
                found.retain(|path| {
                    !files::name(path).starts_with('.') && !crate::output::is_output(path)
                });
                found
            }
            _ => Vec::new(),
        }
    }

    fn digest(&self, engine: &Engine) -> String {
        match self {
            Self::File(path) => content(path),
            Self::Tree(dir) => {
                let entry = |path: PathBuf| {
                    (
                        files::with_slashes(path.strip_prefix(dir).unwrap_or(&path)),
                        content(&path),
                    )
                };
                hash::key(&self.files().into_iter().map(entry).collect::<Vec<_>>())
            }
            Self::Artifact(path) => size_and_time(path).unwrap_or_default(),
            Self::Exists(path) => path.exists().to_string(),
            Self::SaysNoStd(path) => says_no_std(path).to_string(),
            Self::Packages(dir) => {
                let mut found = files::list(dir);
                found.retain(|dir| dir.join("Cargo.toml").exists());
                hash::key(&found)
            }
            Self::Variable(name) => hash::key(&engine.variable(name)),
        }
    }

    pub(crate) fn edited_since(&self, start: SystemTime) -> bool {
        let now = SystemTime::now();
        self.files()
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
            | Self::Artifact(path)
            | Self::Exists(path)
            | Self::SaysNoStd(path) => write!(f, "`{}`", path.display()),
            Self::Tree(dir) | Self::Packages(dir) => write!(f, "a file in `{}`", dir.display()),
            Self::Variable(name) => write!(f, "the variable {name}"),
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

/// A file's size and modification time, which hard links and our copies keep.
pub(crate) fn size_and_time(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let time = metadata
        .modified()
        .ok()?
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default();
    Some(format!("{}@{}", metadata.len(), time.as_nanos()))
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
