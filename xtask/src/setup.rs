//! Gets what the demo, the tests and the benchmark need, on a machine that may have none of it.

use crate::shell::{cargo, has, output, run, status, work_dir};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A rust-gpu release, and the stable Rust that can host its backend.
pub struct Release {
    pub spirv_std: &'static str,
    pub rust: &'static str,
    /// The setting `spirv-tools`.
    spirv_tools: &'static str,
}

pub const CURRENT: Release = Release {
    spirv_std: "0.11.0",
    rust: "1.99",
    spirv_tools: "bundled",
};
pub const PREVIOUS: Release = Release {
    spirv_std: "0.10.0-alpha.1",
    rust: "1.96",
    spirv_tools: "installed",
};

/// Debian has no Rust 1.71, so only rustup can get its toolchain.
pub const OLDEST: Release = Release {
    spirv_std: "0.9.0",
    rust: "1.71",
    spirv_tools: "installed",
};

/// Mesa's software driver serves where there is no GPU.
pub const VULKAN: &[&str] = &["libvulkan1", "mesa-vulkan-drivers"];

const TEST_PACKAGES: &[&str] = &[
    "chromium",
    "curl",
    "g++",
    "git",
    "glslang-tools",
    "minisign",
    "nix-bin",
    "openssl",
    "spirv-cross",
    "spirv-tools",
    "util-linux",
    "vulkan-validationlayers",
];

/// The `cargo-gpu` of this checkout.
pub struct Tool(pub PathBuf);

impl Tool {
    pub fn build() -> Result<Self> {
        Self::build_with(&[])
    }

    pub fn build_with(flags: &[&str]) -> Result<Self> {
        let messages = output(
            cargo()
                .args([
                    "build",
                    "--package",
                    "gpu-kiln-cli",
                    "--message-format=json-render-diagnostics",
                ])
                .args(flags),
        )?;
        let program = |line: &str| {
            Some(PathBuf::from(
                serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?,
            ))
        };
        messages
            .lines()
            .rev()
            .find_map(program)
            .map(Self)
            .context("cargo built no `cargo-gpu`")
    }

    pub fn command(&self) -> Command {
        crate::shell::outside_cargo(&self.0)
    }
}

/// What builds the shaders of one release.
pub struct Installed {
    /// The pinned nightly, which the toolchain is or stands in for.
    pub channel: String,
    pub toolchain: PathBuf,
    pub backend: PathBuf,
}

impl Installed {
    /// Adds clippy, which gpu-kiln installs with a nightly only when it is asked to lint.
    pub fn add_clippy(&self) -> Result<()> {
        let program = self.toolchain.join("bin/cargo-clippy");
        if (program.with_extension(std::env::consts::EXE_EXTENSION)).exists() {
            return Ok(());
        }
        let args = ["component", "add", "clippy", "--toolchain", &self.channel];
        run(Command::new("rustup").args(args))
    }
}

/// Gets the release's toolchain and backend: by rustup, or else from Debian's packages.
pub fn compiler(tool: &Tool, release: &Release) -> Result<Installed> {
    let dir = work_dir().join(format!("spirv-std-{}", release.spirv_std));
    fs_err::create_dir_all(dir.join("src"))?;
    fs_err::write(dir.join("src/lib.rs"), "#![no_std]\n")?;
    let manifest = format!(
        "[package]\nname = \"setup\"\nedition = \"2021\"\n[dependencies]\nspirv-std = \"={}\"\n[workspace]\n",
        release.spirv_std
    );
    fs_err::write(dir.join("Cargo.toml"), manifest)?;
    debian_packages(&["g++"])?;

    let gpu = |args: [&str; 2]| {
        output(
            tool.command()
                .args(args)
                .args(["--spirv-tools", release.spirv_tools])
                .current_dir(&dir),
        )
    };
    let install = || gpu(["install", "--auto-install-rust-toolchain"]);
    let explained = |field: &str| -> Result<Option<String>> {
        let explanation: serde_json::Value = serde_json::from_str(&gpu(["explain", "--json"])?)?;
        Ok(explanation[field].as_str().map(str::to_owned))
    };
    let backend = match install() {
        Err(_) if explained("toolchain")?.is_none() => {
            status(
                "Note",
                "rustup could not get the nightly, so a toolchain is built from Debian's packages",
            );
            register(tool, &crate::toolchain::build(release.rust)?)?;
            install()?
        }
        other => other?,
    };
    Ok(Installed {
        channel: explained("channel")?.context("no channel was named")?,
        toolchain: explained("toolchain")?
            .context("no toolchain was named")?
            .into(),
        backend: backend.into(),
    })
}

pub fn register(tool: &Tool, sysroot: &Path) -> Result<()> {
    run(tool.command().args(["toolchain", "add"]).arg(sysroot))
}

/// Installs those of `packages` that are missing. Other systems are left to their owners.
pub fn debian_packages(packages: &[&str]) -> Result<()> {
    if !has("apt-get") {
        return Ok(());
    }
    let is_installed = |package: &str| {
        let query = Command::new("dpkg-query")
            .args(["--show", "--showformat=${db:Status-Status}", package])
            .output();
        query.is_ok_and(|query| query.stdout.starts_with(b"installed"))
    };
    let missing: Vec<&str> = packages
        .iter()
        .copied()
        .filter(|package| !is_installed(package))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    status("Installing", missing.join(", "));
    update_package_lists()?;
    run(apt_get()?
        .args(["install", "--yes", "--no-install-recommends"])
        .args(missing))
}

pub fn update_package_lists() -> Result<()> {
    // One unreachable repository fails the command, but not the lists of the others.
    let _ = apt_get()?.arg("update").status()?;
    Ok(())
}

fn apt_get() -> Result<Command> {
    let is_root = output(Command::new("id").arg("-u"))? == "0";
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    Ok(command)
}

/// Installs conda-forge's `packages` into a folder of their own, and returns its `bin`.
pub fn conda_packages(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = work_dir().join("conda").join(name);
    let (marker, wanted) = (prefix.join("installed"), packages.join(" "));
    if fs_err::read_to_string(&marker).ok().as_ref() != Some(&wanted) {
        let program = ["micromamba", "mamba", "conda"]
            .into_iter()
            .find(|program| has(program));
        let program = program.with_context(|| {
            format!("install micromamba: it is needed to get {wanted} from conda-forge")
        })?;
        status("Installing", format_args!("{wanted} from conda-forge"));
        let _ = fs_err::remove_dir_all(&prefix);
        run(Command::new(program)
            .args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(&prefix)
            .args(packages))?;
        fs_err::write(marker, wanted)?;
    }
    Ok(prefix.join("bin"))
}

/// Installs the programs that the tests run, and returns a `PATH` that has them.
pub fn test_programs(all: bool) -> Result<OsString> {
    debian_packages(&[VULKAN, TEST_PACKAGES].concat())?;
    let mut dirs: Vec<PathBuf> =
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    if !has("weed") || !has("actionlint") {
        dirs.push(conda_packages("tools", &["actionlint", "seaweedfs"])?);
    }
    if all {
        conda_packages("rust-1.71", &["rust=1.71"])?;
    }
    Ok(std::env::join_paths(dirs)?)
}
