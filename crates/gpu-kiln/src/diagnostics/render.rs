//! Makes diagnostics, and prints them as rustc does.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan, DiagnosticSpanLine};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::ops::Range;

/// How the compiler was told to print.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    pub has_colour: bool,
    /// `--message-format short`: one line for each diagnostic.
    pub is_short: bool,
}

/// Makes one of `cargo_metadata`'s types, which have no constructors.
pub(super) fn from_json<T: DeserializeOwned>(value: Value) -> T {
    // The parser of text is compiled for these types anyway, and `from_value` would be a second one.
    serde_json::from_str(&value.to_string()).expect("every required field is given")
}

/// A diagnostic without children, or a child.
pub(super) fn diagnostic(
    level: DiagnosticLevel,
    message: &str,
    span: Option<&DiagnosticSpan>,
) -> Diagnostic {
    let spans = Vec::from_iter(span);
    from_json(json!({ "level": level, "message": message, "spans": spans, "children": [] }))
}

pub(super) fn note(message: &str, span: Option<&DiagnosticSpan>) -> Diagnostic {
    diagnostic(DiagnosticLevel::Note, message, span)
}

pub(super) fn help(message: &str) -> Diagnostic {
    diagnostic(DiagnosticLevel::Help, message, None)
}

pub(super) fn primary_span(diagnostic: &Diagnostic) -> Option<&DiagnosticSpan> {
    diagnostic.spans.iter().find(|span| span.is_primary)
}

/// `file:line:column`.
pub(super) fn location(span: &DiagnosticSpan) -> String {
    format!(
        "{}:{}:{}",
        span.file_name, span.line_start, span.column_start
    )
}

/// The bytes of `line` that its span marks.
pub(super) fn highlighted(line: &DiagnosticSpanLine) -> Range<usize> {
    let offset = |column: usize| {
        let before = line.text.chars().take(column.saturating_sub(1));
        before.map(char::len_utf8).sum()
    };
    offset(line.highlight_start)..offset(line.highlight_end.max(line.highlight_start))
}

/// `diagnostic` with its `rendered` text. Only its primary span is quoted; the children take a line each.
pub(super) fn rendered(mut diagnostic: Diagnostic, style: Style) -> Diagnostic {
    let level = match diagnostic.level {
        DiagnosticLevel::Warning => Level::WARNING,
        _ => Level::ERROR,
    };
    let is_help = |child: &Diagnostic| child.level == DiagnosticLevel::Help;
    let mut message = diagnostic.message.trim_end().to_owned();
    if style.is_short {
        let help = diagnostic.children.iter().find(|child| is_help(child));
        message.extend(help.map(|help| format!(": help: {}", help.message)));
        message = Vec::from_iter(message.split_whitespace()).join(" ");
    }
    let mut title = level.primary_title(message);
    if let Some(code) = &diagnostic.code {
        title = title.id(&code.code);
    }
    let mut group = Group::with_title(title);
    if let Some(span) = primary_span(&diagnostic) {
        group = match span.text.first() {
            Some(line) => {
                let mark = AnnotationKind::Primary.span(highlighted(line));
                let snippet = Snippet::source(&line.text).path(&span.file_name);
                let snippet = snippet.line_start(span.line_start);
                group.element(snippet.annotation(mark.label(span.label.as_ref())))
            }
            None => {
                let origin = Origin::path(&span.file_name).line(span.line_start);
                group.element(origin.char_column(span.column_start))
            }
        };
    }
    for child in &diagnostic.children {
        let place = (child.spans.first()).map(|span| match &span.suggested_replacement {
            Some(code) => format!(": `{}` at {}", code.trim(), location(span)),
            None => format!(" at {}", location(span)),
        });
        let level = if is_help(child) {
            Level::HELP
        } else {
            Level::NOTE
        };
        let message = child.message.clone() + &place.unwrap_or_default();
        group = group.element(level.message(message.trim_end().to_owned()));
    }
    let renderer = match style.has_colour {
        true => Renderer::styled(),
        false => Renderer::plain(),
    };
    let text = renderer.short_message(style.is_short).render(&[group]);
    diagnostic.rendered = Some(text + if style.is_short { "\n" } else { "\n\n" });
    diagnostic
}
