//! Writes modules and `manifest.json` where the user wants them.

use super::Engine;
use super::overwrite::{Folder, Written, with_checksum};
use crate::config::settings::Settings;
use crate::fingerprint::generated::{self, Linkage};
use crate::link::{Module, Shaders};
use crate::resolve::{Plan, package_name_in, qualified};
use crate::util::{Error, ErrorKind, Event, Result, files, letter_case};
use std::borrow::Cow;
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

impl Engine {
    /// Writes the modules and their manifest to the plan's output folder. The manifest goes on
    /// listing the modules that other packages wrote there.
    ///
    /// A file that would not change is not touched. A module that this package wrote earlier and
    /// no longer has is removed; no other file is. It is an error if a file that the user wrote or
    /// edited is in the way. If any file cannot be written, none is replaced.
    pub fn write_outputs(&self, plan: &Plan, shaders: &Shaders) -> Result<Outputs> {
        let mut folder = Folder::lock(&self.context, plan, &self.output_dir(plan))?;
        let (dir, manifest_name) = (folder.dir.clone(), &*plan.settings.manifest_file);
        let modules = shaders.modules.iter();
        let contents: Vec<_> = modules
            .flat_map(|it| files_of(&plan.settings, it))
            .collect();
        let names = || (contents.iter().map(|(name, _)| &**name)).chain([manifest_name]);
        if let Some(warning) = letter_case::check(&dir, names())? {
            self.context.emit(Event::Warning(&warning));
        }
        // A file that is now spelt differently must be neither removed nor taken from its owner.
        let respelt = |(name, written): (String, Written)| {
            let same = names().find(|new| letter_case::are_one_file(&dir, new, &name));
            (same.map_or(name, str::to_owned), written)
        };
        let recorded = std::mem::take(&mut folder.written);
        folder.written = recorded.into_iter().map(respelt).collect();

        let listed = Linkage::read(&dir.join(manifest_name));
        for (name, content) in &contents {
            let is_listed = || listed.iter().flat_map(Linkage::files).any(|it| it == name);
            stage_module(&mut folder, plan, name, content, is_listed)?;
        }
        let others = listed.into_iter().filter_map(|item| {
            let name = item.files().next().filter(|it| dir.join(it).exists())?;
            let package = match folder.written.get(name) {
                Some(written) => other_build(plan, written),
                None => item.package.clone().filter(|it| *it != plan.name()),
            };
            package.is_some().then_some(Linkage { package, ..item })
        });
        let manifest = manifest(plan, shaders, &dir, others.collect());
        let way_out = "choose another `--output-dir` or `--manifest-file`";
        folder.stage(
            manifest_name,
            manifest.as_bytes(),
            way_out,
            generated::is_manifest,
        )?;

        let is_stale = |(name, written): &(&String, &Written)| {
            (name.ends_with(".spv") || name.ends_with(".wgsl"))
                && !names().any(|new| new == *name)
                && written.owner == plan.package.dir
                && other_build(plan, written).is_none()
                && folder.is_intact(name)
        };
        let stale = folder.written.iter().filter(is_stale);
        let stale: Vec<String> = stale.map(|(name, _)| name.clone()).collect();
        folder.written.retain(|name, _| !stale.contains(name));
        // The manifest comes last, and stale modules go after it: it never names a missing file.
        folder.commit()?;
        stale
            .iter()
            .try_for_each(|name| files::remove(&dir.join(name)))?;
        Ok(Outputs {
            modules: contents.iter().map(|(name, _)| dir.join(name)).collect(),
            manifest: dir.join(manifest_name),
        })
    }

