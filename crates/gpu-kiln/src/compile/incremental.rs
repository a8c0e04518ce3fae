//! Runs the recorded call with rustc's incremental cache, so that it checks only the functions that changed.
//!
//! rustc trusts whatever it finds in that folder. So a list of the files that a finished compile left
//! there is kept beside it, and rustc sees no others.

use super::StateDir;
use super::explain::root_file;
use super::replay::{self, RustcOutput};
use crate::shim::Call;
use crate::util::{Context, Lock, Result, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The limit for the folders of one target directory together.
const MAX_BYTES: u64 = 1 << 30;

/// With less source than this, the cache takes more time than it saves.
const MIN_SOURCE_BYTES: u64 = 64 << 10;

/// What a finished session keeps. Without its objects, rustc generates them anew. An object holds the text
/// of its source files, and rustc would reuse one in which a comment is out of date.
const KEPT: [&str; 2] = ["dep-graph.bin", "query-cache.bin"];

/// The incremental folder of one shader crate.
pub(super) struct Incremental {
    /// The crate's state folder, whose lock the caller holds.
    state: PathBuf,
}

/// What the folder held when the last compile had finished.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// Identifies the compiler, the backend and the call.
    owner: String,
    /// The size and time of each file.
    files: BTreeMap<PathBuf, Option<String>>,
}

impl Incremental {
    pub(super) fn of(state: &StateDir) -> Self {
        let state = state.dir.clone();
        Self { state }
    }

    fn dir(&self) -> PathBuf {
        self.state.join("incremental")
    }

    fn list(&self) -> PathBuf {
        self.state.join("incremental.json")
    }

    /// As [`replay::run`]. The folder is left as it was if rustc fails. `compiler` identifies that.
    pub(super) fn run(
        &self,
        context: &Context,
        compiler: &Path,
        call: &Call,
        flags: &[String],
        out_dir: &Path,
    ) -> Result<RustcOutput> {
        // rustc itself notices a library that has changed, wherever its file is.
        let mut args = call.args.clone();
        args.retain(|it| !it.contains(std::path::MAIN_SEPARATOR) && !it.starts_with("-Ztime-"));
        let before = self.restore(&hash::key(&(compiler, args)))?;
        let flag = format!("-Cincremental={}", self.dir().display());
        let mut output = replay::run(context, call, &[flags, &[flag]].concat(), out_dir)?;
        // rustc warns if it cannot read or link a file of the cache, and does without.
        (output.diagnostics)
            .retain(|it| !it.spans.is_empty() || !it.message.contains("incremental compilation"));
        if !output.status.success() {
            return Ok(keep_only(&self.dir(), &before).map(|()| output)?);
        }
        let is_new = before.files.is_empty();
        self.record(before)?;
        if is_new {
            self.prune_others(MAX_BYTES);
        }
        Ok(output)
    }

    /// Leaves the listed files if `owner` made them and all are unchanged, and else none.
    fn restore(&self, owner: &str) -> Result<Contents> {
        let is_whole = |contents: &Contents| {
            let mut all = contents.files.iter();
            contents.owner == owner && all.all(|(path, was)| files::size_and_time(path) == *was)
        };
        let contents = files::read_sealed(&self.list()).filter(is_whole);
        let contents = contents.unwrap_or_else(|| Contents {
            owner: owner.to_owned(),
            ..Contents::default()
        });
        keep_only(&self.dir(), &contents)?;
        Ok(contents)
    }

    /// Lists the session that rustc has added to those from `before`, and removes the rest.
    fn record(&self, before: Contents) -> Result<()> {
        let is_added = |path: &PathBuf| {
            KEPT.contains(&files::name(path))
                && !files::name(files::parent(path)).ends_with("-working")
                && !before.files.contains_key(path)
        };
        let added = (files::walk(&self.dir(), &|_| true).into_iter()).filter(is_added);
        let contents = Contents {
            files: BTreeMap::from_iter(added.map(|it| (it.clone(), files::size_and_time(&it)))),
            owner: before.owner,
        };
        keep_only(&self.dir(), &contents)?;
        files::write_sealed(&self.list(), &contents)
    }

    pub(super) fn remove(&self) -> std::io::Result<()> {
        files::remove(&self.list()).and_then(|()| files::remove(&self.dir()))
    }

