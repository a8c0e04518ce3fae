//! rustc's incremental cache changes no byte and no message.

#[cfg(target_os = "linux")]
mod macros;
mod path_libraries;

use crate::support::{Printed, Project};

/// Each `{NAME}` is a place that an edit can change.
const SOURCE: &str = r#"#![no_std]
use spirv_std::spirv;
{lines}
const SCALE: u32 = {constant};
macro_rules! mix { ($a:expr, $b:expr) => { $a {macro} $b }; }

#[derive(Clone, Copy)]
struct Pair { low: {type}, high: u32 }

trait Weight { const OF: u32; }
impl Weight for Pair { const OF: u32 = {associated}; }

fn weigh<T: Weight, const N: usize>(all: [T; N]) -> u32 { T::OF {generic} all.len() as u32 }

#[inline({inline})]
fn shift(value: u32) -> u32 { let {warning} = 1; value >> {inlined} }

#[spirv(compute(threads({threads})))]
pub fn first(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [u32]) {
    let pair = Pair { low: out[0] as _, high: shift(out[1]) };
    out[2] = mix!(pair.low as u32, pair.high) * SCALE + weigh([pair; 3]);
}

#[spirv(compute(threads(1)))]
pub fn second(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [u32]) {
    out[0] = out.iter().map(|it| shift(*it) + helper::step(*it)).sum::<u32>(){error}; // {comment}
}
"#;

const HELPER: &str = "#![no_std]\npub fn step(value: u32) -> u32 { value + {dependency} }";

const PLACES: [(&str, [&str; 2]); 13] = [
    ("lines", ["", "\n\n"]),
    ("constant", ["3", "5"]),
    ("macro", ["^", "|"]),
    ("type", ["u32", "u8"]),
    ("associated", ["7", "11"]),
    ("generic", ["+", "*"]),
    ("inline", ["always", "never"]),
    ("warning", ["unused", "_unused"]),
    ("inlined", ["1", "2"]),
    ("threads", ["8", "16"]),
    ("error", ["", " + 1.0"]),
    ("comment", ["One.", "Two."]),
    ("dependency", ["13", "17"]),
];

/// With this, a module has its lines and its source.
const BUILD: &str = "build -q -o out --spirv-metadata full";

/// A small crate is compiled without the cache.
fn large(more: &str) -> Project {
    let project = Project::shader_with(more);
    project.write("src/padding.rs", "\n".repeat(64 << 10));
    project
}

fn project() -> Project {
    let project = large("helper.path = \"helper\"");
    let manifest = "[package]\nname = \"helper\"\nedition = \"2024\"";
    project.write("helper/Cargo.toml", manifest);
    write(&project, [false; PLACES.len()]);
    project
}

fn write(project: &Project, choices: [bool; PLACES.len()]) {
    for (path, template) in [("src/lib.rs", SOURCE), ("helper/src/lib.rs", HELPER)] {
        let mut text = template.to_owned();
        for ((name, values), choice) in PLACES.iter().zip(choices) {
            text = text.replace(&format!("{{{name}}}"), values[usize::from(choice)]);
        }
        project.write(path, text);
    }
}

/// The messages, and the module if there is one.
fn build(project: &Project, flags: &str) -> (String, Option<Vec<u8>>) {
    let built = project.gpu(&format!("{BUILD} {flags}")).assert();
    let has_built = built.get_output().status.success();
    (
        built.err(),
        has_built.then(|| project.bytes("out/shader.spv")),
    )
}

fn cache_files(project: &Project) -> Vec<std::path::PathBuf> {
    let all = walkdir::WalkDir::new(project.path("target/gpu-kiln/shaders"));
    let paths = all.into_iter().map(|it| it.unwrap().into_path());
    Vec::from_iter(
        paths.filter(|it| it.ends_with("dep-graph.bin") || it.ends_with("query-cache.bin")),
    )
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn after_random_edits_the_bytes_and_messages_are_those_of_a_build_without_it() {
    let (project, mut choices) = (project(), [false; PLACES.len()]);
    let mut edits = Vec::from_iter(0..PLACES.len());
    fastrand::Rng::with_seed(23).shuffle(&mut edits);
    assert!(build(&project, "").1.is_some());
    for index in edits {
        let (place, cache) = (PLACES[index].0, cache_files(&project));
        choices[index] ^= true;
        write(&project, choices);
        let (messages, module) = build(&project, "");
        assert_eq!(module.is_some(), place != "error", "{place}: {messages}");
        assert_eq!(
            cache_files(&project).len(),
            2,
            "{place}: {:?}",
            cache_files(&project)
        );
        assert_eq!(cache_files(&project) != cache, module.is_some(), "{place}");
        let clean = build(&project, "--no-fast-path");
        assert_eq!(messages, clean.0, "{place}");
        assert!(module == clean.1, "{place}");
        choices[index] &= place != "error";
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_damaged_cache_is_replaced() {
    let project = project();
    let expected = build(&project, "");
    for keeps_size_and_time in [false, true] {
        let edit = |from: &str, to: &str| build(project.edit("src/lib.rs", from, to), "");
        edit("One.", "Two.");
        for path in cache_files(&project) {
            let mut bytes = std::fs::read(&path).unwrap();
            let (half, path) = (bytes.len() / 2, path.to_str().unwrap());
            if keeps_size_and_time {
                bytes[half..].fill(0xff);
                project.write_keeping_time(path, bytes);
            } else {
                project.write(path, &bytes[..half]);
            }
        }
        let (messages, module) = edit("Two.", "One.");
        assert_eq!(messages, expected.0);
        assert!(module == expected.1, "{keeps_size_and_time}");
    }
}

/// The backend stops at `[false; 9]`. Only with the cache does rustc hand it this function.
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_small_function_that_only_the_host_calls_need_not_compile() {
    let project = large("");
    let source = project.text("src/lib.rs") + "pub fn none() -> [bool; 9] { [false; 9] }";
    let built = project.write("src/lib.rs", source).gpu("build -v").assert();
    built.success().says(&["without the incremental cache"]);
}
