//! Runs the passes that come once all of a crate's modules are linked.

use super::collect::LinkedFile;
use super::crate_build::CrateBuild;
use super::shaders::Module;
use crate::compile::Messages;
use crate::diagnostics::Notice;
use crate::util::{Error, ErrorKind, Result, files, hash};
use gpu_kiln_interface::Interface;
use gpu_kiln_spirv::{Passes, Stage};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{MAIN_SEPARATOR, Path};

/// The modules of `files`, with the repairs if `repair` is set.
pub(super) fn modules(
    build: &CrateBuild<'_>,
    files: &[LinkedFile],
    repair: bool,
) -> Result<Vec<Module>> {
    let failed = |error| failure(build, error);
    // The linker keeps a capability such as `Int64` if any entry point of the crate needs it.
    let mut of_all = BTreeSet::new();
    for file in files.iter().filter(|_| build.plan.settings.multimodule) {
        of_all.extend(gpu_kiln_spirv::capabilities(&file.content).map_err(failed)?);
    }
    let module = |LinkedFile { name, content }: &LinkedFile| {
        let mut passes = repairs(build, repair);
        if !of_all.is_subset(&gpu_kiln_spirv::capabilities(content).map_err(failed)?) {
            passes.capabilities.clone_from(&of_all);
        }
        let strings = gpu_kiln_spirv::strings(content).map_err(failed)?;
        passes.path_prefixes = portable_paths(build, &strings);
        Module::of_spirv(name, run(build, &passes, content)?)
    };
    files.iter().map(module).collect()
}

/// A linked module with the repairs alone.
pub(super) fn repaired(build: &CrateBuild<'_>, spirv: &[u8]) -> Result<Vec<u8>> {
    run(build, &repairs(build, true), spirv)
}

fn repairs(build: &CrateBuild<'_>, repair: bool) -> Passes {
    Passes {
        repair,
        // This changes the layouts that fit the module, so only `runs-on` turns it on.
        narrow_images: repair && build.plan.settings.repairs_spirv(),
        ..Passes::default()
    }
}

fn run(build: &CrateBuild<'_>, passes: &Passes, spirv: &[u8]) -> Result<Vec<u8>> {
    if *passes == Passes::default() {
        return Ok(spirv.to_vec());
    }
    let key = (format!("{passes:?}"), hash::bytes(spirv));
    let finished = build.cache.get_or_make(&key, || {
        let finished = passes.run(Stage::Finish, spirv);
        let finished = finished.map_err(|error| failure(build, error))?;
        Result::<_>::Ok(((), finished.into_owned()))
    });
    Ok(finished?.1)
}

/// The replacements that take this machine's folders out of a module's `strings`. A package's folder
/// becomes `name-version`.
///
/// Rustc's `--remap-path-prefix` would rebuild `core`, and would hide the sources of dependencies
/// from the backend's diagnostics and from `spirv-metadata = "full"`.
fn portable_paths(build: &CrateBuild<'_>, strings: &[String]) -> Vec<(String, String)> {
    if strings.is_empty() {
        return Vec::new();
    }
    // Vendored and sysroot sources may be named through links.
    let resolved = |text: &String| {
        let path = Some(Path::new(text)).filter(|path| path.is_absolute() && path.is_file())?;
        Some((text.clone(), files::real(path).display().to_string()))
    };
    let links = Vec::from_iter(strings.iter().filter_map(resolved));

    let plan = build.plan;
    let local =
        (plan.local_packages.iter()).map(|it| (&it.dir, format!("{}-{}", it.name, it.version)));
    let downloaded = (plan.dependencies.iter())
        .map(|it| (&it.dir, format!("{}-{}", it.locked.name, it.locked.version)));
    let others = [
        (&build.prepared.library_dir, "library".to_owned()),
        (&plan.workspace_root, ".".to_owned()),
    ];
    let mut folders: Vec<(String, String)> = (local.chain(downloaded).chain(others))
        .map(|(dir, name)| (format!("{}{MAIN_SEPARATOR}", dir.display()), name + "/"))
        .collect();
    let texts = || strings.iter().chain(links.iter().map(|(_, real)| real));
    folders.retain(|(dir, _)| texts().any(|text| text.contains(dir)));
    folders.sort_by_key(|(dir, _)| std::cmp::Reverse(dir.len()));
    let links = links.into_iter().filter(|(text, real)| text != real);
    links.chain(folders).collect()
}

/// One module with the entry points of all `parts`.
pub(super) fn merged(build: &CrateBuild<'_>, parts: &[Module]) -> Result<Module> {
    let parts = Vec::from_iter(parts.iter().filter_map(|part| part.spirv.as_deref()));
    let merged = build.timed("merging", || gpu_kiln_spirv::merge(&parts));
    let merged = merged.map_err(|error| failure(build, error))?;
    Module::of_spirv(build.plan.lib_name(), merged)
}

/// Makes the `modules` write their panics and prints to the report buffer, which it adds to `interface`.
pub(super) fn add_reports<'m>(
    build: &CrateBuild<'_>,
    modules: impl Iterator<Item = &'m mut Module>,
    interface: &mut Interface,
    messages: &Messages<'_>,
) -> Result<()> {
    use gpu_kiln_interface::Stage::{Compute, Fragment};
    interface.add_report_buffers().map_err(|error| {
        let message = format!("the shader cannot report its panics: {error}");
        Error::new(ErrorKind::Compile, message)
    })?;
    let mut slots = BTreeMap::new();
    for entry in (interface.entry_points.iter()).filter(|it| matches!(it.stage, Compute | Fragment))
    {
        let buffer = entry.bindings.iter().find(|it| it.is_report_buffer());
        let slot = buffer.map_or((0, 0), |buffer| (buffer.set, buffer.binding));
        slots.insert((entry.name.clone(), entry.stage == Fragment), slot);
    }
    let passes = Passes {
        report_slots: Some(slots),
        ..Passes::default()
    };
    let (failed, mut silent) = (|error| failure(build, error), BTreeSet::new());
    for spirv in modules.filter_map(|it| it.spirv.as_mut()) {
        silent.extend(gpu_kiln_spirv::silent_entry_points(spirv).map_err(failed)?);
        *spirv = (passes.run(Stage::Report, spirv).map_err(failed)?).into_owned();
    }
    if !silent.is_empty() {
        let names = Vec::from_iter(silent).join("`, `");
        messages.show_notice(&Notice {
            is_error: false,
            title: &format!("the panics and prints of `{names}` are not reported"),
            line: None,
            parameter: None,
            notes: &["only compute and fragment shaders write to the report buffer".to_owned()],
            help: "to see such a panic, call the same function from a `#[gpu_test]`",
        });
    }
    Ok(())
}

/// The error for a linked module that a pass cannot handle.
pub(super) fn failure(build: &CrateBuild<'_>, error: gpu_kiln_spirv::Error) -> Error {
    let package = &build.plan.package.name;
    let message = format!("could not process the linked module of `{package}`: {error}");
    Error::new(ErrorKind::Compile, message)
}
