//! One cargo run for the SPIR-V target, with the ledger and the pool around it.

use super::Compiler;
use super::ledger::Ledger;
use super::pool::Pool;
use super::units::Units;
use crate::cargo::messages::{self, Report, Said};
use crate::error::DISK_FULL;
use crate::snapshot::Snapshot;
use crate::{Error, ErrorKind, Event, Result, cargo, process, text};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

/// A successful run. It still holds the target directory.
pub(super) struct Run {
    pub units: Units,
    pub diagnostics: Vec<Diagnostic>,
    /// What the path packages read, as they read it.
    pub sources: Snapshot,
    pub ledger: Ledger,
}

/// Runs cargo's `subcommand` on the library. `finish` adds the last arguments.
pub(super) fn run(
    compiler: &Compiler,
    subcommand: &str,
    finish: impl FnOnce(&mut Command) -> Result<()>,
) -> Result<Run> {
    let (engine, request) = (&compiler.engine, &compiler.engine.request);
    let mut ledger = Ledger::open(compiler)?;
    let mode = if subcommand == "rustc" {
        "build"
    } else {
        "check"
    };
    let pool = (!request.no_fast_path)
        .then(|| Pool::open(compiler, mode))
        .transpose()?;

    let mut cargo = compiler.cargo(subcommand, &ledger)?;
    let format = match request.message_format.as_deref() {
        Some("short") => "json-diagnostic-short,json-diagnostic-rendered-ansi",
        Some(json) if request.wants_json() => json,
        _ => "json-diagnostic-rendered-ansi",
    };
    cargo
        .arg("--lib")
        .arg(format!("--message-format={format}"))
        .args(request.keep_going.then_some("--keep-going"));
    cargo::add_common_flags(engine, &mut cargo);
    finish(&mut cargo)?;

    let began = SystemTime::now();
    let report = messages::run(engine, &mut cargo, |said, _| match said {
        Said::Json(line, _) if request.wants_json() => engine.emit(Event::CargoMessage(line)),
        Said::Json(_, diagnostic) => messages::rendered(diagnostic)
            .iter()
            .for_each(|text| engine.emit(Event::Diagnostic(text))),
        Said::Text(line) if is_ours_to_say(&text::strip_colour(line)) => {}
        Said::Text(line) => engine.emit(Event::ToolOutput(line)),
    })?;

    let units = Units::of(compiler, &report);
    let mut sources = Snapshot::default();
    for (name, inputs) in &units.sources {
        let read = Snapshot::since(engine, began, inputs.iter().cloned());
        ledger.note(name, read.clone())?;
        sources.merge(read);
    }
    // What was finished before a failure is worth sharing too, unless cargo stopped halfway
    // through replacing it.
    if let Some(pool) = pool.filter(|_| report.status.code().is_some()) {
        pool.publish(&units);
    }
    if !report.status.success() {
        let read = sources.inputs().flat_map(crate::snapshot::Input::files);
        return Err(failure(compiler, &report).with_files(read));
    }
    Ok(Run {
        units,
        diagnostics: report.diagnostics,
        sources,
        ledger,
    })
}

/// Whether a line of cargo's would repeat the caller's own last line.
fn is_ours_to_say(line: &str) -> bool {
    line.trim_start().starts_with("Finished ") || line.starts_with("error: could not compile")
}

fn failure(compiler: &Compiler, report: &Report) -> Error {
    let own = report.stderr.lines().find_map(|line| {
        line.strip_prefix("error: ")
            .filter(|rest| rest.starts_with("could not compile"))
    });
    let message = own.map_or_else(
        || format!("could not compile `{}`", compiler.plan.package.name),
        str::to_owned,
    );
    let facts = Failure {
        compiler: &compiler.toolchain.description,
        rust_gpu: &compiler.release.facts.version,
        root: &compiler.source_root(),
    };
    let mut error = facts.explain(message, &report.diagnostics, &report.stderr);
    if report.stderr.contains("no matching package") && report.stderr.contains("directory source") {
        error = error.with_help(
            "the vendored sources lack the dependencies of `core`; `cargo gpu vendor` adds them",
        );
    }
    error
}

/// What is needed to explain a failed compile.
pub(super) struct Failure<'a> {
    pub compiler: &'a str,
    pub rust_gpu: &'a str,
    /// The folder that the paths in diagnostics start from.
    pub root: &'a Path,
}

impl Failure<'_> {
    /// `output` is whatever was printed that is no diagnostic.
    pub(super) fn explain(
        &self,
        message: String,
        diagnostics: &[Diagnostic],
        output: &str,
    ) -> Error {
        const TOO_OLD: &[&str] = &[
            "requires rustc",
            "is not supported by the following package",
            "is required\n",
            "requires the Cargo feature",
            "lock file version",
            "failed to parse the `edition` key",
        ];
        let mut rendered = messages::rendered(diagnostics);
        let everything = rendered.concat() + output;
        if rendered.is_empty() {
            rendered.push(
                output
                    .find("error")
                    .map_or(output, |start| &output[start..])
                    .to_owned(),
            );
        }
        let is_unstable = |diagnostic: &Diagnostic| {
            diagnostic
                .code
                .as_ref()
                .is_some_and(|code| code.code == "E0658")
        };
        let mentioned = diagnostics
            .iter()
            .flat_map(|diagnostic| &diagnostic.spans)
            .map(|span| crate::files::absolute(self.root, &span.file_name));
        // A crate that never names `spirv_std` gets no panic handler from it, and has no `#[spirv]`.

        let errors = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.level == DiagnosticLevel::Error);
        let never_uses_it =
            errors.count() == 1 && everything.contains("`#[panic_handler]` function required");
        let kind = if never_uses_it || everything.contains("No OpEntryPoint instruction was found")
        {
            ErrorKind::NoEntryPoints
        } else {
            ErrorKind::Compile
        };
        let mut error = Error::new(kind, message)
            .with_diagnostics(&rendered)
            .with_files(mentioned);
        if process::mentions_full_disk(&everything) {
            error = error.with_help(DISK_FULL);
        }
        if diagnostics.iter().any(is_unstable) || TOO_OLD.iter().any(|sign| output.contains(sign)) {
            let Self {
                compiler, rust_gpu, ..
            } = self;
            error = error.with_help(format!(
                "the shader's compiler is older than this code needs: rust-gpu {rust_gpu} pins it to {compiler}, whatever builds the host; \
                 avoid the newer feature, lock an older version of the dependency, or move to a newer `spirv-std`"
            ));
        }
        error
    }
}
