//! Generated text. That it compiles and runs is tested on the real backend.

use proc_macro2::{TokenStream, TokenTree};
use proptest::prelude::*;

use super::*;

fn rust(interface: &Interface, settings: &str) -> Result<String, Error> {
    interface.to_rust(&[], &serde_json::from_str(settings).unwrap())
}

/// Each expected piece must appear, with comments and spacing left out of account.
#[track_caller]
fn check(interface: &Interface, settings: &str, expected: &[&str]) {
    let text = rust(interface, settings).unwrap();
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("//"));
    let bare = lines.collect::<Vec<_>>().join(" ");
    for piece in expected {
        assert!(bare.contains(piece), "no `{piece}` in:\n{text}");
    }
}

#[test]
fn gaps_and_tails_are_padded() {
    let ty = structure("P", &[("a", 0, F32), ("b", 16, vec(4)), ("c", 32, U32)]);
    let fields =
        "pub a: f32, pub _pad4: [u8; 12], pub b: [f32; 4], pub c: u32, pub _pad36: [u8; 12], }";
    check(&kernel(&[ty]), "{}", &[fields, "P, size 48;"]);
}

#[test]
fn a_stride_gives_the_size_everywhere() {
    let ty = structure("P", &[("a", 0, F32)]);
    let interface = kernel(&[ty.clone(), array(ty, None, 64)]);
    check(
        &interface,
        "{}",
        &["P, size 64;", "Buffer<types::P>", "Buffer<[types::P]>"],
    );
}

