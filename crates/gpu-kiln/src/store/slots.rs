//! The layout of a store.
//!
//! The files for one key fill numbered slots: `NAME.kiln`, `NAME.1.kiln`, and so on. A reader stops
//! at the first empty slot, so it needs no listing. A writer takes the first empty slot, so there
//! is no index to race for.

use super::signature::Signature;
use super::{Store, error, limits};
use crate::fingerprint::generated::SIGNATURE_ENDING;
use crate::util::Result;
use std::collections::btree_map::{BTreeMap, Entry};

/// A search stops after this many files that no publisher would have put there. Some hosts answer
/// every path with a page or a file of their own, so no slot is ever empty.
const MAX_STRAYS: usize = 3;

/// Counts the files of one search that no publisher would have put in their slots.
#[derive(Default)]
pub(crate) struct Strays {
    count: usize,
    /// The hash of each file so far, with the signatures that its repeats had.
    seen: BTreeMap<String, Vec<Option<Vec<u8>>>>,
}

impl Strays {
    /// Notes a refused file, and returns whether to go on. A publisher repeats a file only under
    /// another signature, so any other repeat is a stray too.
    pub(crate) fn allow_more(
        &mut self,
        store: &mut dyn Store,
        path: &str,
        content_hash: String,
        mut is_stray: bool,
    ) -> bool {
        match self.seen.entry(content_hash) {
            Entry::Occupied(mut earlier) if !is_stray => {
                let signature = signature_of(store, path).unwrap_or_default();
                let signature = (signature.map(|signature| signature.text))
                    .filter(|text| text.starts_with(b"untrusted comment:"));
                is_stray = signature.is_none() || earlier.get().contains(&signature);
                earlier.get_mut().push(signature);
            }
            entry => drop(entry.or_default()),
        }
        self.count += usize::from(is_stray);
        self.count < MAX_STRAYS
    }
}

/// The numbered files for one key, commit or backend.
pub(crate) struct Slots {
    stem: String,
    extension: &'static str,
    /// The most bytes in one file.
    pub limit: u64,
}

/// The outcome of [`Slots::put`].
pub(crate) struct Placed {
    pub path: String,
    pub is_new: bool,
    /// The signature that is beside the file, if one was given.
    pub signature: Option<Signature>,
}

impl Slots {
    pub(crate) fn by_key(key: &str, package: &str) -> Self {
        Self::at_top(&format!("key/{key}/{package}"))
    }

    pub(crate) fn by_commit(commit: &str, package: &str) -> Self {
        Self::at_top(&format!("rev/{commit}/{package}"))
    }

    /// A plain folder of bundles, such as one `rev/<commit>`.
    pub(crate) fn at_top(package: &str) -> Self {
        Self {
            stem: package.to_owned(),
            extension: "kiln",
            limit: limits::BUNDLE_BYTES,
        }
    }

    pub(crate) fn of_backend(key: &str) -> Self {
        Self {
            stem: format!("backend/{key}/backend"),
            extension: "tar.gz",
            limit: limits::BACKEND_BYTES,
        }
    }

    pub(crate) fn of_dependencies(key: &str) -> Self {
        Self {
            stem: format!("dependencies/{key}/units"),
            ..Self::of_backend(key)
        }
    }

    pub(crate) fn is_by_key(&self) -> bool {
        self.stem.starts_with("key/")
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = String> {
        (0..limits::BUNDLES_PER_KEY).map(|place| match place {
            0 => format!("{}.{}", self.stem, self.extension),
            _ => format!("{}.{place}.{}", self.stem, self.extension),
        })
    }

    /// Adds a file and its signature, unless a slot has both. Nothing is ever replaced, so a
    /// file that another key signed is added again.
    pub(crate) fn put(
        &self,
        store: &mut dyn Store,
        content: &[u8],
        signature: Option<&Signature>,
    ) -> Result<Placed> {
        for path in self.paths() {
            let found = get_or_create(store, &path, content, self.limit)?;
            if found.as_ref().is_some_and(|found| found != content) {
                continue;
            }
            let mut placed = Placed {
                is_new: found.is_none(),
                signature: signature.cloned(),
                path,
            };
            if let Some(ours) = signature {
                let path = format!("{}{}", placed.path, SIGNATURE_ENDING);
                let found = get_or_create(store, &path, &ours.text, limits::SIGNATURE_BYTES)?;
                match found.map(Signature::new) {
                    None => placed.is_new = true,
                    Some(theirs) if ours.is_as_good(&theirs, content) => {
                        placed.signature = Some(theirs);
                    }
                    Some(_) => continue,
                }
            }
            return Ok(placed);
        }
        let (count, stem) = (limits::BUNDLES_PER_KEY, &self.stem);
        Err(error(format!("it already has {count} files for `{stem}`")).with_help(
            "delete that folder from the store; an `env!` value that changes with every build fills it",
        ))
    }
}

/// The signature of the file at `path`.
pub(crate) fn signature_of(store: &mut dyn Store, path: &str) -> Result<Option<Signature>> {
    let path = format!("{path}{}", SIGNATURE_ENDING);
    let text = store.get(&path, limits::SIGNATURE_BYTES)?;
    Ok(text.map(Signature::new))
}

/// What was at `path`, or `None` if this call put `content` there.
fn get_or_create(
    store: &mut dyn Store,
    path: &str,
    content: &[u8],
    limit: u64,
) -> Result<Option<Vec<u8>>> {
    let found = store.get(path, limit)?;
    if found.is_some() || store.create(path, content)? {
        return Ok(found);
    }
    let winner = store.get(path, limit)?;
    let unreadable = || error(format!("`{path}` exists, but cannot be read"));
    winner.ok_or_else(unreadable).map(Some)
}
