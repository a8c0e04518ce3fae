//! Linking by slices: that little is linked, and that the result is that of a whole link.

mod hot_reload;
mod vortx;

use crate::support::running::Running;
use crate::support::{Printed, Project, disassemble, validate};
use gpu_kiln_spirv::{Passes, Stage};
use snapbox::cmd::OutputAssert;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A crate with `count` kernels. The even ones call `shared`, and each has a constant of its own.
fn kernels(count: usize) -> String {
    let kernel = |index: usize| {
        let call = if index.is_multiple_of(2) {
            "shared"
        } else {
            ""
        };
        format!(
            "#[spirv(compute(threads(1)))]\npub fn k{index}(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [f32]) {{\n    \
             out[1] = {call}(out[0]) + {index}.125;\n}}\n"
        )
    };
    let kernels: String = (0..count).map(kernel).collect();
    format!(
        "#![no_std]\n#![allow(unused)]\nuse spirv_std::spirv;\nfn shared(x: f32) -> f32 {{\n    x * 77.0\n}}\n{kernels}"
    )
}

fn project(count: usize, more: &str) -> Project {
    let project = Project::shader_with(more);
    project.write("src/lib.rs", kernels(count));
    project
}

fn build(project: &Project, flags: &str) -> OutputAssert {
    project.gpu(&format!("build -v -o out {flags}")).assert()
}

/// The names of what a successful build linked.
#[track_caller]
fn linked(project: &Project, flags: &str) -> Vec<String> {
    let log = build(project, flags)
        .success()
        .never_says("linked whole")
        .err();
    let mut names: Vec<String> = log
        .lines()
        .filter_map(|line| {
            Some(
                line.trim()
                    .strip_prefix("Linking ")?
                    .split(',')
                    .next()?
                    .to_owned(),
            )
        })
        .collect();
    names.sort();
    names
}

fn outputs(project: &Project) -> BTreeMap<String, Vec<u8>> {
    project
        .list("out")
        .into_iter()
        .map(|name| (name.clone(), project.bytes(&format!("out/{name}"))))
        .collect()
}

/// Has plain cargo and the backend link the crate whole, with rustc's `flags` for the last crate.
/// Returns the module, or the folder of the modules.
fn whole_link(project: &Project, settings: &str, flags: &str) -> PathBuf {
    let rustc = "rustc --lib --crate-type dylib --message-format json";
    let cargo = project.gpu(&format!("cargo {settings} -- {rustc} -- {flags}"));
    let printed = cargo.assert().success().out();
    let artifact = printed.lines().nth_back(1).unwrap();
    let artifact: serde_json::Value = serde_json::from_str(artifact).unwrap();
    let listing = project.json(artifact["filenames"][0].as_str().unwrap());
    match &listing["module"] {
        serde_json::Value::Object(paths) => {
            let first = PathBuf::from(paths.values().next().unwrap().as_str().unwrap());
            first.parent().unwrap().to_owned()
        }
        path => path.as_str().unwrap().into(),
    }
}

const MULTIPLE: &str = "-Cllvm-args=--module-output=multiple";

/// Asserts that the last build's single module is that of a whole link, or that each of its
/// modules is the canonical form of that link's.
#[track_caller]
fn assert_modules_equal(project: &Project, whole: &std::path::Path) {
    if whole.is_file() {
        return assert!(std::fs::read(whole).unwrap() == project.bytes("out/shader.spv"));
    }
    assert_eq!(differing_modules(project, whole), [""; 0]);
}

/// The modules of the last build that are not the canonical form of those in the folder `whole`.
#[track_caller]
fn differing_modules(project: &Project, whole: &std::path::Path) -> Vec<String> {
    let passes = Passes {
        canonical: true,
        ..Passes::default()
    };
    let mut sliced = outputs(project);
    sliced.retain(|name, _| name.ends_with(".spv"));
    assert_eq!(sliced.len(), whole.read_dir().unwrap().count());
    sliced.retain(|name, bytes| {
        let original = std::fs::read(whole.join(name)).unwrap();
        passes.run(Stage::AfterLink, &original).unwrap() != *bytes
    });
    sliced.into_keys().collect()
}

#[track_caller]
fn assert_equals_whole_link(project: &Project, flags: &str, rustc_flags: &str) {
    linked(project, flags);
    assert_modules_equal(project, &whole_link(project, "", rustc_flags));
}

