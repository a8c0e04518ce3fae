//! The first half of a compile: cargo builds the dependencies, and the last call is recorded.

use super::path_libraries::PathLibraries;
use super::run::Run;
use super::{BuiltWith, Compiler, StateDir, checks, flags};
use crate::cache::Entry;
use crate::cargo::config::Config;
use crate::cargo::{Environment, messages};
use crate::fingerprint::dep_info::DepInfo;
use crate::fingerprint::reads::{Ignored, PackageReads};
use crate::fingerprint::{Input, InputSet, Inputs, LockedPackage, Snapshot};
use crate::resolve::Plan;
use crate::shim::Call;
use crate::util::{Context, Error, ErrorKind, Event, Result, TOOL_ID, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// All that is needed to compile the last crate again without cargo.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Prepared {
    /// Differs for each cargo run.
    pub id: String,
    /// The build of gpu-kiln that made it.
    pub tool: String,
    pub manifests_digest: String,
    /// The compiler, the backend, the libraries that cargo made, and what decides the call's variables.
    pub tools: Snapshot,
    /// The inputs of every package that cargo built.
    pub inputs: Snapshot,
    pub packages: BTreeSet<LockedPackage>,
    pub libraries: Vec<PathBuf>,
    /// The rlibs that other projects have too, and the cache folder that they are shared through.
    pub shared_libraries: Vec<PathBuf>,
    pub shared_dir: PathBuf,
    /// The libraries of the proc macros that other projects have too.
    pub macros: Vec<PathBuf>,
    pub path_libraries: PathLibraries,
    pub call: Call,
    /// Cargo's JSON message for the crate, which names no file.
    pub artifact: serde_json::Value,
    pub source_root: PathBuf,
    pub ignored: Ignored,
    pub library_dir: PathBuf,
    pub built_with: BuiltWith,
    /// The cache entries that the call needs.
    pub entries: Vec<Entry>,
    /// The dependencies' warnings, to show again as cargo would.
    pub warnings: Vec<String>,
}

impl Prepared {
    /// What the dependencies read, and the last crate's `own` inputs.
    pub(crate) fn read_with<'a>(&'a self, own: impl IntoIterator<Item = &'a Input>) -> InputSet {
        self.inputs.inputs().chain(own).cloned().collect()
    }

    /// The public view of the same.
    pub(crate) fn inputs_with<'a>(
        &'a self,
        context: &Context,
        plan: &Plan,
        own: impl IntoIterator<Item = &'a Input>,
    ) -> Inputs {
        let read = self.inputs.inputs().chain(own);
        super::inputs_of(context, plan, read, &self.packages)
    }

    /// The inputs of one replay of the call, from its dep-info.
    pub(crate) fn call_inputs(
        &self,
        context: &Context,
        plan: &Plan,
        dep_info: Option<DepInfo>,
    ) -> InputSet {
        let reads = PackageReads {
            name: &plan.package.name,
            dir: &plan.package.dir,
            is_local: !plan.is_pinned(),
            rustc_dir: &self.call.dir,
            ignored: &self.ignored,
        };
        inputs_of_call(context, plan, &self.call, &reads, dep_info)
    }
}

/// The inputs of one replay of a package's `call`, from its dep-info.
pub(super) fn inputs_of_call(
    context: &Context,
    plan: &Plan,
    call: &Call,
    reads: &PackageReads<'_>,
    dep_info: Option<DepInfo>,
) -> InputSet {
    let configured = Config::load(context, &plan.config_dir).variable_names();
    let is_set_by_cargo = |name: &str| {
        call.variables.iter().any(|(set, _)| set == name)
            && !configured.iter().any(|own| own == name)
    };
    let mut inputs = reads.of_rustc(dep_info, |name| {
        Environment::controls(name) || is_set_by_cargo(name)
    });
    inputs.extend(plan.macro_input(reads.dir));
    inputs
}

