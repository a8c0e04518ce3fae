//! Shaders inside a published crate.
//!
//! Its users cannot check the bundles against the shader's source, which may be absent and whose
//! dependencies they lock differently. So that check is made while `cargo package` builds the crate,
//! against the workspace that is being packaged. From then on the crate's checksum covers the bundles.

use super::directives::directive;
use super::{Built, Script};
use crate::bundle::{Bundle, Shipped};
use crate::config::settings::{Mode, SetValue, Settings};
use crate::fingerprint::Inputs;
use crate::ops::Engine;
use crate::store::error;
use crate::util::{Context, Error, Event, Result, files};
use crate::{backend, cargo, resolve};
use std::path::{Path, PathBuf};

/// The folder of the bundles, in the package of the build script.
pub(crate) const FOLDER: &str = "prebuilt-shaders";

const REFRESH: &str = "run `cargo gpu prebuild` in the library's folder, and package it again";

/// A bundle in [`FOLDER`].
pub(crate) struct ShippedFile {
    pub path: PathBuf,
    pub shipped: Shipped,
    pub bundle: Bundle,
}

/// The bundles that the package in `dir` ships.
pub(crate) fn read(dir: &Path) -> Result<Vec<ShippedFile>> {
    let mut found = Vec::new();
    for path in files::list(&dir.join(FOLDER)) {
        if files::name(&path).ends_with(".kiln") {
            let bundle = Bundle::read(&path)?;
            let shipped = bundle.manifest.labels.shipped.clone();
            found.extend(shipped.map(|shipped| ShippedFile {
                path,
                shipped,
                bundle,
            }));
        }
    }
    Ok(found)
}

/// Whether the script is that of a published crate with shaders, and is not told to compile.
pub(super) fn may_be_used(script: &Script) -> Result<bool> {
    let dir = &script.engine.context.dir;
    Ok(is_packaged(dir) && dir.join(FOLDER).is_dir() && script.overridden_mode()? != Mode::Compile)
}

/// The shipped shaders for the script's request. With `None`, the script goes on as any other does.
pub(super) fn take(script: &Script, out_dir: &Path) -> Result<Option<Vec<Built>>> {
    let context = &script.engine.context;
    let dir = &context.dir;
    let is_packaging = is_being_packaged(dir);
    if is_packaging {
        check_against_workspace(script)?;
        if script.printing.inputs {
            // A path that does not exist makes cargo run the script, and so the check, every time.
            directive(
                "rerun-if-changed",
                &out_dir.join("packaging").display().to_string(),
            );
        }
    }
    if !may_be_used(script)? {
        return Ok(None);
    }
    let mut own = read(dir)?;
    own.retain(|file| file.shipped.request == script.portable);
    let problem = match own.iter().find_map(|file| file.shipped.changed_file(dir)) {
        Some(name) => format!("`{name}` has changed since the shaders in `{FOLDER}` were compiled"),
        None if own.is_empty() => {
            format!("`{FOLDER}` has no shaders for the options that the build script gives")
        }
        None => {
            let read = own.iter().flat_map(|file| file.shipped.present_files(dir));
            let paths = read.map(|(_, path)| path).chain([dir.join(FOLDER)]);
            for path in paths.filter(|_| script.printing.inputs) {
                directive("rerun-if-changed", &path.display().to_string());
            }
            let built = own.into_iter().map(|file| file.into_built(script));
            return Ok(Some(built.collect::<Result<_>>()?));
        }
    };
    if is_packaging {
        return Err(error(problem).with_help(REFRESH));
    }
    context.emit(Event::Warning(&format!(
        "{problem}, so they must be compiled"
    )));
    Ok(None)
}

impl ShippedFile {
    fn into_built(self, script: &Script) -> Result<Built> {
        let source = &self.bundle.manifest.source;
        let given = |(name, json): (&String, &String)| {
            let (value, origin) = (serde_json::from_str(json).ok()?, FOLDER.to_owned());
            Some((name.clone(), SetValue { value, origin }))
        };
        let layer = source.settings.iter().chain(&self.shipped.bindings);
        let mut settings = Settings::merge(&[&layer.filter_map(given).collect()])?;
        let (mut engine, request) = (script.engine.clone(), &script.engine.request);
        if !self.shipped.sets_platforms {
            let platforms = request.host_platforms.clone().unwrap_or_default();
            settings.imply_platforms(platforms, &request.dir);
        }
        // The shader's source is looked for only where it could be compiled, and is never downloaded.
        engine.context.options.offline = true;
        let plan = || {
            let plans = backend::is_any_cached(&engine.context).then(|| engine.resolve());
            plans?.ok()?.into_iter().find(|plan| {
                (plan.package_name(), plan.variant()) == (&source.package, self.bundle.variant())
                    && plan.settings.output_fingerprint() == settings.output_fingerprint()
            })
        };
        let shaders = engine.serve(&self.bundle, &settings, Inputs::default(), plan)?;
        Ok(Built {
            package: source.package.clone(),
            variant: self.bundle.variant().map(str::to_owned),
            settings,
            shaders: Some(shaders),
            lib_name: self.shipped.lib_name,
            plan: None,
        })
    }
}

