//! Rust-GPU's own cargo-gpu, set up to use the toolchain and backend that gpu-kiln uses.

use crate::setup::{CURRENT, Installed};
use crate::shell::{cargo, output, run, work_dir};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Its folder, with the program, a rustup home and a cache.
pub struct Incumbent(PathBuf);

impl Incumbent {
    pub fn install(installed: &Installed) -> Result<Self> {
        let incumbent = Self(work_dir().join("incumbent"));
        let dir = &incumbent.0;
        if !dir.join("bin/cargo-gpu").exists() {
            let package = format!("cargo-gpu@{}", CURRENT.spirv_std);
            let mut install = cargo();
            install.args(["install", &package, "--no-default-features", "--root"]);
            // In a shared target directory, it would replace this checkout's `cargo-gpu`.
            let target = dir.join("target");
            install.arg(dir).arg("--target-dir").arg(&target);
            run(install.current_dir(work_dir()))?;
            fs_err::remove_dir_all(target)?;
        }
        if !dir.join("run").exists() {
            incumbent.install_nightly(installed)?;
            let script = format!(
                "#!/bin/sh\nunset RUSTUP_TOOLCHAIN\nexport RUSTUP_HOME='{0}/rustup' XDG_CACHE_HOME='{0}/cache'\nexec '{0}/bin/cargo-gpu' \"$@\"\n",
                dir.display()
            );
            fs_err::write(dir.join("run"), script)?;
            run(Command::new("chmod").arg("755").arg(dir.join("run")))?;
        }
        incumbent.give_backend(&installed.backend)?;
        Ok(incumbent)
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    /// The program, with no launcher in between. The tests use the script `run` instead.
    pub fn command(&self) -> Command {
        self.configure(self.0.join("bin/cargo-gpu"))
    }

    fn configure(&self, program: PathBuf) -> Command {
        let mut command = crate::shell::outside_cargo(program);
        command
            .env("RUSTUP_HOME", self.0.join("rustup"))
            .env("XDG_CACHE_HOME", self.0.join("cache"));
        command
    }

    fn install_nightly(&self, installed: &Installed) -> Result<()> {
        let server = crate::mirror::write(&installed.channel, &installed.toolchain)?;
        let stable = output(Command::new("rustc").arg("--print=sysroot"))?;
        let rustup = |args: &[&str]| {
            let mut rustup = self.configure("rustup".into());
            run(rustup.env("RUSTUP_DIST_SERVER", &server).args(args))
        };
        let _ = fs_err::remove_dir_all(self.0.join("rustup"));
        rustup(&["set", "auto-self-update", "disable"])?;
        rustup(&["toolchain", "link", "host", &stable])?;
        rustup(&["default", "host"])?;
        let components = "--component=rust-src,rustc-dev,llvm-tools,clippy";
        rustup(&["toolchain", "install", &installed.channel, components])
    }

    /// Fills its cache as its own install would, so that the two tools differ in nothing else.
    fn give_backend(&self, backend: &Path) -> Result<()> {
        let version = CURRENT.spirv_std;
        let dir = backend_dir(&self.0.join("cache"));
        let library = dir.join(backend.file_name().context("the backend has no name")?);
        if fs_err::read(&library).ok() == Some(fs_err::read(backend)?) {
            return Ok(());
        }
        fs_err::create_dir_all(dir.join("src"))?;
        fs_err::write(dir.join("src/lib.rs"), "")?;
        let manifest = format!(
            "[package]\nname = \"backend\"\nedition = \"2021\"\n[dependencies]\nrustc_codegen_spirv = \"={version}\"\n"
        );
        fs_err::write(dir.join("Cargo.toml"), manifest)?;
        Ok(fs_err::copy(backend, library).map(drop)?)
    }
}

/// Where it installs the backend, if `XDG_CACHE_HOME` is `cache`.
pub fn backend_dir(cache: &Path) -> PathBuf {
    let version = CURRENT.spirv_std.replace('.', "_");
    cache.join("rust-gpu/codegen").join(version)
}
