//! File operations that leave no half-written file behind.

use super::{Error, ErrorKind, Result, System, hash};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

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

/// A temporary file beside its destination. Dropping it without a commit removes it.
pub(crate) struct Staged {
    temporary: tempfile::TempPath,
    destination: PathBuf,
}

impl Staged {
    pub(crate) fn write(destination: &Path, content: &[u8]) -> Result<Self> {
        let mut file = Self::create_beside(destination)?;
        let written = file.as_file_mut().write_all(content);
        written.map_err(|error| write_error(destination, &error))?;
        Ok(Self {
            temporary: file.into_temp_path(),
            destination: destination.to_owned(),
        })
    }

    /// Stages a copy of `source` with the same modification time.
    pub(crate) fn copy(source: &Path, destination: &Path) -> Result<Self> {
        let staged = Self::write(destination, b"")?;
        fs_err::copy(source, &staged.temporary)?;
        set_modified(&staged.temporary, fs_err::metadata(source)?.modified()?)?;
        Ok(staged)
    }

    /// A hidden temporary file with the permissions of an ordinary new file.
    pub(crate) fn create_beside(destination: &Path) -> io::Result<tempfile::NamedTempFile> {
        let dir = parent(destination);
        fs_err::create_dir_all(dir)?;
        tempfile::Builder::new()
            .prefix(".")
            .suffix(".tmp")
            .make_in(dir, |path| std::fs::File::create_new(path))
            .map_err(|error| write_error(destination, &error))
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        retry(|| std::fs::rename(&self.temporary, &self.destination))
            .map_err(|error| write_error(&self.destination, &error))?;
        self.temporary.disable_cleanup(true);
        Ok(())
    }
}

/// Repeats a rename or a removal for a short while, if another program holds the file.
pub(crate) fn retry<T>(attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    System::CURRENT.retry(std::thread::sleep, attempt)
}

/// Renames a file or folder.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    retry(|| std::fs::rename(from, to)).map_err(|error| described("rename", from, &error))
}

fn write_error(path: &Path, error: &io::Error) -> io::Error {
    described("write", path, error)
}

/// An error that names its file. That of a held file is [`io::ErrorKind::ResourceBusy`].
fn described(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    let message = format!("failed to {verb} `{}`: {error}", path.display());
    if System::CURRENT.is_held(error) {
        let fix =
            "unless it is read-only, a program has it open or loaded: close that, and try again";
        return io::Error::new(io::ErrorKind::ResourceBusy, format!("{message}; {fix}"));
    }
    io::Error::new(error.kind(), message)
}

/// The first `limit` bytes of a file. Anything but a readable plain file has none.
pub(crate) fn head(path: &Path, limit: u64) -> Vec<u8> {
    let mut head = Vec::new();
    // Opening a named pipe would block.
    if path.is_file() {
        let _ = std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut head));
    }
    head
}

/// A file's size and modification time, which hard links and our copies keep.
pub(crate) fn size_and_time(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    let time = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some(format!("{}@{}", metadata.len(), time.as_nanos()))
}

pub(crate) fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    open_as_owner(path)?.file().set_modified(time)
}

/// Opens a file in order to set its time, or to flush it.
pub(crate) fn open_as_owner(path: &Path) -> io::Result<fs_err::File> {
    // Windows needs write access for this; Unix needs ownership, and the file may be read-only.
    let mut options = fs_err::OpenOptions::new();
    options.read(true).write(cfg!(windows)).open(path)
}

/// Writes `value` as JSON, after a line with its checksum.
pub(crate) fn write_sealed(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value).map_err(|error| {
        let message = format!("failed to write `{}`: {error}", path.display());
        Error::new(ErrorKind::Io, message)
    })?;
    let seal = hash::bytes(json.as_bytes());
    write_atomic(path, format!("{seal}\n{json}").as_bytes())
}

/// Reads what [`write_sealed`] wrote. A missing, damaged or outdated file is `None`.
pub(crate) fn read_sealed<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let text = std::fs::read_to_string(path).ok()?;
    let (seal, json) = text.split_once('\n')?;
    (seal == hash::bytes(json.as_bytes())).then(|| serde_json::from_str(json).ok())?
}

/// Removes a file or folder that may not exist.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let attempt = || match path.symlink_metadata() {
        // Windows takes a link to a folder for a folder. This removes only the link.
        Ok(metadata) if metadata.is_dir() || metadata.is_symlink() => std::fs::remove_dir_all(path),
        Ok(_) => std::fs::remove_file(path),
        Err(_) => Ok(()),
    };
    retry(attempt).map_err(|error| described("remove", path, &error))
}

/// The entries of a folder, sorted. A missing folder has none.
pub(crate) fn list(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The files and links under `dir`, sorted, from the subfolders that `enter` accepts. Links are
/// not followed.
pub(crate) fn walk(dir: &Path, enter: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    entries
        .filter_entry(|entry| !entry.file_type().is_dir() || enter(entry.path()))
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
        .collect()
}

/// The bytes of all the files under `dir`.
pub(crate) fn total_size(dir: &Path) -> u64 {
    walk(dir, &|_| true)
        .iter()
        .filter_map(|path| path.symlink_metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

/// The last component of `path`, or nothing if that is not UTF-8.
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

/// Makes a link to a file or folder. A symbolic link needs a privilege on Windows, so there it is a
/// junction or a hard link.
pub(crate) fn link(original: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return fs_err::os::unix::fs::symlink(original, link);
    #[cfg(windows)]
    return if original.is_dir() {
        junction::create(original, link).map_err(|error| {
            // A junction starts as an empty folder, which must not be taken for the link.
            let _ = std::fs::remove_dir(link);
            io::Error::new(
                error.kind(),
                format!("failed to link `{}`: {error}", link.display()),
            )
        })
    } else {
        fs_err::hard_link(original, link)
    };
}

/// Reads a TOML file as cargo would.
pub(crate) fn read_toml(path: &Path) -> Result<toml::Table> {
    let text = fs_err::read_to_string(path)?;
    text.parse().map_err(|error: toml::de::Error| {
        // The full error quotes a line of the file, which may hold a token.
        let cause = error.message();
        let message = format!("`{}` is not valid TOML: {cause}", path.display());
        Error::new(ErrorKind::Settings, message)
    })
}

/// The value at a path of keys.
pub(crate) fn toml_at<'a>(table: &'a toml::Table, keys: &[&str]) -> Option<&'a toml::Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter()
        .try_fold(table.get(*first)?, |value, key| value.get(key))
}

#[cfg(test)]
mod tests;
