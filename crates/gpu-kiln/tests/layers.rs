//! Guards the layers of `docs/architecture.md`: a module may name only those below it.

use proc_macro2::{TokenStream, TokenTree};
use std::path::Path;

/// From the top down. `prebuilt` only re-exports.
const LAYERS: &[&str] = &[
    "prebuilt",
    "ops",
    "bundle",
    "link",
    "compile",
    "diagnostics",
    "backend",
    "store",
    "shim",
    "toolchain",
    "resolve",
    "cargo",
    "fingerprint",
    "cache",
    "config",
    "util",
];

/// The items of the crate's root that `tokens` names, in a module that is `depth` below the root.
fn root_names(tokens: TokenStream, depth: usize, found: &mut Vec<String>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is = |index: usize, text: &str| {
        tokens
            .get(index)
            .is_some_and(|token| token.to_string() == text)
    };
    let is_segment =
        |index: usize, name: &str| is(index, name) && is(index + 1, ":") && is(index + 2, ":");
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = index >= 2 && is(index - 2, "mod");
            root_names(group.stream(), depth + usize::from(is_module), found);
        }
        let supers = (0..)
            .take_while(|step| is_segment(index + 3 * step, "super"))
            .count();
        let name = match supers {
            0 if is_segment(index, "crate") => tokens.get(index + 3),
            _ if supers == depth => tokens.get(index + 3 * supers),
            _ => None,
        };
        match name {
            Some(TokenTree::Group(list)) => {
                let items: Vec<TokenTree> = list.stream().into_iter().collect();
                let firsts = items
                    .split(|token| token.to_string() == ",")
                    .filter_map(<[_]>::first);
                found.extend(firsts.map(ToString::to_string));
            }
            other => found.extend(other.map(ToString::to_string)),
        }
    }
}

/// What the file at `path`, from `src`, names that is not in its own layer or below.
fn upward_names(path: &Path, source: &str) -> Vec<String> {
    let module = path.with_extension("");
    let depth = module.iter().filter(|part| *part != "mod").count();
    let layer = module.iter().next().unwrap();
    let own = LAYERS.iter().position(|name| *name == layer);
    let allowed = &LAYERS[own.unwrap_or_else(|| panic!("{layer:?} is in no layer"))..];
    let mut found = Vec::new();
    root_names(source.parse().unwrap(), depth, &mut found);
    found.retain(|name| !allowed.contains(&name.as_str()));
    found
}

#[test]
fn no_module_imports_from_a_higher_layer() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for entry in walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&src).unwrap();
        if path.extension().is_some_and(|extension| extension == "rs")
            && path != Path::new("lib.rs")
        {
            let names = upward_names(path, &std::fs::read_to_string(entry.path()).unwrap());
            faults.extend(
                names
                    .iter()
                    .map(|name| format!("{} names `crate::{name}`", path.display())),
            );
        }
    }
    assert_eq!(faults, [""; 0]);
}

/// The table at the top of `link/mod.rs` orders its files, so that they form no cycle.
#[test]
fn no_file_of_link_imports_from_its_own_row_or_a_higher_one() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/link");
    let table = std::fs::read_to_string(dir.join("mod.rs")).unwrap();
    let cells = table.lines().filter_map(|line| line.split('|').nth(1));
    let rows = Vec::from_iter(cells.map(|cell| Vec::from_iter(cell.split('`').skip(1).step_by(2))));
    let row_of = |name: &str| rows.iter().position(|row| row.contains(&name));
    for entry in walkdir::WalkDir::new(&dir).into_iter().map(Result::unwrap) {
        let module = entry.path().strip_prefix(&dir).unwrap().with_extension("");
        let own = module.iter().next().and_then(|it| it.to_str());
        let Some(own) = own.filter(|own| *own != "mod" && entry.path().is_file()) else {
            continue;
        };
        let row = row_of(own).unwrap_or_else(|| panic!("`{own}` is in no row"));
        let source = std::fs::read_to_string(entry.path()).unwrap();
        // With `link` as the root, its files are found as the layers are.
        let source = source.replace("crate::link::", "\0").replace("crate::", "");
        let depth = module.iter().filter(|part| *part != "mod").count();
        let mut found = Vec::new();
        root_names(
            source.replace('\0', "crate::").parse().unwrap(),
            depth,
            &mut found,
        );
        found.retain(|name| name != own && row_of(name).is_none_or(|other| other <= row));
        assert_eq!(found, [""; 0], "{module:?}");
    }
}

#[test]
fn every_spelling_of_an_upward_import_is_found() {
    for (source, expected) in [
        (
            "use crate::{util::{a, b}, ops::Engine, cache};",
            &["ops"][..],
        ),
        ("fn f() { println!(\"{}\", crate::link::X); }", &["link"]),
        ("use crate::Plan;", &["Plan"]),
        ("use super::super::bundle; use super::lock;", &["bundle"]),
        ("mod tests { use super::super::Entry; }", &[]),
        ("/// See [`crate::Engine`].\npub(crate) fn f() {}", &[]),
    ] {
        assert_eq!(
            upward_names(Path::new("cache/gc.rs"), source),
            expected,
            "{source}"
        );
    }
}
