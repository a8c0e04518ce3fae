//! Finding the one `spirv-std` of a shader crate, and the backend and nightly that follow from it.

use crate::support::compiler::{commit_all, git, published};
use crate::support::{Printed, Project, SHADER, copy_dir, manifest};
use snapbox::str;

/// A package with `dependencies` in place of the usual line.
fn depending(name: &str, dependencies: &str) -> String {
    manifest(name, "").replace("spirv-std = \"0.11.0\"", dependencies)
}

/// A workspace whose member `shader` has `dependencies`. Its `helper` uses spirv-std 0.11.0, and
/// its `old` uses 0.9.0.
fn workspace(dependencies: &str, root: &str) -> Project {
    let project = Project::workspace(&["shader", "helper", "old"], root);
    for name in ["shader", "helper", "old"] {
        project.package(name, "", SHADER);
    }
    project
        .write("shader/Cargo.toml", depending("shader", dependencies))
        .write("old/Cargo.toml", depending("old", "spirv-std = \"0.9.0\""));
    project
}

#[track_caller]
fn source_of(project: &Project) -> String {
    let shown = project.gpu("show spirv-source -p shader").assert();
    shown.success().out().trim().to_owned()
}

#[test]
fn each_way_of_depending_leads_to_the_same_release() {
    for dependencies in [
        "spirv-std = \"0.11.0\"",
        "gpu = { package = \"spirv-std\", version = \"0.11.0\" }",
        "spirv-std.workspace = true",
        "helper = { path = \"../helper\" }",
        "[target.'cfg(target_arch = \"spirv\")'.dependencies]\nspirv-std = \"0.11.0\"",
        "spirv-std = \"0.11.0\"\n[dev-dependencies]\nold = { path = \"../old\" }",
        "spirv-std = \"0.11.0\"\n[target.'cfg(not(target_arch = \"spirv\"))'.dependencies]\nold = { path = \"../old\" }",
        "spirv-std = \"0.11.0\"\nold = { path = \"../old\", optional = true }",
    ] {
        let project = workspace(
            dependencies,
            "[workspace.dependencies]\nspirv-std = \"0.11.0\"",
        );
        assert_eq!(source_of(&project), "0.11.0", "{dependencies}");
    }
}

#[test]
fn git_path_and_patch_sources_are_followed() {
    let checkout = Project::new();
    let spirv_std = checkout.path("crates/spirv-std");
    copy_dir(&published("spirv-std", "0.11.0"), &spirv_std);
    commit_all(checkout.root());
    git(checkout.root(), "tag first");
    let first = git(checkout.root(), "rev-parse HEAD");
    commit_all(checkout.root());
    let second = git(checkout.root(), "rev-parse HEAD");
    let slashed = checkout.root().display().to_string().replace('\\', "/");
    let url = format!("file:///{}", slashed.trim_start_matches('/'));

    for (reference, commit) in [
        (format!("rev = \"{first}\""), &first),
        ("tag = \"first\"".to_owned(), &first),
        ("branch = \"main\"".to_owned(), &second),
    ] {
        let project = workspace(
            &format!("spirv-std = {{ git = \"{url}\", {reference} }}"),
            "",
        );
        assert_eq!(source_of(&project), format!("{url}+{}", &commit[..8]));
    }
    let by_path = format!("spirv-std = {{ path = {spirv_std:?} }}");
    let patched = workspace(
        "spirv-std = \"0.11.0\"",
        &format!("[patch.crates-io]\n{by_path}"),
    );
    for project in [workspace(&by_path, ""), patched] {
        assert_eq!(
            source_of(&project),
            format!("{}+0.11.0", checkout.root().display())
        );
    }
}

#[test]
fn two_versions_are_an_error_that_shows_both_paths() {
    let project = workspace(
        "helper = { path = \"../helper\" }\nold = { path = \"../old\" }",
        "",
    );
    project
        .gpu("build -p shader")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: `shader` depends on 2 versions of `spirv-std`:
  shader → helper → spirv-std 0.11.0
  shader → old → spirv-std 0.9.0
help: each needs its own compiler, so make these paths agree on one

"#]]);
}

#[test]
fn a_dev_dependency_alone_is_an_error_that_shows_its_path() {
    let project = workspace("[dev-dependencies]\nhelper = { path = \"../helper\" }", "");
    project
        .gpu("build -p shader")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: `shader` does not depend on `spirv-std` when it is built for SPIR-V
this path leads to it only for tests, build scripts, another platform or another feature:
  shader → helper → spirv-std 0.11.0
help: add it with `cargo add spirv-std -p shader`, or name the shader crate with `-p`

"#]]);
}

#[test]
fn explain_names_each_releases_own_backend_and_nightly_and_installs_nothing() {
    for (version, nightly, stable) in [
        ("0.9.0", "2023-05-27", "1.71"),
        ("0.10.0-alpha.1", "2026-04-11", "1.96"),
        ("0.10.0", "2026-07-03", "1.98"),
        ("0.11.0", "2026-08-15", "1.99"),
    ] {
        let project = Project::shader();
        project.edit("Cargo.toml", "0.11.0", &format!("={version}"));
        project
            .gpu("explain --cache-dir cache --auto-install-rust-toolchain")
            .assert()
            .success()
            .stdout_eq(format!(
                "shader: spirv-std {version} → rustc_codegen_spirv {version} → nightly-{nightly}\n  \
                 stable     Rust {stable} can stand in for that nightly\n...\n"
            ));
        for installed in ["backends", "builds", "toolchains.json"] {
            assert!(!project.path("cache").join(installed).exists());
        }
    }
}

#[test]
fn a_wrong_package_or_folder_is_named() {
    workspace("", "")
        .gpu("build -p shadre")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: no package `shadre` is a member or a dependency of the workspace at `[ROOT]`
help: did you mean `shader`?

"#]]);
    Project::new()
        .gpu("build")
        .assert()
        .failure()
        .stderr_eq(str![[r#"
error: there is no `Cargo.toml` in `[ROOT]` or any folder above it
help: run this in a shader crate, name one with `--shader-crate`, or start one with `cargo gpu new`

"#]]);
}

#[test]
fn locked_and_frozen_never_write_a_lockfile() {
    let project = Project::shader();
    let show = |flag: &str| project.gpu(&format!("show spirv-source {flag}")).assert();
    let refused = |lockfile: Option<Vec<u8>>| {
        for flag in ["--locked", "--frozen"] {
            show(flag)
                .failure()
                .says(&["Cargo.lock", "--locked was passed"]);
            assert_eq!(
                std::fs::read(project.path("Cargo.lock")).ok(),
                lockfile,
                "{flag}"
            );
        }
    };
    refused(None);
    let source = show("").success().out();
    assert!(source.contains("0.11.0"), "{source}");
    assert_eq!(show("--frozen").success().out(), source);

    // The lockfile has the package's own version too.
    project.edit("Cargo.toml", "0.1.0", "0.2.0");
    refused(Some(project.bytes("Cargo.lock")));
}
