//! Compiles edited path dependencies by repeating their recorded calls, without cargo.
//!
//! The results go into a folder of the shader crate's own. Cargo's files stay as they are, so cargo
//! and other shader crates notice the edit by themselves.
//!
//! Invariant: in doubt, cargo runs. It also reports every failure.

use super::StateDir;
use super::explain::Explainer;
use super::prepare::{Prepared, inputs_of_call};
use super::replay;
use super::run::Run;
use super::units::PathUnit;
use crate::cargo::messages::rendered;
use crate::fingerprint::dep_info::DepInfo;
use crate::fingerprint::reads::PackageReads;
use crate::fingerprint::{Input, Snapshot};
use crate::resolve::Plan;
use crate::shim::Call;
use crate::util::{Context, Event, Result, files, hash};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::SystemTime;

/// The SPIR-V libraries at a path, as cargo or a later edit left them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct PathLibraries {
    /// Each comes after its dependencies.
    libraries: Vec<PathLibrary>,
    /// What all other units and the build scripts read. A change to that needs cargo.
    other_inputs: Snapshot,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct PathLibrary {
    name: String,
    package_dir: PathBuf,
    call: Call,
    rlib: PathBuf,
    inputs: Snapshot,
    warnings: Vec<String>,
}

impl PathLibraries {
    /// The libraries that can be compiled again without cargo: all that are at a path, or none. `inputs` are
    /// those of the whole run, `last` is the shader crate's call, and `configured` has the names in cargo's `[env]`.
    pub(super) fn of(run: &Run, inputs: &Snapshot, last: &Call, configured: &[String]) -> Self {
        let units = &run.units;
        let library = |unit: &PathUnit| {
            let mut call = Call::of_output(&unit.rlib)?;
            // An earlier run may have recorded the call, and what `[env]` sets depends on the environment.
            call.variables
                .retain(|(name, _)| !configured.contains(name));
            (call.variables).extend(
                last.variables
                    .iter()
                    .filter(|(name, _)| configured.contains(name))
                    .cloned(),
            );
            call.variables.extend_from_slice(&unit.script_variables);
            let warnings = run
                .warnings
                .iter()
                .filter(|(root, _)| *root == unit.root_file);
            Some(PathLibrary {
                name: unit.name.clone(),
                package_dir: unit.package_dir.clone(),
                rlib: unit.rlib.clone(),
                inputs: inputs.only(|input| unit.inputs.contains(input)),
                warnings: Vec::from_iter(warnings.map(|(_, text)| text.clone())),
                call,
            })
        };
        let is_only_theirs = |input: &Input| {
            !units.other_inputs.contains(input)
                && units.path_units.iter().any(|it| it.inputs.contains(input))
        };
        let libraries = Option::from_iter(units.path_units.iter().map(library))
            .filter(|_| !units.others_use_path_units);
        libraries.map_or_else(Self::default, |libraries| Self {
            libraries,
            other_inputs: inputs.only(|input| !is_only_theirs(input)),
        })
    }
}

/// Whether nothing has changed but what the path libraries' own calls read.
pub(crate) fn suffice(context: &Context, prepared: &Prepared) -> bool {
    let own = &prepared.path_libraries;
    !own.libraries.is_empty()
        && own.other_inputs.changed(context).is_none()
        && prepared.tools.changed(context).is_none()
}

/// Compiles the libraries that changed, and those that use them. `None` means that one failed.
pub(crate) fn recompile(
    context: &Context,
    plan: &Plan,
    state: &StateDir,
    mut prepared: Prepared,
) -> Result<Option<Prepared>> {
    let mut libraries = std::mem::take(&mut prepared.path_libraries.libraries);
    let own_dir = prepared.ignored.generated.join("edited");
    let own_dir = own_dir.join(&hash::key(&state.dir)[..10]);
    let mut recompiled = Vec::new();
    for index in 0..libraries.len() {
        let library = libraries[index].clone();
        let uses_one = (library.call.libraries().iter())
            .any(|it| recompiled.iter().any(|dir| it.starts_with(dir)));
        if !uses_one && library.inputs.changed(context).is_none() {
            continue;
        }
        let (old_dir, dir) = (
            files::parent(&library.rlib),
            own_dir.join(index.to_string()),
        );
        let Some(new) = compile(context, plan, &prepared, &library, dir.clone())? else {
            return Ok(None);
        };
        // What `old_dir` holds no longer matters, so cargo may replace it for another shader crate.
        let is_replaced =
            |input: &Input| matches!(input, Input::Artifact(it) if it.starts_with(old_dir));
        prepared.tools = prepared.tools.only(|input| !is_replaced(input));
        (prepared.tools).merge(Snapshot::take(context, [Input::Artifact(new.rlib.clone())]));
        for rlib in prepared
            .libraries
            .iter_mut()
            .filter(|it| **it == library.rlib)
        {
            rlib.clone_from(&new.rlib);
        }
        prepared
            .warnings
            .retain(|it| !library.warnings.contains(it));
        prepared.warnings.extend_from_slice(&new.warnings);
        libraries[index] = new;
        let calls = libraries.iter_mut().map(|it| &mut it.call);
        (calls.chain([&mut prepared.call])).for_each(|call| call.replace_dir(old_dir, &dir));
        recompiled.push(dir);
    }
    prepared.inputs = prepared.path_libraries.other_inputs.clone();
    for library in &libraries {
        prepared.inputs.merge(library.inputs.clone());
    }
    (prepared.id, prepared.path_libraries.libraries) = (hash::nonce(), libraries);
    Ok(Some(prepared))
}

fn compile(
    context: &Context,
    plan: &Plan,
    prepared: &Prepared,
    library: &PathLibrary,
    dir: PathBuf,
) -> Result<Option<PathLibrary>> {
    let began = SystemTime::now();
    let run = || replay::run(context, &library.call, &[], &dir);
    let output = context.timed("dependencies", &library.name, run)?;
    if !output.status.success() || !output.stderr.is_empty() {
        return Ok(None);
    }
    let subject = format!("{} ({})", library.name, library.package_dir.display());
    context.emit(Event::Status("Compiling", &subject));
    let reads = PackageReads {
        name: &library.name,
        dir: &library.package_dir,
        is_local: true,
        rustc_dir: &library.call.dir,
        ignored: &prepared.ignored,
    };
    let inputs = inputs_of_call(context, plan, &library.call, &reads, DepInfo::read_in(&dir));
    let explainer = Explainer::new(context, plan);
    let diagnostics = output.diagnostics.into_iter();
    let diagnostics = Vec::from_iter(diagnostics.map(|it| explainer.with_usable_paths(it)));
    Ok(Some(PathLibrary {
        rlib: dir.join(files::name(&library.rlib)),
        inputs: Snapshot::since(context, began, inputs),
        warnings: rendered(&diagnostics),
        ..library.clone()
    }))
}
