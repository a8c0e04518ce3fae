//! Makes diagnostics, and prints them as rustc does.

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// How the compiler was told to print.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    pub has_colour: bool,
    /// `--message-format short`: one line for each diagnostic.
    pub is_short: bool,
}

const BOLD: &str = "1";
const RED: &str = "1;91";
const YELLOW: &str = "1;33";
const BLUE: &str = "1;94";

/// Makes one of `cargo_metadata`'s types, which have no constructors.
pub(super) fn from_json<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).expect("every required field is given")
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

/// `diagnostic` with its `rendered` text. Only its primary span is quoted; the children take a line each.
pub(super) fn rendered(mut diagnostic: Diagnostic, style: Style) -> Diagnostic {
    let paint = |colour: &str, text: &str| {
        if style.has_colour {
            format!("\x1b[{colour}m{text}\x1b[0m")
        } else {
            text.to_owned()
        }
    };
    let (level, colour) = match diagnostic.level {
        DiagnosticLevel::Warning => ("warning", YELLOW),
        _ => ("error", RED),
    };
    let code = (diagnostic.code.as_ref()).map(|code| format!("[{}]", code.code));
    let level = paint(colour, &format!("{level}{}", code.unwrap_or_default()));
    let span = primary_span(&diagnostic);

    if style.is_short {
        let place = span.map(|span| location(span) + ": ").unwrap_or_default();
        let help = (diagnostic.children.iter()).find(|child| child.level == DiagnosticLevel::Help);
        let help = help.map(|help| format!(": help: {}", help.message));
        let text = diagnostic.message.clone() + &help.unwrap_or_default();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        diagnostic.rendered = Some(format!("{place}{level}: {text}\n"));
        return diagnostic;
    }

    let number = span.map_or("0".to_owned(), |span| span.line_start.to_string());
    let (margin, bar) = (" ".repeat(number.len()), paint(BLUE, "|"));
    let title = format!(": {}", indent(&diagnostic.message, "error: ".len()));
    let mut text = format!("{level}{}\n", paint(BOLD, &title));
    if let Some(span) = span {
        text += &format!("{margin}{} {}\n", paint(BLUE, "-->"), location(span));
    }
    if let Some((span, line)) = span.and_then(|span| Some((span, span.text.first()?))) {
        let width = |column: usize| {
            let before = line.text.chars().take(column.saturating_sub(1));
            before.map(|c| if c == '\t' { 4 } else { 1 }).sum::<usize>()
        };
        let (start, end) = (width(line.highlight_start), width(line.highlight_end));
        let label = span.label.as_deref().unwrap_or_default();
        let marks = format!("{} {label}", "^".repeat(end.saturating_sub(start).max(1)));
        let (number, code) = (paint(BLUE, &number), line.text.replace('\t', "    "));
        let marks = " ".repeat(start) + &paint(colour, marks.trim_end());
        text += &format!("{margin} {bar}\n{number} {bar} {code}\n{margin} {bar} {marks}\n");
    }
    text += &format!("{margin} {bar}\n");
    for child in &diagnostic.children {
        let is_help = child.level == DiagnosticLevel::Help;
        let label = paint(BOLD, if is_help { "help" } else { "note" });
        let place = child
            .spans
            .first()
            .map(|span| match &span.suggested_replacement {
                Some(code) => format!(": `{}` at {}", code.trim(), location(span)),
                None => format!(" at {}", location(span)),
            });
        let message = child.message.clone() + &place.unwrap_or_default();
        let message = indent(&message, margin.len() + " = note: ".len());
        text += &format!("{margin} {} {label}: {message}\n", paint(BLUE, "="));
    }
    diagnostic.rendered = Some(text + "\n");
    diagnostic
}

/// Indents all lines but the first.
fn indent(text: &str, columns: usize) -> String {
    text.trim_end()
        .replace('\n', &format!("\n{}", " ".repeat(columns)))
}
