//! Builds a helper workspace with the shader's toolchain, and reports its progress.

use super::Tools;
use super::profiles::ENABLE_HINTS;
use crate::cache::lock::Lock;
use crate::cache::{Area, Entry};
use crate::cargo::helper::Helper;
use crate::cargo::messages::{self, Said};
use crate::cargo::{self, Environment};
use crate::shim::program;
use crate::{Engine, Event, Result, Toolchain, process};
use cargo_metadata::Artifact;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// What a helper workspace builds.
#[derive(Clone, Copy)]
pub(super) enum Product {
    Backend,
    Probe,
}

/// The target directory that one compiler has for a [`Product`]. It outlives an interrupted
/// build, and spares a second release the dependencies of the first.
pub(super) struct Workshop<'a> {
    engine: &'a Engine,
    toolchain: &'a Toolchain,
    manifest: PathBuf,
    helper: Helper,
    pub entry: Entry,
    pub variables: Vec<(String, OsString)>,
    _locks: [Lock; 2],
}

impl<'a> Workshop<'a> {
    pub(super) fn open(tools: &Tools<'a>, product: Product) -> Result<Self> {
        let Tools {
            engine,
            plan,
            toolchain,
            release,
            shim,
        } = *tools;
        let (name, manifest) = match product {
            Product::Backend => ("backend", release.backend_manifest()),
            Product::Probe => ("spirv-builder", release.probe_manifest()),
        };
        let entry = engine
            .cache
            .entry(Area::Builds, &format!("{}-{name}", toolchain.id));
        let what = format!("rust-gpu's {name} with Rust {}", toolchain.version);
        let locks = [entry.lease(engine)?, entry.lock_for_writing(engine, &what)?];
        entry.describe(&format!("intermediate files of {what}"))?;

        let cargo = || Ok(toolchain.cargo_command(&Environment::new(engine), "cargo"));
        let filter = format!("--filter-platform={}", toolchain.host);
        let (helper, _) = Helper::resolve(engine, &plan.config_dir, &cargo, &manifest, &[&filter])?;

        let mut variables: Vec<(String, OsString)> = vec![(ENABLE_HINTS.to_owned(), "true".into())];
        if release.facts.pin.commit.as_ref() != Some(&toolchain.commit) {
            variables.push(("RUSTGPU_SKIP_TOOLCHAIN_CHECK".to_owned(), "1".into()));
        }
        if !release.facts.local_packages.is_empty() {
            variables.push(("RUSTC_WRAPPER".to_owned(), shim.rustc_wrapper().into()));
            variables.extend(
                release
                    .facts
                    .local_packages
                    .iter()
                    .map(|(name, digest)| (program::source_variable(name), digest.into())),
            );
        }
        Ok(Self {
            engine,
            toolchain,
            manifest,
            helper,
            entry,
            variables,
            _locks: locks,
        })
    }

    /// A cargo `subcommand` for the helper. Naming the host overrides any configured target.
    pub(super) fn cargo(&self, subcommand: &str, flags: &[&str]) -> Command {
        let mut cargo = self.helper.configure(
            self.engine,
            self.toolchain
                .cargo_command(&Environment::new(self.engine), "cargo"),
        );
        cargo
            .arg(subcommand)
            .arg("--manifest-path")
            .arg(&self.manifest)
            .args(["--target", &self.toolchain.host])
            .args(flags);
        cargo.envs(self.variables.iter().cloned());
        cargo::set_target_dir(&mut cargo, &self.entry.dir.join("target"));
        cargo
    }

    /// Builds the helper, and returns what cargo made. It calls `near_end` once too few crates are
    /// left to keep every core busy.
    pub(super) fn build(
        &self,
        step: &str,
        flags: &[&str],
        near_end: impl FnOnce(),
    ) -> Result<Vec<Artifact>> {
        let command = |extra: &[&str]| {
            let mut cargo = self.cargo("build", flags);
            cargo::add_common_flags(self.engine, cargo.args(extra));
            cargo
        };
        let units = process::stdout(
            self.engine,
            &mut command(&["--unit-graph", "-Zunstable-options"]),
        )
        .unwrap_or_default();
        let graph: serde_json::Value = serde_json::from_str(&units).unwrap_or_default();
        let total = graph["units"].as_array().map_or(0, Vec::len).max(1);

        let mut cargo = command(&["--message-format=json"]);
        let (mut shown, mut near_end, jobs) = (0, Some(near_end), self.engine.jobs());
        self.engine.emit(Event::Progress(step, 0, total));
        let report = messages::run(self.engine, &mut cargo, |said, report| {
            let done = (report.artifacts.len() + report.scripts.len()).min(total - 1);
            match said {
                Said::Text(line) => self.engine.emit(Event::Detail("Cargo", line.trim_start())),
                Said::Json(..) if done > shown => {
                    self.engine.emit(Event::Progress(step, done, total))
                }
                Said::Json(..) => {}
            }
            shown = done;
            if let Some(call) = near_end.take_if(|_| total - done <= jobs + 1) {
                call();
            }
        });
        self.engine.emit(Event::Progress(step, total, total));
        let report = report?;
        if !report.status.success() {
            let errors = report.diagnostics.iter().filter(|diagnostic| {
                diagnostic.level == cargo_metadata::diagnostic::DiagnosticLevel::Error
            });
            let first: String = messages::rendered(errors.take(2)).concat();
            let cause = report
                .stderr
                .find("error")
                .map_or(report.stderr.as_str(), |start| &report.stderr[start..]);
            return Err(process::failure(&cargo, report.status, &(first + cause)));
        }
        Ok(report.artifacts)
    }
}
