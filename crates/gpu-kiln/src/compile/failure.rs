//! Turns a failed cargo or rustc run into an error.

use super::{BuiltWith, Compiler};
use crate::cargo::messages::{self, Report};
use crate::util::{Error, ErrorKind, disk, files, text};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use std::path::Path;

pub(super) fn of_cargo(compiler: &Compiler, report: &Report) -> Error {
    let own = report.stderr.lines().find_map(|line| {
        line.strip_prefix("error: ")
            .filter(|rest| rest.starts_with("could not compile"))
    });
    let failed = own.and_then(|line| line.split('`').nth(1));
    let count = failed.and_then(|name| report.error_counts.get(name));
    let message = match (own, count.filter(|count| **count > 0)) {
        (Some(line), Some(count)) => {
            let start = line.split(" due to ").next().unwrap_or(line);
            format!("{start} {}", due_to(*count))
        }
        (Some(line), None) => line.to_owned(),
        (None, _) => format!("could not compile `{}`", compiler.plan.package.name),
    };
    let (tools, root) = (compiler.built_with(), compiler.source_root());
    let mut error = explain(message, &report.diagnostics, &report.stderr, &tools, &root);
    if let Some(name) = failed.filter(|name| *name != compiler.plan.package.name)
        && error.kind() == ErrorKind::NoEntryPoints
    {
        let message =
            format!("the dependency `{name}` is linked as a shader, but has no entry point");
        error = Error::new(ErrorKind::Compile, message)
        .with_diagnostics(&messages::rendered(&report.diagnostics))
        .with_help(format!("remove `dylib` and `cdylib` from the `crate-type` of `{name}`: gpu-kiln needs neither, even for a shader crate"));
    }
    if report.stderr.contains("no matching package") && report.stderr.contains("directory source") {
        error = error.with_help(
            "the vendored sources lack the dependencies of `core`; `cargo gpu vendor` adds them",
        );
    }
    error
}

pub(crate) fn due_to(errors: usize) -> String {
    format!(
        "due to {errors} previous error{}",
        if errors == 1 { "" } else { "s" }
    )
}

/// The error of a failed compile. `output` is whatever was printed that is no diagnostic, and `root`
/// is the folder that the paths in diagnostics start from.
pub(super) fn explain(
    message: String,
    diagnostics: &[Diagnostic],
    output: &str,
    tools: &BuiltWith,
    root: &Path,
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
        rendered.push(text::from_first("error", output).to_owned());
    }
    // No compiler has stable inline assembly for SPIR-V, which `debug_printf!` uses too.
    let is_unstable = |diagnostic: &Diagnostic| {
        (diagnostic.code.as_ref()).is_some_and(|code| code.code == "E0658")
            && !diagnostic.message.contains("inline assembly")
    };
    let mentioned = diagnostics
        .iter()
        .flat_map(|diagnostic| &diagnostic.spans)
        .map(|span| files::absolute(root, &span.file_name));
    // A crate that never names `spirv_std` gets no panic handler from it, and has no `#[spirv]`.
    let errors = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.level == DiagnosticLevel::Error);
    let never_uses_it =
        errors.count() == 1 && everything.contains("`#[panic_handler]` function required");
    let kind = if never_uses_it || everything.contains("No OpEntryPoint instruction was found") {
        ErrorKind::NoEntryPoints
    } else {
        ErrorKind::Compile
    };
    let mut error = Error::new(kind, message)
        .with_diagnostics(&rendered)
        .with_files(mentioned);
    if disk::is_reported_full(&everything) {
        error = error.with_help(disk::FULL);
    }
    if diagnostics.iter().any(is_unstable) || TOO_OLD.iter().any(|sign| output.contains(sign)) {
        let (compiler, rust_gpu) = (&tools.compiler, &tools.backend);
        error = error.with_help(format!(
                "the shader's compiler is older than this code needs: rust-gpu {rust_gpu} pins it to {compiler}, whatever builds the host; \
                 avoid the newer feature, lock an older version of the dependency, or move to a newer `spirv-std`"
            ));
    }
    error
}
