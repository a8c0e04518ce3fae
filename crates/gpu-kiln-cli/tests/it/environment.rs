//! What shapes the build around a shader must not shape the shader.

use crate::support::host::{app, module_of, without_std};
use crate::support::{Printed, Project, SHADER, kept_dir};
use std::path::{Path, PathBuf};

const GUARD: &str = "\n#[cfg(any(hostile, clippy, feature = \"hostile\"))]\ncompile_error!(\"the environment leaked\");\n";

/// A build script that fails if it sees what was meant for the outer build.
const GUARD_SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    assert_eq!(std::env::var("CARGO_CFG_TARGET_ARCH").unwrap(), "spirv");
    for name in ["CARGO_FEATURE_HOSTILE", "CARGO_CFG_HOSTILE", "CLIPPY_ARGS"] {
        assert!(std::env::var_os(name).is_none(), "{name} leaked");
    }
}
"#;

const TOOLCHAIN_FILE: &str = "[toolchain]\nchannel = \"nightly-2020-01-01\"\n";

/// Variables that would break any nested cargo that heeded them.
pub fn hostile_variables(scratch: &Path) -> Vec<(&'static str, String)> {
    let fixed = [
        ("CARGO_BUILD_TARGET", "wasm32-unknown-unknown"),
        ("RUSTFLAGS", "--cfg hostile -Zno-such-flag"),
        ("CARGO_ENCODED_RUSTFLAGS", "--cfg=hostile"),
        ("CARGO_BUILD_RUSTFLAGS", "--cfg hostile"),
        ("RUSTC", "false"),
        ("CARGO_BUILD_RUSTC", "false"),
        ("RUSTC_WRAPPER", "false"),
        ("RUSTC_WORKSPACE_WRAPPER", "false"),
        ("CLIPPY_ARGS", "-Dwarnings"),
        ("CARGO_FEATURE_HOSTILE", "1"),
        ("CARGO_CFG_HOSTILE", "1"),
        ("CARGO_UNSTABLE_BUILD_STD", "std"),
        ("CARGO_PROFILE_RELEASE_LTO", "fat"),
        ("RUSTUP_TOOLCHAIN", "nightly-2020-01-01"),
    ];
    let dirs = [
        ("CARGO_TARGET_DIR", "moved-target"),
        ("CARGO_BUILD_BUILD_DIR", "moved-build"),
    ];
    let dirs = dirs.map(|(name, dir)| (name, scratch.join(dir).display().to_string()));
    fixed
        .map(|(name, value)| (name, value.to_owned()))
        .into_iter()
        .chain(dirs)
        .collect()
}

/// The same, as a `.cargo/config.toml`.
pub fn hostile_config(scratch: &Path) -> String {
    format!(
        r#"[build]
target = "wasm32-unknown-unknown"
target-dir = {:?}
build-dir = {:?}
rustflags = ["--cfg=hostile", "-Zno-such-flag"]
warnings = "deny"
rustc = "false"
rustc-wrapper = "false"
rustc-workspace-wrapper = "false"
[target.'cfg(all())']
rustflags = ["--cfg=hostile"]
[unstable]
build-std = ["std"]
build-std-features = ["panic-unwind"]
[env]
CLIPPY_ARGS = "-Dwarnings"
CARGO_FEATURE_HOSTILE = "1"
CARGO_CFG_HOSTILE = "1"
"#,
        scratch.join("moved-target"),
        scratch.join("moved-build"),
    )
}

/// A cargo home, kept under `name`, with the user's downloads and registries and with `config`.
pub fn cargo_home(name: &str, config: &str) -> PathBuf {
    let real = std::env::var_os("CARGO_HOME").map_or_else(
        || std::env::home_dir().unwrap().join(".cargo"),
        PathBuf::from,
    );
    let home = Project::kept(name);
    for shared in ["registry", ".package-cache"] {
        let _ = std::os::unix::fs::symlink(real.join(shared), home.path(shared));
    }
    let registries = std::fs::read_to_string(real.join("config.toml")).unwrap_or_default();
    home.write("config.toml", registries + "\n" + config);
    home.root().to_owned()
}

fn add_shader(project: &Project) {
    project
        .package("shader", "", &[SHADER, GUARD].concat())
        .write("shader/build.rs", GUARD_SCRIPT);
}

