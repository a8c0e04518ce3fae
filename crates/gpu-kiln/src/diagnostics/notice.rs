//! Diagnostics that gpu-kiln raises itself, at a line that it knows.

use super::render::{self, Style};
use super::source::SourceFile;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

pub(crate) struct Notice<'a> {
    pub is_error: bool,
    pub title: &'a str,
    /// Its `file:line:column`.
    pub line: Option<&'a str>,
    /// The name of a parameter at or after that line, to point at instead.
    pub parameter: Option<&'a str>,
    pub notes: &'a [String],
    pub help: &'a str,
}

impl Notice<'_> {
    /// The diagnostic, with the line quoted from the file that `read` gives.
    pub(crate) fn diagnostic(
        &self,
        read: impl Fn(&str) -> Option<SourceFile>,
        style: Style,
    ) -> Diagnostic {
        let span = self.line.and_then(|location| {
            let mut parts = location.rsplitn(3, ':');
            let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            let file = read(parts.next()?)?;
            let parameter = self
                .parameter
                .and_then(|name| file.declaration_after(line, name));
            parameter.or_else(|| file.span_from(line, column))
        });
        let level = match self.is_error {
            true => DiagnosticLevel::Error,
            false => DiagnosticLevel::Warning,
        };
        let mut diagnostic = render::diagnostic(level, self.title, span.as_ref());
        let notes = self.notes.iter().map(|note| render::note(note, None));
        diagnostic.children = notes.chain([render::help(self.help)]).collect();
        render::rendered(diagnostic, style)
    }
}
