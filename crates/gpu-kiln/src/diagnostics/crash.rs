//! A crash of rustc: one error that names the function, in place of a backtrace.

use super::project::Project;
use super::raw::RawError;
use super::{Advice, render};
use crate::shim::program::crash::MARK;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

/// Whether this is rustc's diagnostic for a crash, or our marker of one.
pub(crate) fn is_crash(diagnostic: &Diagnostic) -> bool {
    diagnostic.level == DiagnosticLevel::Ice
}

/// `diagnostics`, with any crash as one diagnostic whose stack is the function in the marker.
pub(super) fn as_one(diagnostics: &[Diagnostic], project: &Project) -> Vec<Diagnostic> {
    let Some(mut crash) = diagnostics.iter().find(|it| is_crash(it)).cloned() else {
        return diagnostics.to_vec();
    };
    let function = (diagnostics.iter()).find_map(|it| it.message.strip_prefix(MARK));
    if let Some(function) = function.filter(|name| !name.is_empty()) {
        let stack = format!("Stack:\n{function}");
        crash.children.push(render::note(&stack, None));
    }
    // A plain panic has no diagnostic. Its message is the line after its place.
    if crash.message.starts_with(MARK) {
        let lines = project.output.lines().filter(|line| !line.is_empty());
        let mut rest = lines.clone().skip_while(|it| !it.contains(" panicked at "));
        let message = rest.nth(1).or(lines.into_iter().next());
        crash.message = format!("panic: {}", message.unwrap_or("nothing"));
    }
    // Old compilers ask for a bug report in diagnostics.
    let is_kept = |it: &&Diagnostic| match it.level {
        DiagnosticLevel::Ice => false,
        DiagnosticLevel::Note => !it.spans.is_empty(),
        _ => !it.message.contains("unexpectedly panicked"),
    };
    let kept = diagnostics.iter().filter(is_kept).cloned();
    kept.chain([crash]).collect()
}

pub(super) fn advise(error: &RawError<'_>, project: &Project) -> Option<Advice> {
    is_crash(error.diagnostic).then_some(())?;
    if error.message.contains("Variants::Multiple not TyKind::Adt") {
        let keyword = project.files.iter().find_map(|file| file.word("async"));
        let advice = Advice::new("a shader cannot poll an `async` function or block");
        return Some((advice.at(keyword)).with_help("make it a plain function, and call it"));
    }
    let subject = error.innermost_function().unwrap_or(&project.package);
    let advice = Advice::new(format!("the compiler crashed on `{subject}`"));
    let saved = project.saved_output.as_ref();
    Some(Advice {
        notes: Vec::from_iter(saved.map(|it| format!("all that it printed is in {}", it.display()))),
        ..advice.with_help("this is a fault of rust-gpu: write that code in another way, and report the crash to rust-gpu")
    })
}