    /// A variant has a folder of its name in the package's, unless it names one itself.
    fn output_dir(&self, plan: &Plan) -> PathBuf {
        let mut dir = self.package_output_dir(plan);
        let variant = plan.variant.as_ref().filter(|it| !it.has_output_dir);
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

/// The name of the package or variant that wrote a file, unless that is `plan` or no longer exists.
fn other_build(plan: &Plan, written: &Written) -> Option<String> {
    let variant = written.variant.as_deref();
    if written.owner != plan.package.dir {
        return Some(qualified(&package_name_in(&written.owner)?, variant));
    }
    let is_declared = (written.variant.iter()).all(|name| plan.declared_variants.contains(name));
    (is_declared && variant != plan.variant()).then(|| qualified(&plan.package.name, variant))
}

/// Stages one file of a module, unless another build has its own there.
fn stage_module(
    folder: &mut Folder<'_>,
    plan: &Plan,
    name: &str,
    content: &[u8],
    is_listed: impl Fn() -> bool,
) -> Result<()> {
    let (path, magic) = (folder.dir.join(name), spirv::MAGIC_NUMBER.to_le_bytes());
    let content = match std::str::from_utf8(content) {
        Ok(wgsl) if !content.starts_with(&magic) => Cow::Owned(with_checksum(wgsl).into_bytes()),
        _ => Cow::Borrowed(content),
    };
    if let Some(written) = folder.written.get(name)
        && let Some(other) = other_build(plan, written)
        && folder.is_intact(name)
        && (written.owner == plan.package.dir || !files::holds(&path, &content))
    {
        let (path, owner, own) = (path.display(), written.owner.display(), plan.name());
        let message = format!(
            "`{path}` was written for `{other}` in `{owner}`, and `{own}` would overwrite it"
        );
        return Err(Error::new(ErrorKind::Output, message)
            .with_help("give each package and variant its own `output-dir`, or delete the file"));
    }
    // A listed module that is not SPIR-V at all is a damaged copy, such as a Git LFS pointer.
    let is_damaged = content.starts_with(&magic)
        && path.is_file()
        && files::head(&path, 4) != magic
        && is_listed();
    if is_damaged {
        folder.written.remove(name);
    }
    let is_generated = |found: &[u8]| is_damaged || generated::is_module(found);
    folder.stage(
        name,
        &content,
        "choose another `--output-dir`",
        is_generated,
    )
}

/// The name and content of each of a module's files, the SPIR-V first.
pub(crate) fn files_of<'a>(settings: &Settings, module: &'a Module) -> Vec<(String, &'a [u8])> {
    // The backend and Rust-GPU's cargo-gpu name these files `.spv`, although they hold WGSL.
    let wgsl_extension = if settings.targets_wgsl() && settings.multimodule {
        "spv"
    } else {
        "wgsl"
    };
    let wgsl = module.wgsl.as_deref().map(str::as_bytes);
    [("spv", module.spirv.as_deref()), (wgsl_extension, wgsl)]
        .into_iter()
        .filter_map(|(extension, content)| Some((format!("{}.{extension}", module.name), content?)))
        .collect()
}

/// The text of a manifest that lists `shaders`, and the `items` of other builds.
fn manifest(plan: &Plan, shaders: &Shaders, dir: &Path, mut items: Vec<Linkage>) -> String {
    let relative = |(name, _): (String, &[u8])| {
        let path = dir.join(name);
        files::with_slashes(
            &pathdiff::diff_paths(&path, files::real(&plan.package.dir)).unwrap_or(path),
        )
    };
    let entry_points = || shaders.modules.iter().flat_map(|it| &it.entry_points);
    let count_named = |name: &str| entry_points().filter(|it| it.name == name).count();
    let package = (!items.is_empty()).then(|| plan.name());
    for module in &shaders.modules {
        let paths: Vec<String> = files_of(&plan.settings, module)
            .into_iter()
            .map(relative)
            .collect();
        for entry in &module.entry_points {
            let wgsl_name = entry.wgsl_name.clone();
            items.push(Linkage {
                source_path: paths.first().cloned().unwrap_or_default(),
                entry_point: entry.name.clone(),
                wgsl_entry_point: wgsl_name.unwrap_or_else(|| entry.name.replace("::", "")),
                wgsl_path: paths.get(1).cloned(),
                stage: (count_named(&entry.name) > 1).then(|| entry.stage.to_string()),
                package: package.clone(),
            });
        }
    }
    items.sort();
    serde_json::to_string_pretty(&items).unwrap_or_default()
}
