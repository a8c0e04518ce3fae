//! An error as the compiler gave it: what the rules match on, and how advice is added to it.

use super::project::{Project, segments};
use super::render::{self, location, note, primary_span};
use super::source::flat;
use super::{Advice, Extent, is_error, validator};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};

/// A diagnostic, with its call stack taken apart.
pub(super) struct RawError<'a> {
    pub diagnostic: &'a Diagnostic,
    /// The message, without the validator's prefix.
    pub message: &'a str,
    /// The functions that lead to the error, from the innermost to the entry point.
    frames: Vec<Frame<'a>>,
    /// The innermost location in the user's code.
    pub own_span: Option<DiagnosticSpan>,
}

struct Frame<'a> {
    function: &'a str,
    span: Option<&'a DiagnosticSpan>,
    is_own: bool,
}

impl<'a> RawError<'a> {
    pub(super) fn new(diagnostic: &'a Diagnostic, project: &Project) -> Self {
        let mut frames = Vec::new();
        for child in &diagnostic.children {
            let span = child.spans.first();
            let functions: Vec<&str> = match child.message.strip_prefix("Stack:") {
                Some(stack) => stack.trim().lines().map(str::trim).collect(),
                None if is_frame(child) => Vec::from_iter(quoted(&child.message)),
                None => continue,
            };
            frames.extend(functions.into_iter().map(|function| Frame {
                function,
                span,
                is_own: span.map_or_else(|| !is_library(function, project), |s| project.is_own(s)),
            }));
        }
        let mut error = Self {
            diagnostic,
            message: validator::without_prefix(&diagnostic.message),
            frames,
            own_span: None,
        };
        if is_error(diagnostic) {
            let spans = error.frames.iter().filter_map(|frame| frame.span);
            let mut spans = primary_span(diagnostic).into_iter().chain(spans);
            error.own_span = (spans.find(|span| project.is_own(span)).cloned())
                .or_else(|| validator::locate(&error, project))
                .or_else(|| error.locate_by_name(project));
        }
        error
    }

    /// Finds the user's function in a stack that has no locations, and the call in it if that is clear.
    fn locate_by_name(&self, project: &Project) -> Option<DiagnosticSpan> {
        let (caller, callee) = match self.message.split_once("recursion, which is not allowed: ") {
            Some((_, cycle)) => (quoted(cycle)?, cycle.split('`').nth(3)),
            None => {
                let index = self.frames.iter().position(|frame| frame.is_own)?;
                let callee = self.frames[..index].last().map(|frame| frame.function);
                (self.frames[index].function, callee)
            }
        };
        let function = project.item("fn", caller)?;
        let callee = callee.and_then(|callee| segments(callee).pop());
        let body = flat(function.body);
        let call = body.windows(2).find(|pair| {
            Some(&pair[0].text) == callee.as_ref() && ["(", ":"].contains(&&*pair[1].text)
        });
        let token = call.map_or(function.name, |call| call[0]);
        Some(function.file.span_of(token))
    }

    pub(super) fn innermost_function(&self) -> Option<&str> {
        self.frames.first().map(|frame| frame.function)
    }

    pub(super) fn code(&self) -> &str {
        (self.diagnostic.code.as_ref()).map_or("", |code| &code.code)
    }

    /// The user's code that the error marks, up to the end of its first line.
    pub(super) fn marked_code(&self) -> &str {
        let line = self.own_span.as_ref().and_then(|span| span.text.first());
        line.map_or("", |line| &line.text[render::highlighted(line)])
    }

    /// The library functions between the user's code and the error, the innermost first.
    fn library_frames(&self) -> &[Frame<'a>] {
        let own = self.frames.iter().position(|frame| frame.is_own);
        &self.frames[..own.unwrap_or(self.frames.len())]
    }

    /// Whether one of those has `part` in its path.
    pub(super) fn calls(&self, part: &str) -> bool {
        (self.library_frames().iter()).any(|frame| frame.function.contains(part))
    }

    /// The error with `advice`, at the user's line.
    pub(super) fn rewrite(&self, advice: Option<&Advice>, project: &Project) -> Diagnostic {
        let original = primary_span(self.diagnostic);
        let advised = advice.and_then(|advice| advice.span.as_ref());
        let span = advised.or(self.own_span.as_ref()).or(original);
        if advice.is_none() && span == original && self.message == self.diagnostic.message {
            return self.diagnostic.clone();
        }
        let title = advice.map_or(self.message, |advice| &advice.title);
        let level = advice.map_or(self.diagnostic.level, |_| DiagnosticLevel::Error);
        let mut result = render::diagnostic(level, title, span);
        result.code.clone_from(&self.diagnostic.code);
        let moved_from = original.filter(|original| Some(*original) != span);

        let Some(advice) = advice else {
            (result.children).extend(moved_from.map(|span| note("it arises", Some(span))));
            result.children.extend(self.diagnostic.children.clone());
            return render::rendered(result, project.style);
        };
        (result.children).extend(advice.notes.iter().map(|text| note(text, None)));
        // General advice explains little, so the compiler's details stay.
        let said = match advice.extent {
            Extent::Fallback => self.message.trim_end(),
            _ => self.summary(),
        };
        let cause = format!("the compiler says: {said}");
        if let Some(frame) = self.library_frames().last() {
            let text = format!("{cause}, in `{}`", short_name(frame.function));
            result.children.push(note(&text, None));
        } else {
            let span = moved_from.filter(|span| project.is_own(span));
            result.children.push(note(&cause, span));
        }
        // The last frame is the entry point's generated wrapper.
        let callers = self.frames.iter().rev().skip(1).rev();
        for frame in callers.filter(|frame| frame.is_own).skip(1) {
            if frame.span.map(location) != span.map(location) && frame.span.is_some() {
                let text = format!("called by `{}`", short_name(frame.function));
                result.children.push(note(&text, frame.span));
            }
        }
        (result.children).extend(advice.help.iter().map(|text| render::help(text)));
        render::rendered(result, project.style)
    }

    /// The first line of the message. That of a crash starts with a place in the compiler's source.
    fn summary(&self) -> &str {
        let line = self.message.lines().next().unwrap_or_default().trim_end();
        match self.diagnostic.level {
            DiagnosticLevel::Ice => line.split_once(": ").map_or(line, |(_, rest)| rest),
            _ => line,
        }
    }
}

fn is_frame(child: &Diagnostic) -> bool {
    child.message.starts_with("used from within ") || child.message.starts_with("called by ")
}

/// Whether the path of `function` starts in `core` or in a downloaded package.
fn is_library(function: &str, project: &Project) -> bool {
    let path = function.trim_start_matches('<');
    let path = path
        .split_once(" as ")
        .map_or(path, |(_, of_trait)| of_trait);
    let first = path.split("::").next().unwrap_or_default();
    let mut downloaded = (project.packages.iter()).filter(|package| package.manifest.is_none());
    first == "core" || downloaded.any(|package| package.name.replace('-', "_") == first)
}

/// The first text in backticks.
pub(super) fn quoted(text: &str) -> Option<&str> {
    text.split('`').nth(1)
}

/// A function's name without its generic arguments, which may fill many lines.
fn short_name(function: &str) -> &str {
    function.split("::<").next().unwrap_or(function)
}
