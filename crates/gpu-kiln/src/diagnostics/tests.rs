//! The rules, on diagnostics that are written out here. `tests/it/errors` has the compiler's own.

use super::render::{self, location};
use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::path::Path;

const SOURCE: &str = "#![no_std]\nfn f(a: u32) -> u32 {\n    a.checked_mul(2).unwrap_or(0)\n}\n";
const MANIFEST: &str = "[package]\nname = \"shader\"\n\n[dependencies]\nspirv-std = \"0.9\"\n";

fn file(name: &str, text: &str) -> SourceFile {
    SourceFile::new(name.to_owned(), text.to_owned())
}

/// A shader with these dependencies, each of which depends on the next.
fn project(dependencies: &[(&str, &str)]) -> Project {
    let mut packages: Vec<Package> = Vec::new();
    for (name, version) in [&[("shader", "0.1.0")], dependencies].concat() {
        packages.push(Package {
            name: name.to_owned(),
            version: version.parse().unwrap(),
            manifest: packages.is_empty().then(|| "Cargo.toml".to_owned()),
            dependent: packages.last().map(|package| package.name.clone()),
            features: Vec::new(),
        });
    }
    Project {
        package: "shader".to_owned(),
        crate_root: "src/lib.rs".to_owned(),
        shader_manifest: "Cargo.toml".to_owned(),
        files: vec![file("src/lib.rs", SOURCE), file("Cargo.toml", MANIFEST)],
        packages,
        ..Project::default()
    }
}

/// The span of `text` in a file `name` that holds [`SOURCE`].
fn span(name: &str, text: &str) -> DiagnosticSpan {
    let start = SOURCE.find(text).unwrap();
    file(name, SOURCE).span(start..start + text.len())
}

fn error(message: &str, span: Option<DiagnosticSpan>) -> Diagnostic {
    let error = render::diagnostic(DiagnosticLevel::Error, message, span.as_ref());
    render::rendered(error, Style::default())
}

/// An error in `core`, which the user's `f` reaches through the marked `call`.
fn error_in_core(message: &str, call: &str) -> Diagnostic {
    let mut error = error(message, Some(span("/core/num.rs", "fn")));
    let note = |text, span| render::diagnostic(DiagnosticLevel::Note, text, Some(&span));
    error.children = vec![
        note("used from within `<u32>::g`", span("/core/num.rs", "fn")),
        note("called by `shader::f`", span("src/lib.rs", call)),
    ];
    error
}

/// Checks the text that is shown for `errors`.
#[track_caller]
fn check(errors: &[Diagnostic], project: &Project, expected: &str) {
    let shown = explain(errors, project).into_iter();
    let shown: String = shown.filter_map(|error| error.rendered).collect();
    assert_eq!(shown.trim(), expected.trim(), "\n{shown}");
}

#[test]
fn errors_that_no_rule_knows_are_returned_as_they_are() {
    let errors = [
        error("a new message", Some(span("src/lib.rs", "unwrap_or"))),
        error("a new message", Some(span("src/lib.rs", "checked_mul"))),
        error("one with no location", None),
    ];
    assert_eq!(explain(&errors, &project(&[])), errors);
}

#[test]
fn an_unknown_error_in_a_library_leads_with_the_users_line_and_keeps_its_notes() {
    check(
        &[error_in_core("a new message", "unwrap_or(0)")],
        &project(&[]),
        "
error: a new message
 --> src/lib.rs:3:22
  |
3 |     a.checked_mul(2).unwrap_or(0)
  |                      ^^^^^^^^^^^^
  |
  = note: it arises at /core/num.rs:2:1
  = note: used from within `<u32>::g` at /core/num.rs:2:1
  = note: called by `shader::f` at src/lib.rs:3:22",
    );
}

#[test]
fn one_expression_gives_one_error_in_any_order() {
    let mut errors = [
        error_in_core("cannot cast between pointer types", "checked_mul(2)"),
        error_in_core("unsupported constant of type `u128`", "checked_mul(2)"),
        error_in_core("unsupported constant of type `u128`", "checked_mul(2)"),
    ];
    for _ in 0..errors.len() {
        errors.rotate_left(1);
        let [shown] = &explain(&errors, &project(&[]))[..] else {
            panic!("{errors:#?}")
        };
        assert!(shown.message.contains("128-bit"));
    }
}

#[test]
fn a_libm_that_is_too_new_gets_the_command_that_locks_an_older_one() {
    let missing = |name| format!("missing libm intrinsic _ZN4libm, which is libm::{name}");
    let errors = ["sqrt", "sin"].map(|name| error(&missing(name), None));
    check(
        &errors,
        &project(&[("spirv-std", "0.9.0"), ("libm", "0.2.16")]),
        "
error: libm 0.2.16 is too new for spirv-std 0.9.0
 --> Cargo.toml:5:1
  |
5 | spirv-std = \"0.9\"
  | ^^^^^^^^^^^^^^^^^
  |
  = note: the compiler says: missing libm intrinsic _ZN4libm, which is libm::sqrt
  = help: run `cargo update libm@0.2.16 --precise 0.2.8`, or move to a newer spirv-std",
    );
    // With a libm that fits, the function is at fault.
    let fitting = project(&[("spirv-std", "0.9.0"), ("libm", "0.2.8")]);
    let shown = explain(&errors, &fitting);
    assert_eq!(shown.len(), 2);
    assert!(shown[0].message.contains("no instruction for `libm::sqrt`"));
}

