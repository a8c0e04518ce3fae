//! Hot reload in one running process. The steps are in `fixtures/reload_host.rs`.

use super::host;
use crate::support::{Printed, Project};

fn app(name: &str, build: &str) -> Project {
    let sources = [
        include_str!("fixtures/reload_shader.rs"),
        include_str!("fixtures/reload_host.rs"),
    ];
    host(
        name,
        "reload",
        &format!("[package.metadata.rust-gpu.build]\n{build}"),
        sources,
    )
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_running_app_takes_good_edits_and_survives_bad_ones() {
    let output = app("reload-spirv", "").cargo("run").assert().success();
    output.stdout_eq("SPIR-V and WGSL of each module: [(true, false)]\n");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn it_does_so_with_several_wgsl_modules() {
    let output = app("reload-wgsl", "emit = [\"wgsl\"]\nmultimodule = true")
        .cargo("run")
        .assert()
        .success();
    output.stdout_eq("SPIR-V and WGSL of each module: [(false, true), (false, true)]\n");
}

#[test]
#[cfg_attr(
    not(all(feature = "test-extended", target_os = "linux")),
    ignore = "run on Linux by `cargo xtask test --all`"
)]
fn memory_threads_and_files_stay_flat_over_200_edits() {
    let output = app("reload-soak", "")
        .cargo("run -- soak")
        .assert()
        .success();
    println!("{}", output.out());
}
