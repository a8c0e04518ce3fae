//! A project that pins rust-gpu to a git revision, on the backend of that revision.
//!
//! The commit is the same on every machine, so its backend is built once and then stays cached.

use crate::support::compiler::{INSTALLED, git, published};
use crate::support::{Printed, Project, SHADER, copy_dir, manifest, validate};
use std::sync::LazyLock;

const CRATES: [&str; 6] = [
    "rustc_codegen_spirv",
    "rustc_codegen_spirv-types",
    "spirv-builder",
    "spirv-std",
    "spirv-std-macros",
    "spirv-std-types",
];

/// A constant that only the pinned revision's `spirv-std` has.
const MARK: &str = "pub const FROM_GIT: f32 = 0.625;\n";

struct Repository {
    url: String,
    /// The last commit but one. The last does not compile.
    revision: String,
}

/// The published crates, laid out as in rust-gpu's repository: one workspace with a lockfile, whose
/// members depend on each other by path.
static REPOSITORY: LazyLock<Repository> = LazyLock::new(|| {
    let checkout = Project::kept("rust-gpu-repository");
    if !checkout.path(".git/complete").exists() {
        checkout.remove(".git").remove("crates");
        for name in CRATES {
            let dir = format!("crates/{name}");
            copy_dir(&published(name, "0.11.0"), &checkout.path(&dir));
            if name == "spirv-builder" {
                checkout.write("Cargo.lock", checkout.bytes(&format!("{dir}/Cargo.lock")));
            }
            for packaged in [".cargo-ok", ".cargo-checksum.json", "Cargo.lock"] {
                checkout.remove(&format!("{dir}/{packaged}"));
            }
            let by_path = |text: String, other: &&str| {
                let table = format!("dependencies.{other}]\n");
                text.replace(&table, &format!("{table}path = \"../{other}\"\n"))
            };
            let path = format!("{dir}/Cargo.toml");
            checkout.write(&path, CRATES.iter().fold(checkout.text(&path), by_path));
        }
        // In a checkout, the backend's build script compares this file with its own copy.
        let script = checkout.text("crates/rustc_codegen_spirv/build.rs");
        let pin = script.split("r#\"").nth(1).unwrap().split("\"#").next();
        let library = "crates/spirv-std/src/lib.rs";
        checkout
            .write("rust-toolchain.toml", pin.unwrap())
            .write(
                "Cargo.toml",
                "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n",
            )
            .write(library, checkout.text(library) + "/// A mark.\n" + MARK);
        git(checkout.root(), "init -b main");
        commit(&checkout);
        for name in CRATES {
            let broken = "compile_error!(\"not the pinned revision\");";
            checkout.write(format!("crates/{name}/src/lib.rs"), broken);
        }
        commit(&checkout);
        checkout.write(".git/complete", "");
    }
    Repository {
        url: format!("file://{}", checkout.root().display()),
        revision: git(checkout.root(), "rev-parse HEAD~"),
    }
});

fn commit(checkout: &Project) {
    git(checkout.root(), "add -A");
    let args = "-c user.name=test -c user.email=test@localhost commit -m change";
    let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "1700000000 +0000"));
    checkout.run("git", args).envs(dates).assert().success();
}

/// The revision as projects write it, with few digits.
fn dependency() -> String {
    let Repository { url, revision } = &*REPOSITORY;
    format!("{{ git = \"{url}\", rev = \"{revision:.10}\" }}")
}

fn marked_shader() -> String {
    SHADER.replace("0.25", "spirv_std::FROM_GIT")
}

/// Builds the package `shader`, and returns the backend that did it.
#[track_caller]
fn build(project: &Project, flags: &str) -> String {
    let gpu = |command: &str| project.gpu(&format!("{command} -p shader {flags}"));
    gpu("build -o out").assert().success();
    validate(&project.path("out/shader.spv"));
    let backend = gpu("install").assert().success().out();
    assert_ne!(backend.trim(), INSTALLED.backend.to_str().unwrap());
    backend
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn every_way_to_name_a_revision_builds_with_its_one_backend() {
    let Repository { url, revision } = &*REPOSITORY;
    let direct = Project::new();
    direct
        .write(
            "Cargo.toml",
            manifest("shader", "").replace("\"0.11.0\"", &dependency()),
        )
        .write("src/lib.rs", marked_shader());
    let backend = build(&direct, "");
    direct.assert_constant("out/shader.spv", 0.625);
    let shown = direct.gpu("show spirv-source").assert().success().out();
    assert_eq!(shown.trim(), format!("{url}+{revision:.8}"));

    // The fast path: an edit runs no cargo, and links by slices.
    direct.edit("src/lib.rs", "FROM_GIT", "FROM_GIT * 3.0");
    let edited = direct.gpu("build -v -o out --multimodule").assert();
    edited.success().never_says("bin/cargo rustc");
    direct.assert_constant("out/main_fs.spv", 1.875);

    // A bundle belongs to the commit.
    direct.gpu("bundle").assert().success();
    let from_bundle = "build -o out --mode prebuilt --prebuilt shader.kiln";
    direct.gpu(from_bundle).assert().success();
    direct.edit("Cargo.toml", &dependency(), "\"0.11.0\"");
    let refused = direct.gpu(from_bundle).assert().failure();
    refused.says(&[&format!("0.11.0 (git {revision}) in the bundle")]);

    for resolver in ["3", "1"] {
        let patch = format!("[patch.crates-io]\nspirv-std = {}", dependency());
        let patched = Project::workspace(&["shader"], &patch);
        patched
            .edit("Cargo.toml", "\"3\"", &format!("{resolver:?}"))
            .package("shader", "", &marked_shader());
        assert_eq!(build(&patched, ""), backend, "resolver {resolver}");
        patched.assert_constant("out/shader.spv", 0.625);
    }

    let by_flags = format!("--spirv-builder-source {url} --spirv-builder-version {revision:.7}");
    assert_eq!(build(&Project::shader(), &by_flags), backend);

    // Most projects that pin a revision have a script for `spirv-builder`.
    let host = crate::compat::hosts::PLAIN.project("compat-git");
    host.edit("shader/Cargo.toml", "\"0.11.0\"", &dependency())
        .write("shader/src/lib.rs", marked_shader());
    host.cargo("build").assert().success();
    host.assert_constant("report/plain/shader.spv", 0.625);
}
