//! Shaders inside published crates, through `cargo package` and a local registry.

use crate::support::compiler::{add_to_registry, publish};
use crate::support::host::without_toolchain;
use crate::support::{Printed, Project, SHADER, checkout, has_constant, kept_dir, manifest};

/// The library's module, as the bindings have it.
const LIBRARY: &str = r#"
gpu_kiln_runtime::include_shader!(mod shader = "shader");

pub fn module() -> Vec<u8> {
    let words = shader::SHADER.modules()[0].spirv.unwrap();
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}"#;

/// Cargo's configuration in which this checkout stands in for gpu-kiln's published crates.
fn patches() -> String {
    let patch = |name: &str| {
        format!(
            "{name} = {{ path = {:?} }}\n",
            checkout().join("crates").join(name)
        )
    };
    let names = ["gpu-kiln", "gpu-kiln-compat", "gpu-kiln-runtime"];
    format!("[patch.crates-io]\n{}", names.map(patch).concat())
}

/// A library whose shader crate is a member that is never published.
fn library(name: &str, dependencies: &str, script: &str, source: &str) -> Project {
    let project = Project::new();
    let package = format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[features]\nbright = []\n\
         {dependencies}\n[workspace]\nmembers = [\"shader\"]\n"
    );
    let value = "if cfg!(feature = \"bright\") { 0.75 } else { 0.25 }";
    project
        .write("Cargo.toml", package)
        .write(".cargo/config.toml", patches())
        .write("build.rs", script)
        .write("src/lib.rs", source)
        .package(
            "shader",
            "[features]\nbright = []",
            &SHADER.replace("0.25", value),
        )
        .with_our_lockfile();
    project
}

/// Packaging needs no toolchain either.
fn package(library: &Project) -> snapbox::cmd::OutputAssert {
    without_toolchain(library, library.cargo("package --allow-dirty")).assert()
}

/// An app that prints the module of the library `name`, which it gets from a registry of its own. It has
/// another profile and no lockfile entry for anything of the shader's.
fn user(library: &Project, name: &str) -> Project {
    let project = Project::new();
    let index = add_to_registry(&project, library, name, &kept_dir("host-target"));
    let package = format!(
        "[package]\nname = \"{name}-user\"\nedition = \"2024\"\n[profile.release]\nopt-level = 1\n[dependencies]\n\
         library = {{ package = \"{name}\", version = \"0.1\", registry = \"local\", features = [] }}"
    );
    let main = "fn main() { std::io::Write::write_all(&mut std::io::stdout(), &library::module()).unwrap(); }";
    project
        .write("Cargo.toml", package)
        .write("src/main.rs", main)
        .write(
            ".cargo/config.toml",
            format!("[registries.local]\nindex = \"{index}\"\n{}", patches()),
        )
        .with_our_lockfile();
    project
}

