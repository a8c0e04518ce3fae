//! The first half of a compile: cargo builds the dependencies, and the last call is recorded.

use super::run::{self, Run};
use super::{Compiler, State};
use crate::cache::Entry;
use crate::cargo::config::Config;
use crate::cargo::{Environment, messages};
use crate::shim::Call;
use crate::snapshot::{Input, Snapshot};
use crate::{BuiltWith, Error, ErrorKind, LockedPackage, Result, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// All that is needed to compile the last crate again without cargo.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Prepared {
    /// Differs for each cargo run.
    pub id: String,
    pub manifests_digest: String,
    /// The compiler, the backend, and the libraries that cargo made.
    pub tools: Snapshot,
    /// What the path dependencies and build scripts read.
    pub sources: Snapshot,
    pub variables: BTreeSet<String>,
    pub packages: BTreeSet<LockedPackage>,
    pub libraries: Vec<PathBuf>,
    pub call: Call,
    pub cargo_dir: PathBuf,
    pub source_root: PathBuf,
    /// The sysroot and the backend.
    pub tool_paths: Vec<PathBuf>,
    pub library_dir: PathBuf,
    pub built_with: BuiltWith,
    /// The cache entries that the call needs.
    pub entries: Vec<Entry>,
    /// The dependencies' warnings, to show again as cargo would.
    pub warnings: Vec<String>,
}

/// Has cargo build everything but the last crate.
pub(super) fn deferred(compiler: &Compiler, state: &State) -> Result<Prepared> {
    let run = cargo_rustc(compiler, state, None)?;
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
pub(super) fn cargo_rustc(
    compiler: &Compiler,
    state: &State,
    link_arguments: Option<&[String]>,
) -> Result<Run> {
    run::run(compiler, "rustc", |cargo| {
        Call::expect(cargo, &state.call(), &Environment::new(&compiler.engine))?;
        cargo.args(["--crate-type", &compiler.backend.recipe.crate_type]);
        match link_arguments {
            Some(arguments) => cargo.arg("--").args(super::flags::codegen_flag(arguments)),
            // An argument of its own keeps cargo from taking the other route's result for this one's.
            None => cargo
                .env("GPU_KILN_SHIM_DEFER", "1")
                .args(["--", "-Cllvm-args="]),
        };
        let features = super::flags::feature_flag(&compiler.plan.settings);
        cargo.args(features.filter(|_| compiler.defers_features));
        Ok(())
    })
}

pub(super) fn describe(compiler: &Compiler, state: &State, run: &Run) -> Prepared {
    let (engine, plan, units) = (&compiler.engine, &compiler.plan, &run.units);
    let mut tools = compiler.inputs();
    tools.extend(units.artifacts.iter().cloned().map(Input::Artifact));
    let mut sources = run.sources.clone();
    sources.merge(compiler.release.facts.sources.clone());
    // Whether cargo sets a variable of `[env]` depends on whether it is set already.
    let variables = units
        .variables
        .iter()
        .cloned()
        .chain(Config::load(engine, &plan.config_dir).variable_names());
    let extra = plan
        .settings
        .prebuilt
        .extra_inputs
        .iter()
        .cloned()
        .map(Input::at);
    sources.merge(Snapshot::take(
        engine,
        variables.map(Input::Variable).chain(extra),
    ));
    Prepared {
        id: hash::nonce(),
        manifests_digest: plan.manifests_digest.clone(),
        tools: Snapshot::take(engine, tools),
        sources,
        variables: units.variables.clone(),
        packages: units.packages.clone(),
        libraries: units.libraries.clone(),
        call: Call::read(&state.call()).unwrap_or_default(),
        cargo_dir: compiler.cargo_dir(),
        source_root: compiler.source_root(),
        tool_paths: vec![
            compiler.toolchain.sysroot.clone(),
            compiler.backend.library.clone(),
        ],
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
