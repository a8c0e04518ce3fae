//! The bundle reader on bad input. Every run tries the same cases.

use super::Bundle;
use super::Labels;
use super::discovered::Discovered;
use super::file::{SIZE_LIMITS, fuzz};
use super::source::Source;
use crate::compile::BuiltWith;
use crate::fingerprint::Inputs;
use crate::link::{EntryPoint, Module, Origin, Shaders};
use crate::store::archive::{Entries, SizeLimits};
use crate::store::{archive, limits};
use gpu_kiln_interface::{Interface, Stage};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use std::io::Write;
use tar::EntryType;

/// The head of a module with the compute shader `abc`.
const SPIRV: [u32; 9] = [0x0723_0203, 0x1_0500, 0, 2, 0, 0x4_000f, 5, 1, 0x63_6261];

fn shaders(name: &str, wgsl: &str) -> Shaders {
    Shaders {
        modules: vec![Module {
            name: name.to_owned(),
            spirv: Some(SPIRV.iter().flat_map(|word| word.to_le_bytes()).collect()),
            wgsl: Some(wgsl.to_owned()),
            entry_points: vec![EntryPoint {
                name: "abc".to_owned(),
                stage: Stage::Compute,
                wgsl_name: Some("abc".to_owned()),
            }],
        }],
        interface: Interface::default(),
        inputs: Inputs::default(),
        built_with: BuiltWith::default(),
        origin: Origin::Compiled,
    }
}

fn pack(shaders: &Shaders) -> crate::util::Result<Bundle> {
    Bundle::pack(
        Labels::default(),
        Source::default(),
        Discovered::default(),
        shaders,
    )
}

fn sample() -> Bundle {
    pack(&shaders("shader", "fn abc() {}")).unwrap()
}

fn entries() -> Entries {
    archive::unpack(sample().as_bytes(), SIZE_LIMITS).unwrap()
}

fn repack(entries: &Entries) -> Vec<u8> {
    let borrowed = entries
        .iter()
        .map(|(name, bytes)| (name.clone(), &bytes[..]));
    archive::pack(&borrowed.collect::<Vec<_>>()).unwrap()
}

fn with_manifest(change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut entries = entries();
    let mut manifest = serde_json::from_slice(&entries["bundle.json"]).unwrap();
    change(&mut manifest);
    entries.insert("bundle.json".to_owned(), manifest.to_string().into());
    repack(&entries)
}

/// A tar entry that no library would agree to write. `size` need not be the content's.
fn raw_entry(name: &str, kind: EntryType, size: u64, content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), content].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn plain_tar(entries: &Entries) -> Vec<u8> {
    let entry = |(name, content): (&String, &Vec<u8>)| {
        raw_entry(name, EntryType::Regular, content.len() as u64, content)
    };
    entries.iter().flat_map(entry).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn refused(bytes: Vec<u8>, reason: &str) {
    let message = Bundle::from_bytes(bytes).unwrap_err().to_string();
    assert!(message.contains(reason), "`{reason}` is not in: {message}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

#[test]
fn only_the_listed_plain_files_are_accepted() {
    let with = |entry: Vec<u8>| gzip(&[plain_tar(&entries()), entry].concat());
    Bundle::from_bytes(with(Vec::new())).unwrap();
    for name in ["../up", "/etc/x", "modules/../../x", "-rf", "a\"b\nc"] {
        let entry = raw_entry(name, EntryType::Regular, 1, b"x");
        refused(with(entry), "stray entry");
    }
    for kind in [
        EntryType::Symlink,
        EntryType::Link,
        EntryType::Directory,
        EntryType::Fifo,
        EntryType::GNULongName,
        EntryType::XHeader,
    ] {
        refused(with(raw_entry("x", kind, 0, b"")), "is not a plain file");
    }
    let again = raw_entry("modules/0.wgsl", EntryType::Regular, 1, b"x");
    refused(with(again), "is there twice");
    let joined = [sample().as_bytes(), sample().as_bytes()].concat();
    refused(joined, "data after its end");
}

#[test]
fn each_entry_must_be_there_and_whole() {
    for name in entries().keys() {
        let mut all = entries();
        all.get_mut(name).unwrap()[0] ^= 1;
        refused(repack(&all), &format!("its `{name}`"));
        all.remove(name);
        refused(repack(&all), &format!("it has no `{name}`"));
    }
}

#[test]
fn a_manifest_that_could_do_harm_is_refused() {
    for name in ["../x", "/x", "a\\b", "C:x", "a\nb", "", &"x".repeat(251)] {
        let bytes = with_manifest(|all| all["modules"][0]["name"] = name.into());
        refused(bytes, "cannot name a module's file");
    }
    let directive = "A\ncargo::rustc-link-arg=x";
    for (pointer, value, reason) in [
        (
            "/discovered/variables",
            json!({ directive: null }),
            "control",
        ),
        ("/discovered/files", json!({ directive: null }), "control"),
        ("/built_with/compiler", json!("\x1b[2J"), "control"),
        ("/source/package", json!("other"), "not the hash of"),
        ("/modules", json!([]), "lists no module"),
        ("/modules/0/entry_points", json!([]), "other entry points"),
        ("/format", json!(2), "needs a newer gpu-kiln"),
    ] {
        let bytes = with_manifest(|all| *all.pointer_mut(pointer).unwrap() = value);
        refused(bytes, reason);
    }
}

#[test]
fn what_is_over_a_limit_is_refused_before_it_is_read() {
    refused(
        vec![0; limits::BUNDLE_BYTES as usize + 1],
        "limit of 64 MiB",
    );
    // Only the header is there, so the reader cannot have got its answer by reading on.
    for size in [limits::ENTRY_BYTES + 1, 1 << 60] {
        let header = raw_entry("modules/0.spv", EntryType::Regular, size, b"");
        refused(gzip(&header), "limit of 64 MiB");
    }
    let empty = |index: usize| raw_entry(&index.to_string(), EntryType::Regular, 0, b"");
    let many: Vec<u8> = (0..=limits::ENTRIES).flat_map(empty).collect();
    refused(gzip(&many), "more than 10000 entries");

    let mut all = entries();
    let padding = vec![b' '; limits::MANIFEST_BYTES as usize];
    all.get_mut("bundle.json").unwrap().extend(padding);
    refused(repack(&all), "limit of 8 MiB");
    all.insert("bundle.json".to_owned(), vec![b'['; 100_000]);
    refused(repack(&all), "is invalid");

    let halves = Entries::from(["a", "b", "c"].map(|name| (name.to_owned(), vec![0; 1024])));
    let (entry, total) = (1024, 2048);
    let error = archive::unpack(&repack(&halves), SizeLimits { entry, total }).unwrap_err();
    assert!(
        error.to_string().contains("unpacked, it is larger"),
        "{error}"
    );
}

/// The pointer of every value in a JSON document.
fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    let escape = |key: &str| key.replace('~', "~0").replace('/', "~1");
    match value {
        Value::Object(map) => (map.iter())
            .for_each(|(key, value)| pointers(value, format!("{at}/{}", escape(key)), all)),
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(index, item)| pointers(item, format!("{at}/{index}"), all)),
        _ => {}
    }
    all.push(at);
}

fn any_json() -> impl Strategy<Value = Value> {
    prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        "[./\\\\\n\"a-]{0,6}".prop_map(Value::from),
        any::<Vec<String>>().prop_map(Value::from),
        any::<String>().prop_map(|key| json!({ key: null })),
    ]
}

