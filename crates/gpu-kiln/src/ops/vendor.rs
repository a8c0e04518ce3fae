//! Vendors dependencies, including those of `core` and the backend, which `cargo vendor` leaves out.

use super::Engine;
use crate::backend::Release;
use crate::compile::vendored::vendor_command;
use crate::resolve::Plan;
use crate::toolchain;
use crate::util::{Error, ErrorKind, Result, files, hash, process};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The file in which cargo lists what it vendored of a package.
const CHECKSUMS: &str = ".cargo-checksum.json";
const WAY_OUT: &str = "vendor into another folder";

/// The content of that file.
#[derive(Default, Serialize, Deserialize)]
struct Checksums {
    files: BTreeMap<PathBuf, String>,
    /// The checksum of a registry's package. One from git has none.
    package: Option<String>,
    /// Our hash of `files`. Cargo accepts an edit only once that list is brought in line with it.
    #[serde(rename = "gpu-kiln")]
    original_files: Option<String>,
}

impl Checksums {
    fn of(package: &Path) -> Self {
        let json = std::fs::read(package.join(CHECKSUMS)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }
}

impl Engine {
    /// Copies into `dir` all that a machine with no network needs besides the toolchain: the
    /// dependencies of the workspace, of `core` and of the backend. Returns the configuration
    /// that makes cargo use them, as `cargo vendor` prints it.
    ///
    /// It fails if `dir` holds anything but hidden files and vendored packages, or if it would have
    /// to replace a package that has been edited.
    pub fn vendor(&self, plans: &[Plan], dir: &Path) -> Result<String> {
        let absolute = files::absolute(&self.context.dir, dir);
        let entries = files::list(&absolute);
        let mut visible = entries
            .iter()
            .filter(|path| !files::name(path).starts_with('.'));
        if let Some(path) = visible.find_map(|path| not_vendored(path)) {
            return Err(Error::not_ours(&path, WAY_OUT));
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
        // Cargo would replace every package from git, so it writes to a folder of its own.
        fs_err::create_dir_all(&absolute)?;
        let fresh = tempfile::tempdir_in(&absolute)?;
        let name = files::name(fresh.path());
        let mut cargo = vendor_command(&self.context, newest, &manifests);
        cargo.arg("--").arg(dir.join(name));
        let config = process::stdout(&self.context, cargo.current_dir(&self.context.dir))
            .map_err(|error| error.context(ErrorKind::Resolve, "could not vendor"))?;
        move_packages(fresh.path(), &absolute)?;
        Ok(config.replace(&format!("/{name}"), ""))
    }
}

/// Moves the packages in `fresh` to `dir`. If one would replace an edited package, none is moved.
fn move_packages(fresh: &Path, dir: &Path) -> Result<()> {
    let mut moves = Vec::new();
    for from in files::list(fresh) {
        let to = dir.join(files::name(&from));
        let (old, mut new) = (Checksums::of(&to), Checksums::of(&from));
        if new.package.is_some() && new.package == old.package {
            continue;
        }
        let is_original =
            old.files == new.files || old.original_files == Some(hash::key(&old.files));
        if !is_original && !files::list(&to).is_empty() {
            return Err(Error::edited(&to, WAY_OUT));
        }
        new.original_files = Some(hash::key(&new.files));
        fs_err::write(from.join(CHECKSUMS), serde_json::json!(new).to_string())?;
        moves.push((from, to));
    }
    for (from, to) in moves {
        files::remove(&to)?;
        files::rename(&from, &to)?;
    }
    Ok(())
}

/// The first file at or under `path` that its package's checksums do not describe.
fn not_vendored(path: &Path) -> Option<PathBuf> {
    if !path.is_dir() {
        return Some(path.to_owned());
    }
    let listed = Checksums::of(path).files.into_iter();
    let listed: BTreeMap<_, _> = listed.map(|(name, sum)| (path.join(name), sum)).collect();
    let differs = |file: &PathBuf| {
        !file.ends_with(CHECKSUMS) && listed.get(file) != hash::file(file).ok().as_ref()
    };
    let missing = listed.keys().filter(|file| !file.exists()).cloned();
    files::walk(path, &|_| true)
        .into_iter()
        .chain(missing)
        .find(differs)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes the package `a` as cargo would, or as a user who edits it and its checksums.
    fn write_package(dir: &Path, source: &str, package: Option<&str>) {
        let mut checksums = Checksums::of(&dir.join("a"));
        checksums.files = [("lib.rs".into(), hash::bytes(source.as_bytes()))].into();
        checksums.package = package.map(str::to_owned);
        let json = serde_json::to_vec(&checksums).unwrap();
        files::write_atomic(&dir.join("a").join(CHECKSUMS), &json).unwrap();
        files::write_atomic(&dir.join("a/lib.rs"), source.as_bytes()).unwrap();
    }

    /// Vendors `source`, and returns whether that succeeded and what the package then holds.
    fn vendor(dir: &Path, source: &str, package: Option<&str>) -> (bool, String) {
        let fresh = tempfile::tempdir_in(dir).unwrap();
        write_package(fresh.path(), source, package);
        let result = move_packages(fresh.path(), dir);
        (
            result.is_ok(),
            std::fs::read_to_string(dir.join("a/lib.rs")).unwrap(),
        )
    }

    #[test]
    fn a_package_from_git_follows_its_revision_until_it_is_edited() {
        let dir = tempfile::tempdir().unwrap();
        let dir = dir.path();
        // Plain `cargo vendor` leaves no hash of the list, so only the same revision is known to be unedited.
        write_package(dir, "first", None);
        assert_eq!(vendor(dir, "second", None), (false, "first".into()));
        assert_eq!(vendor(dir, "first", None), (true, "first".into()));
        assert_eq!(vendor(dir, "second", None), (true, "second".into()));
        write_package(dir, "edited", None);
        assert_eq!(not_vendored(&dir.join("a")), None);
        assert_eq!(vendor(dir, "second", None), (false, "edited".into()));

        files::remove(&dir.join("a/lib.rs")).unwrap();
        assert_eq!(not_vendored(&dir.join("a")), Some(dir.join("a/lib.rs")));
    }

    #[test]
    fn an_edited_package_from_a_registry_is_kept() {
        let dir = tempfile::tempdir().unwrap();
        assert_eq!(
            vendor(dir.path(), "first", Some("00")),
            (true, "first".into())
        );
        write_package(dir.path(), "edited", Some("00"));
        assert_eq!(
            vendor(dir.path(), "first", Some("00")),
            (true, "edited".into())
        );
    }
}
