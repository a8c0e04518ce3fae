//! Rebuilds the compiler's crates, and the tools that must link to them.

use super::{HOST, Layout};
use crate::shell::{entries, output, run};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

const WORKSPACE: &str = r#"[workspace]
resolver = "2"
members = ["compiler/rustc"]
exclude = ["compiler/rustc_codegen_cranelift", "compiler/rustc_codegen_gcc", "library", "clippy"]

[profile.release]
opt-level = 2
lto = "off"
"#;

const DISPATCHER: &str = r#"#![feature(rustc_private)]
use std::os::unix::process::CommandExt;

fn main() -> std::process::ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    if args.iter().any(|arg| arg.to_string_lossy().contains("codegen-backend=")) {
        return rustc_driver::main();
    }
    let stock = std::env::current_exe().expect("a path").with_file_name("rustc-stock");
    panic!("{}", std::process::Command::new(stock).args(args).exec());
}
"#;

const FIND_DRIVER: &str = "-Clink-arg=-Wl,-rpath,$ORIGIN/../lib";

/// Builds what rustup calls `rustc-dev`. It takes the stock compiler's version string, so that
/// each can read the other's libraries and proc macros.
pub fn compiler(layout: &Layout) -> Result<()> {
    let (source, work) = (source(layout)?, &layout.scratch);
    copy_into(work, &[source.join("compiler"), source.join("Cargo.lock")])?;
    copy_into(&work.join("library"), &[source.join("library/proc_macro")])?;
    fs_err::write(work.join("Cargo.toml"), WORKSPACE)?;
    fs_err::write(work.join("compiler/rustc/src/main.rs"), DISPATCHER)?;

    let version = output(Command::new(layout.program("rustc-stock")).arg("-vV"))?;
    let field = |name: &str| {
        version
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .with_context(|| format!("rustc printed no `{name}`"))
    };
    let mut cargo = cargo(
        layout,
        work,
        &[
            "-Zforce-unstable-if-unmarked",
            "-Csymbol-mangling-version=v0",
        ],
    );
    cargo
        .args([
            "--release",
            "--target",
            HOST,
            "--package",
            "rustc-main",
            "--features",
            "max_level_info",
        ])
        .envs([
            ("CFG_VERSION", field("rustc ")?),
            ("CFG_RELEASE", field("release: ")?),
            ("CFG_VER_HASH", field("commit-hash: ")?),
            ("CFG_VER_DATE", field("commit-date: ")?),
            ("CFG_RELEASE_CHANNEL", "stable"),
            ("CFG_DISABLE_UNSTABLE_FEATURES", "1"),
            ("CFG_COMPILER_HOST_TRIPLE", HOST),
            ("CFG_LIBDIR_RELATIVE", "lib"),
            ("RUSTC_INSTALL_BINDIR", "bin"),
        ]);
    run(&mut cargo)?;

    let built = work.join("target").join(HOST).join("release");
    let libraries = layout.sysroot.join("lib/rustlib").join(HOST).join("lib");
    let driver = entries(&built.join("deps"), |name| {
        name.starts_with("librustc_driver") && name.ends_with(".so")
    })?;
    copy_into(
        &libraries,
        &entries(&built.join("deps"), |name| name.ends_with(".rmeta"))?,
    )?;
    copy_into(
        &libraries,
        &entries(&work.join("target/release/deps"), |name| {
            name.ends_with(".so")
        })?,
    )?;
    copy_into(&libraries, &driver)?;
    copy_into(&layout.sysroot.join("lib"), &driver)?;
    fs_err::copy(built.join("rustc-main"), layout.program("rustc"))?;
    let link = layout.sysroot.join("lib/rustlib/rustc-src");
    fs_err::create_dir_all(&link)?;
    run(Command::new("ln")
        .arg("-sfn")
        .arg(source)
        .arg(link.join("rust")))
}

/// Clippy loads the backend too, so it needs a driver that links to the rebuilt compiler.
pub fn clippy(layout: &Layout) -> Result<()> {
    let (source, work) = (source(layout)?, layout.scratch.join("clippy"));
    copy_into(
        &work,
        &[source.join("src/tools/clippy/."), source.join("Cargo.lock")],
    )?;
    let manifest = fs_err::read_to_string(work.join("Cargo.toml"))?;
    if !manifest.lines().any(|line| line == "[workspace]") {
        fs_err::write(work.join("Cargo.toml"), manifest + "\n[workspace]\n")?;
    }
    let _ = fs_err::remove_dir_all(work.join(".cargo"));
    run(
        cargo(layout, &work, &["-Cdebuginfo=0", "-Cdebug-assertions=off"])
            .args(["--bin", "clippy-driver"]),
    )?;

    let [launcher, stock, rebuilt] =
        ["", "-stock", "-spirv"].map(|suffix| layout.program(&format!("clippy-driver{suffix}")));
    fs_err::copy(work.join("target/debug/clippy-driver"), rebuilt)?;
    if !stock.exists() {
        fs_err::rename(&launcher, &stock)?;
    }
    fs_err::write(
        &launcher,
        "#!/bin/sh\ncase \"$*\" in\n*codegen-backend=*) exec \"$0-spirv\" \"$@\" ;;\n*) exec \"$0-stock\" \"$@\" ;;\nesac\n",
    )?;
    Ok(fs_err::set_permissions(
        launcher,
        fs_err::metadata(stock)?.permissions(),
    )?)
}

fn source(layout: &Layout) -> Result<PathBuf> {
    entries(&layout.sysroot.join("src"), |name| {
        name.starts_with("rustc-")
    })?
    .pop()
    .context("the packages hold no source")
}

/// Copies with times kept, so that cargo goes on with an interrupted build.
fn copy_into(dir: &Path, sources: &[PathBuf]) -> Result<()> {
    fs_err::create_dir_all(dir)?;
    run(Command::new("cp")
        .args(["--archive", "--update", "--target-directory"])
        .arg(dir)
        .args(sources))
}

/// `cargo build` with Debian's own compiler, free of the settings of the cargo that runs us.
fn cargo(layout: &Layout, dir: &Path, rustflags: &[&str]) -> Command {
    let mut cargo = Command::new(layout.program("cargo"));
    let is_outer = |name: &str| {
        name.starts_with("RUST")
            || (name.starts_with("CARGO")
                && !["CARGO_HOME", "CARGO_HTTP", "CARGO_NET", "CARGO_REGISTR"]
                    .iter()
                    .any(|kept| name.starts_with(kept)))
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_outer)) {
        cargo.env_remove(name);
    }
    cargo
        .env_remove("LD_LIBRARY_PATH")
        .env("RUSTC", layout.program("rustc-stock"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_INCREMENTAL", "0");
    cargo.env(
        "CARGO_ENCODED_RUSTFLAGS",
        [rustflags, &["--cap-lints=allow", FIND_DRIVER]]
            .concat()
            .join("\x1f"),
    );
    cargo
        .args(["build", "--target-dir", "target"])
        .current_dir(dir);
    cargo
}