    /// Removes the least recently used folders of other crates, until all have at most `limit` bytes.
    fn prune_others(&self, limit: u64) {
        let states = files::list(files::parent(&self.state)).into_iter();
        let mut all = Vec::from_iter(states.map(|state| Self { state }));
        all.sort_by_cached_key(|it| it.list().metadata().and_then(|it| it.modified()).ok());
        let mut total = 0;
        for folder in all.iter().rev() {
            total += files::total_size(&folder.dir());
            if total > limit
                && folder.state != self.state
                && let Ok(Some(_lock)) = Lock::try_exclusive(&folder.state.join(StateDir::LOCK))
            {
                // What stays only costs disk.
                let _ = folder.remove();
            }
        }
    }
}

/// Whether the cache would make the `call` quicker, and leave its result as it is.
pub(super) fn suits(call: &Call) -> bool {
    // With several units, the cache would change which one has a function.
    let units = call.args.iter().rfind(|it| it.contains("codegen-units="));
    let entries = walkdir::WalkDir::new(files::parent(&root_file(call))).into_iter();
    let mut total = 0;
    units.is_some_and(|it| it.ends_with("=1"))
        && (entries
            .filter_entry(|it| it.file_name() != "target")
            .flatten())
        .filter(|it| files::name(it.path()).ends_with(".rs"))
        .any(|it| {
            total += it.metadata().map_or(0, |it| it.len());
            total >= MIN_SOURCE_BYTES
        })
}

/// Removes all at `path` that is not a listed file, the lock of its session, or a folder on the way to one.
fn keep_only(path: &Path, contents: &Contents) -> std::io::Result<()> {
    // The session `s-TIME-RANDOM-HASH` has the lock `s-TIME-RANDOM.lock`.
    let locks = |file: &PathBuf| {
        let session = files::name(path).strip_suffix(".lock");
        session.is_some_and(|it| files::name(files::parent(file)).starts_with(it))
    };
    let mut listed = contents.files.keys();
    if listed.any(|file| file.starts_with(path) || locks(file)) {
        (files::list(path).iter()).try_for_each(|it| keep_only(it, contents))
    } else {
        files::remove(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::{Duration, SystemTime};

    /// Does what rustc does, and returns the session's folder.
    fn compile(folder: &Incremental, session: &str) -> PathBuf {
        let before = folder.restore("owner").unwrap();
        let dir = folder.dir().join(format!("shader-1/{session}-hash"));
        for name in [KEPT[0], KEPT[1], "unit.o"] {
            files::write_atomic(&dir.join(name), &[0; 50]).unwrap();
        }
        files::write_atomic(&dir.with_file_name(format!("{session}.lock")), b"").unwrap();
        folder.record(before).unwrap();
        dir
    }

    fn names(folder: &Incremental) -> Vec<String> {
        let all = files::walk(&folder.dir(), &|_| true);
        Vec::from_iter(all.iter().map(|it| files::name(it).to_owned()))
    }

    #[test]
    fn rustc_sees_only_the_unchanged_files_of_the_last_session() {
        let dir = tempfile::tempdir().unwrap();
        let state = dir.path().to_owned();
        let folder = Incremental { state };
        compile(&folder, "s-1-a");
        let session = compile(&folder, "s-2-b");
        let stray = session.with_file_name("s-3-c-working").join(KEPT[0]);
        files::write_atomic(&stray, b"half").unwrap();
        folder.restore("owner").unwrap();
        assert_eq!(names(&folder), [KEPT[0], KEPT[1], "s-2-b.lock"]);

        std::fs::write(session.join(KEPT[1]), b"short").unwrap();
        folder.restore("owner").unwrap();
        assert_eq!(names(&folder), [""; 0]);

        compile(&folder, "s-4-d");
        folder.restore("another").unwrap();
        assert_eq!(names(&folder), [""; 0]);
    }

    #[test]
    fn the_least_recently_used_folders_go_unless_they_are_in_use() {
        let dir = tempfile::tempdir().unwrap();
        let folders = [0, 1, 2, 3].map(|hours| {
            let state = dir.path().join(hours.to_string());
            let folder = Incremental { state };
            compile(&folder, "s-1-a");
            let time = SystemTime::now() - Duration::from_secs(3600) * hours;
            files::set_modified(&folder.list(), time).unwrap();
            folder
        });
        let _lock = Lock::try_exclusive(&folders[3].state.join(StateDir::LOCK)).unwrap();
        let kept = || folders.each_ref().map(|it| it.dir().exists());
        folders[0].prune_others(200);
        assert_eq!(kept(), [true, true, false, true]);
        folders[0].prune_others(0);
        assert_eq!(kept(), [true, false, false, true]);
    }
}
