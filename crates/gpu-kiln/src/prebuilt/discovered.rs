//! The inputs that only a compile can discover. A bundle lists them, and each use checks them.

use super::printable;
use super::source::{Local, shown, tree};
use crate::compile::shader_variables;
use crate::{Engine, Inputs, LockedPackage, Plan, Result, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Paths start at the shader's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Discovered {
    /// The hash of each file that was read and that the key does not pin to the byte. A build
    /// script may also depend on a file's absence.
    files: BTreeMap<String, Option<String>>,
    /// Folders that a build script declared. They may hold no file but those of `files`.
    dirs: BTreeSet<String>,
    /// The hash of each variable's value, which may be a secret.
    variables: BTreeMap<String, Option<String>>,
    /// Every locked version of each registry or git package that was compiled.
    packages: BTreeSet<LockedPackage>,
}

impl Discovered {
    /// Records the present state of what a compile read.
    pub(super) fn of(plan: &Plan, local: &Local, inputs: &Inputs) -> Result<Self> {
        let in_dirs: BTreeSet<PathBuf> = (inputs.dirs.iter())
            .flat_map(|dir| tree::input_files(plan, dir))
            .collect();
        // A declared folder may hold the bundle itself, or bindings made from it.
        let is_ours = |path: &PathBuf| {
            !in_dirs.contains(path)
                && !crate::output::is_output(path)
                && !files::name(path).starts_with('.')
                && inputs.dirs.iter().any(|dir| is_listed_in(dir, path))
        };
        let pinned = pinned(local);
        let mut read = BTreeMap::new();
        for path in inputs.files.iter().chain(&in_dirs) {
            if !pinned.contains(path) && !is_ours(path) {
                read.insert(tree::relative(plan, path), state(path)?);
            }
        }
        let dirs = inputs.dirs.iter().map(|dir| tree::relative(plan, dir));
        let variables =
            (inputs.variables.iter()).map(|(name, value)| (name.clone(), digest(value.as_ref())));
        Ok(Self {
            files: read,
            dirs: dirs.collect(),
            variables: variables.collect(),
            packages: namesakes(plan, &inputs.packages),
        })
    }

    /// The same inputs, as they are here and now.
    pub(super) fn inputs(&self, engine: &Engine, plan: &Plan) -> Inputs {
        let absolute = |name: &String| files::absolute(&plan.package.dir, name);
        Inputs {
            files: self.files.keys().map(absolute).collect(),
            dirs: self.dirs.iter().map(absolute).collect(),
            variables: shader_variables(engine, plan, self.variables.keys()),
            packages: self.packages.clone(),
        }
    }

    /// What is not here as it was for the compile, in words.
    pub(super) fn differences(&self, engine: &Engine, plan: &Plan, local: &Local) -> Vec<String> {
        let here = self.inputs(engine, plan);
        let mut found = Vec::new();
        for (name, bundled) in &self.files {
            let path = files::absolute(&plan.package.dir, name);
            let how = match (state(&path), bundled) {
                (Ok(now), _) if now == *bundled => continue,
                (Ok(None), _) => "is missing here",
                (Ok(_), None) => "is new",
                (Ok(_), _) => "differs",
                (Err(_), _) => "cannot be read",
            };
            found.push(format!("`{}` {how}", shown(engine, &path)));
        }
        let pinned = pinned(local);
        for path in here
            .dirs
            .iter()
            .flat_map(|dir| tree::input_files(plan, dir))
        {
            if !here.files.contains(&path) && !pinned.contains(&path) {
                found.push(format!("`{}` is new", shown(engine, &path)));
            }
        }
        for (name, value) in &here.variables {
            let how = match (digest(value.as_ref()), &self.variables[name]) {
                (now, bundled) if now == *bundled => continue,
                (None, _) => "is not set here, but was for the bundle",
                (_, None) => "is set here, but was not for the bundle",
                _ => "has another value than it had for the bundle",
            };
            found.push(format!("the variable {} {how}", printable(name)));
        }
        let locked = namesakes(plan, &self.packages);
        let differing = locked.symmetric_difference(&self.packages);
        for name in BTreeSet::from_iter(differing.map(|package| &package.name)) {
            let versions = |all: &BTreeSet<LockedPackage>| {
                let own = all.iter().filter(|package| package.name == *name);
                let versions: Vec<String> = own.map(version).collect();
                match &versions[..] {
                    [] => "absent".to_owned(),
                    _ => printable(&versions.join(" and ")),
                }
            };
            found.push(format!(
                "the locked package `{}` is {} here, but {} in the bundle",
                printable(name),
                versions(&locked),
                versions(&self.packages)
            ));
        }
        found
    }

    /// Whether two compiles read the same. The packages may differ from one host to another.
    pub(super) fn reads_as(&self, other: &Self) -> bool {
        (&self.files, &self.dirs, &self.variables) == (&other.files, &other.dirs, &other.variables)
    }

    /// The names that end up in directives to cargo.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        (self.files.keys())
            .chain(&self.dirs)
            .chain(self.variables.keys())
    }
}

/// Whether a walk of `dir` comes to the folder of `path`.
fn is_listed_in(dir: &Path, path: &Path) -> bool {
    path.starts_with(dir)
        && (path.ancestors().skip(1))
            .take_while(|above| *above != dir)
            .all(|above| files::is_source_dir(above) && !above.is_symlink())
}

/// The files that can differ in no way that matters while the key is the same.
fn pinned(local: &Local) -> BTreeSet<&PathBuf> {
    (local.paths.values())
        .filter(|path| tree::is_rust_or_toml(path))
        .collect()
}

fn state(path: &Path) -> Result<Option<String>> {
    // A device or a pipe would never end.
    path.is_file().then(|| tree::exact_hash(path)).transpose()
}

fn digest(value: Option<&String>) -> Option<String> {
    value.map(|value| hash::bytes(value.as_bytes()))
}

/// The plan's packages that have the name of one of `packages`. A second version counts even if
/// it was not compiled, because a dependency may have moved from one to the other.
fn namesakes(plan: &Plan, packages: &BTreeSet<LockedPackage>) -> BTreeSet<LockedPackage> {
    let names: BTreeSet<&String> = packages.iter().map(|package| &package.name).collect();
    (plan.dependencies.iter())
        .filter(|dependency| dependency.dir != plan.package.dir)
        .map(|dependency| dependency.locked.clone())
        .filter(|package| names.contains(&package.name))
        .collect()
}

fn version(package: &LockedPackage) -> String {
    let source = cargo_metadata::Source {
        repr: package.source.clone(),
    };
    if source.is_crates_io() {
        package.version.clone()
    } else {
        format!("{} ({source})", package.version)
    }
}
