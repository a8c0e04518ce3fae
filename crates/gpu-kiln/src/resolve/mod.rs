//! From a request to plans: which packages, which `spirv-std`, which settings.

mod graph;
mod plan;
mod planner;
mod rust_gpu;
mod select;
pub(crate) mod shadow;
mod workspace;

pub use plan::Plan;
pub(crate) use plan::{Dependency, RustGpu, Source};

use crate::settings::{self, Layer, Settings};
use crate::snapshot::{Input, Snapshot};
use crate::{Engine, Error, ErrorKind, Event, Result, cache, env, prebuilt};
use planner::Planner;
use std::path::Path;
use std::time::SystemTime;
use workspace::Workspace;

/// The plans, and the warnings to repeat whenever they are used.
type Resolution = (Vec<Plan>, Vec<String>);

/// Resolves the request. While no manifest changes, this starts no process.
pub(crate) fn plans(engine: &Engine) -> Result<Vec<Plan>> {
    let request = &engine.request;
    let overrides = settings::overrides(engine)?;
    let start = workspace::find_start(engine)?;
    let compute = || resolve(engine, &start, &overrides);
    // Remembered plans lie in a file, and a store's URL may hold a token.
    let has_secret = overrides
        .get("store")
        .is_some_and(|given| prebuilt::hide_secrets(&given.value) != given.value);
    let (plans, warnings) = if request.no_fast_path || has_secret {
        compute()?.0
    } else {
        let selection = (
            &request.dir,
            &start,
            &request.packages,
            request.workspace,
            &request.exclude,
        );
        let places = (
            &request.target_dir,
            engine.home_of(env::CARGO_HOME, ".cargo"),
        );
        cache::remember(
            engine,
            &("plans", selection, places, request.locked, &overrides),
            compute,
        )?
    };
    warnings
        .iter()
        .for_each(|warning| engine.emit(Event::Warning(warning)));
    Ok(plans)
}

fn resolve(engine: &Engine, start: &Path, overrides: &Layer) -> Result<(Resolution, Snapshot)> {
    let request = &engine.request;
    let began = SystemTime::now();
    let mut workspace = Workspace::load(engine, start)?;
    let mut inputs = workspace.inputs(engine);
    let mut specs = request.packages.clone();
    if specs.is_empty() && !request.workspace && request.manifest_path.is_none() {
        let defaults = default_selection(engine, &workspace)?;
        specs.extend(defaults.package);
        if let Some(dir) = defaults.shader_crate.filter(|_| specs.is_empty()) {
            workspace = Workspace::load(engine, &dir.join("Cargo.toml"))?;
            inputs.extend(workspace.inputs(engine));
        }
    }

    let selection = select::select(&workspace, request, &specs)?;
    let mut planner = Planner::new(engine, &workspace, overrides, selection.is_many)?;
    let mut plans = Vec::new();
    for (package, is_named) in selection.packages {
        plans.extend(planner.plan(package, is_named)?);
    }
    if plans.is_empty() {
        let root = workspace.root.dir().display();
        return Err(Error::new(ErrorKind::Resolve, format!("none of the selected packages in `{root}` is a shader crate"))
            .with_help("a shader crate is a `no_std` library that depends on `spirv-std`; name one with `-p`, or set `shader = true` in its `[package.metadata.rust-gpu.build]`"));
    }

    // Cargo itself may just have written the lockfiles, so their times say nothing.
    let shadows = plans.iter().filter_map(|plan| plan.shadow.as_ref());
    let written = shadows
        .flat_map(|shadow| [shadow.manifest(), shadow.lockfile()])
        .chain([workspace.lockfile.clone()]);
    let written: Vec<Input> = written.map(Input::File).collect();
    inputs.extend(planner.inputs);
    inputs.extend(
        plans
            .iter()
            .flat_map(|plan| &plan.manifests)
            .cloned()
            .map(Input::File),
    );
    inputs.retain(|input| !written.contains(input));
    let mut snapshot = Snapshot::since(engine, began, inputs);
    snapshot.merge(Snapshot::take(engine, written));
    Ok(((plans, planner.warnings), snapshot))
}

/// The settings where the request starts, which may point at another package.
fn default_selection(engine: &Engine, workspace: &Workspace) -> Result<Settings> {
    let own = settings::Manifest::read(&workspace.start)?;
    let is_downloaded = workspace::is_downloaded(engine, own.dir());
    let package = own.settings(engine, "package", is_downloaded, &mut Vec::new())?;
    let at_root = own.path == workspace.root.path;
    let shared = if at_root {
        own.settings(engine, "workspace", is_downloaded, &mut Vec::new())?
    } else {
        Layer::new()
    };
    Settings::merge(&[&package, &shared])
}
