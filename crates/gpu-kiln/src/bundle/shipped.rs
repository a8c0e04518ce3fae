//! What a bundle needs in order to be used inside a published crate, where its source may be absent.

use super::Bundle;
use super::source::tree;
use crate::config::Request;
use crate::config::settings::keys::{Key, Role};
use crate::fingerprint::Inputs;
use crate::resolve::Plan;
use crate::util::{Result, files};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The part of a build script's request that is the same on every machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PortableRequest {
    packages: Vec<String>,
    /// From the folder of the script's package.
    manifest_path: Option<String>,
    variants: Vec<String>,
    all_variants: bool,
    settings: BTreeMap<String, Value>,
}

impl PortableRequest {
    pub(crate) fn of(request: &Request) -> Self {
        // A script may or may not have resolved the links in the path that it gives.
        let relative = |path: &PathBuf| {
            let path = files::absolute(&request.dir, path);
            let ways = [request.dir.clone(), files::real(&request.dir)]
                .map(|dir| pathdiff::diff_paths(&path, dir).unwrap_or_else(|| path.clone()));
            let shortest = ways.iter().min_by_key(|way| way.iter().count());
            files::with_slashes(shortest.unwrap_or(&path))
        };
        let is_portable = |name: &str| match Key::find(name.trim_start_matches("bindings.")) {
            Some(key) => key.role == Role::Output || key.name == "release",
            None => true,
        };
        let mut settings = request.settings.clone();
        settings.retain(|name, _| is_portable(name));
        Self {
            packages: request.packages.clone(),
            manifest_path: request.manifest_path.as_ref().map(relative),
            variants: request.variants.clone(),
            all_variants: request.all_variants,
            settings,
        }
    }

    /// The request of a script in `dir` that made `bundle`, with the options and the places of `base`.
    pub(crate) fn at(&self, dir: &Path, base: &Request, bundle: &Bundle) -> Request {
        Request {
            dir: dir.to_owned(),
            packages: self.packages.clone(),
            workspace: false,
            exclude: Vec::new(),
            manifest_path: self.manifest_path.as_ref().map(PathBuf::from),
            variants: self.variants.clone(),
            all_variants: self.all_variants,
            settings: self.settings.clone(),
            host_platforms: Some(bundle.platforms()),
            ..base.clone()
        }
    }
}

/// The field `shipped` of `bundle.json`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shipped {
    pub request: PortableRequest,
    pub lib_name: String,
    /// The JSON of each key of `bindings` that is set.
    pub bindings: BTreeMap<String, String>,
    /// Whether `runs-on` was set. The source does not tell `[]` from a host that implied nothing.
    #[serde(default)]
    pub sets_platforms: bool,
    /// The hash of each file in the library's folder that the compile read.
    files: BTreeMap<String, String>,
}

impl Shipped {
    /// `library` is the folder of the package whose build script made `request`.
    pub(crate) fn new(
        request: &PortableRequest,
        library: &Path,
        plan: &Plan,
        inputs: &Inputs,
    ) -> Result<Self> {
        let mut read = BTreeMap::new();
        for path in &inputs.files {
            // Cargo rewrites these two when it packages.
            let is_rewritten = ["Cargo.toml", "Cargo.lock"].contains(&files::name(path));
            if let Ok(inner) = path.strip_prefix(library)
                && !is_rewritten
                && !path.starts_with(&plan.target_dir)
                && tree::is_source(plan, path)
            {
                read.insert(files::with_slashes(inner), tree::exact_hash(path)?);
            }
        }
        Ok(Self {
            request: request.clone(),
            lib_name: plan.package.lib_name.clone(),
            bindings: plan.settings.binding_values(),
            sets_platforms: plan.settings.sets_platforms(),
            files: read,
        })
    }

    /// Those of the files that are in `library`. `cargo package` leaves out a nested package, and
    /// what `exclude` names.
    pub(crate) fn present_files(&self, library: &Path) -> impl Iterator<Item = (&String, PathBuf)> {
        let paths = self.files.keys().map(|name| (name, library.join(name)));
        paths.filter(|(_, path)| path.is_file())
    }

    /// The first of those files that has changed.
    pub(crate) fn changed_file(&self, library: &Path) -> Option<&String> {
        let has_changed = |(name, path): &(&String, PathBuf)| {
            tree::exact_hash(path).ok().as_ref() != self.files.get(*name)
        };
        Some(self.present_files(library).find(has_changed)?.0)
    }
}
