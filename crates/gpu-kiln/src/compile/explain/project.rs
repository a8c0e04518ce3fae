//! Gathers the facts about a failed compile that the rules of [`diagnostics`] need.

use super::{Explainer, FailedCrate, is_rust};
use crate::cargo;
use crate::diagnostics::{self, ListSetting, Package, Project, SourceFile};
use crate::fingerprint::Input;
use crate::util::files;
use cargo_metadata::diagnostic::Diagnostic;
use gpu_kiln_interface::{EntryPoint, Interface};
use std::collections::BTreeMap;
use std::path::PathBuf;

impl Explainer<'_> {
    pub(super) fn project(&self, failed: &FailedCrate<'_>, all: &[Diagnostic]) -> Project {
        let settings = &self.plan.settings;
        let list = |key: &str, values: &[String]| ListSetting {
            values: values.to_vec(),
            origin: settings.given.get(key).map(|given| given.origin.clone()),
        };
        let modules: BTreeMap<String, Vec<u8>> =
            (all.iter().filter_map(diagnostics::failed_module))
                .filter_map(|path| Some((path.to_owned(), std::fs::read(path).ok()?)))
                .collect();
        let manifest = self.plan.package.dir.join("Cargo.toml");
        let crashes = self.plan.build_dir().join("crashes");
        let saved = crashes.join(failed.package.to_owned() + ".txt");
        let is_saved = all.iter().any(diagnostics::is_crash)
            && files::write_atomic(&saved, failed.output.as_bytes()).is_ok();
        Project {
            package: failed.package.to_owned(),
            root: self.root.clone(),
            crate_root: self.name(failed.root_file),
            packages: self.packages(failed.package),
            files: self.own_files(failed, all),
            shader_manifest: match self.needs_absolute_paths {
                true => manifest.display().to_string(),
                false => self.name(&manifest),
            },
            capabilities: list("capabilities", &settings.capabilities),
            extensions: list("extensions", &settings.extensions),
            entry_points: declared_entry_points(&modules, failed.objects),
            modules,
            output: failed.output.to_owned(),
            saved_output: is_saved.then_some(saved),
            style: self.style(),
        }
    }

    /// The packages that are compiled to SPIR-V.
    fn packages(&self, failed: &str) -> Vec<Package> {
        let plan = self.plan;
        let local = (plan.local_packages.iter()).map(|package| {
            let version = package.version.to_string();
            (&package.name, version, &package.dir, true)
        });
        let downloaded = plan.dependencies.iter().map(|package| {
            let (name, version) = (&package.locked.name, package.locked.version.clone());
            (name, version, &package.dir, package.id == plan.package.id)
        });
        let package = |(name, version, dir, is_own): (&String, String, &PathBuf, bool)| {
            let features = (name == failed).then(|| cargo::read_table(dir, "features"));
            Some(Package {
                dependent: plan.dependents.get(&format!("{name}@{version}"))?.clone(),
                name: name.clone(),
                version: version.parse().ok()?,
                manifest: is_own.then(|| self.name(&dir.join("Cargo.toml"))),
                features: features.unwrap_or_default().keys().cloned().collect(),
            })
        };
        local.chain(downloaded).filter_map(package).collect()
    }

    /// The files of the path packages, and any other of the workspace that a diagnostic names. A
    /// failed compile may leave no list of what it read.
    fn own_files(&self, failed: &FailedCrate<'_>, all: &[Diagnostic]) -> Vec<SourceFile> {
        let plan = self.plan;
        let others = plan.local_packages.iter().map(|package| &package.dir);
        let mut paths = Vec::new();
        for dir in
            std::iter::once(&plan.package.dir).chain(others.filter(|dir| **dir != plan.package.dir))
        {
            let mut found = Input::Package(dir.clone()).paths();
            found.retain(|path| is_rust(path) || *path == dir.join("Cargo.toml"));
            // A struct of the same name in a test or an example comes later.
            found.sort_by_key(|path| !path.starts_with(files::parent(failed.root_file)));
            paths.extend(found);
        }
        let with_children = all
            .iter()
            .chain(all.iter().flat_map(|parent| &parent.children));
        for span in with_children.flat_map(|diagnostic| &diagnostic.spans) {
            let path = self.root.join(&span.file_name);
            let is_vendored =
                (plan.dependencies.iter()).any(|package| path.starts_with(&package.dir));
            let is_library =
                path.iter().any(|part| part == "rustlib") || path.starts_with(&plan.target_dir);
            if path.starts_with(&self.root) && !is_vendored && !is_library && !paths.contains(&path)
            {
                paths.push(path);
            }
        }
        paths.iter().filter_map(|path| self.read(path)).collect()
    }
}

/// The entry points of the refused `modules`. The unlinked ones come first, because the linker
/// gives one struct's names to another of equal layout.
fn declared_entry_points(
    modules: &BTreeMap<String, Vec<u8>>,
    objects: &[Vec<u8>],
) -> Vec<EntryPoint> {
    if modules.is_empty() {
        return Vec::new();
    }
    let unlinked: Vec<&[u8]> = objects.iter().map(Vec::as_slice).collect();
    let mut entry_points = Interface::declared(&unlinked, &[])
        .unwrap_or_default()
        .entry_points;
    // Those of a dependency are in no object of this crate.
    let linked = modules
        .values()
        .filter_map(|it| Interface::reflect(it).ok());
    for entry_point in linked.flat_map(|linked| linked.entry_points) {
        if entry_points.iter().all(|it| it.name != entry_point.name) {
            entry_points.push(entry_point);
        }
    }
    entry_points
}
