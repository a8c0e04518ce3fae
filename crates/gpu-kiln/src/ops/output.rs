//! Writes modules and `manifest.json` where the user wants them.

use super::Engine;
use super::overwrite;
use crate::config::settings::Settings;
use crate::fingerprint::generated;
use crate::link::{Module, Shaders};
use crate::resolve::{Plan, qualified};
use crate::util::files::Staged;
use crate::util::{Error, ErrorKind, Event, Result, files, hash, letter_case};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files that [`Engine::write_outputs`] left.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outputs {
    /// The `.spv` and `.wgsl` files.
    pub modules: Vec<PathBuf>,
    /// The list of entry points.
    pub manifest: PathBuf,
}

/// An item of `manifest.json`. The first three fields are those of Rust-GPU's cargo-gpu.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Linkage {
    source_path: String,
    entry_point: String,
    wgsl_entry_point: String,
    /// Only where there is both SPIR-V and WGSL.
    #[serde(skip_serializing_if = "Option::is_none")]
    wgsl_path: Option<String>,
    /// Only where two entry points have one name.
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<String>,
}

/// The files that were written to one folder, by name. It is kept outside that folder.
type Record = BTreeMap<String, Written>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Written {
    /// The folder of the package that it came from.
    owner: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    variant: Option<String>,
    hash: String,
}

impl Engine {
    /// Writes the modules and their manifest to the plan's output folder.
    ///
    /// A file that would not change is not touched. A module that this package wrote earlier and
    /// no longer has is removed; no other file is. It is an error if a file that was not generated is
    /// in the way. If any file cannot be written, none is replaced.
    pub fn write_outputs(&self, plan: &Plan, shaders: &Shaders) -> Result<Outputs> {
        let dir = self.output_dir(plan);
        fs_err::create_dir_all(&dir)?;
        let dir = files::real(&dir);
        let mut contents: Vec<(String, &[u8])> = shaders
            .modules
            .iter()
            .flat_map(|module| files_of(&plan.settings, module))
            .collect();
        let modules = contents.iter().map(|(name, _)| dir.join(name)).collect();
        let (manifest_name, manifest) =
            (&plan.settings.manifest_file, manifest(plan, shaders, &dir));
        contents.push((manifest_name.clone(), manifest.as_bytes()));
        let names = || contents.iter().map(|(name, _)| name.as_str());
        if let Some(warning) = letter_case::check(&dir, names())? {
            self.context.emit(Event::Warning(&warning));
        }

        let places = [self.cache_dir(), &plan.build_dir()]
            .map(|root| root.join("outputs").join(hash::key(&dir)));
        let old: Record = places
            .iter()
            .find_map(|path| files::read_sealed(path))
            .unwrap_or_default();
        // A file that is now spelt differently must be neither removed nor taken from its owner.
        let respelt = |(name, written): (String, Written)| {
            let same = names().find(|new| letter_case::are_one_file(&dir, new, &name));
            (same.map_or(name, str::to_owned), written)
        };
        let old: Record = old.into_iter().map(respelt).collect();
        let is_intact = |name: &str, written: &Written| {
            hash::file(&dir.join(name)).is_ok_and(|hash| hash == written.hash)
        };
        let owner = &plan.package.dir;
        // The files of a variant that is no longer declared count as this build's own.
        let is_of_sibling = |written: &Written| {
            written.owner == *owner
                && written.variant.as_deref() != plan.variant()
                && (written.variant.iter()).all(|name| plan.declared_variants.contains(name))
        };
        let mut new: Record = old
            .iter()
            .filter(|(_, written)| written.owner != *owner || is_of_sibling(written))
            .map(|(name, written)| (name.clone(), written.clone()))
            .collect();
        let listed = generated::listed_modules(&dir.join(manifest_name));
        let mut staged = Vec::new();
        for (name, content) in &contents {
            let written = Written {
                owner: owner.clone(),
                variant: plan.variant().map(str::to_owned),
                hash: hash::bytes(content),
            };
            let other = new.insert(name.clone(), written.clone());
            if let Some(other) = &other
                && is_of_sibling(other)
                && is_intact(name, other)
            {
                let sibling = qualified(&plan.package.name, other.variant.as_deref());
                let message = format!(
                    "`{}` was written for `{sibling}`, and `{}` would overwrite it",
                    dir.join(name).display(),
                    plan.name()
                );
                return Err(Error::new(ErrorKind::Output, message)
                    .with_help("give each variant its own `output-dir`, or delete the file"));
            }
            if let Some(other) = other.filter(|other| {
                other.hash != written.hash
                    && other.owner.join("Cargo.toml").exists()
                    && is_intact(name, other)
            }) {
                let clash = format!(
                    "`{}` was written for the package in `{}`",
                    dir.join(name).display(),
                    other.owner.display()
                );
                let fix = "give each package its own `output-dir`";
                if name != manifest_name {
                    return Err(Error::new(
                        ErrorKind::Output,
                        format!("{clash}, and `{}` would overwrite it", plan.package.name),
                    )
                    .with_help(format!("{fix}, or delete the file")));
                }
                self.context.emit(Event::Warning(&format!(
                    "{clash}, and is replaced; {fix} or `manifest-file`"
                )));
            }
            if !files::holds(&dir.join(name), content) {
                let is_ours = |found: &[u8]| {
                    let is_recorded = old
                        .get(name)
                        .is_some_and(|written| written.hash == hash::bytes(found));
                    // A listed `.spv` that is not SPIR-V at all is a damaged copy, such as a Git LFS pointer.
                    let is_damaged = name.ends_with(".spv")
                        && listed.contains(name)
                        && !found.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes());
                    is_recorded
                        || is_damaged
                        || generated::is_manifest(found)
                        || overwrite::is_generated_module(found)
                };
                let way_out = if name == manifest_name {
                    "choose another `--output-dir` or `--manifest-file`"
                } else {
                    "choose another `--output-dir`"
                };
                staged.push(Staged::write(
                    &overwrite::check(&dir.join(name), way_out, is_ours)?,
                    content,
                )?);
            }
        }

