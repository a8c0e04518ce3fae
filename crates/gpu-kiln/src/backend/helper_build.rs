//! Builds a helper workspace with the shader's toolchain, and reports its progress.

use super::Tools;
use super::profiles::ENABLE_HINTS;
use crate::cache::{Area, Entry};
use crate::cargo;
use crate::cargo::helper::Helper;
use crate::cargo::messages::CargoLine;
use crate::cargo::{Environment, messages};
use crate::shim::program;
use crate::toolchain::Toolchain;
use crate::util::{Context, Event, Lock, Result, System, hash, process};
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
pub(super) struct HelperBuild<'a> {
    context: &'a Context,
    toolchain: &'a Toolchain,
    manifest: PathBuf,
    helper: Helper,
    entry: Entry,
    pub variables: Vec<(String, OsString)>,
    locks: [Lock; 2],
}

impl<'a> HelperBuild<'a> {
    pub(super) fn open(tools: &Tools<'a>, product: Product) -> Result<Self> {
        let Tools {
            context,
            plan,
            toolchain,
            release,
            shim,
            host_linker,
        } = *tools;
        let (name, manifest) = match product {
            Product::Backend => ("backend", release.backend_manifest()),
            Product::Probe => ("spirv-builder", release.probe_manifest()),
        };
        if let Some(warning) = System::CURRENT.check_cache_dir(&context.cache_dir) {
            context.emit(Event::Warning(&warning));
        }
        // The entry is itself the target directory: Windows has no room for a longer path.
        let entry = Entry::new(context, Area::Builds, &hash::key(&(&toolchain.id, name)));
        let what = format!("rust-gpu's {name} with Rust {}", toolchain.version);
        let locks = [
            entry.lease(context)?,
            entry.lock_for_writing(context, &what)?,
        ];
        entry.describe(&format!("intermediate files of {what}"))?;

        let cargo = || Ok(toolchain.cargo_command(&Environment::new(context), "cargo"));
        let filter = format!("--filter-platform={}", toolchain.host);
        let (helper, _) =
            Helper::resolve(context, &plan.config_dir, &cargo, &manifest, &[&filter])?;

        let mut variables: Vec<(String, OsString)> = vec![(ENABLE_HINTS.to_owned(), "true".into())];
        variables.extend(host_linker.map(|linker| (toolchain.linker_variable(), linker.into())));
        if release.info.pin.commit.as_ref() != Some(&toolchain.commit) {
            variables.push(("RUSTGPU_SKIP_TOOLCHAIN_CHECK".to_owned(), "1".into()));
        }
        if !release.info.local_packages.is_empty() {
            variables.push(("RUSTC_WRAPPER".to_owned(), shim.rustc_wrapper().into()));
            variables.extend(
                release
                    .info
                    .local_packages
                    .iter()
                    .map(|(name, digest)| (program::source_variable(name), digest.into())),
            );
        }
        Ok(Self {
            context,
            toolchain,
            manifest,
            helper,
            entry,
            variables,
            locks,
        })
    }

    /// Deletes the intermediate files, unless another process is waiting to use them.
    pub(super) fn remove(self) -> Result<()> {
        drop(self.locks);
        self.entry.try_remove().map(drop)
    }

    /// A cargo `subcommand` for the helper. Naming the host overrides any configured target.
    pub(super) fn cargo(&self, subcommand: &str, flags: &[&str]) -> Command {
        let mut cargo = self.helper.configure(
            self.context,
            self.toolchain
                .cargo_command(&Environment::new(self.context), "cargo"),
        );
        cargo
            .arg(subcommand)
            .arg("--manifest-path")
            .arg(&self.manifest)
            .args(["--target", &self.toolchain.host])
            .args(flags);
        cargo.envs(self.variables.iter().cloned());
        cargo::set_target_dir(&mut cargo, &self.entry.dir);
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
            cargo::add_common_flags(self.context, cargo.args(extra));
            cargo
        };
        let units = process::stdout(
            self.context,
            &mut command(&["--unit-graph", "-Zunstable-options"]),
        )
        .unwrap_or_default();
        let graph: serde_json::Value = serde_json::from_str(&units).unwrap_or_default();
        let total = graph["units"].as_array().map_or(0, Vec::len).max(1);

        let mut cargo = command(&["--message-format=json"]);
        let (mut shown, mut near_end, jobs) = (0, Some(near_end), self.context.jobs());
        self.context.emit(Event::Progress(step, 0, total));
        let report = messages::run(self.context, &mut cargo, |line, report| {
            let done = (report.artifacts.len() + report.scripts.len()).min(total - 1);
            match line {
                CargoLine::Text(line) => {
                    self.context.emit(Event::Detail("Cargo", line.trim_start()))
                }
                CargoLine::Json(..) if done > shown => {
                    self.context.emit(Event::Progress(step, done, total))
                }
                CargoLine::Json(..) => {}
            }
            shown = done;
            if let Some(call) = near_end.take_if(|_| total - done <= jobs + 1) {
                call();
            }
        });
        self.context.emit(Event::Progress(step, total, total));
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
