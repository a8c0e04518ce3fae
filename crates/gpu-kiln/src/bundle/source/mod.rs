//! What a shader is made from, as far as that is known without compiling. Its hash is the key.
//!
//! Invariant: nothing here depends on the folder, the system, the compiler or `.git`. Changing
//! what is recorded, or how, makes every published bundle useless.

mod manifests;
pub(super) mod tree;

use crate::config::settings::Platform;
use crate::resolve::{self, Plan, RustGpu};
use crate::util::text::printable;
use crate::util::{Context, Error, ErrorKind, Result, files, hash, text};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

type Map = BTreeMap<String, String>;

/// The part of a bundle that its key is the hash of.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub package: String,
    /// The commit of a shader that is a git dependency. It stands in for the files, whose
    /// manifest `cargo vendor` rewrites.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    /// The version and origin of `spirv-std` and of the backend.
    rust_gpu: Map,
    /// The settings that can change the modules, unless they have their default.
    pub settings: Map,
    /// The keys of cargo's profile that are set.
    profile: Map,
    /// The hash of each key that a package inherits, by `<package>: <key>`.
    inherited: Map,
    /// The hash of each file, by `<package>/<path>`.
    files: Map,
    /// The hash of each file of `extra-inputs`, by its path from the shader's folder.
    extra_inputs: Map,
}

/// The [`Source`] of a plan, and where its files are on this machine.
pub(crate) struct Local {
    pub source: Source,
    /// The path of each key of `files` and `extra_inputs`.
    pub paths: BTreeMap<String, PathBuf>,
}

impl Local {
    pub(crate) fn read(context: &Context, plan: &Plan) -> Result<Self> {
        let mut source = Source {
            package: plan.package.name.clone(),
            commit: git_commit(plan),
            rust_gpu: Map::from([
                ("spirv-std".to_owned(), identity(&plan.spirv_std)),
                ("backend".to_owned(), identity(&plan.rust_gpu)),
            ]),
            settings: plan.settings.output_fingerprint(),
            profile: manifests::profile(context, plan)?,
            ..Source::default()
        };
        let mut paths = BTreeMap::new();
        for package in packages(plan) {
            for path in tree::package_files(plan, package.dir.as_path()) {
                let inner = files::with_slashes(path.strip_prefix(&package.dir).unwrap_or(&path));
                let digest = if inner == "Cargo.toml" && package.is_dependency {
                    let (own, inherited) = manifests::package(plan, &path, package.root)?;
                    let label = |(key, hash)| (format!("{}: {key}", package.label), hash);
                    source.inherited.extend(inherited.into_iter().map(label));
                    own
                } else {
                    tree::portable_hash(&path)?
                };
                let name = format!("{}/{inner}", package.label);
                source.files.insert(name.clone(), digest);
                paths.insert(name, path);
            }
        }
        for input in &plan.settings.prebuilt.extra_inputs {
            if !input.exists() {
                let message = format!(
                    "`extra-inputs` names `{}`, which does not exist",
                    input.display()
                );
                return Err(Error::new(ErrorKind::Settings, message)
                    .with_help("its paths are relative to the manifest that sets it"));
            }
            for path in tree::input_files(plan, input) {
                let name = tree::relative(plan, &path);
                let digest = tree::exact_hash(&path)?;
                source.extra_inputs.insert(name.clone(), digest);
                paths.insert(name, path);
            }
        }
        Ok(Self { source, paths })
    }

