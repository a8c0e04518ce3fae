//! Keeps linked slices, translations and library indexes.
//!
//! Each file is named after a hash of all that it was made from, appears by one rename, and carries
//! a checksum. So builds share the folder without a lock, and a kill damages nothing.

use crate::util::{Result, TOOL_ID, files, hash};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

/// Beyond this size, the least recently used files are removed.
const MAX_BYTES: u64 = 512 << 20;
/// A small file counts as this large, which also limits their number.
const MIN_FILE_BYTES: u64 = 32 << 10;
/// A file's time is that of its last use, to within this.
const USE_RESOLUTION: Duration = Duration::from_secs(60);

pub(super) struct LinkCache {
    dir: PathBuf,
    opened: SystemTime,
    has_grown: AtomicBool,
}

impl LinkCache {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self {
            dir,
            opened: SystemTime::now(),
            has_grown: AtomicBool::new(false),
        }
    }

    /// The place of the file for `key`.
    pub(super) fn path(&self, key: &impl Serialize) -> PathBuf {
        let json = serde_json::to_vec(&(TOOL_ID, key)).unwrap_or_default();
        self.dir.join(&hash::bytes(&json)[..32])
    }

    /// Opens a file, and notes its use.
    pub(super) fn open(&self, path: &Path) -> Option<std::fs::File> {
        let file = std::fs::File::open(path).ok()?;
        if file.metadata().ok()?.modified().ok()? + USE_RESOLUTION < self.opened {
            let _ = files::set_modified(path, self.opened);
        }
        Some(file)
    }

    /// Adds a file that has a checksum of its own.
    pub(super) fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.has_grown.store(true, Ordering::Relaxed);
        files::write_atomic(path, content)
    }

    /// The description and bytes that were [`put`](Self::put) under `key`, unless they are damaged.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &impl Serialize) -> Option<(T, Vec<u8>)> {
        let mut content = Vec::new();
        std::io::Read::read_to_end(&mut self.open(&self.path(key))?, &mut content).ok()?;
        let (checksum, rest) = content.split_at_checked(64)?;
        let (json, bytes) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let description = (checksum == hash::bytes(rest).as_bytes())
            .then(|| serde_json::from_slice(json).ok())??;
        Some((description, bytes[1..].to_vec()))
    }

    pub(super) fn put(
        &self,
        key: &impl Serialize,
        description: &impl Serialize,
        bytes: &[u8],
    ) -> Result<()> {
        let rest = [
            &serde_json::to_vec(description).unwrap_or_default()[..],
            b"\n",
            bytes,
        ]
        .concat();
        self.write(
            &self.path(key),
            &[hash::bytes(&rest).as_bytes(), &rest].concat(),
        )
    }

    /// What is kept under `key`, or else what `make` gives, which is then kept.
    pub(super) fn get_or_make<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &impl Serialize,
        make: impl FnOnce() -> Result<(T, Vec<u8>), E>,
    ) -> Result<(T, Vec<u8>), E> {
        if let Some(kept) = self.get(key) {
            return Ok(kept);
        }
        let (description, bytes) = make()?;
        // The cache of all projects may be read-only.
        let _ = self.put(key, &description, &bytes);
        Ok((description, bytes))
    }

    /// Removes the least recently used files beyond `max_bytes`, but none that this build used.
    fn prune(&self, max_bytes: u64) {
        let describe = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((
                metadata.modified().ok()?,
                metadata.len().max(MIN_FILE_BYTES),
                path,
            ))
        };
        let mut found: Vec<_> = files::list(&self.dir)
            .into_iter()
            .filter_map(describe)
            .collect();
        found.sort();
        let mut total: u64 = found.iter().map(|(_, size, _)| size).sum();
        for (used, size, path) in found {
            if total > max_bytes
                && used + USE_RESOLUTION < self.opened
                && std::fs::remove_file(path).is_ok()
            {
                total -= size;
            }
        }
    }
}

impl Drop for LinkCache {
    fn drop(&mut self) {
        if *self.has_grown.get_mut() {
            self.prune(MAX_BYTES);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_is_a_miss() {
        let dir = tempfile::tempdir().unwrap();
        let cache = LinkCache::new(dir.path().into());
        cache.put(&"key", &"a\nb", b"\ncode").unwrap();
        assert_eq!(
            cache.get(&"key"),
            Some(("a\nb".to_owned(), b"\ncode".to_vec()))
        );
        let whole = std::fs::read(cache.path(&"key")).unwrap();
        for index in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped[..], &whole[..index]] {
                std::fs::write(cache.path(&"key"), damaged).unwrap();
                assert_eq!(cache.get::<String>(&"key"), None);
            }
        }
    }

    #[test]
    fn the_least_recently_used_files_go_first() {
        let dir = tempfile::tempdir().unwrap();
        let cache = LinkCache::new(dir.path().into());
        for hours in 1..=4_u32 {
            cache.put(&hours, &(), b"").unwrap();
            files::set_modified(
                &cache.path(&hours),
                cache.opened - Duration::from_secs(3600) * hours,
            )
            .unwrap();
        }
        let kept = || {
            (1..=4)
                .filter(|hours| cache.path(hours).exists())
                .collect::<Vec<u32>>()
        };
        cache.get::<()>(&4).unwrap();
        cache.prune(2 * MIN_FILE_BYTES);
        assert_eq!(kept(), [1, 4]);
        cache.prune(0);
        assert_eq!(kept(), [4]);
    }
}
