//! `cargo gpu test`

use crate::support::running::Running;
use crate::support::{Printed, Project, checkout, disassemble, manifest};

fn dependency() -> String {
    let path = checkout().join("crates/gpu-kiln-test");
    format!("gpu-kiln-test.path = {path:?}")
}

fn project(name: &str, source: &str) -> Project {
    let project = Project::new();
    project
        .with_our_lockfile()
        .write("Cargo.toml", manifest(name, &dependency()))
        .write("src/lib.rs", source);
    project
}

/// Each test's name and result.
fn results(output: &str) -> Vec<String> {
    let result = |line: &str| {
        let (name, result) = line.strip_prefix("test ")?.split_once(" ... ")?;
        let result = result.split([' ', ',']).next()?;
        Some(format!("{} {result}", name.split(' ').next()?))
    };
    let mut lines = Vec::from_iter(output.lines().filter_map(result));
    lines.sort_unstable();
    lines
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn tests_pass_and_fail_as_they_do_under_cargo_test() {
    let project = project("gpu-tests", include_str!("fixtures/tests.rs"));
    let on_gpu = project.gpu("test").assert().code(101);
    on_gpu.says(&["Running the GPU tests of gpu-tests on ", "test failed"]);
    on_gpu.never_says("warning");
    let on_gpu = on_gpu.stdout_eq(snapbox::file!["fixtures/tests.stdout"]);
    let on_cpu = project.cargo("test --lib -- --skip only_on_the_cpu");
    let on_cpu = on_cpu.assert().code(101);
    assert_eq!(results(&on_gpu.out()), results(&on_cpu.out()));
    assert!(
        on_cpu
            .out()
            .contains("note: the first failing id is 700999")
    );

    let out = |args: &str| project.gpu(args).assert().success().out();
    for flags in [
        "failing --skip threads",
        "--ignored",
        "--exact prints",
        "add shift --format terse",
    ] {
        let on_cpu = project.cargo(&format!("test --lib -- --list {flags}"));
        assert_eq!(
            out(&format!("test --list -- {flags}")),
            on_cpu.assert().out()
        );
    }
    let printed = out("test -- --exact tests::prints --nocapture");
    assert!(
        printed.contains("\n-3% {of} [1, 2] -1 (0.5, true)\n"),
        "{printed}"
    );
    for flags in ["-q", "--format terse --test-threads=1"] {
        let terse = out(&format!("test prints -- ignored outside {flags}"));
        let expected =
            ".i.\ntest result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 14 filtered";
        assert!(terse.contains(expected), "{terse}");
    }
    assert!(out("test --ignored").contains("ok. 1 passed; 0 failed; 0 ignored"));
    let unchecked = project.gpu("test --release arithmetic::add");
    assert!(unchecked.assert().code(101).out().contains("did not panic"));

    let unknown = project.gpu("test prints --adapter none-such");
    (unknown.assert().code(101)).says(&["no adapter matches `none-such`", "Vulkan"]);
    let no_driver = project.gpu("test prints").env("WGPU_BACKEND", "metal");
    (no_driver.assert().code(101)).says(&["no GPU adapter was found", "help: install"]);

    project.gpu("build").assert().success();
    let module = disassemble(&project.path("gpu_tests.spv"));
    assert_eq!(module.matches("OpEntryPoint").count(), 1);
    assert!(!module.contains("non_semantic"));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_difference_from_the_cpu_is_shown_on_its_simplest_input_and_a_cut_loop_fails() {
    let project = project("agree", include_str!("fixtures/agree.rs"));
    let on_gpu = project.gpu("test --adapter llvmpipe --capabilities Int64");
    let on_gpu = on_gpu.assert().code(101);
    on_gpu.never_says("warning");
    on_gpu.stdout_eq(snapbox::file!["fixtures/agree.stdout"]);
    let on_cpu = project.cargo("test --lib differs").assert().success();
    assert!(on_cpu.out().contains("0 passed; 0 failed; 4 ignored"));

    let source = "#![no_std]
        use gpu_kiln_test::gpu_test;
        #[gpu_test(agree)] fn a(index: usize) {}
        #[gpu_test(agree)] #[should_panic] fn b() {}
        #[gpu_test(tolerance = 0.1)] fn c() {}";
    project.write("src/lib.rs", source);
    project.gpu("test").assert().code(101).says(&[
        "`usize` cannot be an input or the result",
        "an input may panic if it does so on both sides",
        "or `agree` with an optional `tolerance = X`",
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_test_that_hangs_or_loses_the_device_fails_alone() {
    // Mesa's software driver ends loops after 65,535 rounds, so it takes many threads to be slow.
    let source = "#![no_std]
        use gpu_kiln_test::{black_box, gpu_test};
        #[gpu_test(threads = u32::MAX)]
        fn a_hangs(id: u32) {
            let mut x = id;
            for _ in 0..60_000 { x = black_box(x).wrapping_mul(x) ^ id; }
            assert!(x != black_box(x).wrapping_add(1));
        }
        #[gpu_test]
        fn b_passes() {}";
    let project = project("shader", source);
    // With this variable, Mesa's drivers lose a device that they wait for too long.
    let losing = project.gpu("test --adapter llvmpipe");
    for (test, reason) in [
        (project.gpu("test --timeout 10s"), "timed out after 10s"),
        (losing.env("MESA_VK_MAX_TIMEOUT", "5000"), "device was lost"),
    ] {
        let output = test.assert().code(101).out();
        assert_eq!(results(&output), ["a_hangs FAILED", "b_passes ok"]);
        assert!(output.contains(reason), "{output}");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_workspace_is_tested_again_after_an_edit_and_only_that_test_is_linked() {
    let source = "#![no_std]\nuse gpu_kiln_test::gpu_test;\n\
                  #[gpu_test]\nfn edited() { assert_eq!(1, 1); }\n#[gpu_test]\nfn other() {}";
    let project = Project::workspace(&["plain", "tested"], "");
    project
        .package("plain", "", crate::support::SHADER)
        .package("tested", &dependency(), source);
    let mut watcher = Running::start(&mut project.std_gpu("test --workspace --watch -v"));
    watcher.until("the first run", |log| log.contains("Watching"));
    assert!(!watcher.log().contains("error:"));
    project.edit("tested/src/lib.rs", "(1, 1)", "(1, 2)");
    watcher.until("the second run", |log| {
        log.contains("test failed, to rerun pass `-p tested`")
    });
    assert!(
        watcher
            .log()
            .contains("1 of 2 in `tested`; the rest are cached")
    );
    watcher.interrupt();

    let moved = "[dev-dependencies]\ngpu-kiln-test";
    project.edit(
        "tested/Cargo.toml",
        "gpu-kiln-test.path",
        &format!("{moved}.path"),
    );
    (project.gpu("test -p tested").assert().code(101)).says(&["move it to `[dependencies]`"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn tests_without_their_library_fail_and_give_the_line_to_add() {
    let project = Project::shader();
    let source = format!(
        "{}\n// No #[gpu_test] yet.\npub fn gpu_test() {{}}\n",
        crate::support::SHADER
    );
    project.with_our_lockfile().write("src/lib.rs", &source);
    let none = project.gpu("test").assert().success().out();
    assert!(none.contains("running 0 tests"), "{none}");

    let test = "#[cfg(test)]\nmod tests { #[gpu_kiln_test::gpu_test] fn passes() {} }";
    project.write("src/lib.rs", source + test);
    let refused = project.gpu("test").assert().code(101);
    let said = refused.says(&["does not depend on `gpu-kiln-test`"]).err();
    assert_eq!(refused.out(), "");
    project.write(
        "Cargo.toml",
        manifest("shader", said.lines().last().unwrap()),
    );
    let passed = project.gpu("test").assert().success().out();
    assert_eq!(results(&passed), ["tests::passes ok"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_tests_of_a_new_project_and_of_the_examples_pass() {
    let project = Project::new();
    project.gpu("new . --name fresh").assert().success();
    let new = project.with_our_lockfile().gpu("test -p fresh-shader");
    assert!(new.assert().success().out().contains("ok. 1 passed"));

    let example = project.gpu("test --locked -p example-compute-shader --target-dir");
    let example = example.arg(project.path("target")).current_dir(checkout());
    assert!(example.assert().success().out().contains("ok. 2 passed"));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn panics_at_more_places_than_the_buffer_holds_are_all_counted() {
    let places = (0..70).map(|place| format!("assert!(id % 70 != {place});\n"));
    let source = format!(
        "#![no_std]\n#[gpu_kiln_test::gpu_test(threads = 700)]\nfn all(id: u32) {{\n{}}}",
        String::from_iter(places)
    );
    let project = project("shader", &source);
    let output = project.gpu("test").assert().code(101).out();
    assert!(output.contains("700 of 700 failed"), "{output}");
    assert!(!output.contains("stack backtrace"), "{output}");
}
