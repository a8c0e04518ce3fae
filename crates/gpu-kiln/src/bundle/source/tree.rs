//! Which files go into the source key, and how they are hashed.
//!
//! These rules are part of the bundle format, and cannot change. A file that they leave out and
//! that a compile reads is recorded as a discovered input instead.

use crate::fingerprint::{folders, generated};
use crate::resolve::Plan;
use crate::util::{Result, files, hash};

use std::path::{Path, PathBuf};

/// Cargo's default target directory, and the places of a package's programs for the host. Should
/// the shader read a file there, the compile discovers it.
const HOST_ONLY: &[&str] = &[
    "benches",
    "examples",
    "src/bin",
    "src/main.rs",
    "target",
    "tests",
];

/// Bundles, signatures, and what `cargo package`, `patch` and editors leave behind.
const IGNORED_ENDINGS: &[&str] = &[".kiln", ".minisig", ".orig", ".rej", "~"];

/// A larger file is taken to be binary.
const TEXT_BYTES: u64 = 16 << 20;

/// The source files of the package in `dir`.
pub(super) fn package_files(plan: &Plan, dir: &Path) -> Vec<PathBuf> {
    let is_for_host = |path: &Path| HOST_ONLY.iter().any(|place| path == dir.join(place));
    source_files(plan, dir, &|path| {
        !is_for_host(path) && path != plan.target_dir
    })
}

/// The file `path`, or the source files in that folder.
pub(crate) fn input_files(plan: &Plan, path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return Vec::from_iter(path.is_file().then(|| path.to_owned()));
    }
    source_files(plan, path, &|path| !path.starts_with(&plan.target_dir))
}

fn source_files(plan: &Plan, dir: &Path, keep: &dyn Fn(&Path) -> bool) -> Vec<PathBuf> {
    let keep = |path: &Path| folders::is_in_package(path) && keep(path);
    let mut found = files::walk(dir, &keep);
    found.retain(|path| keep(path) && !has_output_name(path) && is_source(plan, path));
    found
}

/// Whether a build may write a file of this name into a package.
pub(crate) fn has_output_name(path: &Path) -> bool {
    let name = files::name(path);
    name.ends_with(".spv")
        || name.ends_with(".wgsl")
        || ["manifest.json", "Cargo.lock"].contains(&name)
}

/// Whether this is a plain file, and not a leftover or one that gpu-kiln wrote.
pub(crate) fn is_source(plan: &Plan, path: &Path) -> bool {
    let (name, head) = (files::name(path), files::head(path, generated::HEAD_BYTES));
    path.is_file()
        && !IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !plan.is_interface(path)
        && !generated::is_archive(&head)
        && !generated::is_bindings(&head)
        && !generated::is_manifest(&head)
}

/// A hash that is the same for LF and CRLF line endings.
pub(super) fn portable_hash(path: &Path) -> Result<String> {
    if fs_err::metadata(path)?.len() > TEXT_BYTES {
        return Ok(hash::file(path)?);
    }
    let bytes = fs_err::read(path)?;
    Ok(match std::str::from_utf8(&bytes) {
        Ok(text) if !text.contains('\0') => hash::bytes(text.replace("\r\n", "\n").as_bytes()),
        _ => hash::bytes(&bytes),
    })
}

/// The hash of a file that is read. Only in Rust and TOML do line ends mean nothing.
pub(crate) fn exact_hash(path: &Path) -> Result<String> {
    if is_rust_or_toml(path) {
        portable_hash(path)
    } else {
        Ok(hash::file(path)?)
    }
}

pub(crate) fn is_rust_or_toml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "rs" || extension == "toml")
}

/// `path` from the shader's folder, unless the two share nothing but the root.
pub(crate) fn relative(plan: &Plan, path: &Path) -> String {
    let dir = &plan.package.dir;
    let is_related = path.starts_with(&plan.workspace_root)
        || (dir.ancestors()).any(|above| above.parent().is_some() && path.starts_with(above));
    match pathdiff::diff_paths(path, dir).filter(|_| is_related) {
        Some(inner) if inner.as_os_str().is_empty() => ".".to_owned(),
        Some(inner) => files::with_slashes(&inner),
        None => files::with_slashes(path),
    }
}