        // The manifest comes last, and stale modules go after it: it never names a missing file.
        staged.into_iter().try_for_each(Staged::commit)?;
        for (name, _) in old.iter().filter(|(name, written)| {
            !new.contains_key(*name) && is_module(name) && is_intact(name, written)
        }) {
            files::remove(&dir.join(name))?;
        }
        if new != old {
            files::write_sealed(&places[0], &new)
                .or_else(|_| files::write_sealed(&places[1], &new))?;
        }
        Ok(Outputs {
            modules,
            manifest: dir.join(manifest_name),
        })
    }

    /// A variant has a folder of its name in the package's, unless it names one itself.
    fn output_dir(&self, plan: &Plan) -> PathBuf {
        let mut dir = self.package_output_dir(plan);
        let variant = plan
            .variant
            .iter()
            .filter(|variant| !variant.has_output_dir);
        dir.extend(variant.map(|variant| &variant.name));
        dir
    }

    fn package_output_dir(&self, plan: &Plan) -> PathBuf {
        let settings = &plan.settings;
        let own_manifest = plan.package.dir.join("Cargo.toml").display().to_string();
        let is_own = settings
            .given
            .get("output-dir")
            .is_some_and(|given| given.origin.starts_with(&own_manifest))
            && plan.package.dir != plan.workspace_root;
        match &settings.output_dir {
            Some(dir) if is_own || !plan.is_one_of_many => dir.clone(),
            Some(dir) => dir.join(&plan.package.name),
            None if plan.is_one_of_many
                || (plan.package.is_downloaded
                    && self.context.dir.starts_with(&plan.package.dir)) =>
            {
                plan.target_dir.join("gpu").join(&plan.package.name)
            }
            None => self.context.dir.clone(),
        }
    }
}

/// The name and content of each of a module's files, the SPIR-V first.
pub(crate) fn files_of<'a>(settings: &Settings, module: &'a Module) -> Vec<(String, &'a [u8])> {
    // The backend and Rust-GPU's cargo-gpu name these files `.spv`, although they hold WGSL.
    let wgsl_extension = if settings.targets_wgsl() && settings.multimodule {
        "spv"
    } else {
        "wgsl"
    };
    let spirv = module
        .spirv
        .as_deref()
        .map(|bytes| (format!("{}.spv", module.name), bytes));
    let wgsl = module
        .wgsl
        .as_deref()
        .map(|text| (format!("{}.{wgsl_extension}", module.name), text.as_bytes()));
    spirv.into_iter().chain(wgsl).collect()
}

fn manifest(plan: &Plan, shaders: &Shaders, dir: &Path) -> String {
    let relative = |(name, _): (String, &[u8])| {
        let path = dir.join(name);
        files::with_slashes(
            &pathdiff::diff_paths(&path, files::real(&plan.package.dir)).unwrap_or(path),
        )
    };
    let count_named = |name: &str| {
        shaders
            .modules
            .iter()
            .flat_map(|module| &module.entry_points)
            .filter(|entry| entry.name == name)
            .count()
    };
    let mut items = Vec::new();
    for module in &shaders.modules {
        let paths: Vec<String> = files_of(&plan.settings, module)
            .into_iter()
            .map(relative)
            .collect();
        items.extend(module.entry_points.iter().map(|entry| {
            Linkage {
                source_path: paths.first().cloned().unwrap_or_default(),
                entry_point: entry.name.clone(),
                wgsl_entry_point: entry
                    .wgsl_name
                    .clone()
                    .unwrap_or_else(|| entry.name.replace("::", "")),
                wgsl_path: paths.get(1).cloned(),
                stage: (count_named(&entry.name) > 1).then(|| entry.stage.to_string()),
            }
        }));
    }
    items.sort();
    serde_json::to_string_pretty(&items).unwrap_or_default()
}

fn is_module(name: &str) -> bool {
    name.ends_with(".spv") || name.ends_with(".wgsl")
}