#[test]
fn glam_is_used_only_where_its_alignment_fits() {
    let ty = structure(
        "P",
        &[("a", 0, vec(4)), ("b", 20, vec(4)), ("c", 36, vec(3))],
    );
    let fields = ["a: rt::glam::Vec4", "b: [f32; 4]", "c: rt::glam::Vec3"];
    check(&kernel(&[ty]), r#"{"glam": true}"#, &fields);
}

#[test]
fn names_become_distinct_identifiers() {
    let fields = [
        ("type", 0, U32),
        ("self", 4, U32),
        ("0", 8, U32),
        ("fooBar", 12, U32),
        ("foo_bar", 16, U32),
        ("größe", 20, U32),
    ];
    let named = |name| structure(name, &fields);
    let interface = kernel(&["a::P", "b::P", "util::Pair<x::Y, f32>", "(u32, u32)"].map(named));
    let expected = [
        "struct AP {",
        "struct BP {",
        "struct PairYF32 {",
        "struct TupleU32U32 {",
        "pub r#type: u32, pub self_: u32, pub field_0: u32, pub foo_bar: u32, pub foo_bar_2: u32, pub größe",
    ];
    check(&interface, "{}", &expected);
}

#[test]
fn what_has_no_name_is_numbered_and_checked_by_its_size() {
    let pair = structure("Pair", &[("", 0, U32), ("", 4, U32)]);
    let mut interface = kernel(&[pair.clone(), structure("Outer", &[("pair", 0, pair)])]);
    interface.entry_points[0].bindings[1].name.clear();
    let names = ["pub field_0: u32, pub field_1: u32", "pub binding_1: &"];
    check(&interface, "{}", &names);
    let settings = r#"{"types": {"Pair": "crate::Pair", "Outer": "crate::Outer"}}"#;
    let sizes = ["Pair\", size 8..=8; }", "(.pair): offset 0, size 8..=8;"];
    check(&interface, settings, &sizes);
}

#[test]
fn an_unbounded_array_takes_its_length_from_the_setting() {
    let mut interface = kernel(&[U32]);
    interface.entry_points[0].bindings[0].count = Count::Unbounded;
    check(&interface, "{}", &["Count::Unbounded", "Buffer<u32>],"]);
    let settings = r#"{"array-lengths": {"buffer0": 6}}"#;
    check(
        &interface,
        settings,
        &["Count::Array(6)", "Buffer<u32>; 6],"],
    );
}

#[test]
fn a_fragment_shader_is_paired_with_the_vertex_shader_most_like_it() {
    let vs = |name| entry(Stage::Vertex, name);
    let fs = |name| entry(Stage::Fragment, name);
    let interface = shader([
        vs("sky::vs"),
        fs("sky::fs"),
        vs("vs_ui"),
        fs("fs_ui"),
        vs("depth"),
    ]);
    let expected = [
        "&[entry_points::SKY_VS, entry_points::SKY_FS]",
        "&[entry_points::VS_UI, entry_points::FS_UI]",
        "&[entry_points::DEPTH]",
    ];
    check(&interface, "{}", &expected);
    let settings = r#"{"pipelines": {"mixed": ["fs_ui", "depth"]}}"#;
    check(
        &interface,
        settings,
        &["mod mixed", "&[entry_points::DEPTH, entry_points::FS_UI]"],
    );
}

#[test]
fn a_setting_that_names_nothing_is_refused_with_the_choices() {
    let interface = kernel(&[pair("a::P"), pair("b::P")]);
    for (settings, expected) in [
        (
            r#"{"dynamic_offsets": ["bufer0"]}"#,
            r#"buffers: ["buffer0", "buffer1"]"#,
        ),
        (
            r#"{"non-filtering": ["buffer0"]}"#,
            "not one of the shader's sampled images",
        ),
        (r#"{"types": {"Q": "Q"}}"#, r#"it has {"a::P", "b::P"}"#),
        (r#"{"types": {"P": "P"}}"#, "could be any of"),
        (r#"{"types": {"a::P": "P; fn x() {}"}}"#, "is not a path"),
        (
            r#"{"pipelines": {"p": ["mian"]}}"#,
            r#"the entry points are ["main"]"#,
        ),
    ] {
        let message = rust(&interface, settings).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    check(
        &interface,
        r#"{"dynamic-offsets": ["main::buffer1"]}"#,
        &["BindGroup<1>"],
    );

    fn pair(name: &str) -> Type {
        structure(name, &[("a", 0, F32), ("b", 4, F32)])
    }
}

#[test]
fn overlapping_fields_are_refused() {
    let ty = structure("P", &[("a", 0, vec(4)), ("b", 8, F32)]);
    let message = rust(&kernel(&[ty]), "{}").unwrap_err().to_string();
    assert!(message.contains("overlaps"), "{message}");
}

#[test]
fn the_listed_keys_are_those_that_are_read() {
    let value = serde_json::to_value(BindingOptions::default()).unwrap();
    let mut listed: Vec<_> = BindingOptions::KEYS.iter().map(|(key, _)| *key).collect();
    let mut read: Vec<_> = value.as_object().unwrap().keys().collect();
    listed.sort_unstable();
    read.sort_unstable();
    assert_eq!(read, listed);
}

/// The text's tokens with each word and literal replaced by one letter.
fn skeleton(tokens: TokenStream) -> String {
    let token = |token| match token {
        TokenTree::Group(group) => {
            format!("({:?} {})", group.delimiter(), skeleton(group.stream()))
        }
        TokenTree::Punct(punct) => punct.to_string(),
        TokenTree::Ident(_) => "w".into(),
        TokenTree::Literal(_) => "l".into(),
    };
    tokens.into_iter().map(token).collect()
}

const HOSTILE: &[&str] = &[
    "\"; fn evil() {} \"",
    "a\n}\nfn evil() {",
    "a\r\"#*/ /* {",
    "../..",
    "-rf",
    "\\",
    "`\u{202e}\u{0}\u{1b}[2J",
    "{0} $x",
    "Self",
    "_",
    "²",
];

proptest! {
    #![proptest_config(seeded(8))]

    /// Whatever the names are, the file has the same tokens in the same places.
    #[test]
    fn hostile_names_stay_text(interface in arbitrary::interface()) {
        let generate = |text: &str| {
            let mut interface = interface.clone();
            arbitrary::rename(&mut interface, &mut |name| name.insert_str(0, text));
            interface.entry_points[0].name = text.into();
            interface.capabilities.insert(text.into());
            let module = ModuleCode {
                name: text,
                spirv: Some(b"\"\\\n\0"),
                wgsl: Some(&text.replace('\n', " ")),
                entry_points: std::vec![(Stage::Compute, text, Some(text))],
            };
            let rust = interface.to_rust(&[module], &BindingOptions::default()).unwrap();
            assert!(!rust.contains(['\r', '\0', '\u{1b}', '\u{202e}']), "{text:?}");
            assert!(!interface.to_string().contains(['\r', '\u{1b}']), "{text:?}");
            skeleton(rust.parse().unwrap())
        };
        let harmless = generate("harmless");
        for text in HOSTILE {
            prop_assert!(generate(text) == harmless, "{:?} changed the tokens", text);
        }
    }
}
