//! Which files of a folder are inputs.

use super::generated;
use crate::util::files;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// All that is in a declared folder, the folder itself and its subfolders included.
///
/// Like cargo, this follows links and counts every name. Only target directories are skipped,
/// because the build itself writes there.
pub(crate) fn whole(dir: &Path) -> Vec<PathBuf> {
    walk(dir, |entry| !is_target_dir(entry.path()))
}

/// The files and subfolders of the package in `dir`, and that folder itself.
pub(crate) fn of_package(dir: &Path) -> Vec<PathBuf> {
    let mut found = walk(dir, |entry| is_in_package(entry.path()));
    let outputs = generated::outputs_among(&found);
    found.retain(|path| !outputs.contains(path) && !path.ends_with("Cargo.lock"));
    found
}

/// The same, without the sources of the package's programs for the host, and without the WGSL that
/// a build script may have copied there.
pub(crate) fn for_macros(dir: &Path) -> Vec<PathBuf> {
    let for_host =
        ["benches", "examples", "src/bin", "src/main.rs", "tests"].map(|it| dir.join(it));
    let mut found = of_package(dir);
    found.retain(|path| match path.extension().and_then(|it| it.to_str()) {
        Some("rs") => !for_host.iter().any(|place| path.starts_with(place)),
        Some("wgsl") => !generated::is_module(&files::head(path, u64::MAX)),
        _ => true,
    });
    found
}

/// Whether an entry of a package's folder belongs to the package: it is not hidden, a target
/// directory or another package.
pub(crate) fn is_in_package(path: &Path) -> bool {
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && !is_target_dir(path) && !path.join("Cargo.toml").exists()
}

fn is_target_dir(path: &Path) -> bool {
    path.join("CACHEDIR.TAG").exists()
}

fn walk(dir: &Path, keep: impl Fn(&DirEntry) -> bool) -> Vec<PathBuf> {
    let entries = WalkDir::new(dir)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let kept = entries.filter_entry(|entry| entry.depth() == 0 || keep(entry));
    kept.flatten().map(DirEntry::into_path).collect()
}
