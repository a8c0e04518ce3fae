//! Runs a cargo build and reads its JSON messages.

use crate::util::process::Line;
use crate::util::{Context, Result, process, text};
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{Artifact, BuildScript, CompilerMessage, Message};
use std::collections::BTreeMap;
use std::process::{Command, ExitStatus};

/// What a cargo build reported.
#[derive(Default)]
pub(crate) struct Report {
    pub status: ExitStatus,
    pub artifacts: Vec<Artifact>,
    pub scripts: Vec<BuildScript>,
    pub diagnostics: Vec<Diagnostic>,
    /// How many errors were shown for each package, where cargo's own count may differ.
    pub error_counts: BTreeMap<String, usize>,
    /// Cargo's own lines, without colour.
    pub stderr: String,
}

/// A line of cargo's output.
pub(crate) enum CargoLine<'a> {
    /// A JSON message, and the diagnostic in it if it is one.
    Json(&'a str, Option<&'a CompilerMessage>),
    Text(&'a str),
}

/// Runs `cargo`, which must have been given a JSON `--message-format`.
pub(crate) fn run(
    context: &Context,
    cargo: &mut Command,
    mut observe: impl FnMut(CargoLine<'_>, &Report),
) -> Result<Report> {
    let mut report = Report::default();
    report.status = process::stream(context, cargo, |line| match line {
        Line::Out(line) if line.starts_with('{') => {
            let mut diagnostic = None;
            match serde_json::from_str(&line) {
                Ok(Message::CompilerArtifact(artifact)) => report.artifacts.push(artifact),
                Ok(Message::BuildScriptExecuted(script)) => report.scripts.push(script),
                Ok(Message::CompilerMessage(message)) => diagnostic = Some(message),
                _ => {}
            }
            observe(CargoLine::Json(&line, diagnostic.as_ref()), &report);
            report
                .diagnostics
                .extend(diagnostic.map(|message| message.message));
        }
        Line::Out(line) | Line::Err(line) => {
            let line = text::redact(&line);
            report.stderr += &text::strip_colour(&line);
            report.stderr.push('\n');
            observe(CargoLine::Text(&line), &report);
        }
    })?;
    Ok(report)
}

/// Each diagnostic as rustc rendered it.
pub(crate) fn rendered<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<String> {
    diagnostics
        .into_iter()
        .filter_map(|diagnostic| diagnostic.rendered.clone())
        .collect()
}
