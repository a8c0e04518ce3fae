//! From a request to plans: which packages, which `spirv-std`, which settings.

mod graph;
mod host;
mod plan;
mod planner;
mod rust_gpu;
mod select;
pub(crate) mod shadow;
mod variants;
mod workspace;

pub(crate) use graph::dir_of;
pub(crate) use host::Host;
pub use plan::Plan;
pub(crate) use plan::{Dependency, RustGpu, Source};
pub(crate) use rust_gpu::{checkout_packages, package_name_in};
pub(crate) use variants::{qualified, qualified_path};
pub(crate) use workspace::find_start;

use crate::config::settings::{self, Layer, Settings};
use crate::config::{self, Request};
use crate::fingerprint::{self, Input, Snapshot};
use crate::util::{Context, Error, ErrorKind, Event, Result, env};
use planner::Planner;
use std::path::Path;
use std::time::SystemTime;
use workspace::Workspace;

/// The plans, and the warnings to repeat whenever they are used.
type Resolution = (Vec<Plan>, Vec<String>);

/// Resolves the request. While no manifest changes, this starts no process.
pub(crate) fn plans(context: &Context, request: &Request) -> Result<Vec<Plan>> {
    let overrides = settings::overrides(context, request)?;
    let start = workspace::find_start(request)?;
    let compute = || resolve(context, request, &start, &overrides);
    // Remembered plans are saved in a file, and a store's URL may hold a token.
    let has_secret = overrides
        .get("store")
        .is_some_and(|given| config::hide_secrets(&given.value) != given.value);
    let (plans, warnings) = if request.no_fast_path || has_secret {
        compute()?.0
    } else {
        let selection = (
            &request.dir,
            &start,
            &request.packages,
            request.workspace,
            &request.exclude,
            (&request.variants, request.all_variants),
            &request.host_platforms,
        );
        let cargo_home = context.home_of(env::CARGO_HOME, ".cargo");
        let places = (&request.target_dir, cargo_home);
        let key = ("plans", selection, places, request.locked, &overrides);
        fingerprint::remember(context, &key, compute)?
    };
    warnings
        .iter()
        .for_each(|warning| context.emit(Event::Warning(warning)));
    Ok(plans)
}

fn resolve(
    context: &Context,
    request: &Request,
    start: &Path,
    overrides: &Layer,
) -> Result<(Resolution, Snapshot)> {
    let began = SystemTime::now();
    let mut workspace = Workspace::load(context, request, start)?;
    let mut inputs = workspace.inputs(context);
    let mut specs = request.packages.clone();
    if specs.is_empty() && !request.workspace && request.manifest_path.is_none() {
        let defaults = default_selection(context, &workspace)?;
        specs.extend(defaults.package);
        if let Some(dir) = defaults.shader_crate.filter(|_| specs.is_empty()) {
            workspace = Workspace::load(context, request, &dir.join("Cargo.toml"))?;
            inputs.extend(workspace.inputs(context));
        }
    }

    let packages = select::select(&workspace, request, &specs)?;
    let is_many = packages.len() > 1 || packages.iter().any(|(_, is_named)| !is_named);
    let mut planner = Planner::new(context, request, &workspace, overrides, is_many)?;
    let mut plans = Vec::new();
    for (package, is_named) in packages {
        plans.extend(planner.plans(package, is_named)?);
    }
    let declared = &planner.declared_variants;
    if let Some(name) = request.variants.iter().find(|it| !declared.contains(*it)) {
        return Err(variants::unknown(name, declared).with_files(planner.read_manifests));
    }
    if plans.is_empty() {
        let root = workspace.root.dir().display();
        return Err(error(format!("none of the selected packages in `{root}` is a shader crate"))
            .with_help("a shader crate is a `no_std` library that depends on `spirv-std`; name one with `-p`, or set `shader = true` in its `[package.metadata.rust-gpu.build]`"));
    }

    // Cargo itself may just have written the lockfiles, so a recent time is no sign of an edit.
    let shadows = plans.iter().filter_map(|plan| plan.shadow.as_ref());
    let written = shadows
        .flat_map(|shadow| [shadow.manifest(), shadow.lockfile()])
        .chain([workspace.lockfile.clone()]);
    let written: Vec<Input> = written.map(Input::File).collect();
    inputs.extend(planner.inputs);
    let manifests = plans.iter().flat_map(|plan| &plan.manifests);
    inputs.extend(manifests.cloned().map(Input::File));
    inputs.retain(|input| !written.contains(input));
    let mut snapshot = Snapshot::since(context, began, inputs);
    snapshot.merge(Snapshot::take(context, written));
    Ok(((plans, planner.warnings), snapshot))
}

/// The settings where the request starts, which may point at another package.
fn default_selection(context: &Context, workspace: &Workspace) -> Result<Settings> {
    let own = settings::Manifest::read(&workspace.start)?;
    let is_downloaded = workspace::is_downloaded(context, own.dir());
    let package = own.settings(context, "package", is_downloaded, &mut Vec::new())?;
    let at_root = own.path == workspace.root.path;
    let shared = if at_root {
        own.settings(context, "workspace", is_downloaded, &mut Vec::new())?
    } else {
        Layer::new()
    };
    Settings::merge(&[&package, &shared])
}

fn error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Resolve, message)
}
