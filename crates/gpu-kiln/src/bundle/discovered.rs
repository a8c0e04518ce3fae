//! The inputs that only a compile can discover. A bundle lists them, and each use checks them.

use super::source::{Local, shown, tree};
use crate::compile::shader_variables;
use crate::fingerprint::{Input, Inputs, LockedPackage, generated};
use crate::resolve::Plan;
use crate::store::error;
use crate::util::text::printable;
use crate::util::{Context, Result, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Paths start at the shader's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Discovered {
    /// The hash of each file that was read and that the key does not pin to the byte. A build
    /// script may also depend on a file's absence.
    files: BTreeMap<String, Option<String>>,
    /// Folders that are inputs. They may hold no file but those of `files`.
    dirs: BTreeSet<String>,
    /// Those of `dirs` that count whole. The others are packages. A bundle without this field
    /// lists of each folder only what the source key would.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    whole_dirs: Option<BTreeSet<String>>,
    /// The hash of each variable's value, which may be a secret.
    variables: BTreeMap<String, Option<String>>,
    /// Every locked version of each registry or git package that was compiled.
    packages: BTreeSet<LockedPackage>,
}

impl Discovered {
    /// Records the present state of what a compile read.
    pub(crate) fn of(plan: &Plan, local: &Local, inputs: &Inputs) -> Result<Self> {
        let mut found = Self {
            variables: (inputs.variables.iter())
                .map(|(name, value)| (name.clone(), digest(value.as_ref())))
                .collect(),
            packages: all_versions(plan, &inputs.packages),
            ..Self::default()
        };
        let (mut read, mut whole_dirs) = (BTreeSet::new(), BTreeSet::new());
        for input in inputs.set() {
            match &input {
                Input::Unknown(package) => {
                    return Err(error(format!("cargo left no record of what `{package}` read, so no bundle can be checked against it"))
                        .with_help("remove the target directory, and try again"));
                }
                Input::Path(dir) | Input::Package(dir) if dir.is_dir() => {
                    let name = tree::relative(plan, dir);
                    if matches!(input, Input::Path(_)) {
                        whole_dirs.insert(name.clone());
                    }
                    found.dirs.insert(name);
                }
                // The key has the rest of the package, apart from what is for the host.
                Input::ForMacros(_) => {
                    let all = input.files().into_iter();
                    read.extend(all.filter(|path| tree::has_output_name(path)));
                }
                _ => read.extend(input.files()),
            }
        }
        found.whole_dirs = Some(whole_dirs);
        read.extend(found.files_in_dirs(plan).into_values());
        let pinned = pinned(local);
        for path in read.iter().filter(|path| !pinned.contains(path)) {
            found.files.insert(tree::relative(plan, path), state(path)?);
        }
        Ok(found)
    }

    /// The same inputs, on this machine.
    pub(crate) fn inputs(&self, context: &Context, plan: &Plan) -> Inputs {
        let mut inputs = Inputs::default();
        inputs.add(self.dirs.iter().map(|name| self.dir_input(plan, name)));
        // The path of a file in a folder is taken from the listing, since its name may not be UTF-8.
        let in_dirs = self.files_in_dirs(plan);
        let named = self.files.keys().filter(|it| !in_dirs.contains_key(*it));
        inputs.add(named.map(|name| Input::Path(files::absolute(&plan.package.dir, name))));
        inputs.variables = shader_variables(context, plan, self.variables.keys());
        inputs.packages = self.packages.clone();
        inputs
    }

    /// The files that it lists, on this machine.
    pub(crate) fn paths(&self, plan: &Plan) -> Vec<PathBuf> {
        self.files
            .keys()
            .map(|name| files::absolute(&plan.package.dir, name))
            .collect()
    }

    fn dir_input(&self, plan: &Plan, name: &str) -> Input {
        let dir = files::absolute(&plan.package.dir, name);
        if self.whole_dirs.iter().any(|whole| whole.contains(name)) {
            Input::Path(dir)
        } else {
            Input::Package(dir)
        }
    }

    /// The files that are in its folders now, by the name that a bundle gives them.
    fn files_in_dirs(&self, plan: &Plan) -> BTreeMap<String, PathBuf> {
        let files_in = |name: &String| {
            let input = self.dir_input(plan, name);
            let dir = files::absolute(&plan.package.dir, name);
            if self.whole_dirs.is_none() {
                return tree::input_files(plan, &dir);
            }
            let mut found = input.files();
            // The folder may hold this very bundle or the build's outputs, and a tarball has no `.git`.
            let outputs = generated::outputs_among(&found);
            let is_in_git = |path: &Path| {
                path.strip_prefix(&dir)
                    .is_ok_and(|inner| inner.iter().any(|part| part == ".git"))
            };
            found.retain(|path| {
                path.is_file()
                    && !outputs.contains(path)
                    && !is_in_git(path)
                    && !path.starts_with(&plan.target_dir)
                    && !plan.is_interface(path)
                    && (matches!(input, Input::Path(_)) || tree::is_source(plan, path))
            });
            found
        };
        self.dirs
            .iter()
            .flat_map(files_in)
            .map(|path| (tree::relative(plan, &path), path))
            .collect()
    }

    /// How the inputs here differ from those of the bundle's compile, in words.
    pub(crate) fn differences(&self, context: &Context, plan: &Plan, local: &Local) -> Vec<String> {
        let mut in_dirs = self.files_in_dirs(plan);
        let mut found = Vec::new();
        for (name, bundled) in &self.files {
            let path = in_dirs
                .remove(name)
                .unwrap_or_else(|| files::absolute(&plan.package.dir, name));
            let how = match (state(&path), bundled) {
                (Ok(None), None) if path.is_dir() => "is new",
                (Ok(now), _) if now == *bundled => continue,
                (Ok(None), _) => "is missing here",
                (Ok(_), None) => "is new",
                (Ok(_), _) => "differs",
                (Err(_), _) => "cannot be read",
            };
            found.push(format!("`{}` {how}", shown(context, &path)));
        }
        let pinned = pinned(local);
        for path in in_dirs.values().filter(|path| !pinned.contains(path)) {
            found.push(format!("`{}` is new", shown(context, path)));
        }
        for (name, value) in &shader_variables(context, plan, self.variables.keys()) {
            let how = match (digest(value.as_ref()), &self.variables[name]) {
                (now, bundled) if now == *bundled => continue,
                (None, _) => "is not set here, but was for the bundle",
                (_, None) => "is set here, but was not for the bundle",
                _ => "has another value than it had for the bundle",
            };
            found.push(format!("the variable {} {how}", printable(name)));
        }
        let locked = all_versions(plan, &self.packages);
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

    /// Whether this lists what `rebuilt`, a compile of the same source, read. The packages may differ
    /// from one host to another.
    pub(crate) fn covers(&self, rebuilt: &Self) -> bool {
        (&self.files, &self.dirs) == (&rebuilt.files, &rebuilt.dirs)
            && (&self.whole_dirs, &self.variables) == (&rebuilt.whole_dirs, &rebuilt.variables)
    }

    /// The names that end up in directives to cargo.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        (self.files.keys())
            .chain(&self.dirs)
            .chain(self.variables.keys())
    }
}

/// The files whose content the source key already pins.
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
fn all_versions(plan: &Plan, packages: &BTreeSet<LockedPackage>) -> BTreeSet<LockedPackage> {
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