#[test]
fn paths_lose_their_brackets_and_are_absolute_if_need_be() {
    let root = Path::new("/project");
    let absolute = root.join("src/lib.rs").display().to_string();
    for (name, root, expected) in [
        ("<src/lib.rs>", None, "src/lib.rs"),
        ("<src/lib.rs>", Some(root), &absolute),
        ("src/lib.rs", Some(root), &absolute),
        ("<built-in>", Some(root), "<built-in>"),
    ] {
        let mut error = error("in other/src/lib.rs:2", Some(span(name, "fn")));
        fix_paths(&mut error, root);
        assert_eq!(location(&error.spans[0]), format!("{expected}:2:1"));
        let start = format!("error: in other/src/lib.rs:2\n --> {expected}:2:1\n");
        assert!(error.rendered.unwrap().starts_with(&start), "{name}");
    }
}

/// The entry points of `source` that get a warning, if only `main` is linked and the feature `on` is set.
fn warned_of(source: &str) -> Vec<String> {
    let source = source.replace('@', "#[spirv(fragment)]");
    let files = [file("src/lib.rs", &source)];
    let warnings = left_out(&files, &["feature=\"on\""], &["main"], Style::default());
    let name = |warning: &Diagnostic| raw::quoted(&warning.message).unwrap().to_owned();
    warnings.iter().map(name).collect()
}

#[test]
fn only_an_entry_point_that_is_surely_compiled_is_missed() {
    for (source, expected) in [
        ("@ pub fn main() {}", &[][..]),
        ("@ pub fn main() {} mod a { @ fn main() {} }", &["a::main"]),
        ("mod a { mod b { @ fn c() {} } }", &["a::b::c"]),
        ("#[cfg(feature = \"on\")] mod a { @ fn b() {} }", &["a::b"]),
        ("#[cfg(feature = \"off\")] mod a { @ fn b() {} }", &[]),
        ("#[cfg(not(from_a_build_script))] @ fn a() {}", &[]),
        ("#[cfg(test)] mod tests { @ fn a() {} }", &[]),
        ("#[renames] @ fn a() {}", &[]),
        ("macro_rules! m { () => { @ fn a() {} } }", &[]),
        ("@ /// Not fn main.\nfn a() {}", &["a"]),
        (
            "#![cfg_attr(a, no_std)] #[spirv_std :: spirv ( vertex )]fn\ta() {}",
            &["a"],
        ),
        ("#[cfg_attr(a, renames)] @ fn a() {}", &[]),
        (
            "#[spirv(vertex(entry_point_name = \"b\"))] fn main() {}",
            &["main"],
        ),
        ("@ fn a() { (", &[]),
        ("#[derive(Clone)] struct A;\n@ fn a() {}", &["a"]),
        ("#[inline]\n@ fn a() {}", &["a"]),
        ("/* /* */ @ fn a() {} */ // @ fn b() {}", &[]),
        ("const S: &str = r#\"\" @ fn a() {}\"#;", &[]),
        (
            "#[spirv(vertex(entry_point_name = \"main\"))] fn a() {}",
            &[],
        ),
    ] {
        assert_eq!(warned_of(source), expected, "{source}");
    }
}

/// The warning for the one entry point of `source`, from its second line on.
fn warning_for(source: &str) -> String {
    let warnings = left_out(&[file("src/lib.rs", source)], &[], &[], Style::default());
    let text = warnings[0].rendered.as_deref().unwrap();
    text.split_once('\n').unwrap().1.to_owned()
}

#[test]
fn a_file_as_an_editor_saves_it_gives_the_same_line_and_column() {
    let source = "#[spirv(fragment)] fn a() {}\n/// It's \"quoted\nfn b() {}\n";
    let expected = warning_for(source);
    assert!(expected.starts_with(" --> src/lib.rs:1:23\n"), "{expected}");
    assert_eq!(warning_for(&source.replace('\n', "\r\n")), expected);
    assert_eq!(warning_for(&format!("\u{feff}{source}")), expected);
    assert_eq!(
        warning_for(&format!("#!/bin/it's (é\n{source}")),
        warning_for(&format!("\n{source}"))
    );
}

#[test]
fn carets_stand_under_their_code_after_tabs_and_wide_characters() {
    let warning = warning_for("#[spirv(fragment)]\n\t/* 頂点 */ fn 描く() {}");
    let expected = "
 --> src/lib.rs:2:14
  |
2 |     /* 頂点 */ fn 描く() {}
  |                   ^^^^
";
    assert!(warning.starts_with(&expected[1..]), "{warning}");
}

/// Text made of Rust's tokens, which need not balance.
fn broken_source() -> impl Strategy<Value = String> {
    let parts = "#[spirv(fragment)] #[cfg( fn struct mod impl const r# pub a é 1 ( ) [ ] { } < > , : ; = \
                 ' \" \\ /* */ // /// # ! \n \r\n \t \u{feff} () {} (a:é,) {a:[é]}";
    let part = proptest::sample::select(Vec::from_iter(parts.split(' ')));
    let spaced = (part, any::<bool>());
    let spaced = spaced.prop_map(|(part, space)| format!("{part}{}", if space { " " } else { "" }));
    proptest::collection::vec(spaced, 0..30).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Errors are explained for source that does not parse, too.
    #[test]
    fn items_are_found_where_they_stand_in_any_text(text in broken_source()) {
        let file = file("src/lib.rs", &text);
        for item in file.items() {
            let span = item.span();
            let marked = &text[span.byte_start as usize..span.byte_end as usize];
            prop_assert!(item.name.text.starts_with(marked));
            for member in item.members() {
                prop_assert_eq!(member.span(&file).byte_start as usize, member.name.bytes.start);
            }
        }
        left_out(&[file], &[], &[], Style::default());
    }
}
