//! Builds a helper workspace with the shader's toolchain, and reports its progress.

use super::Tools;
use super::profiles::ENABLE_HINTS;
use crate::cache::{Area, Entry};
use crate::cargo::helper::Helper;
use crate::cargo::messages::{self, CargoLine};
use crate::cargo::{self, Environment};
use crate::shim::program;
use crate::toolchain::Toolchain;
use crate::util::{Context, Event, Lock, Result, System, hash, process, text};
use cargo_metadata::Artifact;
use cargo_metadata::diagnostic::DiagnosticLevel;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

/// The target directory that one compiler has for the backend or for the probe. It outlives an
/// interrupted build, and spares a second release the dependencies of the first.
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
    /// `name` is the part of rust-gpu that `manifest` builds.
    pub(super) fn open(tools: &Tools<'a>, name: &str, manifest: PathBuf) -> Result<Self> {
        let (context, toolchain, release) = (tools.context, tools.toolchain, &tools.release.info);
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
        let dir = &tools.plan.config_dir;
        let (helper, _) = Helper::resolve(context, dir, &cargo, &manifest, &toolchain.host)?;

        let mut variables: Vec<(String, OsString)> = vec![(ENABLE_HINTS.to_owned(), "true".into())];
        if let Some(linker) = tools.host_linker {
            variables.push((toolchain.linker_variable(), linker.into()));
        }
        if release.pin.commit.as_ref() != Some(&toolchain.commit) {
            variables.push(("RUSTGPU_SKIP_TOOLCHAIN_CHECK".to_owned(), "1".into()));
        }
        if !release.local_packages.is_empty() {
            let wrapper = tools.shim.rustc_wrapper();
            variables.push(("RUSTC_WRAPPER".to_owned(), wrapper.into()));
        }
        for (name, digest) in &release.local_packages {
            variables.push((program::source_variable(name), digest.into()));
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
        let environment = Environment::new(self.context);
        let cargo = self.toolchain.cargo_command(&environment, "cargo");
        let mut cargo = self.helper.configure(self.context, cargo);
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
        let mut cargo = command(&["--unit-graph", "-Zunstable-options"]);
        let units = process::stdout(self.context, &mut cargo).unwrap_or_default();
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
            let errors =
                (report.diagnostics.iter()).filter(|it| it.level == DiagnosticLevel::Error);
            let first: String = messages::rendered(errors.take(2)).concat();
            let cause = text::from_first("error", &report.stderr);
            return Err(process::failure(&cargo, report.status, &(first + cause)));
        }
        Ok(report.artifacts)
    }
}
