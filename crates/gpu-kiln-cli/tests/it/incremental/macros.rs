//! Optimised proc macros change no byte, and are made only when they pay.

use crate::support::running::{Running, processes_in};
use crate::support::{Printed, Project};

/// It is slow, and its value shows whether overflow checks and debug assertions are on.
const MACRO: &str = r#"use proc_macro::TokenStream;
#[proc_macro]
pub fn value(_: TokenStream) -> TokenStream {
    std::thread::sleep(std::time::Duration::from_millis(150));
    format!("{}.5", u32::from(cfg!(debug_assertions)) + helper::BASE).parse().unwrap()
}"#;

/// A shader whose macro is new to the machine, and comes from git through another library.
fn project() -> (Project, Project) {
    let origin = Project::workspace(&["slow", "helper", "front"], "");
    for (name, more, source) in [
        (
            "slow",
            "helper.path = \"../helper\"\n[lib]\nproc-macro = true",
            MACRO,
        ),
        ("helper", "", "pub const BASE: u32 = 20;"),
        (
            "front",
            "slow.path = \"../slow\"",
            "#![no_std]\npub use slow::value;",
        ),
    ] {
        let manifest =
            format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n{more}");
        origin.write(format!("{name}/Cargo.toml"), manifest);
        origin.write(format!("{name}/src/lib.rs"), source);
    }
    let commit = "-c user.name=test -c user.email=test@example.org commit -qm first";
    for args in ["init -q", "add .", commit] {
        origin.run("git", args).assert().success();
    }
    let project = Project::shader_with(&format!(
        "front.git = \"file://{}\"",
        origin.root().display()
    ));
    project.edit("src/lib.rs", "0.25", "front::value!()");
    (origin, project)
}

fn add_a_line(project: &Project) -> &Project {
    project.write("src/lib.rs", project.text("src/lib.rs") + "\n")
}

/// The copy of the slow macro that a build with `-v` gave to rustc.
fn copy_in(log: &str) -> Option<std::path::PathBuf> {
    let dirs = log.split([' ', '=']).filter(|it| it.ends_with(".copy"));
    let files = dirs.flat_map(|dir| std::fs::read_dir(dir).into_iter().flatten());
    let mut paths = files.map(|it| it.unwrap().path());
    paths.find(|it| it.to_string_lossy().contains("libslow-"))
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_build_makes_copies_once_they_pay_and_does_without_a_damaged_one() {
    let (_origin, project) = project();
    let build = || {
        let build = add_a_line(&project).gpu("build -v");
        let built = build.env("GPU_KILN_OPTIMISE_MACROS_AFTER", "0.1").assert();
        let log = built.success().never_says("time: {").err();
        (log, project.bytes("shader.spv"))
    };
    let (first, expected) = build();
    project.assert_constant("shader.spv", 20.5);
    assert!(!first.contains("Optimising") && copy_in(&first).is_none());

    let (second, module) = build();
    assert!(
        second.contains("Optimising") && !second.contains("Recompiled"),
        "{second}"
    );
    assert!(module == expected);
    let (third, module) = build();
    assert!(
        !third.contains("Optimising") && module == expected,
        "{third}"
    );

    let copy = copy_in(&third).unwrap();
    let zeros = vec![0; copy.metadata().unwrap().len() as usize];
    project.write_keeping_time(copy.to_str().unwrap(), zeros);
    let (fourth, module) = build();
    assert!(
        fourth.contains("Recompiled") && module == expected,
        "{fourth}"
    );
    assert!(!copy.exists());
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_watcher_makes_copies_in_the_background_and_leaves_no_process() {
    let (_origin, project) = project();
    let watch = || Running::start(&mut project.std_gpu("build -v --watch"));
    let mut watcher = watch();
    watcher.until("it optimises", |log| {
        log.contains("-Zcross-crate-inline-threshold=always")
    });
    watcher.interrupt();
    let optimisers = || {
        let all = std::fs::read_dir("/proc").unwrap().flatten();
        let variables = all.filter_map(|it| std::fs::read(it.path().join("environ")).ok());
        let own = format!("CARGO_TARGET_DIR={}", project.root().display());
        variables
            .filter(|it| String::from_utf8_lossy(it).contains(&own))
            .count()
    };
    crate::support::wait_until("all have ended", || {
        processes_in(&project) + optimisers() == 0
    });

    add_a_line(&project);
    let mut watcher = watch();
    watcher.until("it has copies", |log| {
        log.contains("Optimised the proc macros") || copy_in(log).is_some()
    });
    project.edit("src/lib.rs", "value!()", "value!() + 1.0");
    let has_edit = || crate::support::has_constant(&project.bytes("shader.spv"), 21.5);
    watcher.until("it uses them", |log| copy_in(log).is_some() && has_edit());
    assert!(!watcher.log().contains("Optimising"));
}
