//! Errors in the declaration of an entry point.

use super::project::Project;
use super::raw::RawError;
use super::source::{Item, Member, SourceFile, Token, flat, range};
use super::{Advice, is_error};
use cargo_metadata::diagnostic::DiagnosticSpan;

const STAGES: &str = "any_hit callable closest_hit compute fragment geometry intersection mesh_ext \
    mesh_nv miss ray_generation task_ext task_nv tessellation_control tessellation_evaluation vertex";

pub(super) fn is_stage(word: &str) -> bool {
    STAGES.split(' ').any(|stage| stage == word)
}

/// The attribute that makes `item` an entry point.
pub(super) fn stage_attribute<'a>(item: &Item<'a>) -> Option<&'a [Token]> {
    let has_stage = |list: &Token| list.inner.first().is_some_and(|it| is_stage(&it.text));
    (item.attributes.iter().copied())
        .find(|it| matches!(it, [.., name, list] if name.text == "spirv" && has_stage(list)))
}

pub(super) fn entry_points(file: &SourceFile) -> Vec<Item<'_>> {
    if !file.text.contains("spirv") {
        return Vec::new();
    }
    let mut items = file.items();
    items.retain(|item| item.keyword == "fn" && stage_attribute(item).is_some());
    items
}

/// The parameter `name` of the entry point `path`, or of the first that has one.
pub(super) fn parameter<'a>(
    project: &'a Project,
    path: Option<&str>,
    name: &str,
) -> Option<(Item<'a>, Member<'a>)> {
    let named = path.and_then(|path| project.item("fn", path));
    let others = project.files.iter().flat_map(entry_points);
    named.into_iter().chain(others).find_map(|function| {
        let member = (function.members().into_iter()).find(|member| member.name.text == name)?;
        Some((function, member))
    })
}

/// The entry point whose attribute or parameters hold `span`.
fn entry_point_at<'a>(span: &DiagnosticSpan, project: &'a Project) -> Option<Item<'a>> {
    let holds = |item: &Item<'_>| {
        // The attribute's tokens start after `#[`.
        let start = stage_attribute(item).map_or(0, |tokens| range(tokens).start.saturating_sub(2));
        (start..range(item.signature).end).contains(&(span.byte_start as usize))
    };
    (entry_points(project.file(&span.file_name)?).into_iter()).find(holds)
}

/// Whether a parameter's attribute is refused only because that of its function was.
pub(super) fn is_follow_on(error: &RawError<'_>, all: &[RawError<'_>], project: &Project) -> bool {
    if error.message != "attribute is only valid on a parameter of an entry-point function" {
        return false;
    }
    let function = (error.own_span.as_ref()).and_then(|span| entry_point_at(span, project));
    function.is_some_and(|function| {
        let attribute = stage_attribute(&function).map_or(0..0, range);
        let errors = all.iter().filter(|other| is_error(other.diagnostic));
        errors
            .filter_map(|other| other.own_span.as_ref())
            .any(|span| {
                span.file_name == function.file.name
                    && attribute.contains(&(span.byte_start as usize))
            })
    })
}

pub(super) fn advise(error: &RawError<'_>, project: &Project) -> Option<Advice> {
    let span = error.own_span.as_ref()?;
    match error.message {
        "must be a u32 literal" => Some(literal_for(error.marked_code(), project)),
        // This is all that the backend says if it cannot parse `binding = NAME`.
        "#[spirv(..)] attribute must have at least one argument" => {
            let function = entry_point_at(span, project)?;
            let heads = Vec::from_iter(function.members().iter().flat_map(|it| flat(it.head)));
            let named = heads.windows(2).find(|pair| {
                pair[0].text == "=" && pair[1].text.starts_with(char::is_alphabetic)
            })?;
            Some(literal_for(&named[1].text, project).at(Some(function.file.span_of(named[1]))))
        }
        "entry-point parameter cannot contain `bool`s" => Some(
            Advice::new(
                "a `bool` cannot be in a buffer or in any other parameter of an entry point",
            )
            .at(declaration_of("bool", span, project))
            .with_help("use a `u32`, and test it with `!= 0`"),
        ),
        _ => None,
    }
}

fn literal_for(name: &str, project: &Project) -> Advice {
    let value = project
        .item("const", name)
        .and_then(|item| match item.signature {
            [.., sign, value] if sign.text == "=" => {
                value.text.replace('_', "").parse::<u32>().ok()
            }
            _ => None,
        });
    let (words, value) = match value {
        Some(value) => (format!("`{value}`"), value.to_string()),
        None => ("its value".to_owned(), "VALUE".to_owned()),
    };
    let help = format!(
        "write {words} here, and keep the two equal with `const _: () = assert!({name} == {value});`"
    );
    Advice::new(format!(
        "`#[spirv]` takes only literals, so it cannot use `{name}`"
    ))
    .with_help(help)
}

/// Where the `scalar` type is written that the entry point's parameter at `span` contains. That
/// is the parameter itself, or a field of a struct in it. An enum with no `repr` counts as a `u8`.
pub(super) fn declaration_of(
    scalar: &str,
    span: &DiagnosticSpan,
    project: &Project,
) -> Option<DiagnosticSpan> {
    let function = entry_point_at(span, project)?;
    let parameter = (function.members().into_iter())
        .find(|member| member.range().contains(&(span.byte_start as usize)))?;
    let (mut queue, mut seen) = (vec![(function.file, parameter)], Vec::new());
    while let Some((file, member)) = queue.pop() {
        for word in flat(member.ty).into_iter().map(|token| &*token.text) {
            if word == scalar {
                return Some(member.span(file));
            }
            if seen.contains(&word) || !word.starts_with(char::is_uppercase) {
                continue;
            }
            seen.push(word);
            if let Some(item) = project.item("struct", word) {
                let fields = item.members().into_iter().rev();
                queue.extend(fields.map(|field| (item.file, field)));
            } else if let Some(item) = project.item("enum", word).filter(|_| scalar == "u8")
                && !(item.attributes.iter().copied().flatten()).any(|token| token.text == "repr")
            {
                return Some(item.span());
            }
        }
    }
    None
}
