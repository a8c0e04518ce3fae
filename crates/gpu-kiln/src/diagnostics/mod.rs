//! Rewrites the compiler's errors so that each leads with the user's line and says what to write.
//!
//! Nothing here does I/O: `compile` gathers a [`Project`], and shows what [`explain`] returns.
//!
//! | Module | Recognises |
//! |---|---|
//! | [`crates`] | a crate that needs `std`, and a glam or libm that is too new |
//! | [`layout`] | a buffer whose layout SPIR-V refuses |
//! | [`attributes`] | a constant in `#[spirv]`, and `bool` in a parameter |
//! | [`language`] | Rust that the backend cannot compile |
//! | [`features`] | a missing capability or extension |
//! | [`crash`] | any other crash of rustc |
//! | [`left_out`] | an entry point that was not compiled, of which the compiler says nothing |
//!
//! Invariant: an error is dropped only if it is known to repeat or to follow from one that is
//! shown. Any other keeps its message, its notes and its locations.

mod attributes;
mod crash;
mod crates;
mod features;
mod language;
mod layout;
mod left_out;
mod notice;
mod paths;
mod project;
mod raw;
mod render;
mod source;
#[cfg(test)]
mod tests;
mod validator;

pub(crate) use crash::is_crash;
pub(crate) use left_out::left_out;
pub(crate) use notice::Notice;
pub(crate) use paths::fix_paths;
pub(crate) use project::{ListSetting, Package, Project};
pub(crate) use render::Style;
pub(crate) use source::SourceFile;
pub(crate) use validator::{failed_module, needs_its_calls};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use raw::RawError;

/// What a rule has to say about an error.
#[derive(Default)]
struct Advice {
    /// Replaces the compiler's message, which becomes a note.
    title: String,
    /// Replaces the user's line that the error names, if it names any.
    span: Option<DiagnosticSpan>,
    notes: Vec<String>,
    help: Vec<String>,
    extent: Extent,
}

/// Which errors one piece of [`Advice`] stands for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Extent {
    /// Those with the same title in the same expression.
    #[default]
    Expression,
    /// All with the same title, because one change fixes them all.
    Crate,
    /// As `Expression`, but it is so general that any other advice for that expression replaces it.
    Fallback,
}

impl Advice {
    fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..Self::default()
        }
    }

    fn at(self, span: Option<DiagnosticSpan>) -> Self {
        Self { span, ..self }
    }

    fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    fn for_crate(self) -> Self {
        let extent = Extent::Crate;
        Self { extent, ..self }
    }
}

/// A diagnostic to show, with the advice for it if a rule recognised it.
struct Finding<'a> {
    error: &'a RawError<'a>,
    advice: Option<Advice>,
}

impl Finding<'_> {
    fn span(&self) -> Option<&DiagnosticSpan> {
        let advised = self.advice.as_ref().and_then(|advice| advice.span.as_ref());
        advised.or(self.error.own_span.as_ref())
    }

    /// Whether `other` says nothing that `self` does not.
    fn covers(&self, other: &Self) -> bool {
        let (Some(own), Some(others)) = (&self.advice, &other.advice) else {
            return self.error.diagnostic == other.error.diagnostic;
        };
        let has_same_title = own.title == others.title;
        let (overlaps, shares_an_end) = match (self.span(), other.span()) {
            (Some(a), Some(b)) if a.file_name == b.file_name => (
                a.byte_start <= b.byte_end && b.byte_start <= a.byte_end,
                a.byte_start == b.byte_start || a.byte_end == b.byte_end,
            ),
            (a, b) => (a.is_none() && b.is_none(), false),
        };
        match others.extent {
            Extent::Crate => has_same_title,
            Extent::Fallback if !has_same_title => shares_an_end,
            _ => has_same_title && overlaps,
        }
    }
}

/// Whether the diagnostic fails a build.
pub(crate) fn is_error(diagnostic: &Diagnostic) -> bool {
    [DiagnosticLevel::Error, DiagnosticLevel::Ice].contains(&diagnostic.level)
}

/// Whether this is one of rustc's closing counts, which cargo hides. An old cargo has them in its JSON.
pub(crate) fn is_closing_count(diagnostic: &Diagnostic) -> bool {
    let message = &diagnostic.message;
    message.starts_with("aborting due to")
        || message.ends_with("warning emitted")
        || message.ends_with("warnings emitted")
}

/// The diagnostics to show for those that the compile of `project.package` gave.
pub(crate) fn explain(diagnostics: &[Diagnostic], project: &Project) -> Vec<Diagnostic> {
    let diagnostics = crash::as_one(diagnostics, project);
    let all: Vec<RawError<'_>> = diagnostics
        .iter()
        .map(|diagnostic| RawError::new(diagnostic, project))
        .collect();
    let follows_from_another = |error: &RawError<'_>| {
        validator::is_repeat(error, &all)
            || crates::is_follow_on(error, &all, project)
            || attributes::is_follow_on(error, &all, project)
    };
    let mut findings: Vec<Finding<'_>> = Vec::new();
    for error in all.iter().filter(|error| !follows_from_another(error)) {
        let mut advice: Vec<_> = advise(error, &all, project).into_iter().map(Some).collect();
        if advice.is_empty() {
            advice.push(None);
        }
        for advice in advice {
            let finding = Finding { error, advice };
            if !findings.iter().any(|earlier| earlier.covers(&finding)) {
                findings.retain(|earlier| !finding.covers(earlier));
                findings.push(finding);
            }
        }
    }
    let rewrite = |finding: &Finding<'_>| finding.error.rewrite(finding.advice.as_ref(), project);
    findings.iter().map(rewrite).collect()
}

/// The advice of the first rule that recognises `error`. One error may stand for several faults.
fn advise(error: &RawError<'_>, all: &[RawError<'_>], project: &Project) -> Vec<Advice> {
    if !is_error(error.diagnostic) {
        return Vec::new();
    }
    let faults = layout::advise(error, project);
    if !faults.is_empty() {
        return faults;
    }
    Vec::from_iter(
        crates::advise(error, project)
            .or_else(|| attributes::advise(error, project))
            .or_else(|| language::advise(error))
            .or_else(|| features::advise(error, all, project))
            .or_else(|| crash::advise(error, project)),
    )
}
