//! Shares compiled `core` and dependencies through a store, under the signature that backends need.
//!
//! They name their sources, the backend and the target by absolute path, and so do diagnostics and line
//! information. So only a machine with the same paths takes them, such as a container or a CI runner.

use super::SharedUnits;
use crate::backend::published::{search, trusted};
use crate::config::Location;
use crate::shim::Shim;
use crate::store::archive::Entries;
use crate::store::slots::Slots;
use crate::store::{error, reason};
use crate::util::{ErrorKind, Event, Result, files, hash};
use serde::{Deserialize, Serialize};
use std::path::{Component, Path, PathBuf};

const FORMAT: u64 = 1;
const MANIFEST: &str = "units.json";

/// `units.json`. The archive's other entries are its files, named by their numbers.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u64,
    key: String,
    /// The name of the publisher's target directory for this compiler, which dep-info files mention.
    folder: String,
    /// The units in the order built, each with the paths of its files.
    units: Vec<(String, Vec<PathBuf>)>,
}

impl SharedUnits<'_> {
    /// The key of `core` with the plan's dependencies, and that of `core` alone.
    fn keys(&self) -> [String; 2] {
        let (compiler, backend) = (self.compiler, &self.compiler.backend);
        let core = hash::key(&(
            (&compiler.toolchain.id, &compiler.toolchain.root),
            (&backend.hash, &backend.library, &backend.target),
            (compiler.context.cargo_home(), &compiler.host_linker),
            (Shim::source_hash(), &self.for_target, &self.for_host),
        ));
        let mut owners = self.owners();
        owners.sort();
        [hash::key(&(&core, owners)), core]
    }

    /// Adds a store's units to the cache, which has none of this profile. Without them cargo compiles its own.
    pub(super) fn fetch(&self) -> Result<()> {
        let (context, plan) = (&self.compiler.context, &self.compiler.plan);
        let Some(trusted) = trusted(&context.silent(), plan)? else {
            return Ok(());
        };
        for location in Location::all(&plan.settings)? {
            for key in self.keys().iter().filter(|_| location.as_file().is_none()) {
                let slots = Slots::of_dependencies(key);
                let open = |entries| manifest_of(&entries, key).map(|it| (it, entries));
                match search(context, plan, &location, &trusted, &slots, open) {
                    Ok(None) => {}
                    Ok(Some((manifest, entries))) => {
                        self.install(&manifest, entries)?;
                        let what = format!("a compiled `core` from {location}");
                        context.emit(Event::Status("Fetched", &what));
                        return Ok(());
                    }
                    Err(cause) if cause.kind() == ErrorKind::Cancelled => return Err(cause),
                    Err(cause) => {
                        let why = reason(&location.to_string(), &cause);
                        context.emit(Event::Warning(&format!("no `core` is taken from {why}")));
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    fn install(&self, manifest: &Manifest, mut entries: Entries) -> Result<()> {
        let _lock = self.lock_for_adding()?;
        if manifest.units.iter().any(|(name, _)| self.folder.has(name)) {
            return Ok(());
        }
        // Cargo takes a unit for fresh if nothing that it was made from is newer.
        let (now, mut number) = (std::time::SystemTime::now(), 0);
        for (name, paths) in &manifest.units {
            self.folder.add(name, paths, |path, to| {
                let mut content = entries.remove(&number.to_string()).unwrap_or_default();
                number += 1;
                if files::name(path).ends_with(".d") {
                    let own = files::name(&self.folder.target_dir);
                    content = String::from_utf8_lossy(&content)
                        .replace(&manifest.folder, own)
                        .into();
                }
                files::write_atomic(to, &content)?;
                #[cfg(unix)]
                if super::folder::is_build_script(path) {
                    fs_err::set_permissions(
                        to,
                        std::os::unix::fs::PermissionsExt::from_mode(0o755),
                    )?;
                }
                Ok(files::set_modified(to, now)?)
            })?;
        }
        Ok(())
    }

    /// The archives of the cache's units of these `names`, each with its key.
    #[cfg(feature = "sign")]
    pub(in crate::compile) fn pack(&self, names: &[String]) -> Result<Vec<(String, Vec<u8>)>> {
        let (context, plan) = (&self.compiler.context, &self.compiler.plan);
        let [with_dependencies, core_alone] = self.keys();
        let is_core = |name: &&String| name.starts_with(&super::tag(&super::STD));
        let core = Vec::from_iter(names.iter().filter(is_core).cloned());
        let mut archives = vec![self.archive(core_alone, &core)?];
        // A unit records the values of cargo's `[env]`, which may be secrets.
        if crate::cargo::config::Config::load(context, &plan.config_dir)
            .variable_names()
            .is_empty()
        {
            archives.push(self.archive(with_dependencies, names)?);
        }
        Ok(archives)
    }

    #[cfg(feature = "sign")]
    fn archive(&self, key: String, names: &[String]) -> Result<(String, Vec<u8>)> {
        let (mut units, mut contents) = (Vec::new(), Vec::new());
        for name in names {
            let (dir, paths) = self.folder.files_of(name).ok_or_else(|| {
                error("the cache lacks some of it; give a new `--target-dir`, and no `--no-fast-path`")
            })?;
            for path in &paths {
                contents.push(fs_err::read(dir.join(path))?);
            }
            units.push((name.clone(), paths));
        }
        let folder = files::name(&self.folder.target_dir).to_owned();
        let manifest = Manifest {
            format: FORMAT,
            key,
            folder,
            units,
        };
        let json = serde_json::to_vec(&manifest).unwrap_or_default();
        let numbered =
            (contents.iter().enumerate()).map(|(number, it)| (number.to_string(), &it[..]));
        let entries = Vec::from_iter(
            [(MANIFEST.to_owned(), &json[..])]
                .into_iter()
                .chain(numbered),
        );
        Ok((manifest.key, crate::store::archive::pack(&entries)?))
    }
}

/// The manifest, if it is for `key`, and each of its files is there and stays inside its unit.
fn manifest_of(entries: &Entries, key: &str) -> Result<Manifest> {
    let manifest =
        (entries.get(MANIFEST)).and_then(|it| serde_json::from_slice::<Manifest>(it).ok());
    let manifest = (manifest.filter(|it| it.format == FORMAT && it.key == key))
        .ok_or_else(|| error("it was published for another compiler, or by another gpu-kiln"))?;
    let is_inside = |path: &Path| {
        path.components()
            .all(|it| matches!(it, Component::Normal(_)))
    };
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_hexdigit() || it == '-');
    let paths = manifest.units.iter().flat_map(|(_, paths)| paths);
    let is_whole = (paths.enumerate())
        .all(|(number, it)| is_inside(it) && entries.contains_key(&number.to_string()));
    match is_whole && is_name(&manifest.folder) && manifest.units.iter().all(|it| is_name(&it.0)) {
        true => Ok(manifest),
        false => Err(error("it lacks a file, or names one outside its folder")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_names_only_files_that_it_has_and_that_stay_in_their_unit() {
        let is_taken = |key: &str, unit: &str, paths: &[&str]| {
            let manifest = serde_json::json!({ "format": 1, "key": key, "folder": "ab", "units": [[unit, paths]] });
            let entries = [
                (MANIFEST.to_owned(), manifest.to_string().into()),
                ("0".to_owned(), Vec::new()),
            ];
            manifest_of(&Entries::from(entries), "key").is_ok()
        };
        assert!(is_taken("key", "a-1", &["out/a"]));
        assert!(!is_taken("other", "a-1", &["out/a"]));
        assert!(!is_taken("key", "a-1", &["out/a", "out/b"]));
        assert!(!is_taken("key", "a-1", &["../a"]));
        assert!(!is_taken("key", "a-1", &["/a"]));
        assert!(!is_taken("key", "..", &["a"]));
    }
}
