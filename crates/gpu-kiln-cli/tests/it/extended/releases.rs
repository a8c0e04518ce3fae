//! Older releases of rust-gpu.

use super::set_up;
use crate::support::compiler::published;
use crate::support::{Printed, Project, SHADER, copy_dir, validate};

/// The older backend uses the SPIRV-Tools on `PATH`, so that this route is run too.
const INSTALLED_TOOLS: &str = "[package.metadata.rust-gpu.install]\nspirv-tools = \"installed\"";

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn one_workspace_builds_shaders_of_two_releases() {
    let project = Project::workspace(&["old", "new"], "");
    project.package("new", "", SHADER).package(
        "old",
        &format!("glam = {{ version = \"0.32\", default-features = false }}\n{INSTALLED_TOOLS}"),
        SHADER,
    );
    project.edit("old/Cargo.toml", "0.11.0", "=0.10.0-alpha.1");
    // That release accepts any later glam, but predates them.
    project.cargo("generate-lockfile").assert().success();
    let lockfile = project.text("Cargo.lock");
    let versions: Vec<&str> = lockfile
        .split("name = \"glam\"\nversion = \"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
        .collect();
    let [older, newer] = versions[..] else {
        panic!("{versions:?}")
    };
    let edge = |version: &str| format!("\"glam {version}\"");
    project.write(
        "Cargo.lock",
        lockfile.replacen(&edge(newer), &edge(older), 1),
    );

    project.cargo("fetch").assert().success();
    project.gpu("build --workspace --locked").assert().success();
    for (name, rust) in [("old", "1.96"), ("new", "1.99")] {
        validate(&project.path(format!("target/gpu/{name}/{name}.spv")));
        project
            .gpu("install -p")
            .arg(name)
            .assert()
            .success()
            .says(&[&format!("Ready rustc {rust}")]);
    }
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn a_published_crate_builds_unedited_with_its_own_lockfile() {
    let original = published("vortx-shaders", "0.4.0");
    let project = Project::kept("vortx-shaders");
    copy_dir(&original, project.root());
    project
        .remove("out")
        .gpu("build --multimodule --locked -o out --spirv-tools installed")
        .assert()
        .success();
    let manifest = project.json("out/manifest.json");
    assert_eq!(manifest.as_array().unwrap().len(), 24);
    for item in manifest.as_array().unwrap() {
        validate(&project.path(item["source_path"].as_str().unwrap()));
    }
    for file in ["Cargo.toml", "Cargo.lock"] {
        assert!(
            project.bytes(file) == std::fs::read(original.join(file)).unwrap(),
            "{file}"
        );
    }
}

/// Rust 1.71 is to be had without `rustc-dev` and `rust-src`, so neither the backend nor a shader
/// is compiled. An empty folder stands in for the sources, and a tiny library for the backend.
#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn for_0_9_0_the_dependencies_compile_the_recipe_is_recorded_and_old_cargo_accepts_the_shadow() {
    let rust = set_up("conda/rust-1.71");
    std::fs::create_dir_all(rust.join("lib/rustlib/src/rust/library/core")).unwrap();
    let project = Project::kept("release-0.9.0");
    let manifest = crate::support::manifest("shader", "[workspace]").replace("0.11.0", "0.9.0");
    project
        .write(
            "Cargo.toml",
            manifest.replace("2024\"", "2021\"\nrust-version = \"1.71\""),
        )
        .write("src/lib.rs", SHADER)
        .write(
            "stand-in.rs",
            "#[no_mangle] pub fn __rustc_codegen_backend() { std::process::exit(0) }",
        );
    let resolve = project.cargo("generate-lockfile");
    resolve
        .env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback")
        .assert()
        .success();
    project.write(
        "Cargo.lock",
        project
            .text("Cargo.lock")
            .replace("version = 3\n", "version = 4\n"),
    );
    let lockfile = project.text("Cargo.lock");
    let path = format!(
        "{}:{}",
        rust.join("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let old = |program: &str, args: &str| {
        project
            .run(rust.join("bin").join(program), args)
            .env("PATH", &path)
    };
    old("cargo", "metadata")
        .assert()
        .failure()
        .says(&["lock file version"]);

    old("rustc", "--crate-type dylib stand-in.rs -o stand-in.so")
        .assert()
        .success();
    let gpu = project
        .gpu("--cache-dir cache cargo --backend stand-in.so --toolchain")
        .arg(&rust);
    gpu.args(["--", "pkgid", "spirv-std"])
        .assert()
        .success()
        .stdout_eq("[..]#spirv-std@0.9.0\n");
    let shadow = format!(
        "target/gpu-kiln/shadows/{}",
        project.list("target/gpu-kiln/shadows")[0]
    );
    let tree = old("cargo", "metadata")
        .current_dir(project.path(shadow))
        .assert()
        .success()
        .out();
    assert!(tree.contains("gpu-kiln-shadow") && tree.contains("spirv-std 0.9.0"));
    assert_eq!(project.text("Cargo.lock"), lockfile);
    let recipes = format!("cache/recipes/{}", project.list("cache/recipes")[0]);
    let recipe = project.text(&format!("{recipes}/spirv-unknown-vulkan1.2.release.recipe"));
    assert!(
        recipe.contains("-Zcodegen-backend={backend}") && recipe.contains("-Zbuild-std=core"),
        "{recipe}"
    );

    let helper = format!(
        "--manifest-path cache/releases/{}/backend/Cargo.toml --no-default-features --features installed",
        project.list("cache/releases")[0]
    );
    let direct = old(
        "cargo",
        &format!("tree {helper} --depth 2 --prefix none --edges normal"),
    )
    .assert()
    .success()
    .out();
    let dependencies: Vec<String> = direct
        .lines()
        .skip(2)
        .map(|line| {
            let words: Vec<&str> = line.split(' ').collect();
            format!("-p {}@{}", words[0], &words[1][1..])
        })
        .collect();
    assert!(dependencies.len() > 10, "{direct}");
    let check = old(
        "cargo",
        &format!(
            "check {helper} --target-dir old-target --keep-going -Zunstable-options --message-format short"
        ),
    );
    let said = check
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTGPU_SKIP_TOOLCHAIN_CHECK", "1")
        .assert()
        .failure()
        .err();
    let failed: Vec<&str> = said
        .lines()
        .filter(|line| {
            line.starts_with("error: could not compile") || line.starts_with("error: failed")
        })
        .collect();
    assert!(
        failed.len() == 1
            && failed[0].contains("`rustc_codegen_spirv`")
            && said.contains("can't find crate for `rustc_"),
        "{said}"
    );
}