fn clean_module() -> Vec<u8> {
    let project = Project::new();
    add_shader(&project);
    project
        .gpu("build --shader-crate shader")
        .assert()
        .success();
    project.bytes("shader.spv")
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_cli_gives_the_same_module_under_hostile_variables_and_configuration() {
    let expected = clean_module();
    for place in ["variables", "shader/.cargo", ".cargo", "home"] {
        let project = Project::new();
        add_shader(&project);
        project.write("rust-toolchain.toml", TOOLCHAIN_FILE);
        let (config, mut variables) = (hostile_config(project.root()), Vec::new());
        match place {
            "variables" => variables = hostile_variables(project.root()),
            "home" => variables.push((
                "CARGO_HOME",
                cargo_home("hostile-home", &config).display().to_string(),
            )),
            _ => drop(project.write(format!("{place}/config.toml"), config)),
        }
        for target_dir in ["empty", "warm"] {
            // Without CARGO, the tool meets rustup's proxy, as it does when it is run directly.
            let build = project
                .gpu("build -o ..")
                .current_dir(project.path("shader"))
                .env_remove("CARGO");
            build
                .envs(variables.clone())
                .assert()
                .success()
                .says(&["Compiling shader"]);
            assert!(
                project.bytes("shader.spv") == expected,
                "{place}, {target_dir}"
            );
            project
                .remove("shader.spv")
                .edit("shader/build.rs", "fn main", "// again\nfn main");
        }
        assert!(project.path("moved-target/gpu-kiln").is_dir(), "{place}");
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_build_script_gives_the_same_module_for_a_wasm_host_under_hostile_settings() {
    let expected = clean_module();
    for place in ["variables", "config"] {
        let project = app(&format!("hostile-{place}"));
        add_shader(&project);
        let wrapper = without_std(&project).display().to_string();
        let rustc = Path::new(env!("CARGO"))
            .with_file_name("rustc")
            .display()
            .to_string();
        project.write("shader/rust-toolchain.toml", TOOLCHAIN_FILE);
        let build_dir = kept_dir("host-target").display().to_string();
        let target_dir = project.path("moved-target").display().to_string();
        let settings = [
            ("build.target", "wasm32-unknown-unknown"),
            ("build.rustflags", "--cfg=hostile"),
            ("build.rustc", &rustc),
            ("build.rustc-workspace-wrapper", &wrapper),
            ("build.build-dir", &build_dir),
            ("build.target-dir", &target_dir),
        ];
        let others = ["CLIPPY_ARGS", "CARGO_FEATURE_HOSTILE", "CARGO_CFG_HOSTILE"];
        let mut variables: Vec<(String, &str)> = Vec::new();
        if place == "config" {
            let lines = settings
                .map(|(key, value)| format!("{key} = {value:?}\n"))
                .concat();
            let env = others.map(|name| format!("env.{name} = \"1\"\n")).concat();
            project.write(
                ".cargo/config.toml",
                lines + &env + "unstable.build-std = [\"std\"]\n",
            );
        } else {
            let name = |key: &str| format!("CARGO_{}", key.to_uppercase().replace(['.', '-'], "_"));
            variables.extend(settings.map(|(key, value)| (name(key), value)));
            variables.extend(others.map(|name| (name.to_owned(), "1")));
        }
        for target_dir in ["empty", "warm"] {
            let build = project
                .cargo("build --message-format json")
                .env_remove("CARGO_TARGET_DIR");
            let built = build.envs(variables.clone()).assert().success();
            assert!(built.out().contains("wasm32-unknown-unknown"));
            assert!(module_of(&built) == expected, "{place}, {target_dir}");
            project.edit("shader/build.rs", "fn main", "// again\nfn main");
        }
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_profile_override_for_the_shader_is_honoured() {
    let project = Project::shader_with("[profile.release.package.shader]\nopt-level = 2");
    project
        .gpu("build -v")
        .assert()
        .success()
        .says(&["opt-level=2"])
        .never_says("opt-level=3");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_project_from_plain_cargo_vendor_builds() {
    // At a fixed path: cargo shares nothing with a project whose sources lie elsewhere.
    let project = Project::kept("plain-vendor");
    project
        .write(
            "Cargo.toml",
            crate::support::manifest("shader", "[workspace]"),
        )
        .write("src/lib.rs", SHADER);
    if !project.path(".cargo/config.toml").exists() {
        let config = project.cargo("vendor").assert().success().out();
        project.write(".cargo/config.toml", config);
    }
    project
        .remove("shader.spv")
        .remove("target/gpu-kiln/shaders");
    project.gpu("build").assert().success();
    project.assert_constant("shader.spv", 0.25);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_lockfile_that_the_configuration_moves_is_followed_and_never_overwritten() {
    let project = Project::shader_with("helper = { path = \"helper\" }");
    project.package("helper", "", "#![no_std]").write(
        ".cargo/config.toml",
        "resolver.lockfile-path = \"locks/Cargo.lock\"",
    );
    // The shader's cargo knows the setting, whatever cargo runs these tests.
    let cargo = crate::support::compiler::INSTALLED
        .toolchain
        .join("bin/cargo");
    let build = || {
        project
            .gpu("build -v")
            .env("CARGO", &cargo)
            .assert()
            .success()
    };
    build();
    let lockfile = project.text("locks/Cargo.lock");
    assert!(
        lockfile.contains("\"helper\"")
            && !lockfile.contains("shadow")
            && !lockfile.contains("\"core\"")
    );
    assert!(!project.path("Cargo.lock").exists());
    build().says(&["unchanged"]);
    project.remove("locks/Cargo.lock");
    build().says(&["Changed `", "locks/Cargo.lock"]);
    assert_eq!(project.text("locks/Cargo.lock"), lockfile);
}
