//! Runs cargo for the SPIR-V target, and records what each package read.

use super::relay::Relayed;
use super::shared_units::SharedUnits;
use super::units::Units;
use super::{Compiler, failure, relay};
use crate::cargo;
use crate::fingerprint::{Generations, Input, InputSet, Snapshot, TrackedPackage};
use crate::shim::Call;
use crate::util::{Error, ErrorKind, Lock, Result};
use cargo_metadata::diagnostic::Diagnostic;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

/// A successful run. It keeps the target directory locked.
pub(crate) struct Run {
    pub units: Units,
    pub diagnostics: Vec<Diagnostic>,
    /// Those as text, each with the root file of its crate.
    pub warnings: Vec<(PathBuf, String)>,
    /// Cargo's JSON message for the shader crate.
    pub last_artifact: serde_json::Value,
    /// The inputs of every package, as cargo saw them.
    pub inputs: Snapshot,
    _lock: Lock,
}

/// Runs cargo's `subcommand` on the library. `add_arguments` completes the command.
pub(crate) fn run(
    compiler: &Compiler,
    subcommand: &str,
    add_arguments: impl Fn(&mut Command) -> Result<()>,
) -> Result<Run> {
    let (context, plan) = (&compiler.context, &compiler.plan);
    cargo::create_target_dir(&plan.target_dir)?;
    let records = compiler.cargo_dir().join("generations.json");
    let lock = Lock::exclusive(
        context,
        &records.with_extension("lock"),
        "building in the same target directory",
    )?;
    let records_last_call = subcommand == "rustc";
    let mode = if records_last_call { "build" } else { "check" };
    let shared = (!context.options.no_fast_path)
        .then(|| SharedUnits::open(compiler, mode))
        .transpose()?;
    let extra_paths = plan.settings.prebuilt.extra_inputs.iter().cloned();
    let extra_inputs: InputSet = extra_paths.map(Input::Path).collect();

    let mut packages = planned_packages(compiler);
    loop {
        let generations =
            Generations::begin(context, records.clone(), &packages, extra_inputs.clone())?;
        let mut cargo = compiler.cargo(subcommand, generations.current())?;
        add_flags(compiler, &mut cargo);
        Call::expect_units(&mut cargo, &cargo::Environment::new(context));
        add_arguments(&mut cargo)?;
        let Relayed {
            report,
            last_artifact,
            warnings,
        } = relay::run(compiler, &mut cargo, records_last_call)?;
        if report.status.code().is_none() {
            // Cargo may have finished units that it never reported.
            let message = format!("cargo ended with {}", report.status);
            return Err(Error::new(ErrorKind::Compile, message));
        }

        let mut units = Units::of(compiler, &report, records_last_call);
        units.other_inputs.extend(extra_inputs.iter().cloned());
        let recorded = generations.finish(context, &units.inputs)?;
        // What was finished before a failure is worth sharing too.
        shared.iter().for_each(|shared| shared.publish(&units));
        if !report.status.success() {
            let read: InputSet = recorded.inputs.inputs().cloned().collect();
            return Err(failure::of_cargo(compiler, &report).attach(read));
        }
        if !recorded.needs_another_run {
            return Ok(Run {
                units,
                diagnostics: report.diagnostics,
                warnings,
                last_artifact,
                inputs: recorded.inputs,
                _lock: lock,
            });
        }
        // A flag such as `--features` in `cargo-flags` can bring in packages that the plan lacks.
        for name in units.inputs.keys() {
            packages.entry(name.clone()).or_default();
        }
    }
}

fn planned_packages(compiler: &Compiler) -> BTreeMap<String, TrackedPackage> {
    let plan = &compiler.plan;
    let local = plan
        .local_packages
        .iter()
        .map(|package| (&package.name, &package.dir, true));
    let downloaded = plan
        .dependencies
        .iter()
        .map(|package| (&package.locked.name, &package.dir, false));
    let mut packages: BTreeMap<String, TrackedPackage> = BTreeMap::new();
    for (name, dir, is_local) in local.chain(downloaded) {
        let package = packages.entry(name.clone()).or_default();
        package.dirs.push(dir.clone());
        package.is_local |= is_local;
    }
    packages
}

fn add_flags(compiler: &Compiler, cargo: &mut Command) {
    let options = &compiler.context.options;
    // Cargo never prints a diagnostic itself, because it would lack the remedy.
    let format = match options.message_format.is_short() {
        true => "json-diagnostic-short,json-diagnostic-rendered-ansi",
        false => "json-diagnostic-rendered-ansi",
    };
    cargo
        .arg("--lib")
        .arg(format!("--message-format={format}"))
        .args(options.keep_going.then_some("--keep-going"));
    cargo::add_common_flags(&compiler.context, cargo);
}