#[track_caller]
fn assert_gets(user: &Project, value: f32) {
    let ran = without_toolchain(user, user.cargo("run"))
        .assert()
        .success();
    assert!(has_constant(&ran.get_output().stdout, value), "no {value}");
    assert!(!user.path(".no-cache").exists());
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_library_ships_the_shaders_of_a_crate_that_is_not_published() {
    let script = r#"fn main() -> gpu_kiln::Result<()> {
        let features = if cfg!(feature = "bright") { "bright" } else { "" };
        gpu_kiln::BuildScript::new("shader").set("features", features).run()
    }"#;
    let dependencies =
        "[dependencies]\ngpu-kiln-runtime = \"0.1\"\n[build-dependencies]\ngpu-kiln = \"0.1\"";
    let library = library("ships", dependencies, script, LIBRARY);
    let prebuild = |args: &str| library.gpu_with_cargo(&format!("prebuild {args}")).assert();
    prebuild("-p shader")
        .failure()
        .says(&["name the package that has the `build.rs`"]);
    prebuild("--features bright").success();
    package(&library)
        .failure()
        .says(&["has no shaders for the options", "run `cargo gpu prebuild`"]);
    prebuild("").success();

    // The edit changes only the bundle of a feature that packaging does not build.
    library.edit("shader/src/lib.rs", "0.75", "0.875");
    package(&library)
        .failure()
        .says(&["is stale", "`shader/src/lib.rs` differs"]);
    prebuild("").success();
    assert_eq!(library.list("prebuilt-shaders").len(), 2);
    library.edit(
        "Cargo.toml",
        "[features]",
        "exclude = [\"*.kiln\"]\n[features]",
    );
    package(&library).failure().says(&["is not in the package"]);
    library.edit("Cargo.toml", "*.kiln", "*.md");
    package(&library).success();

    let user = user(&library, "ships");
    assert_gets(&user, 0.25);
    let again = without_toolchain(&user, user.cargo("build -v")).assert();
    again.success().never_says("Running");
    user.edit("Cargo.toml", "features = []", "features = [\"bright\"]");
    assert_gets(&user, 0.875);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_script_for_cargo_gpu_install_ships_its_shaders_too() {
    let script = r#"fn main() {
        let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("shader");
        let backend = cargo_gpu_install::install::Install::from_shader_crate(dir.clone()).run().unwrap();
        let builder = backend.to_spirv_builder(dir, "vulkan1.2").shader_crate_features(["bright".to_owned()]);
        println!("cargo::rustc-env=MODULE={}", builder.build().unwrap().module.unwrap_single().display());
    }"#;
    let dependencies = "[build-dependencies]\ncargo-gpu-install = { package = \"gpu-kiln-compat\", version = \"0.1\" }";
    let source = "pub fn module() -> Vec<u8> { include_bytes!(env!(\"MODULE\")).to_vec() }";
    let library = library("ships-compat", dependencies, script, source);
    library.gpu_with_cargo("prebuild").assert().success();
    package(&library).success();
    assert_gets(&user(&library, "ships-compat"), 0.75);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_crate_that_is_its_own_shader_is_refused_once_its_source_is_patched() {
    let library = Project::new();
    let host = "#[cfg(not(target_arch = \"spirv\"))]\npub fn module() -> &'static [u8] { include_bytes!(env!(\"ships_itself.spv\")) }\n";
    library
        .write(
            "Cargo.toml",
            manifest("ships-itself", "[build-dependencies]\ngpu-kiln = \"0.1\""),
        )
        .write(".cargo/config.toml", patches())
        .write(
            "build.rs",
            crate::support::host::build_script("ships-itself"),
        )
        .write("src/lib.rs", [SHADER, host].concat())
        .with_our_lockfile();
    library.gpu_with_cargo("prebuild").assert().success();
    package(&library).success();

    let user = user(&library, "ships-itself");
    assert_gets(&user, 0.25);
    user.run("tar", "--touch -xf registry/ships-itself/0.1.0/download")
        .assert()
        .success();
    let patch = "\n[patch.local]\nships-itself = { path = \"ships-itself-0.1.0\" }";
    user.write("Cargo.toml", user.text("Cargo.toml") + patch);
    assert_gets(&user, 0.25);

    // A bundle of another revision serves only those who have no compiler.
    let folder = "ships-itself-0.1.0/prebuilt-shaders";
    let file = format!("{folder}/{}", user.list(folder)[0]);
    let outdated = crate::prebuilt::edited(&user.bytes(&file), |manifest, entries| {
        manifest["revision"] = 0.into();
        let words = entries.get_mut("modules/0.spv").unwrap().chunks_mut(4);
        let constant = words.filter(|word| **word == 0.25_f32.to_le_bytes());
        constant.for_each(|word| word.copy_from_slice(&0.125_f32.to_le_bytes()));
    });
    user.write(&file, outdated);
    assert_gets(&user, 0.125);
    let compiled = user.cargo("run").assert().success();
    assert!(has_constant(&compiled.get_output().stdout, 0.25));

    user.edit("ships-itself-0.1.0/src/lib.rs", "0.25", "0.5");
    let refused = without_toolchain(&user, user.cargo("run"))
        .assert()
        .failure();
    refused.says(&[
        "`src/lib.rs` has changed since the shaders",
        "is not installed",
    ]);
    assert!(has_constant(
        &user.cargo("run").assert().success().get_output().stdout,
        0.5
    ));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_dependency_that_runs_the_cli_builds_in_its_users_workspace() {
    let (source, user) = (
        Project::workspace(&["runs-cli", "kernels", "level"], ""),
        Project::new(),
    );
    let config = format!(
        "[registries.local]\nindex = \"file://{}\"",
        user.path("registry/index").display()
    );
    let package = |name: &str| {
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n")
    };
    let local = |name: &str| {
        format!("{name} = {{ path = \"../{name}\", version = \"0.1\", registry = \"local\" }}\n")
    };
    // As in the crates that are built on khal: the shader crate tells its folder to the library's
    // script, and `khal-builder` runs `cargo gpu build` on it.
    let kernels = "links = \"kernels\"\n[features]\nbright = []\n\
                   [target.'cfg(target_arch = \"spirv\")'.dependencies]\nspirv-std = \"0.11.0\"\n";
    let tell =
        r#"fn main() { println!("cargo::metadata=manifest_dir={}", env!("CARGO_MANIFEST_DIR")); }"#;
    let value = "level::LEVEL * if cfg!(feature = \"bright\") { 3.0 } else { 1.0 }";
    let script = r#"fn main() {
        let builder = khal_builder::KhalBuilder::from_dependency("kernels", false);
        builder.feature("bright").build(std::env::var("OUT_DIR").unwrap());
        assert!(!std::path::Path::new("target").exists(), "the download was written to");
    }"#;
    let library =
        r#"pub const MODULE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/main_fs.spv"));"#;
    let only_for_spirv = "#![no_std]\n#![cfg(target_arch = \"spirv\")]";
    let shader = SHADER
        .replace("0.25", value)
        .replace("#![no_std]", only_for_spirv);
    let builder = "[dependencies]\n".to_owned()
        + &local("kernels")
        + "[build-dependencies]\nkhal-builder = \"=0.4.0\"";
    source
        .write(".cargo/config.toml", &config)
        .write("level/Cargo.toml", package("level"))
        .write(
            "level/src/lib.rs",
            "#![no_std]\npub const LEVEL: f32 = 0.25;",
        )
        .write(
            "kernels/Cargo.toml",
            package("kernels") + kernels + &local("level"),
        )
        .write("kernels/build.rs", tell)
        .write("kernels/src/lib.rs", shader)
        .write("runs-cli/Cargo.toml", package("runs-cli") + &builder)
        .write("runs-cli/build.rs", script)
        .write("runs-cli/src/lib.rs", library);
    for name in ["level", "kernels", "runs-cli"] {
        publish(&user, &source, name);
    }

    let tables = "[dependencies]\nruns-cli = { version = \"0.1\", registry = \"local\" }\n\
                  [patch.local]\nlevel.path = \"level\"";
    let main = "fn main() { std::io::Write::write_all(&mut std::io::stdout(), runs_cli::MODULE).unwrap(); }";
    user.write(".cargo/config.toml", &config)
        .write("Cargo.toml", package("runs-cli-user") + tables)
        .write("src/main.rs", main)
        .write("level/Cargo.toml", package("level"))
        .write(
            "level/src/lib.rs",
            "#![no_std]\npub const LEVEL: f32 = 0.5;",
        );
    let programs = crate::support::binary().parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let run = || user.cargo("run").env("PATH", &path);
    for run in [
        run().env_remove("CARGO_TARGET_DIR"),
        run().env("CARGO_TARGET_DIR", "other"),
    ] {
        assert!(has_constant(
            &run.assert().success().get_output().stdout,
            1.5
        ));
    }
    assert!(user.path("target/gpu-kiln").is_dir() && user.path("other/gpu-kiln").is_dir());
}
