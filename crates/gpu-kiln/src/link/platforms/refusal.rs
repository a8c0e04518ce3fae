//! What a platform refuses, and how that is shown.

use crate::compile::{Messages, due_to};
use crate::config::settings::Platform;
use crate::diagnostics::Notice;
use crate::resolve::Plan;
use crate::util::{Error, ErrorKind, Result};
use std::collections::BTreeSet;

/// Something that a platform refuses.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Refusal {
    pub platform: Platform,
    pub entry_point: Option<String>,
    /// The entry point's parameter that is at fault.
    pub parameter: Option<String>,
    /// Its `file:line:column`.
    pub line: Option<String>,
    pub reason: String,
    pub help: String,
    pub severity: Severity,
}

/// When a refusal is an error, and not a warning.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum Severity {
    Never,
    /// If `runs-on` names its platform.
    IfNamed,
    /// The code would run, but with another meaning.
    Always,
}

/// Shows one diagnostic for each line and remedy, whichever entry points and platforms share it.
/// Fails if any is an error.
pub(super) fn show(refusals: &[Refusal], plan: &Plan, messages: &Messages<'_>) -> Result<()> {
    let (mut errors, mut seen) = (Vec::new(), BTreeSet::new());
    let place = |it: &Refusal| (it.line.clone(), it.parameter.clone(), it.help.clone());
    for refusal in refusals.iter().filter(|it| seen.insert(place(it))) {
        let alike = || refusals.iter().filter(|it| place(it) == place(refusal));
        let names = BTreeSet::from_iter(alike().filter_map(|it| it.entry_point.as_deref()));
        let mut notes = Vec::from_iter(names.first().map(|first| match names.len() - 1 {
            0 => format!("in the entry point `{first}`"),
            more => format!("in the entry point `{first}`, and {more} more"),
        }));
        let named = (plan.settings.runs_on.iter())
            .filter(|platform| alike().any(|it| it.platform == **platform));
        let named = Vec::from_iter(named.map(Platform::to_string));
        notes.push(match &named[..] {
            [] if refusal.severity == Severity::Always => "the settings ask for WGSL".to_owned(),
            [] => "the WGSL is written, but a browser would refuse it".to_owned(),
            _ => format!("`runs-on` names `{}`", named.join("` and `")),
        });
        let is_error = match refusal.severity {
            Severity::Never => false,
            Severity::IfNamed => !named.is_empty(),
            Severity::Always => true,
        };
        let text = messages.show_notice(&Notice {
            is_error,
            title: &refusal.reason,
            line: refusal.line.as_deref(),
            parameter: refusal.parameter.as_deref(),
            notes: &notes,
            help: &refusal.help,
        });
        errors.extend(is_error.then_some(text));
    }
    if errors.is_empty() {
        return Ok(());
    }
    let (package, cause) = (&plan.package.name, due_to(errors.len()));
    let place = match plan.settings.repairs_spirv() {
        true => "on every platform of `runs-on`",
        false => "as WGSL",
    };
    let message = format!("`{package}` would not run {place}, {cause}");
    Err(Error::new(ErrorKind::Compile, message).with_diagnostics(&errors))
}
