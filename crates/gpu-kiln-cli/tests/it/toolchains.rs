//! The two routes to a compiler, and the recipe that is recorded for it.

use crate::support::compiler::{INSTALLED, cache_without_toolchains, rust_gpu_checkout};
use crate::support::{Printed, Project, SHADER, kept_dir, manifest, validate};
use snapbox::cmd::Command;
use snapbox::str;
use std::path::Path;

const NIGHTLY: &str = "nightly-2026-08-15";

/// The toolchain that runs these tests.
fn stable() -> &'static Path {
    Path::new(env!("CARGO")).ancestors().nth(2).unwrap()
}

/// `command`, with a rustup home in `home` and a download server in the folder `mirror`.
fn with_rustup(command: Command, home: &Project, mirror: &Path) -> Command {
    command
        .env("RUSTUP_HOME", home.path("rustup"))
        .env("RUSTUP_DIST_SERVER", format!("file://{}", mirror.display()))
        .env_remove("RUSTUP_TOOLCHAIN")
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn rustup_installs_the_nightly_only_when_allowed_and_keeps_the_default() {
    // At a fixed path, so that `core` is compiled for it once.
    let home = Project::kept("rustup-route");
    home.remove("rustup");
    let mirror = kept_dir("mirror");
    let cache = cache_without_toolchains(&home.path("cache"));
    let project = Project::shader();
    let rustup = |args: &str| with_rustup(project.run("rustup", args), &home, &mirror);
    let gpu = |args: &str| {
        with_rustup(project.gpu(args), &home, &mirror).env("GPU_KILN_CACHE_DIR", &cache)
    };
    rustup("toolchain link mine")
        .arg(stable())
        .assert()
        .success();
    rustup("default mine").assert().success();

    gpu("build").assert().failure().says(&[
        "needs nightly-2026-08-15, which is not installed",
        "rustup toolchain install nightly-2026-08-15",
        "--auto-install-rust-toolchain",
    ]);
    // `script` gives the command a terminal, and types its input there.
    let on_terminal = |answer: &str| {
        let script = project.run("script", "--quiet --return /dev/null --command");
        let script = script.arg(format!("'{}' install", crate::support::binary().display()));
        with_rustup(script, &home, &mirror)
            .env("GPU_KILN_CACHE_DIR", &cache)
            .stdin(answer)
            .assert()
    };
    let refused = on_terminal("n\n").failure().out();
    assert!(
        refused.contains("Install it with rustup?") && refused.contains("declined"),
        "{refused}"
    );
    rustup("toolchain list")
        .assert()
        .stdout_eq("mine (active, default)\n");

    gpu("build --auto-install-rust-toolchain")
        .assert()
        .success();
    validate(&project.path("shader.spv"));
    rustup("default")
        .assert()
        .success()
        .stdout_eq("mine (default)\n");
    let components = || {
        rustup(&format!("component list --installed --toolchain {NIGHTLY}"))
            .assert()
            .success()
            .out()
    };
    assert!(components().contains("rustc-dev") && components().contains("rust-src"));

    rustup(&format!("component remove rustc-dev --toolchain {NIGHTLY}"))
        .assert()
        .success();
    on_terminal("y\n").success();
    assert!(components().contains("rustc-dev"));

    gpu("toolchain remove mine")
        .assert()
        .failure()
        .says(&["so it will not remove it"]);
    gpu("toolchain list")
        .assert()
        .success()
        .stdout_eq("installed [..]nightly-2026-08-15[..]\n");
    gpu("toolchain remove").arg(NIGHTLY).assert().success();
    rustup("toolchain list")
        .assert()
        .stdout_eq("mine (active, default)\n");
    gpu("build")
        .assert()
        .failure()
        .says(&["which is not installed"]);
    rustup("default none").assert().success();
    let again = gpu("build").env("GPU_KILN_AUTO_INSTALL", "1");
    again
        .assert()
        .success()
        .says(&["Installing nightly-2026-08-15"]);
    rustup("default").assert().failure();
}

#[test]
fn when_rustup_cannot_download_the_other_routes_are_named() {
    let project = Project::shader();
    let build = project.gpu("build --cache-dir cache --auto-install-rust-toolchain");
    with_rustup(build, &project, &project.path("no-mirror"))
        .assert()
        .failure()
        .says(&[
            "rustup could not install nightly-2026-08-15",
            "--toolchain PATH",
            "--prebuilt STORE",
            "docs/toolchains.md",
        ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_given_or_added_toolchain_needs_no_rustup() {
    let cache = cache_without_toolchains(&kept_dir("rustup-free-cache"));
    let project = Project::shader();
    let gpu = |args: &str| {
        let gpu = project
            .gpu(args)
            .env("GPU_KILN_CACHE_DIR", &cache)
            .env("PATH", "/usr/bin:/bin");
        gpu.env("RUSTUP_HOME", project.path("none"))
            .env_remove("CARGO")
            .env_remove("RUSTUP_TOOLCHAIN")
    };
    let toolchain = &INSTALLED.toolchain;
    // The backend's own path lets this share `core` with the other tests.
    let build = || gpu("build --backend").arg(&INSTALLED.backend);
    build().arg("--toolchain").arg(toolchain).assert().success();
    validate(&project.path("shader.spv"));

    gpu("toolchain add").arg(toolchain).assert().success();
    project.edit("src/lib.rs", "0.25", "0.5");
    build().assert().success();
    project.assert_constant("shader.spv", 0.5);
    gpu("toolchain remove")
        .arg(toolchain)
        .assert()
        .success()
        .says(&["Forgot"]);
    assert!(toolchain.join("bin/rustc").exists());

    let path = format!("{}:/usr/bin:/bin", toolchain.join("bin").display());
    project.edit("src/lib.rs", "0.5", "0.75");
    build().env("PATH", path).assert().success();
    project.assert_constant("shader.spv", 0.75);
}

#[test]
fn a_toolchain_of_another_release_is_told_which_one_fits() {
    let project = Project::shader();
    project.edit("Cargo.toml", "0.11.0", "0.9.0");
    project
        .gpu("build -q --toolchain")
        .arg(stable())
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: `[..]` is Rust 1.[..], but rust-gpu 0.9.0 needs Rust 1.71 or nightly-2023-05-27
help: name such a toolchain, or name none to use the pinned nightly

"#]]);
    project
        .gpu("build --toolchain ./src")
        .assert()
        .failure()
        .says(&["is not a Rust toolchain: it has no `bin/rustc`"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_file_that_is_no_backend_is_refused() {
    let project = Project::shader();
    project.write("not.so", "text");
    project
        .gpu("build --backend not.so")
        .assert()
        .failure()
        .says(&["the given backend cannot be used"]);
}

/// Makes a checkout's `spirv-builder` set the cfg `from_the_recipe`.
pub fn add_a_flag(checkout: &Project) {
    let flag = "\"-Zshare-generics=off\".to_string(),";
    let more = format!("{flag} \"--cfg=from_the_recipe\".to_string(),");
    checkout.edit("crates/spirv-builder/src/lib.rs", flag, &more);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_spirv_builder_with_one_more_flag_is_followed() {
    let checkout = rust_gpu_checkout("rust-gpu-with-a-flag", add_a_flag);
    let by_path = format!("{{ path = {:?} }}", checkout.path("crates/spirv-std"));
    let project = Project::kept("follows-the-recipe");
    project
        .remove("shader.spv")
        .write(
            "Cargo.toml",
            manifest("shader", "[workspace]").replace("\"0.11.0\"", &by_path),
        )
        .write(
            "src/lib.rs",
            SHADER.replace("0.25", "if cfg!(from_the_recipe) { 0.75 } else { 0.25 }"),
        );
    project
        .gpu("build --backend")
        .arg(&INSTALLED.backend)
        .assert()
        .success();
    project.assert_constant("shader.spv", 0.75);
    assert_eq!(
        checkout.list(""),
        ["complete", "crates", "rust-toolchain.toml"]
    );
}
