//! Installing and pruning backends. A stand-in keeps these quick; the toolchain is the real one.

use super::stand_in::StandIn;
use super::{kill_at_seeded_points, linker};
use crate::environment::{cargo_home, hostile_config, hostile_variables};
use crate::support::compiler::INSTALLED;
use crate::support::running::Running;
use crate::support::{Printed, copy_dir};
use std::time::Duration;

/// Installs, and asserts that the library is one that rustc loads.
#[track_caller]
fn install(stand_in: &StandIn) -> snapbox::cmd::OutputAssert {
    let installed = stand_in.gpu("install").assert().success();
    let rustc = stand_in.0.run(INSTALLED.toolchain.join("bin/rustc"), "-vV");
    let flag = format!("-Zcodegen-backend={}", installed.out().trim());
    rustc
        .env("RUSTC_BOOTSTRAP", "1")
        .arg(flag)
        .assert()
        .success();
    installed
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn sixteen_processes_build_a_stand_in_backend_once() {
    let stand_in = StandIn::new();
    stand_in.gpu("explain").assert().success();
    stand_in.0.write("hold", "");
    let mut processes: Vec<Running> = (0..16)
        .map(|_| Running::start(&mut stand_in.command("install")))
        .collect();
    for process in &mut processes {
        process.until("it builds or waits", |log| {
            log.contains("Building rustc_codegen_spirv")
                || log.contains("Waiting for another process that is building rustc_codegen_spirv")
        });
    }
    crate::support::wait_until("the build has begun", || stand_in.builds() > 0);
    let cleaned = stand_in.gpu("cache clean").assert().success();
    cleaned.says(&["it is in use"]).never_says("Removed");

    stand_in.0.remove("hold");
    processes
        .iter_mut()
        .for_each(|process| assert!(process.wait().success()));
    assert_eq!(stand_in.builds(), 1);
    let builders = processes.iter().filter(|process| {
        process
            .log()
            .contains("Progress rustc_codegen_spirv v0.11.0: 0/")
    });
    assert_eq!(builders.count(), 1);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_killed_install_of_a_stand_in_backend_is_finished_by_the_next() {
    let stand_in = StandIn::new();
    install(&stand_in);
    let prepare = |random: &mut fastrand::Rng| {
        let lost = [
            "releases",
            "backends",
            "backends builds",
            "recipes",
            "shims",
            "memos releases backends",
        ];
        for area in random.choice(lost).unwrap().split(' ') {
            stand_in.0.remove(&format!("cache/{area}"));
        }
        stand_in.command("install -v")
    };
    kill_at_seeded_points(12, (8, Duration::from_millis(100)), prepare, || {
        drop(install(&stand_in))
    });
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_killed_gc_of_a_stand_in_backend_breaks_nothing() {
    let stand_in = StandIn::new();
    install(&stand_in);
    let prepare = |_: &mut fastrand::Rng| {
        // More files to delete give the kill more to land in.
        for area in ["backends", "recipes", "releases"] {
            let entry = format!(
                "cache/{area}/{}",
                stand_in.0.list(&format!("cache/{area}"))[0]
            );
            for index in 0..1500 {
                stand_in.0.write(format!("{entry}/ballast-{index}"), "");
            }
        }
        stand_in.command("cache clean")
    };
    kill_at_seeded_points(6, (0, Duration::from_millis(120)), prepare, || {
        drop(install(&stand_in))
    });
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_stand_in_backend_resumes_is_repaired_and_follows_its_sources() {
    let stand_in = StandIn::new();
    let project = &stand_in.0;
    let listing = || {
        project
            .run("ls", "-lRA --full-time rust-gpu")
            .assert()
            .success()
            .out()
    };
    let untouched = listing();
    project.write("hold", "");
    let mut first = Running::start(&mut stand_in.command("install -v"));
    first.until("the build is held", |_| stand_in.builds() > 0);
    // Cargo writes this file once it has noted the crate as finished.
    first.until("a part is compiled", |_| {
        let noted = project.run("find", "cache -name lib-slow_part.json -size +0");
        !noted.assert().out().is_empty()
    });
    first.interrupt();
    project.remove("hold");
    let resumed = stand_in.gpu("install -v").assert().success();
    resumed
        .says(&["Compiling rustc_codegen_spirv"])
        .never_says("Compiling slow-part");
    assert_eq!(listing(), untouched);

    let library = resumed.out().trim().to_owned();
    let whole = project.bytes(&library);
    project.write(&library, &whole[..whole.len() / 2]);
    let report = stand_in.gpu("doctor").assert().failure().out();
    assert!(report.contains("is damaged"), "{report}");
    install(&stand_in).says(&["is damaged, and is being replaced"]);
    install(&stand_in).never_says("Building");
    stand_in
        .gpu("install --rebuild-codegen")
        .assert()
        .success()
        .says(&["Building rustc_codegen_spirv"]);

    project.edit(
        "rust-gpu/rustc_codegen_spirv/src/lib.rs",
        "std::process",
        "print!(\"edited\"); std::process",
    );
    let edited = project.bytes(install(&stand_in).out().trim());
    assert!(edited.windows(6).any(|text| text == b"edited"));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_stand_in_backend_builds_under_hostile_variables_and_configuration() {
    let stand_in = StandIn::new();
    let project = &stand_in.0;
    let config = hostile_config(project.root());
    project.write(".cargo/config.toml", &config);
    let install = stand_in
        .gpu("install")
        .envs(hostile_variables(project.root()));
    install
        .env(
            "CARGO_HOME",
            cargo_home("hostile-home-for-backends", &config),
        )
        .assert()
        .success();
    assert_eq!(stand_in.builds(), 1);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn gc_runs_by_itself_once_a_day_around_a_stand_in_backend() {
    let stand_in = StandIn::new();
    let project = &stand_in.0;
    install(&stand_in);
    let recipes = project.list("cache/recipes").remove(0);
    copy_dir(
        &project.path("cache/recipes").join(recipes),
        &project.path("cache/recipes/0123456789abcdef0123"),
    );
    let age = |path: &str, days: &str| {
        project
            .run("touch", "-d")
            .arg(days)
            .arg(path)
            .assert()
            .success()
    };
    age("cache/recipes/0123456789abcdef0123", "100 days ago");
    install(&stand_in);
    assert!(project.path("cache/recipes/0123456789abcdef0123").exists());
    age("cache/last-gc", "25 hours ago");
    install(&stand_in).never_says("Building");
    assert!(!project.path("cache/recipes/0123456789abcdef0123").exists());
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_stand_in_backend_is_linked_by_the_configured_linker_within_windows_path_limit() {
    let stand_in = StandIn::new();
    let project = &stand_in.0;
    let (path, host) = (linker::install(project), linker::host(project));
    let install = || stand_in.gpu("install").env("PATH", &path);
    install().assert().failure().says(&["there is no cc"]);

    // The path is relative to the folder above `.cargo`, which is not the shader's.
    let config = format!("target.'cfg(unix)'.linker = 'bin/{}'", linker::LINKER);
    project.write(".cargo/config.toml", config);
    install().assert().success();
    for linked in [
        "kiln-rustc",
        "build_script_build",
        "librustc_codegen_spirv",
        "/probe",
    ] {
        assert!(project.text("linked").contains(linked), "{linked}");
    }
    let cache = r"C:\Users\a-name-of-20-letters\AppData\Local\rust-gpu\kiln-v1";
    let longest = linker::longest_below(project, &project.path("cache"));
    assert!(longest <= 195 && cache.len() + longest < 260, "{longest}");

    project.remove(".cargo").remove("linked");
    let variable = format!(
        "CARGO_TARGET_{}_LINKER",
        host.to_uppercase().replace('-', "_")
    );
    let again = install()
        .arg("--rebuild-codegen")
        .env(variable, linker::LINKER);
    again.assert().success();
    assert!(project.text("linked").contains("librustc_codegen_spirv"));
}
