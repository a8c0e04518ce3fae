//! Writes outputs without losing the user's work.
//!
//! Invariant: gpu-kiln never replaces a file that the user wrote or edited.

use crate::resolve::Plan;
use crate::util::files::Staged;
use crate::util::{Context, Error, Lock, Result, files, hash, process};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The start of the last line of generated WGSL and Rust. The hash of the text above follows.
const CHECKSUM: &str = "\n// gpu-kiln replaces this file only while it is unedited. Checksum: ";

/// What was last written to a file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Written {
    /// The folder of the package that it came from.
    pub owner: PathBuf,
    pub variant: Option<String>,
    hash: String,
    /// The hash of the version before, which is still there if the build was killed.
    replaced: Option<String>,
}

/// A folder that outputs go to. No other build writes to it while this value lives.
pub(super) struct Folder<'a> {
    context: &'a Context,
    plan: &'a Plan,
    pub dir: PathBuf,
    /// The files that were written to it, by name. This list is kept outside the folder.
    pub written: BTreeMap<String, Written>,
    saved: (PathBuf, BTreeMap<String, Written>),
    staged: Vec<Staged>,
    _lock: Lock,
}

impl<'a> Folder<'a> {
    pub(super) fn lock(context: &'a Context, plan: &'a Plan, dir: &Path) -> Result<Self> {
        fs_err::create_dir_all(dir)?;
        let dir = files::real(dir);
        let lock_in = |root: &Path| {
            let path = root.join("outputs").join(hash::key(&dir));
            let doing = "writing to the same folder";
            Lock::exclusive(context, &path.with_extension("lock"), doing).map(|lock| (path, lock))
        };
        // The cache may be read-only.
        let (path, _lock) = lock_in(&context.cache_dir).or_else(|_| lock_in(&plan.build_dir()))?;
        let written: BTreeMap<_, _> = files::read_sealed(&path).unwrap_or_default();
        Ok(Self {
            context,
            plan,
            dir,
            saved: (path, written.clone()),
            written,
            staged: Vec::new(),
            _lock,
        })
    }

    /// Whether the file is as a build wrote it.
    pub(super) fn is_intact(&self, name: &str) -> bool {
        let found = self
            .written
            .get(name)
            .zip(hash::file(&self.dir.join(name)).ok());
        found.is_some_and(|(written, hash)| written.hash == hash || written.replaced == Some(hash))
    }

    /// Gets `content` ready to replace the file `name`, unless that is the user's. `is_generated`
    /// recognises a file of this kind, and `way_out` tells the user how to write elsewhere.
    pub(super) fn stage(
        &mut self,
        name: &str,
        content: &[u8],
        way_out: &str,
        is_generated: impl FnOnce(&[u8]) -> bool,
    ) -> Result<()> {
        let path = self.dir.join(name);
        let mut replaced = self.written.get(name).and_then(|it| it.replaced.clone());
        if !files::holds(&path, content) {
            if path.symlink_metadata().is_ok() && !self.is_intact(name) {
                self.check(name, way_out, is_generated)?;
            }
            replaced = hash::file(&path).ok();
            // A link stays one.
            self.staged
                .push(Staged::write(&files::real(&path), content)?);
        }
        let written = Written {
            owner: self.plan.package.dir.clone(),
            variant: self.plan.variant().map(str::to_owned),
            hash: hash::bytes(content),
            replaced,
        };
        self.written.insert(name.to_owned(), written);
        Ok(())
    }

    /// Fails unless this file, which no build left here, is an output that came from elsewhere.
    fn check(
        &self,
        name: &str,
        way_out: &str,
        is_generated: impl FnOnce(&[u8]) -> bool,
    ) -> Result<()> {
        let path = self.dir.join(name);
        if !path.is_file() {
            return Err(Error::not_ours(&path, way_out));
        }
        let bytes = fs_err::read(&path)?;
        let found = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let text = String::from_utf8_lossy(found).replace("\r\n", "\n");
        let is_edited = match text.rsplit_once(CHECKSUM) {
            Some((above, checksum)) => checksum.trim() != hash::key(&above),
            None if text.trim().is_empty() => false,
            None if !is_generated(found) => return Err(Error::not_ours(&path, way_out)),
            // A checkout or a merge also changes a committed output.
            None => {
                self.written.contains_key(name)
                    && !text.contains("\n<<<<<<< ")
                    && !self.is_in_git(name)
            }
        };
        if is_edited {
            return Err(Error::edited(&path, way_out));
        }
        Ok(())
    }

    /// Whether the file is committed as it is.
    fn is_in_git(&self, name: &str) -> bool {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "--literal-pathspecs", "status"])
            .args(["--porcelain", "--ignored", "--untracked-files", "--", name]);
        process::stdout(self.context, git.current_dir(&self.dir))
            .is_ok_and(|changes| changes.is_empty())
    }

    /// Puts the staged files in place, in their order.
    pub(super) fn commit(&mut self) -> Result<()> {
        if self.written != self.saved.1 {
            files::write_sealed(&self.saved.0, &self.written)?;
        }
        self.staged.drain(..).try_for_each(Staged::commit)
    }
}

/// WGSL or Rust with a last line that shows any later edit, on any machine.
pub(super) fn with_checksum(text: &str) -> String {
    format!("{text}{CHECKSUM}{}\n", hash::key(&text))
}