fn slice_files(project: &Project) -> Vec<String> {
    let dirs = project
        .list("target/gpu-kiln")
        .into_iter()
        .map(|dir| format!("target/gpu-kiln/{dir}/slices"));
    dirs.flat_map(|dir| {
        project
            .list(&dir)
            .into_iter()
            .map(move |name| format!("{dir}/{name}"))
    })
    .collect()
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn an_edit_links_only_the_kernels_that_it_changes() {
    let project = project(4, "");
    let linked = || linked(&project, "--multimodule");
    assert_eq!(linked(), ["k0", "k1", "k2", "k3"]);
    project.edit("src/lib.rs", "1.125;", "\n\n1.625;");
    assert_eq!(linked(), ["k1"]);
    project.assert_constant("out/k1.spv", 1.625);
    project.edit("src/lib.rs", "77.0", "78.0");
    assert_eq!(linked(), ["k0", "k2"]);
    project.edit(
        "src/lib.rs",
        "fn shared",
        "// Moves every line.\nfn unused() -> u32 { 5 }\nfn shared",
    );
    assert_eq!(linked(), [""; 0]);
    project.edit("src/lib.rs", "78.0", "77.0");
    assert_eq!(linked(), [""; 0]);

    // The bytes are those of a build with no history, on one core.
    let incremental = outputs(&project);
    build(project.remove("target").remove("out"), "--multimodule -j1").success();
    assert!(incremental == outputs(&project));
    assert_equals_whole_link(&project, "--multimodule", MULTIPLE);

    assert_equals_whole_link(&project, "", "");
    project.edit("src/lib.rs", "fn shared", "// And again.\nfn shared");
    assert_eq!(self::linked(&project, ""), [""; 0]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn entry_points_of_dependencies_and_capabilities_are_those_of_a_whole_link() {
    let project = project(
        1,
        "a.path = \"a\"\nb.path = \"b\"\nc.path = \"c\"\nunnamed.path = \"unnamed\"",
    );
    let library = |name: &str, more: &str| {
        format!("#![no_std]\n{more}\n#[spirv_std::spirv(fragment)]\npub fn {name}() {{}}\n")
    };
    let wide = "#[spirv(compute(threads(1)))]\npub fn wide(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [u64]) { out[0] = 1; }\n";
    let twin = "#[spirv(vertex(entry_point_name = \"a\"))]\npub fn twin(#[spirv(position)] _out: &mut spirv_std::glam::Vec4) {}\n";
    project
        .package("a", "c.path = \"../c\"", &library("a", "use c as _;"))
        .package("b", "", &library("b", ""))
        .package("c", "", &library("c", ""))
        .package("unnamed", "", &library("unnamed", ""))
        .write(
            "src/lib.rs",
            format!("{}use b as _;\nuse a as _;\n{wide}{twin}", kernels(1)),
        );
    let more = "-Cllvm-args=--preserve-bindings -Cllvm-args=--spirv-metadata=name-variables";
    for (flags, rustc_flags) in [
        ("", ""),
        ("--multimodule", MULTIPLE),
        (
            "--multimodule --preserve-bindings --spirv-metadata name-variables",
            &format!("{MULTIPLE} {more}"),
        ),
    ] {
        let flags = format!("--capabilities Int64 {flags}");
        let rustc_flags = format!("-Ctarget-feature=+Int64 {rustc_flags}");
        assert_equals_whole_link(&project, &flags, &rustc_flags);
    }
    assert_eq!(
        project.json("out/manifest.json").as_array().unwrap().len(),
        6
    );
}

/// The compiler's messages in a log, without the lines that only tell of progress.
fn diagnostics(output: &OutputAssert) -> Vec<String> {
    let log = output.err();
    let is_message = |line: &&str| {
        line.starts_with("error")
            || line.starts_with("warning")
            || line.contains("-->")
            || line.contains(" | ")
    };
    let is_summary =
        |line: &&str| line.contains("could not compile") || line.contains(") generated ");
    log.lines()
        .filter(is_message)
        .filter(|line| !is_summary(line))
        .map(str::to_owned)
        .collect()
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn diagnostics_are_those_of_one_link_also_from_the_cache() {
    let project = project(4, "");
    let check = |expected: &str, succeeds: bool| {
        let sliced = build(&project, "--multimodule");
        let together = build(&project, "--spirv-metadata full");
        assert_eq!(sliced.get_output().status.success(), succeeds);
        sliced.never_says("linked whole").says(&[expected]);
        assert_eq!(diagnostics(&sliced), diagnostics(&together));
        sliced
    };
    // The linker must inline a function that can panic, and warns if it was told not to.
    project.edit(
        "src/lib.rs",
        "fn shared(x: f32) -> f32 {",
        "#[inline(never)]\nfn shared(x: f32) -> f32 {\n    assert!(x > 0.0);",
    );
    check("--> src/lib.rs:5:", true);
    project.edit("src/lib.rs", "#[inline(never)]", "\n\n#[inline(never)]");
    check("--> src/lib.rs:7:", true).says(&["Slices 0 of 4"]);

    project.edit(
        "src/lib.rs",
        "x * 77.0",
        "unsafe { *(x as usize as *const f32) }",
    );
    check("--> src/lib.rs:9:", false);
    project.write(
        "src/lib.rs",
        kernels(2).replace(
            "x * 77.0",
            "unsafe extern \"C\" { safe fn missing() -> f32; }\n missing()",
        ),
    );
    build(&project, "--multimodule")
        .failure()
        .says(&["linked whole", "Unresolved symbol"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn with_debug_information_a_moved_line_is_a_change() {
    let project = project(2, "");
    for (line, blank) in [(9, ""), (12, "\n\n\n")] {
        project.write("src/lib.rs", format!("{blank}{}", kernels(2)));
        assert_eq!(
            linked(&project, "--multimodule --spirv-metadata full"),
            ["k0", "k1"]
        );
        validate(&project.path("out/k0.spv"));
        let text = disassemble(&project.path("out/k0.spv"));
        assert!(
            text.lines()
                .any(|found| found.contains("OpLine") && found.contains(&format!(" {line} "))),
            "{text}"
        );
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_cache_survives_kills_damage_and_parallel_builds() {
    let project = project(12, "");
    linked(&project, "--multimodule");
    let expected = outputs(&project);
    let touch = || {
        project
            .remove("out")
            .edit("src/lib.rs", "fn shared", "// Touched.\nfn shared")
    };

    for (index, file) in slice_files(&project).iter().enumerate() {
        let mut bytes = project.bytes(file);
        let middle = bytes.len() / 2;
        if index % 2 == 0 {
            bytes[middle] ^= 1
        } else {
            bytes.truncate(middle)
        }
        project.write(file, bytes);
    }
    assert_eq!(linked(touch(), "--multimodule").len(), 12);
    assert!(outputs(&project) == expected);

    slice_files(&project)
        .iter()
        .for_each(|file| _ = project.remove(file));
    let mut killed =
        Running::start(&mut touch().std_gpu("build -v -o out --multimodule -j1 --watch"));
    killed.until("some slices are linked", |log| {
        log.matches(" Linking ").count() >= 3
    });
    drop(killed);
    // The second has other settings, so it does not wait for the first.
    let mut builds = ["-o out", "-o other --deny-warnings"].map(|flags| {
        Running::start(&mut project.std_gpu(&format!("build -v --multimodule {flags}")))
    });
    assert!(builds.iter_mut().all(|build| build.wait().success()));
    assert!(builds[0].log().matches(" Linking ").count() <= 10);
    assert!(outputs(&project) == expected);
    assert!(project.bytes("other/k7.spv") == expected["k7.spv"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn without_a_token_from_the_job_server_links_never_overlap() {
    let project = project(16, "");
    linked(&project, "--multimodule");
    project
        .edit("src/lib.rs", ".125", ".625")
        .run("mkfifo", "tokens")
        .assert()
        .success();
    let server = format!("--jobserver-auth=fifo:{}", project.path("tokens").display());
    let build = project
        .gpu("build -q -o out --multimodule --timings -j8")
        .env("CARGO_MAKEFLAGS", server);
    let log = build.assert().success().err();
    let seconds = |label: &str| -> f64 {
        let (time, _) = log
            .lines()
            .find_map(|line| line.split_once(&format!("s  {label}")))
            .unwrap();
        time.rsplit(' ').next().unwrap().parse().unwrap()
    };
    // Only links that overlap can add up to more than the whole build.
    assert!(seconds("linking") <= seconds("in all"), "{log}");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn timings_name_each_phase_and_entry_point() {
    let project = project(2, "");
    let timed = project
        .gpu("build -q --multimodule --timings")
        .assert()
        .success();
    timed.says(&[
        "dependencies shader",
        "compiling shader",
        "slicing shader",
        "s    k0",
        "s    k1",
        "in all",
    ]);
}
