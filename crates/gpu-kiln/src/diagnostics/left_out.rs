//! Warns of entry points that the source has and the modules lack.
//!
//! rustc generates code only for functions that other crates can call, and the backend sees no other.
//!
//! Invariant: in doubt, there is no warning. An entry point that a macro makes or may rename, or
//! one under a `cfg` that is not known here, is passed over.

use super::attributes::{entry_points, stage_attribute};
use super::render::{self, Style};
use super::source::{Item, SourceFile, Token};
use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

/// The attributes that neither remove nor rename a function.
const INERT: &[&str] = &[
    "allow",
    "clippy",
    "deny",
    "doc",
    "expect",
    "inline",
    "macro_use",
    "must_use",
    "no_std",
    "feature",
    "rustfmt",
    "spirv",
    "spirv_std",
    "warn",
];

/// A warning for each entry point in `files` that is not among the `linked` names. `cfgs` are the
/// crate's `--cfg` values.
pub(crate) fn left_out(
    files: &[SourceFile],
    cfgs: &[&str],
    linked: &[&str],
    style: Style,
) -> Vec<Diagnostic> {
    let cfgs = cfgs.iter().chain(&["target_arch = \"spirv\""]);
    let cfgs: Vec<Cfg> = cfgs.filter_map(|cfg| cfg.parse().ok()).collect();
    let mut declared: Vec<Item<'_>> = files.iter().flat_map(entry_points).collect();
    declared.retain(|item| is_surely_compiled(item, &cfgs));

    let is_missing = |item: &&Item<'_>| {
        let name = name_of(item);
        let is_named = |linked: &str, name: &str| {
            (linked.strip_suffix(name)).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        };
        // The module path is a guess, so it only tells functions of one name apart.
        let path = [item.module_path(), vec![name]].concat().join("::");
        let is_at_root = item.module_path().is_empty();
        let built = linked.iter().filter(|linked| is_named(linked, name));
        built.count()
            < declared
                .iter()
                .filter(|other| name_of(other) == name)
                .count()
            && !(linked.iter())
                .any(|linked| *linked == path || !is_at_root && is_named(linked, &path))
    };
    let missing = declared.iter().filter(is_missing);
    missing.map(|item| warning(item, style)).collect()
}

/// The last segment of the entry point's name in the module.
fn name_of<'a>(item: &Item<'a>) -> &'a str {
    let mut triples = stage_attribute(item).unwrap_or_default().windows(3);
    let given = triples.find(|triple| triple[0].text == "entry_point_name");
    given.map_or(item.name.text, |triple| triple[2].text.trim_matches('"'))
}

fn is_surely_compiled(item: &Item<'_>, cfgs: &[Cfg]) -> bool {
    let holds = |condition: &[Token<'_>]| {
        let known = ["all", "any", "not", "feature", "target_arch", "test"];
        let is_unknown = |token: &Token<'_>| {
            token.text.starts_with(char::is_alphabetic) && !known.contains(&token.text)
        };
        let expression = item
            .file
            .text_of(condition)
            .replace(['\n', '\r', '\t'], " ");
        !condition.iter().any(is_unknown)
            && expression
                .parse::<CfgExpr>()
                .is_ok_and(|expression| expression.matches(cfgs))
    };
    let is_harmless = |attribute: &Vec<Token<'_>>| match &attribute[..] {
        [name, _, condition @ .., _] if name.text == "cfg" => holds(condition),
        // Around a function, this sets `no_std` and the like. On it, it may apply a macro.
        [name, ..] if name.text == "cfg_attr" => (item.outer_attributes.iter())
            .any(|outer| outer.first().is_some_and(|first| first.start == name.start)),
        [name, ..] => INERT.contains(&name.text),
        [] => true,
    };
    // The name of `r#move` is not one token.
    item.name.text != "r"
        && item
            .attributes
            .iter()
            .chain(&item.outer_attributes)
            .all(is_harmless)
}

fn warning(item: &Item<'_>, style: Style) -> Diagnostic {
    let name = item.name.text;
    let path = [item.module_path(), vec![name]].concat().join("::");
    let is_generic =
        matches!(&item.signature[..], [open, next, ..] if open.text == "<" && next.text != "'");
    let (note, help) = if is_generic {
        (
            "a generic function has no code until it is called",
            "remove its generic parameters; each entry point may call a generic function"
                .to_owned(),
        )
    } else if item.module_path().is_empty() {
        (
            "only a function that other crates can call is compiled",
            "make it `pub`, and remove any `#[inline]`".to_owned(),
        )
    } else {
        (
            "only a function that other crates can call is compiled",
            format!(
                "make it and every module around it `pub`, as in `pub mod {};`",
                item.module_path()[0]
            ),
        )
    };
    let title = format!("the entry point `{path}` is left out of the shader");
    let mut warning = render::diagnostic(DiagnosticLevel::Warning, &title, Some(&item.span()));
    warning.children = vec![
        render::diagnostic(DiagnosticLevel::Note, note, None),
        render::diagnostic(DiagnosticLevel::Help, &help, None),
    ];
    render::rendered(warning, style)
}