/// Whether the package in `dir` came out of `cargo package`. `cargo vendor` rewrites the manifest of a
/// git dependency in the same way, but has no checksum for it.
fn is_packaged(dir: &Path) -> bool {
    let checksums = std::fs::read(dir.join(".cargo-checksum.json")).unwrap_or_default();
    let checksums = serde_json::from_slice::<serde_json::Value>(&checksums);
    let is_from_git = checksums
        .is_ok_and(|json| json["package"].is_null() && json["files"]["Cargo.toml"].is_string());
    let head = files::head(&dir.join("Cargo.toml"), 64);
    head.starts_with(b"# THIS FILE IS AUTOMATICALLY GENERATED BY CARGO") && !is_from_git
}

/// `cargo package` and `cargo publish` unpack the crate in `target/package`, and build it there.
fn is_being_packaged(dir: &Path) -> bool {
    files::name(files::parent(dir)) == "package" && is_packaged(dir)
}

/// Fails unless the package has every bundle of the workspace, and each matches the source there. All are
/// checked, because cargo builds the package with only one set of features.
fn check_against_workspace(script: &Script) -> Result<()> {
    let context = &script.engine.context;
    let packaged = read(&context.dir)?;
    let original = match find_original(context) {
        Some(original) => original,
        None if packaged.is_empty() => return Ok(()),
        None => {
            let message = format!(
                "the shaders in `{FOLDER}` cannot be checked, because the workspace that is being packaged was not found"
            );
            return Err(error(message)
                .with_help("run cargo in that workspace, or keep the target directory inside it"));
        }
    };
    let name_of = |file: &ShippedFile| format!("{FOLDER}/{}", files::name(&file.path));
    let names: Vec<String> = packaged.iter().map(name_of).collect();
    if let Some(name) = read(&original)?
        .iter()
        .map(name_of)
        .find(|name| !names.contains(name))
    {
        return Err(error(format!("`{name}` is not in the package"))
            .with_help("cargo leaves out what git ignores and what `exclude` names; if there is an `include`, add the folder to it"));
    }
    for file in &packaged {
        let check = || {
            let (portable, bundle) = (&file.shipped.request, &file.bundle);
            let mut request = portable.at(&original, &script.engine.request, bundle);
            // The bundle is as trustworthy as the build script beside it.
            request.set("public-keys", ());
            let engine = Engine::new(request)?;
            let plans = engine.resolve()?;
            let is_shipped = |variant: Option<&str>| {
                (packaged.iter())
                    .any(|it| it.shipped.request == *portable && it.bundle.variant() == variant)
            };
            if let Some(plan) = plans.iter().find(|plan| !is_shipped(plan.variant())) {
                return Err(error(format!("`{}` has no bundle beside it", plan.name())));
            }
            let plan = plans.iter().find(|plan| plan.variant() == bundle.variant());
            let plan = plan.ok_or_else(|| error("its variant is no longer declared"))?;
            if plan.settings.binding_values() != file.shipped.bindings {
                return Err(error("a key of `bindings` has changed"));
            }
            if let Some(why) = bundle.outdated(&plan.settings) {
                context.emit(Event::Warning(&format!("{why}: {REFRESH}")));
            }
            engine.verify(plan, bundle).map(drop)
        };
        check().map_err(|cause: Error| {
            let message = format!("`{}` is stale: {cause}", name_of(file));
            error(message).with_help(REFRESH)
        })?;
    }
    Ok(())
}

/// The folder that the package was made from. Cargo does not tell, so it is looked for in the workspaces
/// around the target directory, and around the folder that cargo runs in.
fn find_original(context: &Context) -> Option<PathBuf> {
    let name = context.variable("CARGO_PKG_NAME")?;
    let version = context.variable("CARGO_PKG_VERSION")?;
    let starts = [
        Some(files::parent(&context.dir).to_owned()),
        cargos_dir(context),
    ];
    let dirs = starts.iter().flatten().flat_map(|start| start.ancestors());
    dirs.filter(|dir| dir.join("Cargo.toml").is_file() && !is_packaged(dir))
        .find_map(|dir| {
            let mut members = members(context, &dir.join("Cargo.toml")).ok()?.into_iter();
            let own = members.find(|member| {
                member.name.as_str() == name && member.version.to_string() == version
            })?;
            Some(files::real(resolve::dir_of(&own)))
        })
}

#[cfg(target_os = "linux")]
fn cargos_dir(_: &Context) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{}/cwd", std::os::unix::process::parent_id())).ok()
}

#[cfg(not(target_os = "linux"))]
fn cargos_dir(context: &Context) -> Option<PathBuf> {
    context.variable("PWD").map(PathBuf::from)
}

/// The members of the workspace that `manifest` belongs to.
pub(crate) fn members(context: &Context, manifest: &Path) -> Result<Vec<cargo_metadata::Package>> {
    let mut cargo = cargo::host(context)?;
    cargo.current_dir(files::parent(manifest));
    Ok(cargo::metadata(context, cargo, manifest, &["--no-deps"])?.packages)
}
