//! Places and processes.

use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The checkout.
pub fn root() -> PathBuf {
    // Cargo sets this when it runs us, so it holds even if another checkout built this binary.
    let own = std::env::var_os("CARGO_MANIFEST_DIR")
        .map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    own.parent().map(Path::to_owned).unwrap_or(own)
}

/// Where toolchains, programs and fixtures are kept: outside the checkout, so that they outlive it.
pub fn work_dir() -> PathBuf {
    let given = std::env::var_os(if cfg!(windows) {
        "LOCALAPPDATA"
    } else {
        "XDG_CACHE_HOME"
    })
    .filter(|dir| !dir.is_empty());
    let default = || {
        std::env::home_dir()
            .unwrap_or_default()
            .join(if cfg!(target_os = "macos") {
                "Library/Caches"
            } else {
                ".cache"
            })
    };
    given
        .map_or_else(default, PathBuf::from)
        .join("rust-gpu")
        .join("kiln-xtask")
}

/// The cargo that runs us, in the checkout.
pub fn cargo() -> Command {
    let program = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let mut cargo = without_variables(program, describes_this_package);
    cargo.current_dir(root());
    cargo
}

/// The cargo of the Rust whose programs are in `bin`, in the checkout.
pub fn cargo_in(bin: &Path) -> Result<Command> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let dirs = std::iter::once(bin.to_owned()).chain(std::env::split_paths(&path));
    let mut cargo = without_variables(bin.join("cargo"), |name| {
        describes_this_package(name)
            || ["CARGO", "LD_LIBRARY_PATH"].contains(&name)
            || name.starts_with("RUSTUP_")
    });
    cargo
        .current_dir(root())
        .env("PATH", std::env::join_paths(dirs)?);
    Ok(cargo)
}

/// A program as a shell would start it: without what cargo and rustup tell their children.
pub fn outside_cargo(program: impl AsRef<OsStr>) -> Command {
    without_variables(program, |name| {
        describes_this_package(name)
            || ["CARGO", "LD_LIBRARY_PATH", "RUSTUP_TOOLCHAIN"].contains(&name)
            || name.starts_with("CARGO_TARGET_")
            || name.starts_with("CARGO_BUILD_")
    })
}

/// Some build scripts would rerun on seeing such a variable.
fn describes_this_package(name: &str) -> bool {
    name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
}

fn without_variables(program: impl AsRef<OsStr>, is_unwanted: fn(&str) -> bool) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_unwanted))
    {
        command.env_remove(name);
    }
    command
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("could not run {}", describe(command)))?;
    ensure!(status.success(), "{} failed ({status})", describe(command));
    Ok(())
}

/// Runs a command that must succeed, and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("could not run {}", describe(command)))?;
    ensure!(
        output.status.success(),
        "{} failed ({})",
        describe(command),
        output.status
    );
    Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
}

fn describe(command: &Command) -> String {
    let words: Vec<_> = std::iter::once(command.get_program())
        .chain(command.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    format!("`{}`", words.join(" "))
}

/// Whether a program is on `PATH`.
pub fn has(program: &str) -> bool {
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|dir| dir.join(&name).is_file())
}

/// The entries of a folder whose names are `wanted`, sorted.
pub fn entries(dir: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs_err::read_dir(dir)? {
        let entry = entry?;
        found.extend(
            entry
                .file_name()
                .to_str()
                .is_some_and(&wanted)
                .then(|| entry.path()),
        );
    }
    found.sort();
    Ok(found)
}

/// Tells of a step, as cargo would.
pub fn status(verb: &str, what: impl std::fmt::Display) {
    eprintln!("{verb:>12} {what}");
}
