//! A module depends on its source, settings and compiler, and on nothing else.

use crate::support::{Printed, Project, copy_dir, manifest, validate};
use fastrand::Rng;
use gpu_kiln::{Engine, Request};
use std::collections::BTreeMap;

/// Each needs a pass: an overflow check of a product does not link without one, and `runs-on` refuses
/// an infinity or a barrier after a bounds check.
const NEEDS_PASSES: &str = "tile[i] = data[i] * data[0];
    spirv_std::arch::workgroup_memory_barrier_with_group_sync();
    data[i] = (tile[63 - i] as f32).min(f32::INFINITY * data[1] as f32) as u32;";

const STATEMENTS: [&str; 5] = [
    "data[i] += N;",
    "data[i] = helper::mix(data[i], N);",
    "for k in 0..N { data[i] ^= data[k]; }",
    "if data[N] > 3 { return; }",
    "assert!(data[i] != N, \"not N\");",
];

/// Every one is tried, with a random choice from each list of [`MORE_SETTINGS`].
const SETTINGS: [&str; 6] = [
    "runs-on = ['wgpu']",
    "runs-on = ['web']\nemit = ['spirv', 'wgsl']\nspirv-metadata = 'full'",
    "runs-on = ['web']\ntarget = 'naga-wgsl'",
    "runs-on = ['wgpu']\nextra-args = ['--no-compact-ids']",
    "emit = ['spirv', 'wgsl']\nshader-panic-strategy = 'report'",
    "shader-panic-strategy = 'debug-printf'\nspirv-metadata = 'name-variables'",
];
const MORE_SETTINGS: [[&str; 2]; 2] =
    [["", "multimodule = true"], ["", "preserve-bindings = true"]];

fn random_crate(rng: &mut Rng) -> String {
    let mut source = "#![no_std]\n#![allow(unused)]\nuse spirv_std::spirv;\n".to_owned();
    for kernel in 0..rng.usize(2..4) {
        let mut body = String::new();
        for _ in 0..rng.usize(1..4) {
            let number = rng.u32(1..60).to_string();
            body += &rng.choice(STATEMENTS).unwrap().replace('N', &number);
        }
        source += &format!(
            "#[spirv(compute(threads(64)))]\npub fn k{kernel}(
    #[spirv(local_invocation_index)] i: u32,
    #[spirv(workgroup)] tile: &mut [u32; 64],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] data: &mut [u32],
) {{\n    let i = i as usize;\n    {}\n    {body}\n}}\n",
            if kernel == 0 { NEEDS_PASSES } else { "" }
        );
    }
    source
}

type Modules = BTreeMap<String, Vec<u8>>;

#[track_caller]
fn build(project: &Project, flags: &str) -> Modules {
    let command = project
        .remove("out")
        .gpu(&format!("build -v -o out {flags}"));
    command.assert().success().never_says("linked whole");
    let read = |name: String| (name.clone(), project.bytes(&format!("out/{name}")));
    let mut files: Modules = project.list("out").into_iter().map(read).collect();
    files.retain(|name, _| name.ends_with(".spv") || name.ends_with(".wgsl"));
    files
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_way_to_build_gives_the_same_bytes() {
    let (project, elsewhere) = (Project::new(), Project::new());
    let helper = "#![no_std]\npub fn mix(a: u32, b: u32) -> u32 { a * b + 1 }\n";
    project.package("helper", "", helper);
    let rng = &mut Rng::with_seed(20);
    let mut formats = ["json", "short", "json-render-diagnostics"].iter().cycle();
    for settings in SETTINGS {
        let more = MORE_SETTINGS.map(|choices| rng.choice(choices).unwrap());
        let settings = format!("{settings}\n{}", more.join("\n"));
        let tables = format!(
            "helper.path = 'helper'\n[package.metadata.rust-gpu.build]\n{settings}\n\
             [profile.release.package]\nshader.overflow-checks = true\nhelper.overflow-checks = true\n"
        );
        let source = random_crate(rng);
        let check = |way: &str, found: Modules, expected: &Modules| {
            assert!(found == *expected, "{way} differs:\n{settings}\n{source}");
        };

        // With a history: the first kernels' slices may come from the cache.
        project
            .write("Cargo.toml", manifest("shader", &tables))
            .write("src/lib.rs", source.replace("k1(", "before("));
        build(&project, "");
        let expected = &build(project.write("src/lib.rs", &source), "");
        assert!(!expected.is_empty());
        for (name, _) in expected
            .iter()
            .filter(|(_, it)| it.starts_with(b"\x03\x02"))
        {
            validate(&project.path("out").join(name));
        }
        check("no cache", build(&project, "--no-fast-path"), expected);

        // Another folder, with one core and other messages. Its release profile is set up for the host.
        copy_dir(project.root(), elsewhere.root());
        let for_host = "[profile.release]\ndebug = true\ndebug-assertions = true";
        elsewhere.write("Cargo.toml", manifest("shader", &(tables + for_host)));
        let flags = format!("-j1 --message-format {}", formats.next().unwrap());
        check(&flags, build(&elsewhere, &flags), expected);

        let mut request = Request::new(project.root());
        request.target_dir = Some(project.path("target/library"));
        let engine = Engine::new(request).unwrap();
        let modules = engine
            .compile(&engine.resolve().unwrap()[0])
            .unwrap()
            .modules;
        let contents = Vec::from_iter(modules.into_iter().flat_map(|module| {
            (module.spirv.into_iter()).chain(module.wgsl.map(String::into_bytes))
        }));
        // A file of WGSL also has a checksum as its last line.
        let is_same = |(file, own): (&Vec<u8>, &Vec<u8>)| {
            (file.strip_prefix(&own[..]))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(b"\n//"))
        };
        assert_eq!(contents.len(), expected.len(), "{settings}");
        assert!(expected.values().zip(&contents).all(is_same), "{settings}");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_wgsl_target_gives_the_wgsl_of_emit_and_keeps_its_cfg() {
    let project = Project::shader_with("[profile.release.package.shader]\noverflow-checks = true");
    let source = random_crate(&mut Rng::with_seed(1)).replace("helper::mix", "u32::max");
    project.write("src/lib.rs", &source);
    assert!(build(&project, "--target naga-wgsl") == build(&project, "--emit wgsl"));

    let guard = "#[cfg(not(target_env = \"naga-wgsl\"))]\ncompile_error!(\"not WGSL\");";
    build(
        project.write("src/lib.rs", source + guard),
        "--target naga-wgsl",
    );
    project.gpu("build").assert().failure().says(&["not WGSL"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_a_backend_argument_prints_is_shown_also_from_the_cache() {
    let project = Project::shader();
    for (flags, slices) in [("", "Slices 1 of 1"), ("--runs-on vulkan", "Slices 0 of 1")] {
        let build = project.gpu(&format!("build -v {flags}"));
        let build = build.env("RUSTGPU_CODEGEN_ARGS", "--disassemble-globals");
        build
            .assert()
            .success()
            .says(&[slices, "OpEntryPoint Fragment"]);
    }
}