fn is_a_file_name(name: &str) -> bool {
    let file = format!("{name}.spv");
    std::path::Path::new(&file).file_name() == Some(file.as_ref()) && !name.contains(['\n', '\\'])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_packed_is_read_back(name in "[a-z \"'.=é-]{1,20}", wgsl in any::<String>()) {
        let shaders = shaders(&name, &wgsl);
        let bytes = pack(&shaders).unwrap().as_bytes().to_vec();
        prop_assert_eq!(&bytes[..], pack(&shaders).unwrap().as_bytes().to_vec());
        prop_assert_eq!(Bundle::from_bytes(bytes).unwrap().modules, shaders.modules);
    }

    #[test]
    fn noise_is_refused(noise in any::<Vec<u8>>()) {
        fuzz(&noise);
        prop_assert!(Bundle::from_bytes(gzip(&noise)).is_err());
    }

    #[test]
    fn a_bundle_that_is_cut_short_is_refused(length in any::<Index>()) {
        let bytes = sample().as_bytes().to_vec();
        prop_assert!(Bundle::from_bytes(bytes[..length.index(bytes.len())].to_vec()).is_err());
    }

    #[test]
    fn damage_never_gives_other_code(
        flips in prop::collection::vec((any::<Index>(), 1..=255_u8), 1..4),
        is_inside in any::<bool>(),
    ) {
        let whole = sample();
        let mut bytes = if is_inside { plain_tar(&entries()) } else { whole.as_bytes().to_vec() };
        for (place, bits) in flips {
            *place.get_mut(&mut bytes) ^= bits;
        }
        fuzz(&bytes);
        if let Ok(read) = Bundle::from_bytes(if is_inside { gzip(&bytes) } else { bytes }) {
            let code = |module: &Module| (module.spirv.clone(), module.wgsl.clone());
            prop_assert!(read.modules.iter().map(code).eq(whole.modules.iter().map(code)));
            prop_assert_eq!(read.source_key(), whole.source_key());
        }
    }

    #[test]
    fn no_manifest_makes_a_path_of_a_name(place in any::<Index>(), value in any_json()) {
        let bytes = with_manifest(|manifest| {
            let mut all = vec!["/modules/0/name".to_owned(); 8];
            pointers(manifest, String::new(), &mut all);
            *manifest.pointer_mut(&all[place.index(all.len())]).unwrap() = value;
        });
        match Bundle::from_bytes(bytes) {
            Ok(read) => prop_assert!(read.modules.iter().all(|module| is_a_file_name(&module.name))),
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}
