//! Lists and prunes the cache.
//!
//! The user may point the cache at a folder that holds other things too. So only what gpu-kiln can
//! show to be its own is listed, and nothing else is ever deleted.

use super::{Area, DESCRIPTION, Entry, MEMOS};
use crate::util::{Context, Result, files};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Something in the cache.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// The kind of entry, such as `backends`.
    pub area: &'static str,
    /// What it holds.
    pub description: String,
    /// Its folder.
    pub path: PathBuf,
    /// Its size in bytes.
    pub size: u64,
    /// When a build last used it.
    pub last_used: SystemTime,
    entry: Entry,
}

/// What [`Engine::collect_garbage`](crate::Engine::collect_garbage) removes. With neither limit, it removes what has not been
/// used for 90 days, and the intermediate files of backend builds after 14.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GcPolicy {
    /// Remove what has not been used for this long.
    pub max_age: Option<Duration>,
    /// Remove the least recently used entries until at most this many bytes are left.
    pub max_size: Option<u64>,
    /// Only list what would be removed.
    pub dry_run: bool,
}

/// Everything in the cache.
pub(crate) fn cache_entries(context: &Context) -> Vec<CacheEntry> {
    let mut found = Vec::new();
    for area in Area::ALL {
        // An interrupted step leaves `KEY.new` or `KEY.old`, which count towards `KEY`.
        let paths = files::list(&context.cache_dir.join(area.name()));
        let keys: BTreeSet<&str> = paths
            .iter()
            .filter_map(|path| files::name(path).split('.').next())
            .collect();
        for key in keys.into_iter().filter(|key| is_key(key)) {
            let entry = Entry::new(context, area, key);
            if !was_made_here(&entry) {
                continue;
            }
            found.push(CacheEntry {
                area: area.name(),
                description: std::fs::read_to_string(entry.dir.join(DESCRIPTION))
                    .unwrap_or_else(|_| key.to_owned()),
                path: entry.dir.clone(),
                size: ["", "new", "old"]
                    .iter()
                    .map(|suffix| files::total_size(&entry.dir.with_extension(suffix)))
                    .sum(),
                last_used: modified(&entry.lock)
                    .or_else(|| modified(&entry.dir))
                    .unwrap_or(SystemTime::UNIX_EPOCH),
                entry,
            });
        }
    }
    found
}

/// Removes entries as `policy` says, but none that is in use. Returns those removed.
pub(crate) fn collect_garbage(context: &Context, policy: &GcPolicy) -> Result<Vec<CacheEntry>> {
    let is_scratch = |entry: &CacheEntry| entry.area == Area::Builds.name();
    let max_age = |is_scratch: bool| match (policy.max_age, policy.max_size) {
        (Some(age), _) => age,
        (None, Some(_)) => Duration::MAX,
        (None, None) => DAY * if is_scratch { 14 } else { 90 },
    };
    let mut entries = cache_entries(context);
    entries.sort_by_key(|entry| (!is_scratch(entry), entry.last_used));
    let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
    let mut removed = Vec::new();
    for entry in entries {
        let is_due = age(entry.last_used) >= max_age(is_scratch(&entry))
            || policy.max_size.is_some_and(|limit| total > limit);
        if is_due && (policy.dry_run || entry.entry.try_remove()?) {
            total -= entry.size;
            removed.push(entry);
        }
    }
    for memo in files::list(&context.cache_dir.join(MEMOS)) {
        let is_due = modified(&memo).is_some_and(|time| age(time) >= max_age(true));
        if is_due && !policy.dry_run && is_memo(&memo) {
            let _ = files::remove(&memo);
        }
    }
    Ok(removed)
}

/// Applies the default policy, at most once a day.
pub(crate) fn collect_garbage_if_due(context: &Context) {
    let marker = context.cache_dir.join("last-gc");
    // Opening it to append creates the file, and never changes one that is there.
    let touch = || {
        std::fs::File::options()
            .append(true)
            .create(true)
            .open(&marker)?
            .set_modified(SystemTime::now())
    };
    if modified(&marker).is_none_or(|time| age(time) >= DAY) && touch().is_ok() {
        let _ = collect_garbage(context, &GcPolicy::default());
    }
}

/// Whether `name` starts with a hash of the length that keys have.
fn is_key(name: &str) -> bool {
    name.bytes().take_while(u8::is_ascii_hexdigit).count() == 20
}

/// Every use of an entry leaves a lock file. A cache that was copied may have only descriptions.
fn was_made_here(entry: &Entry) -> bool {
    entry.lock.exists() || entry.dir.join(DESCRIPTION).is_file()
}

fn is_memo(path: &Path) -> bool {
    is_key(files::name(path)) && files::read_sealed::<serde::de::IgnoredAny>(path).is_some()
}

fn age(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or_default()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
