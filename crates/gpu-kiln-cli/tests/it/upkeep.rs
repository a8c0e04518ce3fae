//! `doctor`, `cache`, `completions`, `show`, the help, and the files that are made from the code.

use crate::support::{Printed, Project, checkout};
use std::time::{Duration, SystemTime};

#[test]
fn the_reference_is_current() {
    for page in ["cli", "settings"] {
        let made = Project::new()
            .gpu("reference")
            .arg(page)
            .assert()
            .success()
            .out();
        let kept = std::fs::read_to_string(checkout().join(format!("docs/{page}.md"))).unwrap();
        assert!(
            made.trim() == kept.trim(),
            "docs/{page}.md is stale: run `cargo xtask reference`"
        );
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn actionlint_accepts_the_workflow() {
    let workflow = checkout().join(".github/workflows/ci.yml");
    Project::new()
        .run("actionlint", "")
        .arg(workflow)
        .assert()
        .success();
}

#[test]
fn short_help_has_the_common_flags_first_and_examples() {
    let help = |flag: &str| {
        Project::new()
            .gpu("build")
            .arg(flag)
            .assert()
            .success()
            .out()
    };
    let (short, long) = (help("-h"), help("--help"));
    assert!(short.find("--output-dir").unwrap() < short.find("--toolchain").unwrap());
    assert!(short.contains("Examples:"));
    assert!(!short.contains("--skip-block-layout") && long.contains("--skip-block-layout"));
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Project::new()
            .gpu("completions")
            .arg(shell)
            .assert()
            .success()
            .out();
        assert!(script.contains("multimodule"), "{shell}");
    }
}

#[test]
fn show_prints_only_its_data() {
    let project = Project::new();
    let cache = project
        .gpu("show cache-directory")
        .env("GPU_KILN_CACHE_DIR", "kept");
    cache
        .assert()
        .success()
        .stdout_eq("[ROOT]/kept\n")
        .stderr_eq("");
    let capabilities = project.gpu("show capabilities").assert().success();
    capabilities.stdout_eq("...\nInt8\n...\nRayTracingKHR\n...\n");
}

#[cfg(unix)]
#[test]
fn doctor_gives_the_fix_for_each_fault() {
    let project = Project::shader();
    let toolchain_bin = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let doctor = project
        .gpu("doctor --cache-dir cache")
        .env("RUSTUP_HOME", project.path("none"));
    doctor.env("PATH", toolchain_bin).env("CXX", "no-such-c++").assert().failure().stdout_eq(snapbox::str![[r#"
fault  rustup: not on PATH
       fix: install rustup, or add a sysroot with `cargo gpu toolchain add PATH`
fault  C++ compiler: a C++ compiler is needed for SPIRV-Tools: [..]
       fix: install one (`g++` on Debian, [..]
   ok  cache: `[ROOT]/cache` is writable
fault  toolchain for rust-gpu 0.11.0: rust-gpu 0.11.0 needs nightly-2026-08-15, and rustup is not on PATH
...
[..]disk space: [..] free for the cache
...
"#]]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn doctor_finds_a_working_machine_well() {
    let report = Project::shader().gpu("doctor").assert().success().out();
    assert!(
        report.contains("ok  toolchain for rust-gpu 0.11.0: rustc 1.99"),
        "{report}"
    );
}

#[test]
fn gc_removes_by_age_and_by_size() {
    let project = Project::shader();
    let gpu = |args: &str| {
        project
            .gpu(args)
            .env("GPU_KILN_CACHE_DIR", "cache")
            .assert()
            .success()
    };
    gpu("explain --spirv-builder-version 0.10.0");
    let lease = project
        .list("cache/locks")
        .into_iter()
        .find(|name| !name.contains('.'));
    let lease = std::fs::File::options()
        .write(true)
        .open(project.path("cache/locks").join(lease.unwrap()));
    lease
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(40 * 86_400))
        .unwrap();
    gpu("explain");
    let listed = gpu("cache list").out();
    assert!(
        listed.contains("6 weeks ago  the sources of rust-gpu 0.10.0"),
        "{listed}"
    );

    gpu("cache gc").never_says("Removed");
    gpu("cache gc --max-age 30days --dry-run")
        .says(&["Would remove the sources of rust-gpu 0.10.0"]);
    gpu("cache gc --max-age 30days").says(&["Removed the sources of rust-gpu 0.10.0"]);
    gpu("cache gc --max-size 1GB").never_says("Removed");
    gpu("cache list").stdout_eq("[..]B [..] ago  the sources of rust-gpu 0.11.0\n");
    gpu("cache gc --max-size 1kB");
    gpu("cache list").stdout_eq("");
}