    /// How the source here differs from `bundled`, in words.
    pub(crate) fn differences(&self, context: &Context, bundled: &Source) -> Vec<String> {
        let here = &self.source;
        if here.package != bundled.package {
            return vec![format!(
                "it was made from the package `{}`",
                bundled.package
            )];
        }
        if here.commit != bundled.commit {
            let commit = printable(bundled.commit.as_deref().unwrap_or("none"));
            return vec![format!("it was made from another git commit: {commit}")];
        }
        let mut found = Vec::new();
        for (what, here, bundled, absent) in [
            ("rust-gpu's", &here.rust_gpu, &bundled.rust_gpu, "unknown"),
            (
                "the setting",
                &here.settings,
                &bundled.settings,
                "the default",
            ),
            ("cargo's", &here.profile, &bundled.profile, "not set"),
        ] {
            for name in differing(here, bundled) {
                let value = |map: &Map| printable(map.get(name).map_or(absent, String::as_str));
                found.push(format!(
                    "{what} `{}` is {} here, but {} in the bundle",
                    printable(name),
                    value(here),
                    value(bundled)
                ));
            }
        }
        for (here, bundled) in [
            (&here.files, &bundled.files),
            (&here.extra_inputs, &bundled.extra_inputs),
        ] {
            for name in differing(here, bundled) {
                let Some(path) = self.paths.get(name).filter(|_| here.contains_key(name)) else {
                    found.push(format!("`{}` is missing here", printable(name)));
                    continue;
                };
                let how = bundled.get(name).map_or("is new", |_| "differs");
                found.push(format!("`{}` {how}", shown(context, path)));
            }
        }
        for name in differing(&here.inherited, &bundled.inherited) {
            let name = printable(name);
            let (package, key) = name.split_once(": ").unwrap_or_default();
            found.push(format!("`{key}`, which `{package}` inherits, differs"));
        }
        found
    }
}

impl Source {
    pub(crate) fn key(&self) -> String {
        hash::bytes(&serde_json::to_vec(self).unwrap_or_default())
    }

    /// The same source, with another `runs-on`.
    pub(super) fn for_platforms(&self, platforms: &[Platform]) -> Self {
        let (mut source, name) = (self.clone(), "runs-on".to_owned());
        match platforms {
            [] => source.settings.remove(&name),
            _ => (source.settings).insert(name, serde_json::json!(platforms).to_string()),
        };
        source
    }
}

/// A path as the user would type it.
pub(crate) fn shown(context: &Context, path: &Path) -> String {
    printable(&files::with_slashes(
        path.strip_prefix(&context.dir).unwrap_or(path),
    ))
}

fn differing<'a>(a: &'a Map, b: &'a Map) -> BTreeSet<&'a String> {
    (a.keys().chain(b.keys()))
        .filter(|name| a.get(*name) != b.get(*name))
        .collect()
}

fn git_commit(plan: &Plan) -> Option<String> {
    match resolve::Source::of(plan.package.source.as_deref(), &plan.package.dir) {
        resolve::Source::Git { commit, .. } => Some(commit),
        _ => None,
    }
}

fn identity(rust_gpu: &RustGpu) -> String {
    let version = &rust_gpu.version;
    match &rust_gpu.source {
        resolve::Source::Registry { index: None } => version.to_string(),
        resolve::Source::Registry { index: Some(index) } => {
            format!("{version} ({})", text::redact(index))
        }
        resolve::Source::Git { commit, .. } => format!("{version} (git {commit})"),
        resolve::Source::Path(_) => format!("{version} (path)"),
    }
}

/// A package whose files are part of the source.
struct Package<'a> {
    label: String,
    dir: PathBuf,
    root: Option<&'a Path>,
    /// Whether it is the shader or one of its dependencies, rather than part of the backend.
    is_dependency: bool,
}

fn packages(plan: &Plan) -> Vec<Package<'_>> {
    let locals = &plan.local_packages;
    let mut packages = Vec::new();
    for local in locals {
        let namesakes = locals.iter().filter(|other| other.name == local.name);
        packages.push(Package {
            label: if namesakes.count() == 1 {
                local.name.clone()
            } else {
                format!("{}@{}", local.name, local.version)
            },
            dir: local.dir.clone(),
            root: local.root_manifest.as_deref(),
            is_dependency: true,
        });
    }
    // A registry's shader has the key that its own build script, which sees a path, gives it.
    if plan.package.source.is_some() && git_commit(plan).is_none() {
        packages.push(Package {
            label: plan.package.name.clone(),
            dir: plan.package.dir.clone(),
            root: None,
            is_dependency: true,
        });
    }
    // In a checkout of rust-gpu, no version says which backend this is.
    if let resolve::Source::Path(spirv_std) = &plan.rust_gpu.source {
        for (name, dir) in resolve::checkout_packages(spirv_std) {
            let is_backend = name.starts_with("rustc_codegen_spirv") || name == "spirv-builder";
            packages.extend(is_backend.then(|| Package {
                label: format!("backend:{name}"),
                dir,
                root: None,
                is_dependency: false,
            }));
        }
    }
    packages
}
