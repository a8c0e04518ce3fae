//! File operations that leave no half-written file behind.

use crate::{Error, ErrorKind, Result, hash};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io;
use std::path::{Component, Path, PathBuf};

/// Replaces `path` in one step, creating its folder.
pub(crate) fn write_atomic(path: &Path, content: &[u8]) -> Result<()> {
    Staged::write(path, content)?.commit()
}

/// Like [`write_atomic`], but a file that already holds `content` keeps its modification time.
pub(crate) fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if holds(path, content) {
        Ok(())
    } else {
        write_atomic(path, content)
    }
}

/// Whether the file's content is exactly `content`.
pub(crate) fn holds(path: &Path, content: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|old| old == content)
}

/// A whole file that waits beside its destination, and is removed if it is dropped there.
pub(crate) struct Staged {
    temporary: PathBuf,
    destination: PathBuf,
}

impl Staged {
    pub(crate) fn write(destination: &Path, content: &[u8]) -> Result<Self> {
        let staged = Self::beside(destination)?;
        std::fs::write(&staged.temporary, content).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("failed to write `{}`: {error}", destination.display()),
            )
        })?;
        Ok(staged)
    }

    /// Stages a copy of `source` with the same modification time.
    pub(crate) fn copy(source: &Path, destination: &Path) -> Result<Self> {
        let staged = Self::beside(destination)?;
        fs_err::copy(source, &staged.temporary)?;
        set_modified(&staged.temporary, fs_err::metadata(source)?.modified()?)?;
        Ok(staged)
    }

    fn beside(destination: &Path) -> Result<Self> {
        if let Some(dir) = destination.parent() {
            fs_err::create_dir_all(dir)?;
        }
        let temporary = destination.with_file_name(format!(".{}.tmp", hash::nonce()));
        Ok(Self {
            temporary,
            destination: destination.to_owned(),
        })
    }

    pub(crate) fn commit(self) -> Result<()> {
        Ok(fs_err::rename(&self.temporary, &self.destination)?)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.temporary);
    }
}

pub(crate) fn set_modified(path: &Path, time: std::time::SystemTime) -> io::Result<()> {
    // Windows needs write access for this; Unix needs ownership, and the file may be read-only.
    let file = fs_err::OpenOptions::new()
        .read(true)
        .write(cfg!(windows))
        .open(path)?;
    file.file().set_modified(time)
}

/// Writes `value` as JSON under a line that holds its hash.
pub(crate) fn write_sealed(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(|error| {
        Error::new(
            ErrorKind::Io,
            format!("failed to write `{}`: {error}", path.display()),
        )
    })?;
    write_atomic(
        path,
        format!("{}\n{json}", hash::bytes(json.as_bytes())).as_bytes(),
    )
}

/// Reads what [`write_sealed`] wrote. A missing, damaged or outdated file is `None`.
pub(crate) fn read_sealed<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let text = std::fs::read_to_string(path).ok()?;
    let (seal, json) = text.split_once('\n')?;
    (seal == hash::bytes(json.as_bytes())).then(|| serde_json::from_str(json).ok())?
}

/// Removes a file or folder that may not exist.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(path),
        Ok(_) => fs_err::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// The entries of a folder, sorted. A missing folder has none.
pub(crate) fn list(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Everything but folders under `dir`, sorted, from the subfolders that `enter` accepts. Links
/// are not followed.
pub(crate) fn walk(dir: &Path, enter: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in list(dir) {
        if !path
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
        {
            found.push(path);
        } else if enter(&path) {
            found.extend(walk(&path, enter));
        }
    }
    found
}

/// Whether a subfolder of a package can hold its sources: it is not hidden, a target directory
/// or another package.
pub(crate) fn is_source_dir(dir: &Path) -> bool {
    !name(dir).starts_with('.')
        && !["CACHEDIR.TAG", "Cargo.toml"]
            .iter()
            .any(|marker| dir.join(marker).exists())
}

/// The last component of `path`.
pub(crate) fn name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// The folder that holds `path`.
pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// `path` from `base`, without `.` and without any `..` that does not follow a link.
pub(crate) fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut result = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if !result.is_symlink() && result.file_name().is_some() => {
                result.pop();
            }
            other => result.push(other),
        }
    }
    result
}

/// `path` with links resolved, or as it is if it does not exist.
pub(crate) fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// `path` with forward slashes on every system.
pub(crate) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// Makes a link to a file or folder. On Windows that needs a privilege, and may fail.
pub(crate) fn link(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs_err::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    return if original.is_dir() {
        fs_err::os::windows::fs::symlink_dir(original, link)
    } else {
        fs_err::os::windows::fs::symlink_file(original, link)
    };
}

/// Reads a TOML file as cargo would.
pub(crate) fn read_toml(path: &Path) -> Result<toml::Table> {
    fs_err::read_to_string(path)?
        .parse()
        .map_err(|error: toml::de::Error| {
            // The full error quotes a line of the file, which may hold a token.
            Error::new(
                ErrorKind::Settings,
                format!(
                    "`{}` is not valid TOML: {}",
                    path.display(),
                    error.message()
                ),
            )
        })
}

/// The value at a path of keys.
pub(crate) fn toml_at<'a>(table: &'a toml::Table, keys: &[&str]) -> Option<&'a toml::Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter()
        .try_fold(table.get(*first)?, |value, key| value.get(key))
}
