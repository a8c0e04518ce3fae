//! Vendors dependencies, including those of `core` and the backend, which `cargo vendor` leaves out.

use super::Engine;
use crate::backend::Release;
use crate::compile::vendored::vendor_command;
use crate::resolve::Plan;
use crate::toolchain;
use crate::util::{Error, ErrorKind, Result, files, hash, process};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The file in which cargo lists what it vendored of a package.
const CHECKSUMS: &str = ".cargo-checksum.json";

impl Engine {
    /// Copies into `dir` all that a machine with no network needs besides the toolchain: the
    /// dependencies of the workspace, of `core` and of the backend. Returns the configuration
    /// that makes cargo use them, as `cargo vendor` prints it.
    ///
    /// It fails if `dir` holds anything but hidden files and unchanged vendored packages.
    pub fn vendor(&self, plans: &[Plan], dir: &Path) -> Result<String> {
        let entries = files::list(&files::absolute(&self.context.dir, dir));
        let mut visible = entries
            .iter()
            .filter(|path| !files::name(path).starts_with('.'));
        if let Some(path) = visible.find_map(|path| not_vendored(path)) {
            return Err(Error::not_ours(&path, "vendor into another folder"));
        }
        let (mut manifests, mut kept) = (Vec::new(), Vec::new());
        for plan in plans {
            let release = Release::get(&self.context, plan)?;
            let toolchain = toolchain::choose(&self.context, plan, &release.info.pin, &[])?;
            manifests.extend([
                plan.workspace_root.join("Cargo.toml"),
                release.backend_manifest(),
                release.probe_manifest(),
            ]);
            manifests.push(toolchain.library_dir().join("Cargo.toml"));
            kept.push((toolchain, release));
        }
        let Some((newest, _)) = kept.iter().max_by_key(|(toolchain, _)| &toolchain.version) else {
            return Ok(String::new());
        };
        let mut cargo = vendor_command(&self.context, newest, &manifests, dir);
        process::stdout(&self.context, cargo.current_dir(&self.context.dir))
            .map_err(|error| error.context(ErrorKind::Resolve, "could not vendor"))
    }
}

/// The first file at or under `path` that is not as `cargo vendor` left it.
fn not_vendored(path: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct Checksums {
        files: BTreeMap<PathBuf, String>,
    }
    if !path.is_dir() {
        return Some(path.to_owned());
    }
    let json = std::fs::read(path.join(CHECKSUMS)).unwrap_or_default();
    let listed = serde_json::from_slice(&json)
        .map(|Checksums { files }| files)
        .unwrap_or_default();
    let is_unchanged = |file: &PathBuf| {
        let checksum = file
            .strip_prefix(path)
            .ok()
            .and_then(|name| listed.get(name));
        file.ends_with(CHECKSUMS)
            || checksum.is_some_and(|sum| hash::file(file).is_ok_and(|hash| hash == *sum))
    };
    files::walk(path, &|_| true)
        .into_iter()
        .find(|file| !is_unchanged(file))
}
