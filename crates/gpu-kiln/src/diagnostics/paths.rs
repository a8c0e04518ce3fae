//! Makes the paths in a diagnostic ones that a terminal or an editor can open.

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use std::collections::BTreeMap;
use std::path::Path;

/// Removes the angle brackets that the backend's linker puts around a file's name. With a `root`,
/// it also makes relative paths absolute.
pub(crate) fn fix_paths(diagnostic: &mut Diagnostic, root: Option<&Path>) {
    remove_empty_spans(diagnostic);
    let mut renamed = BTreeMap::new();
    visit_spans(diagnostic, &mut |span| {
        // A name such as `<built-in>` is no file.
        let inside = span
            .file_name
            .strip_prefix('<')
            .and_then(|name| name.strip_suffix('>'));
        let name = match inside.filter(|name| name.contains(['.', '/', '\\'])) {
            Some(name) if name.starts_with("outdated(") => name.split_once(' ').unzip().1,
            name => name,
        };
        let name = name.unwrap_or(&span.file_name);
        let name = match root.filter(|_| !name.starts_with('<')) {
            Some(root) => root.join(name).display().to_string(),
            None => name.to_owned(),
        };
        if name != span.file_name {
            renamed.insert(std::mem::replace(&mut span.file_name, name.clone()), name);
        }
    });
    for (old, new) in renamed {
        if let Some(rendered) = &mut diagnostic.rendered {
            *rendered = replace_path(rendered, &old, &new);
        }
    }
}

/// In JSON, an error without a location has an empty span at the start of the crate, which for a
/// slice is a scratch file.
fn remove_empty_spans(diagnostic: &mut Diagnostic) {
    let is_empty = |span: &DiagnosticSpan| {
        span.byte_end == 0 && span.text.is_empty() && span.suggested_replacement.is_none()
    };
    diagnostic.spans.retain(|span| !is_empty(span));
    diagnostic.children.iter_mut().for_each(remove_empty_spans);
}

fn visit_spans(diagnostic: &mut Diagnostic, visit: &mut dyn FnMut(&mut DiagnosticSpan)) {
    fn with_expansions(span: &mut DiagnosticSpan, visit: &mut dyn FnMut(&mut DiagnosticSpan)) {
        visit(span);
        if let Some(expansion) = &mut span.expansion {
            with_expansions(&mut expansion.span, visit);
            (expansion.def_site_span.iter_mut()).for_each(|span| with_expansions(span, visit));
        }
    }
    (diagnostic.spans.iter_mut()).for_each(|span| with_expansions(span, visit));
    (diagnostic.children.iter_mut()).for_each(|child| visit_spans(child, visit));
}

/// Replaces `old` where it is a whole path before a line number.
fn replace_path(text: &str, old: &str, new: &str) -> String {
    let old = format!("{old}:");
    let mut parts = text.split(&old);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let starts_here =
            result.is_empty() || result.ends_with([' ', '\n']) || result.ends_with("\x1b[0m");
        if starts_here && part.starts_with(|c: char| c.is_ascii_digit()) {
            result += &format!("{new}:{part}");
        } else {
            result += &format!("{old}{part}");
        }
    }
    result
}
