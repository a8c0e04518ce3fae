//! Warns of entry points that the source has and the modules lack.
//!
//! rustc generates code only for functions that other crates can call, and the backend sees no other.
//!
//! Invariant: in doubt, there is no warning. An entry point that a macro makes or may rename, or
//! one under a `cfg` that is not known here, is passed over.

use super::attributes::{entry_points, is_stage, stage_attribute};
use super::render::{self, Style};
use super::source::{Item, SourceFile, Token, flat};
use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use std::collections::BTreeMap;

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
    // This runs after every edit, so only a file that may lack something is split into tokens.
    let guessed = Vec::from_iter(files.iter().map(|file| guess_names(&file.text)));
    let suspects = unlinked(guessed.concat(), linked);
    let files = files.iter().zip(&guessed);
    let files = files.filter(|(_, names)| names.iter().any(|name| suspects.contains(name)));
    let mut declared = Vec::from_iter(files.flat_map(|(file, _)| entry_points(file)));
    declared.retain(|item| is_surely_compiled(item, &cfgs));

    let names = unlinked(declared.iter().map(name_of).collect(), linked);
    // The module path is a guess, so it only tells functions of one name apart.
    let is_linked = |item: &Item<'_>| {
        let path = [item.module_path(), vec![name_of(item)]]
            .concat()
            .join("::");
        let is_end_of = |it: &str| path.contains("::") && it.ends_with(&format!("::{path}"));
        linked.iter().any(|it| *it == path || is_end_of(it))
    };
    declared.retain(|item| names.contains(&name_of(item)) && !is_linked(item));
    declared.iter().map(|item| warning(item, style)).collect()
}

/// The `names` that are there more often than they end the path of a `linked` entry point.
fn unlinked<'a>(mut names: Vec<&'a str>, linked: &[&str]) -> Vec<&'a str> {
    let mut counts = BTreeMap::new();
    for path in linked {
        *counts.entry(path.rsplit("::").next()).or_insert(0) += 1;
    }
    names.retain(|name| {
        let count = counts.entry(name.rsplit("::").next()).or_insert(0);
        *count -= 1;
        *count < 0
    });
    names
}

/// The name that follows each stage's attribute in `text`, even in a comment or a macro. It leaves
/// out those that a macro's argument gives, and those with another macro on the line before.
fn guess_names(text: &str) -> Vec<&str> {
    let name_after = |(start, _)| {
        let code = text[start..].lines().filter_map(|it| it.split("//").next());
        let mut words = code.flat_map(words);
        words.nth(1).filter(|word| is_stage(word))?;
        words.find(|word| ["fn", "entry_point_name"].contains(word))?;
        let above = text[..start].rsplit('\n').nth(1).unwrap_or_default().trim();
        let above = above.strip_prefix("#[").and_then(|it| it.strip_suffix(']'));
        let is_macro = |name: &str| name != "cfg" && !is_inert(name);
        let has_macro = above
            .and_then(|it| self::words(it).next())
            .is_some_and(is_macro);
        (words.next()).filter(|name| !has_macro && !name.starts_with('$'))
    };
    text.match_indices("spirv").filter_map(name_after).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
    words.filter(|word| !word.is_empty())
}

/// Whether the attribute of this name neither removes nor renames a function.
fn is_inert(name: &str) -> bool {
    let all = "allow clippy deny doc expect feature inline macro_use must_use no_std rustfmt spirv spirv_std warn";
    all.split(' ').any(|inert| inert == name)
}

/// The last segment of the entry point's name in the module.
fn name_of<'a>(item: &Item<'a>) -> &'a str {
    let tokens = flat(stage_attribute(item).unwrap_or_default());
    let given = (tokens.windows(3)).find(|triple| triple[0].text == "entry_point_name");
    given.map_or(&item.name.text, |triple| triple[2].text.trim_matches('"'))
}

fn is_surely_compiled(item: &Item<'_>, cfgs: &[Cfg]) -> bool {
    let holds = |condition: &[Token]| {
        let known = ["all", "any", "not", "feature", "target_arch", "test"];
        let is_known = |token: &Token| {
            !token.text.starts_with(char::is_alphabetic) || known.contains(&&*token.text)
        };
        let text = item.file.text_of(condition);
        let expression = text.replace(['\n', '\r', '\t'], " ").parse::<CfgExpr>();
        flat(condition).into_iter().all(is_known) && expression.is_ok_and(|it| it.matches(cfgs))
    };
    let is_harmless = |attribute: &&[Token]| match attribute {
        [name, condition] if name.text == "cfg" => holds(&condition.inner),
        [name, ..] => is_inert(&name.text),
        [] => true,
    };
    // Around a function, this sets `no_std` and the like. On it, it may apply a macro.
    let is_cfg_attr = |it: &[Token]| it.first().is_some_and(|name| name.text == "cfg_attr");
    let outer = item.outer_attributes.iter().filter(|it| !is_cfg_attr(it));
    !item.name.text.starts_with("r#") && item.attributes.iter().chain(outer).all(is_harmless)
}

fn warning(item: &Item<'_>, style: Style) -> Diagnostic {
    let modules = item.module_path();
    let path = [&modules[..], &[&item.name.text]].concat().join("::");
    let is_generic =
        matches!(item.signature, [open, next, ..] if open.text == "<" && next.text != "'");
    let note = match is_generic {
        true => "a generic function has no code until it is called",
        false => "only a function that other crates can call is compiled",
    };
    let help = match modules.first() {
        _ if is_generic => {
            "remove its generic parameters; each entry point may call a generic function"
        }
        Some(name) => &format!("make it and every module around it `pub`, as in `pub mod {name};`"),
        None => "make it `pub`, and remove any `#[inline]`",
    };
    let title = format!("the entry point `{path}` is left out of the shader");
    let mut warning = render::diagnostic(DiagnosticLevel::Warning, &title, Some(&item.span()));
    warning.children = vec![render::note(note, None), render::help(help)];
    render::rendered(warning, style)
}