fn run_cargo(compiler: &Compiler, state: &StateDir) -> Result<Run> {
    let (context, settings) = (&compiler.context, &compiler.plan.settings);
    let add_arguments = |cargo: &mut std::process::Command| {
        Call::expect(cargo, &state.call(), &Environment::new(context))?;
        checks::allow(compiler, cargo, &checks::BOTH);
        cargo.args(["--crate-type", &compiler.backend.recipe.crate_type, "--"]);
        cargo.args(flags::feature_flag(settings).filter(|_| compiler.defers_features));
        cargo.args(flags::printing_flags(settings));
        Ok(())
    };
    context.timed("dependencies", &compiler.plan.package.name, || {
        super::run::run(compiler, "rustc", add_arguments)
    })
}

/// Compiles `core` and the dependencies, and returns their archives for a store, each with its key.
#[cfg(feature = "sign")]
pub(crate) fn pack(compiler: &Compiler, state: &StateDir) -> Result<Vec<(String, Vec<u8>)>> {
    let run = run_cargo(compiler, state)?;
    let shared = super::shared_units::SharedUnits::open(compiler, "build")?;
    shared.pack(&shared.names_of(&run.units))
}

/// Has cargo build everything but the last crate.
pub(crate) fn run(compiler: &Compiler, state: &StateDir) -> Result<Prepared> {
    let (context, run) = (&compiler.context, run_cargo(compiler, state)?);
    let call = Call::read(&state.call()).ok_or_else(|| {
        let message = "cargo never called the compiler for the shader crate";
        Error::new(ErrorKind::Compile, message)
            .with_help("check that `cargo-flags` does not replace `build.rustc-wrapper`")
    })?;
    let ignored = checks::ignored(compiler, &call);
    (ignored.iter()).for_each(|text| context.emit(Event::Diagnostic(text)));
    let mut prepared = describe(compiler, call, &run);
    prepared.warnings.extend(ignored);
    Ok(prepared)
}

fn describe(compiler: &Compiler, mut call: Call, run: &Run) -> Prepared {
    let (context, plan, units) = (&compiler.context, &compiler.plan, &run.units);
    let backend = &compiler.backend;
    let mut tools = compiler.inputs();
    tools.extend(units.artifacts.iter().cloned().map(Input::Artifact));
    // Whether cargo sets a variable of `[env]` depends on whether it is set already.
    let configured = Config::load(context, &plan.config_dir).variable_names();
    tools.extend(configured.iter().cloned().map(Input::Variable));
    let mut inputs = run.inputs.clone();
    inputs.merge(compiler.release.info.sources.clone());
    // The shim records only variables that differ from the inherited ones, which may change.
    call.variables
        .extend(units.script_variables.iter().cloned());
    let shared = super::shared_units::entry(compiler);
    let mut ignored = compiler.ignored();
    ignored.tools.push(super::macros::dir(&shared.dir));
    Prepared {
        macros: super::macros::shared(&call, run),
        path_libraries: PathLibraries::of(run, &inputs, &call, &configured),
        id: hash::nonce(),
        tool: TOOL_ID.to_owned(),
        manifests_digest: plan.manifests_digest.clone(),
        tools: Snapshot::take(context, tools),
        inputs,
        packages: units.packages.clone(),
        libraries: units.libraries.clone(),
        shared_libraries: units
            .shareable
            .iter()
            .map(|(_, file)| file.with_extension("rlib"))
            .filter(|file| units.artifacts.contains(file))
            .collect(),
        shared_dir: shared.dir.clone(),
        call,
        artifact: run.last_artifact.clone(),
        source_root: compiler.source_root(),
        ignored,
        library_dir: files::real(&compiler.toolchain.library_dir()),
        built_with: compiler.built_with(),
        entries: Vec::from_iter(
            backend
                .entry
                .iter()
                .chain([&backend.recipes, &shared])
                .cloned(),
        ),
        warnings: messages::rendered(&run.diagnostics),
    }
}
