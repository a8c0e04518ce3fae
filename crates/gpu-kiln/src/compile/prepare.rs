//! The first half of a compile: cargo builds the dependencies, and the last call is recorded.

use super::run::Run;
use super::{BuiltWith, Compiler, StateDir, run};
use crate::cache::Entry;
use crate::cargo::config::Config;
use crate::cargo::{Environment, messages};
use crate::fingerprint::InputSet;
use crate::fingerprint::dep_info::DepInfo;
use crate::fingerprint::reads::{Ignored, PackageReads};
use crate::fingerprint::{Input, LockedPackage, Snapshot};
use crate::resolve::Plan;
use crate::shim::Call;
use crate::util::{Context, TOOL_ID};
use crate::util::{Error, ErrorKind, Result, files, hash};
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
    pub call: Call,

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
        let configured = Config::load(context, &plan.config_dir).variable_names();
        let is_set_by_cargo = |name: &str| {
            self.call.variables.iter().any(|(set, _)| set == name)
                && !configured.iter().any(|own| own == name)
        };
        let mut inputs = reads.of_rustc(dep_info, |name| {
            Environment::controls(name) || is_set_by_cargo(name)
        });
        inputs.extend(plan.macro_input(&plan.package.dir));
        inputs
    }
}

/// Has cargo build everything but the last crate.
pub(crate) fn deferred(compiler: &Compiler, state: &StateDir) -> Result<Prepared> {
    let run = (compiler.context).timed("dependencies", &compiler.plan.package.name, || {
        cargo_rustc(compiler, state, None)
    })?;
    if !state.call().exists() {
        return Err(Error::new(
            ErrorKind::Compile,
            "cargo never called the compiler for the shader crate",
        )
        .with_help("try again with `--no-fast-path`"));
    }
    Ok(describe(compiler, state, &run))
}

/// Runs `cargo rustc`. With `link_arguments`, cargo compiles the last crate too.
pub(crate) fn cargo_rustc(
    compiler: &Compiler,
    state: &StateDir,
    link_arguments: Option<&[String]>,
) -> Result<Run> {
    run::run(compiler, "rustc", |cargo| {
        Call::expect(cargo, &state.call(), &Environment::new(&compiler.context))?;
        super::checks::allow(compiler, cargo, link_arguments.is_none());
        cargo.args(["--crate-type", &compiler.backend.recipe.crate_type]);
        match link_arguments {
            Some(arguments) => cargo.arg("--").args(super::flags::codegen_flag(arguments)),
            // The empty argument makes this another unit than the plain route's, so it is never fresh.
            None => cargo
                .env(super::units::DEFER, "1")
                .args(["--", "-Cllvm-args="]),
        };
        let features = super::flags::feature_flag(&compiler.plan.settings);
        cargo.args(features.filter(|_| compiler.defers_features));
        cargo.args(super::flags::printing_flags(&compiler.plan.settings));
        Ok(())
    })
}

pub(crate) fn describe(compiler: &Compiler, state: &StateDir, run: &Run) -> Prepared {
    let (context, plan, units) = (&compiler.context, &compiler.plan, &run.units);
    let mut tools = compiler.inputs();
    tools.extend(units.artifacts.iter().cloned().map(Input::Artifact));
    // Whether cargo sets a variable of `[env]` depends on whether it is set already.
    let configured = Config::load(context, &plan.config_dir).variable_names();
    tools.extend(configured.into_iter().map(Input::Variable));
    let mut inputs = run.inputs.clone();
    inputs.merge(compiler.release.info.sources.clone());
    // The shim records only variables that differ from the inherited ones, which may change.
    let mut call = Call::read(&state.call()).unwrap_or_default();
    call.variables
        .extend(units.script_variables.iter().cloned());
    Prepared {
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
        shared_dir: super::shared_units::entry(compiler).dir,
        call,
        source_root: compiler.source_root(),
        ignored: compiler.ignored(),
        library_dir: files::real(&compiler.toolchain.library_dir()),
        built_with: compiler.built_with(),
        entries: compiler
            .backend
            .entry
            .iter()
            .chain([&compiler.backend.recipes])
            .cloned()
            .collect(),
        warnings: messages::rendered(&run.diagnostics),
    }
}
