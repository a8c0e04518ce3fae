//! Real backends from a path, and from vendored sources with no network.

use crate::support::compiler::{INSTALLED, rust_gpu_checkout};
use crate::support::{Printed, Project, SHADER, binary, manifest, validate};
use std::path::Path;

fn project_with(name: &str, spirv_std: &str) -> Project {
    let project = Project::kept(name);
    project
        .remove("shader.spv")
        .write(
            "Cargo.toml",
            manifest("shader", "[workspace]").replace("\"0.11.0\"", spirv_std),
        )
        .write("src/lib.rs", SHADER);
    project
}

#[track_caller]
fn assert_builds_with_a_backend_of_its_own(project: &Project) {
    project.gpu("build").assert().success();
    validate(&project.path("shader.spv"));
    let backend = project.gpu("install").assert().success().out();
    assert_ne!(backend.trim(), INSTALLED.backend.to_str().unwrap());
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_path_source_builds_and_is_not_written_to() {
    let checkout = rust_gpu_checkout("rust-gpu-by-path", |_| {});
    let listing = || {
        checkout
            .run("ls", "-lRA --full-time")
            .assert()
            .success()
            .out()
    };
    let before = listing();
    let by_path = format!("{{ path = {:?} }}", checkout.path("crates/spirv-std"));
    assert_builds_with_a_backend_of_its_own(&project_with("uses-a-path", &by_path));
    assert_eq!(listing(), before);
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn after_vendor_a_machine_with_no_network_and_no_downloads_builds() {
    let project = project_with("offline", "\"0.11.0\"");
    if !project.path(".cargo/config.toml").exists() {
        let config = project.gpu("vendor").assert().success().out();
        project.write(".cargo/config.toml", config);
    }
    project
        .remove("target/gpu-kiln/shaders")
        .remove("cache/releases");
    let offline = |program: &Path, args: &str| {
        let unshared = project.run("unshare", "--map-root-user --net").arg(program);
        unshared
            .args(args.split(' '))
            .env("CARGO_HOME", project.path("empty-home"))
    };
    let build =
        offline(binary(), "build --frozen --cache-dir cache --toolchain").arg(&INSTALLED.toolchain);
    build
        .arg("--backend")
        .arg(&INSTALLED.backend)
        .assert()
        .success();
    validate(&project.path("shader.spv"));

    // Compiling the backend once more would take minutes, but all of its sources must be there.
    let release = &project.list("cache/releases")[0];
    let fetch =
        format!("fetch --frozen --manifest-path cache/releases/{release}/backend/Cargo.toml");
    offline(&INSTALLED.toolchain.join("bin/cargo"), &fetch)
        .assert()
        .success();
    assert!(project.list("empty-home/registry/cache").is_empty());
}
