//! Shows cargo's output while it builds shaders.
//!
//! An error can only be explained with the others of its crate. So from the first error on, the
//! output is held until cargo ends.

use super::Compiler;
use super::explain::{Explainer, FailedCrate};
use super::messages::show;
use crate::cargo::messages::{self, CargoLine, Report};
use crate::diagnostics::{is_closing_count, is_crash, is_error};
use crate::util::{Context, Event, Result, text};
use cargo_metadata::diagnostic::Diagnostic;
use cargo_metadata::{CompilerMessage, PackageId};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;

enum Held {
    /// A diagnostic, and the line that it came in.
    Message(Box<CompilerMessage>, String),
    Json(String),
    Text(String),
}

/// What cargo printed.
pub(super) struct Relayed {
    /// It has the diagnostics as they were shown.
    pub report: Report,
    pub last_artifact: Value,
    /// Each warning's text, with the root file of its crate.
    pub warnings: Vec<(PathBuf, String)>,
}

/// Runs `cargo`.
///
/// If `records_last_call`, the build is not over when cargo ends. So its message of success is left
/// out, and that for the last crate is returned.
pub(super) fn run(
    compiler: &Compiler,
    cargo: &mut Command,
    records_last_call: bool,
) -> Result<Relayed> {
    let context = &compiler.context;
    let explainer = Explainer::new(context, &compiler.plan);
    let (mut held, mut shown, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    let mut last_artifact = Value::Null;
    let mut report = messages::run(context, cargo, |line, _| {
        if let (true, CargoLine::Json(line, None)) = (records_last_call, &line) {
            let message = parse(line);
            if message["filenames"].as_array().is_some_and(Vec::is_empty) {
                return last_artifact = message;
            } else if message["success"] == true {
                return;
            }
        }
        let item = match line {
            CargoLine::Json(line, Some(message)) => {
                Held::Message(Box::new(message.clone()), line.to_owned())
            }
            CargoLine::Json(line, None) => Held::Json(line.to_owned()),
            CargoLine::Text(line) => Held::Text(line.to_owned()),
        };
        match item {
            Held::Message(message, _) if is_closing_count(&message.message) => {}
            item if !held.is_empty() => held.push(item),
            Held::Message(ref message, _) if is_error(&message.message) => held.push(item),
            // A panic of rustc starts so.
            Held::Text(ref line) if line.starts_with("thread '") => held.push(item),
            Held::Message(message, line) => {
                let diagnostic = explainer.with_usable_paths(message.message.clone());
                show(context, parse(&line), &diagnostic);
                let root_file = PathBuf::from(&message.target.src_path);
                warnings.extend(Some(root_file).zip(diagnostic.rendered.clone()));
                shown.push(diagnostic);
            }
            item => show_other(context, &item),
        }
    })?;

    let messages = || {
        held.iter().filter_map(|item| match item {
            Held::Message(message, line) => Some((message, line)),
            _ => None,
        })
    };
    let mut done = Vec::new();
    for (first, line) in messages() {
        let unit = (&first.package_id, &first.target);
        if done.contains(&unit) {
            continue;
        }
        done.push(unit);
        let own = messages().filter(|(other, _)| (&other.package_id, &other.target) == unit);
        let raw: Vec<Diagnostic> = own.map(|(message, _)| message.message.clone()).collect();
        let failed = FailedCrate {
            package: package_name(&first.package_id),
            root_file: first.target.src_path.as_std_path(),
            objects: &[],
            output: &report.stderr,
        };
        let explained = explainer.explain(&failed, &raw);
        for diagnostic in &explained {
            show(context, parse(line), diagnostic);
        }
        let count = explained
            .iter()
            .filter(|diagnostic| is_error(diagnostic))
            .count();
        report.error_counts.insert(failed.package.to_owned(), count);
        shown.extend(explained);
    }
    let hides_text = report.diagnostics.iter().any(is_crash);
    held.retain(|item| !(hides_text && matches!(item, Held::Text(_))));
    held.iter().for_each(|item| show_other(context, item));
    report.diagnostics = shown;
    Ok(Relayed {
        report,
        last_artifact,
        warnings,
    })
}

fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_default()
}

fn show_other(context: &Context, item: &Held) {
    match item {
        Held::Json(line) if context.options.message_format.has_json() => {
            context.emit(Event::CargoMessage(line))
        }
        Held::Text(line) if !is_summary(&text::strip_colour(line)) => {
            context.emit(Event::ToolOutput(line))
        }
        _ => {}
    }
}

/// Whether this is cargo's closing line, which the caller prints a version of.
fn is_summary(line: &str) -> bool {
    line.trim_start().starts_with("Finished ") || line.starts_with("error: could not compile")
}

/// The name in an id such as `path+file:///a/b#name@1.0.0`, `path+file:///a/name#1.0.0`, or, before
/// cargo 1.77, `name 1.0.0 (path+file:///a/b)`.
fn package_name(id: &PackageId) -> &str {
    let id = &id.repr;
    match id.rsplit_once('#').filter(|_| !id.ends_with(')')) {
        Some((url, fragment)) => match fragment.split_once('@') {
            Some((name, _)) => name,
            None => {
                let path = url.split('?').next().unwrap_or(url);
                path.rsplit('/').next().unwrap_or(path)
            }
        },
        None => id.split(' ').next().unwrap_or(id),
    }
}
