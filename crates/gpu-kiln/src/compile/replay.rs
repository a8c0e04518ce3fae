//! The second half of a compile: the recorded rustc call for the shader crate, without cargo.

use super::StateDir;
use super::explain::{Explainer, FailedCrate, root_file};
use super::failure::{self, due_to};
use super::messages::Messages;
use crate::cargo::Environment;
use crate::diagnostics::{is_closing_count, is_crash, is_error};
use crate::shim::Call;
use crate::shim::program::crash;
use crate::util::process::{self, Line};
use crate::util::{Context, ErrorKind, Event, Result, files};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use std::path::Path;
use std::process::{Command, ExitStatus};

/// What one rustc call printed. Nothing of it has been shown yet.
#[derive(Default)]
pub(crate) struct RustcOutput {
    pub status: ExitStatus,
    pub diagnostics: Vec<Diagnostic>,
    pub stdout: String,
    /// The lines that are not diagnostics.
    pub stderr: String,
    /// The unlinked modules of the crate that this call linked.
    pub objects: Vec<Vec<u8>>,
}

/// Runs a recorded call with more `flags`. It empties `out_dir`, and writes there.
pub(crate) fn run(
    context: &Context,
    call: &Call,
    flags: &[String],
    out_dir: &Path,
) -> Result<RustcOutput> {
    let mut rustc = command(context, call, flags, out_dir)?;
    let mut output = RustcOutput::of(context, &mut rustc)?;
    if output.has_crashed() {
        let again = RustcOutput::of(context, rustc.arg("-Zno-link").envs(crash::LOG))?;
        let function = crash::last_function(&again.stderr).filter(|_| again.has_crashed());
        output.mark_crash(&function.unwrap_or_default());
    }
    Ok(output)
}

/// The command that [`run`] runs.
pub(super) fn command(
    context: &Context,
    call: &Call,
    flags: &[String],
    out_dir: &Path,
) -> Result<Command> {
    files::remove(out_dir)?;
    fs_err::create_dir_all(out_dir)?;
    let mut call = call.clone();
    call.take("--out-dir");
    let mut rustc = compiler(context, &call);
    let args = [call.args.get(1..).unwrap_or_default(), flags].concat();
    process::add_rustc_args(&mut rustc, &args, &out_dir.join("arguments"))?;
    rustc.arg("--out-dir").arg(out_dir);
    Ok(rustc)
}

/// The recorded call's compiler, in its folder and with its variables, but without its arguments.
pub(crate) fn compiler(context: &Context, call: &Call) -> Command {
    let program = call.args.first().map(Path::new).unwrap_or(Path::new(""));
    let mut rustc = Environment::new(context).command(program);
    rustc
        .current_dir(&call.dir)
        .envs(call.variables.iter().cloned());
    // The job server was that of a cargo which has ended.
    for name in ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"] {
        rustc.env_remove(name);
    }
    rustc
}

/// The shader crate's source, with its macros expanded.
pub(crate) fn expand(messages: &Messages<'_>, state: &StateDir) -> Result<String> {
    let flags = ["-Zunpretty=expanded".to_owned()];
    let out_dir = state.dir.join("tmp");
    let output = run(messages.context, &messages.prepared.call, &flags, &out_dir)?;
    output.report(messages)?;
    Ok(output.stdout)
}

impl RustcOutput {
    /// Runs `rustc`, which must have been told to print JSON.
    pub(crate) fn of(context: &Context, rustc: &mut Command) -> Result<Self> {
        let mut output = Self::default();
        output.status = process::stream(context, rustc, |line| match line {
            Line::Out(line) => output.stdout += &(line + "\n"),
            Line::Err(line) if line.starts_with('{') => {
                let diagnostic = serde_json::from_str(&line).ok();
                (output.diagnostics).extend(diagnostic.filter(|it| !is_closing_count(it)));
            }
            Line::Err(line) => output.stderr += &(line + "\n"),
        })?;
        Ok(output)
    }

    pub(crate) fn has_crashed(&self) -> bool {
        crash::is_crash(self.status)
    }

    /// Records that rustc crashed on this function or entry point.
    pub(crate) fn mark_crash(&mut self, function: &str) {
        (self.diagnostics).extend(serde_json::from_str(&crash::marker(function)).ok());
    }

    /// Whether rustc failed in another way than by reporting an error.
    pub(crate) fn has_stopped_early(&self) -> bool {
        let has_error = (self.diagnostics.iter()).any(|it| it.level == DiagnosticLevel::Error);
        !self.status.success() && (!has_error || self.status.code() != Some(1))
    }

    /// Whether rustc could not find or load a library, or may have crashed in one.
    pub(super) fn is_about_a_library(&self) -> bool {
        let is_loading = |it: &Diagnostic| match &it.code {
            Some(code) => ["E0460", "E0463", "E0464", "E0786"].contains(&&*code.code),
            None => it.message.contains(std::env::consts::DLL_SUFFIX),
        };
        self.has_crashed() || self.diagnostics.iter().any(is_loading)
    }

    /// Adds what `other` printed, apart from messages that this has already, and its failure.
    pub(crate) fn add(&mut self, other: &Self) {
        for diagnostic in &other.diagnostics {
            if (self.diagnostics.iter()).all(|it| it.message != diagnostic.message) {
                self.diagnostics.push(diagnostic.clone());
            }
        }
        self.stdout += &other.stdout;
        self.stderr += &other.stderr;
        if !other.status.success() {
            self.status = other.status;
        }
    }

    /// Shows the diagnostics and the other output. Fails if rustc did.
    pub(crate) fn report(&self, messages: &Messages<'_>) -> Result<()> {
        let (context, plan, prepared) = (messages.context, messages.plan, messages.prepared);
        let failed = FailedCrate {
            package: &plan.package.name,
            root_file: &root_file(&prepared.call),
            objects: &self.objects,
            output: &self.stderr,
        };
        let diagnostics = Explainer::new(context, plan).explain(&failed, &self.diagnostics);
        let cause = match diagnostics
            .iter()
            .filter(|diagnostic| is_error(diagnostic))
            .count()
        {
            0 => format!("because rustc ended with {}", self.status),
            count => due_to(count),
        };
        let (tools, root) = (&prepared.built_with, &prepared.source_root);
        let message = format!("could not compile `{}` (lib) {cause}", plan.package.name);
        let error = (!self.status.success())
            .then(|| failure::explain(message, &diagnostics, &self.stderr, tools, root));
        // A library in a workspace has no entry point, and that is no error to show.
        if error
            .as_ref()
            .is_none_or(|error| error.kind() != ErrorKind::NoEntryPoints)
        {
            diagnostics.iter().for_each(|it| messages.show(it.clone()));
            let stdout = self.stdout.lines().filter(|_| error.is_some());
            if !self.diagnostics.iter().any(is_crash) {
                let lines = self.stderr.lines().chain(stdout);
                lines.for_each(|line| context.emit(Event::ToolOutput(line)));
            }
        }
        error.map_or(Ok(()), Err)
    }
}
