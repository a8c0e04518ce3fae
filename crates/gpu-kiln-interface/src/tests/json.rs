//! The JSON reader.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::*;

/// Written by the first release. Never regenerate it.
const FORMAT_1: &str = include_str!("interface-format-1.json");

#[test]
fn format_1_is_still_read_whole() {
    let interface = Interface::from_json(FORMAT_1).unwrap();
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(parse(&interface.to_json()), parse(FORMAT_1));
    let windows = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    assert_eq!(Interface::from_json(&windows), Ok(interface));
}

#[test]
fn a_later_format_asks_for_an_update() {
    let later = Interface::from_json(r#"{"format": 2, "entry_points": "changed"}"#);
    assert_eq!(later, Err(Error::UnknownFormat(2)));
}

#[test]
fn input_beyond_the_limits_is_refused() {
    let nested = |depth| (0..depth).fold(F32, |ty, _| structure("S", &[("f", 0, ty)]));
    let read = |interface: Interface| Interface::from_json(&interface.to_json());
    assert!(read(kernel(&[nested(limits::TYPE_DEPTH)])).is_ok());

    let entries = (0..=limits::ENTRY_POINTS).map(|n| entry(Stage::Miss, &n.to_string()));
    for interface in [
        kernel(&[nested(limits::TYPE_DEPTH + 1)]),
        kernel(&[array(F32, Some(u32::MAX), 4)]),
        kernel(&[structure(&"n".repeat(limits::NAME_BYTES + 1), &[])]),
        shader(entries.collect::<Vec<_>>()),
    ] {
        assert!(matches!(read(interface), Err(Error::Limit { .. })));
    }
    let endless = format!(r#"{{"format": 1, "entry_points": {}"#, "[".repeat(100_000));
    assert!(Interface::from_json(&endless).is_err());
}

/// JSON pointers to everything in `value`.
fn pointers(value: &Value, path: String, out: &mut Vec<String>) {
    match value {
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(n, v)| pointers(v, format!("{path}/{n}"), out)),
        Value::Object(items) => items
            .iter()
            .for_each(|(k, v)| pointers(v, format!("{path}/{k}"), out)),
        _ => {}
    }
    out.push(path);
}

/// Everything that the tool does with an interface that it has read.
pub fn use_in_every_way(interface: &Interface, other: &Interface) {
    assert_eq!(
        Interface::from_json(&interface.to_json()).as_ref(),
        Ok(interface)
    );
    assert_eq!(interface.incompatibilities(interface), []);
    let findings = [
        interface.incompatibilities(other),
        other.incompatibilities(interface),
    ];
    for finding in findings.concat() {
        assert!(finding.to_string().ends_with("rebuild the app"));
    }
    assert!(!interface.to_string().contains('\u{1b}'));
    if let Ok(rust) = interface.to_rust(&[], &BindingOptions::default()) {
        assert!(rust.ends_with("\n}\n"));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_interface_survives_json(interface in arbitrary::interface()) {
        prop_assert_eq!(Interface::from_json(&interface.to_json()), Ok(interface));
    }

    #[test]
    fn changed_values_give_an_error_or_a_usable_interface(
        changes in proptest::collection::vec((any::<Index>(), select(&[0, 1, 3, 255, 1 << 29, 1 << 30, u32::MAX][..])), 1..6),
    ) {
        let mut json: Value = serde_json::from_str(FORMAT_1).unwrap();
        let mut all = Vec::new();
        pointers(&json, String::new(), &mut all);
        all.retain(|pointer| json.pointer(pointer).unwrap().is_number());
        for (index, number) in changes {
            *json.pointer_mut(&all[index.index(all.len())]).unwrap() = json!(number);
        }
        if let Ok(interface) = Interface::from_json(&json.to_string()) {
            use_in_every_way(&interface, &Interface::from_json(FORMAT_1).unwrap());
        }
    }

    #[test]
    fn text_with_a_piece_cut_out_gives_an_error_or_a_usable_interface(start: Index, length in 1..400_usize) {
        let start = start.index(FORMAT_1.len());
        let end = FORMAT_1.len().min(start + length);
        if let Ok(interface) = Interface::from_json(&[&FORMAT_1[..start], &FORMAT_1[end..]].concat()) {
            use_in_every_way(&interface, &Interface::from_json(FORMAT_1).unwrap());
        }
    }
}
