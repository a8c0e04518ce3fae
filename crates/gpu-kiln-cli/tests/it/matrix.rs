//! The same builds on every backend that can be installed.

use crate::support::{Printed, Project, validate};

const SHADER: &str = r#"#![no_std]
use effects as _;
use spirv_std::spirv;

#[spirv(compute(threads(1)))]
pub fn own(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] out: &mut [f32]) {
    out[0] = 1.5;
}
"#;

/// `small` is small enough for rustc to leave it to be inlined into other crates.
const EFFECTS: &str = r#"#![no_std]
use spirv_std::{glam::Vec4, spirv};

#[spirv(fragment)]
pub fn small(value: &mut f32) {
    *value = 2.5;
}

pub mod tone {
    #[super::spirv(fragment)]
    pub fn map(input: super::Vec4, colour: &mut super::Vec4) {
        *colour = input.normalize();
    }
}
"#;

struct Backend {
    version: &'static str,
    rust: &'static str,
    spirv_tools: &'static str,
    /// Dependencies whose newest version is too new for it.
    older: &'static [&'static str],
}

#[track_caller]
fn assert_same_modules(project: &Project, dir: &str) {
    assert_eq!(project.list(dir), project.list("out"));
    for name in project
        .list("out")
        .iter()
        .filter(|name| *name != "manifest.json")
    {
        assert!(
            project.bytes(&format!("{dir}/{name}")) == project.bytes(&format!("out/{name}")),
            "{dir}/{name}"
        );
    }
}

fn check(backend: &Backend) {
    let Backend {
        version,
        rust,
        spirv_tools,
        ..
    } = backend;
    let project = Project::new();
    let manifest = |name: &str, more: &str| {
        format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\nrust-version = \"{rust}\"\n\
             [dependencies]\nspirv-std = \"={version}\"\n{more}\n"
        )
    };
    let more = format!(
        "effects.path = \"effects\"\n[package.metadata.rust-gpu.install]\nspirv-tools = \"{spirv_tools}\""
    );
    project
        .write("Cargo.toml", manifest("shader", &more))
        .write("src/lib.rs", SHADER)
        .write("effects/Cargo.toml", manifest("effects", ""))
        .write("effects/src/lib.rs", EFFECTS);
    let updates = backend
        .older
        .iter()
        .map(|package| format!("update {package}"));
    for args in ["generate-lockfile".to_owned()].into_iter().chain(updates) {
        let cargo = project
            .cargo(&args)
            .env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        cargo.assert().success();
    }

    for flags in [
        "",
        "--multimodule",
        "--emit spirv,wgsl",
        "--emit wgsl --multimodule",
        "--target spirv-unknown-naga-wgsl --spirv-metadata full",
        "--target spirv-unknown-naga-wgsl --spirv-metadata full --multimodule",
    ] {
        let build = project
            .remove("out")
            .gpu(&format!("build -v -o out {flags}"))
            .assert();
        let is_whole = *version == "0.9.0";
        let built = build.success();
        assert_eq!(
            built.err().contains("is linked whole"),
            is_whole,
            "{flags}: {}",
            built.err()
        );
        if !is_whole {
            project
                .remove("plain")
                .gpu(&format!("build -o plain --message-format json {flags}"))
                .assert()
                .success();
            assert_same_modules(&project, "plain");
        }
        let manifest = project.json("out/manifest.json");
        let items = manifest.as_array().unwrap();
        let mut names: Vec<&str> = items
            .iter()
            .map(|item| item["entry_point"].as_str().unwrap())
            .collect();
        names.sort_unstable();
        assert_eq!(names, ["own", "small", "tone::map"], "{flags}");
        for item in items {
            let path = item["source_path"].as_str().unwrap();
            let is_spirv = !flags.contains("wgsl") || flags.contains("spirv,");
            if is_spirv {
                validate(&project.path(path));
            }
            if flags.contains("wgsl") {
                let wgsl = project.text(item["wgsl_path"].as_str().unwrap_or(path));
                assert!(
                    wgsl.contains(&format!(
                        "fn {}(",
                        item["wgsl_entry_point"].as_str().unwrap()
                    )),
                    "{flags}: {wgsl}"
                );
            }
        }

        project
            .gpu(&format!("bundle -o shader.kiln {flags}"))
            .assert()
            .success();
        let without_toolchain = project
            .remove("unpacked")
            .gpu(&format!("build -o unpacked --mode prebuilt --prebuilt shader.kiln --cache-dir .cache {flags}"))
            .env("RUSTUP_HOME", project.path(".rustup"));
        without_toolchain.assert().success();
        assert_same_modules(&project, "unpacked");
    }
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn spirv_std_0_9_0() {
    let older = &["libm --precise 0.2.8"];
    check(&Backend {
        version: "0.9.0",
        rust: "1.71",
        spirv_tools: "installed",
        older,
    });
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn spirv_std_0_10_0_alpha_1() {
    let older = &["glam --precise 0.32.1"];
    check(&Backend {
        version: "0.10.0-alpha.1",
        rust: "1.95",
        spirv_tools: "installed",
        older,
    });
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn spirv_std_0_11_0() {
    check(&Backend {
        version: "0.11.0",
        rust: "1.95",
        spirv_tools: "bundled",
        older: &[],
    });
}
