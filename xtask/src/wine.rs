//! Builds for Windows with MinGW, and runs the result under Wine.

use crate::setup::{self, Tool};
use crate::shell::{cargo, output, outside_cargo, run, work_dir};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::Command;

const TARGET: &str = "x86_64-pc-windows-gnu";

/// Rust's standard library imports this function, which Wine 8 lacks.
const RANDOM_LIBRARY: &str = "#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
";

/// Wine 8 has no junctions.
const UNSUPPORTED_TESTS: &[&str] = &["removing_a_link_to_a_folder_leaves_the_folder"];

fn dir() -> PathBuf {
    work_dir().join("wine")
}

/// Fills the folder `wine` with `cargo-gpu.exe`, and with `run`: a script that runs a Windows
/// program with Windows' own cargo on its `PATH`.
pub fn set_up() -> Result<()> {
    setup::debian_packages(&["gcc-mingw-w64-x86-64-win32", "wine", "wine64"])?;
    run(Command::new("rustup").args(["target", "add", TARGET]))?;
    let (dir, bin) = (dir(), dir().join("bin"));
    fs_err::create_dir_all(&bin)?;

    let version = output(Command::new("rustc").arg("--version"))?;
    let version = version.split(' ').nth(1).context("rustc has no version")?;
    let toolchain = format!("{version}-{TARGET}");
    let rust = dir.join("rustup/toolchains").join(&toolchain).join("bin");
    if !rust.join("cargo.exe").exists() {
        run(outside_cargo("rustup")
            .args(["toolchain", "install", &toolchain, "--force-non-host"])
            .args(["--profile=minimal", "--no-self-update"])
            .env("RUSTUP_HOME", dir.join("rustup")))?;
    }

    fs_err::write(dir.join("random.c"), RANDOM_LIBRARY)?;
    run(Command::new("x86_64-w64-mingw32-gcc")
        .args(["-shared", "random.c", "-o", "bin/bcryptprimitives.dll"])
        .current_dir(&dir))?;

    // Wine's drive Z: is the root folder. The variables that are unset name programs for Linux.
    let script = format!(
        "#!/bin/sh\nunset CARGO RUSTUP_HOME RUSTUP_TOOLCHAIN\n\
         export WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='\n\
         export WINEPREFIX='{}/prefix' WINEPATH='Z:{};Z:{}'\n\
         export CARGO_HOME=\"Z:${{CARGO_HOME:-$HOME/.cargo}}\" CARGO_NET_OFFLINE=true\n\
         exec wine \"$@\"\n",
        dir.display(),
        bin.display(),
        rust.display()
    );
    fs_err::write(dir.join("run"), script)?;
    run(Command::new("chmod").arg("+x").arg(dir.join("run")))?;
    let tool = Tool::build_with(&["--target", TARGET])?;
    fs_err::copy(tool.0, dir.join("cargo-gpu.exe"))?;
    Ok(())
}

/// Runs the unit tests of the CLI and of the crates that it is made of.
pub fn unit_tests() -> Result<()> {
    let packages = ["", "-cli", "-interface", "-spirv"];
    run(cargo()
        .args(["test", "--lib", "--bins", "--no-fail-fast"])
        .args(packages.map(|name| format!("--package=gpu-kiln{name}")))
        .args(["--target", TARGET, "--"])
        .args(UNSUPPORTED_TESTS.iter().flat_map(|name| ["--skip", name]))
        .env(
            "CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER",
            dir().join("run"),
        ))
}
