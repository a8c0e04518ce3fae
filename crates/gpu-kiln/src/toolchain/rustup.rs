//! Installs pinned nightlies with rustup. It never changes the default toolchain or rustup itself.

use super::Toolchain;
use super::known::List;
use crate::cache::lock::Lock;
use crate::cargo::{self, Environment};
use crate::process::{self, Line};
use crate::{Engine, Error, ErrorKind, Event, Plan, Result, env, files, text};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder of the installed toolchain `name`. It is found without running rustup, so that a
/// warm cache works where rustup is not on `PATH`.
pub(crate) fn installed(engine: &Engine, name: &str) -> Option<PathBuf> {
    let is_meant = |dir: &PathBuf| {
        let host = files::name(dir).strip_prefix(name);
        host.is_some_and(|host| {
            host.is_empty() || host.starts_with(&format!("-{}", std::env::consts::ARCH))
        })
    };
    files::list(
        &engine
            .home_of(env::RUSTUP_HOME, ".rustup")
            .join("toolchains"),
    )
    .into_iter()
    .find(is_meant)
}

/// Which of `components` the toolchain in `root` lacks. One that rustup only links to has all.
pub(crate) fn missing<'a>(root: &Path, components: &[&'a str]) -> Vec<&'a str> {
    let Ok(listed) = std::fs::read_to_string(root.join("lib/rustlib/components")) else {
        return Vec::new();
    };
    let has = |component: &str| {
        listed
            .lines()
            .any(|line| line.starts_with(component.trim_end_matches("-preview")))
    };
    components
        .iter()
        .copied()
        .filter(|component| !has(component))
        .collect()
}

/// Installs the toolchain or its missing components, if the user agrees, and returns its folder.
pub(super) fn install(
    engine: &Engine,
    plan: &Plan,
    channel: &str,
    components: &[&str],
) -> Result<PathBuf> {
    let working = || installed(engine, channel).filter(|root| Toolchain::at(engine, root).is_ok());
    let (what, args) = match working() {
        Some(root) => {
            let lacking = missing(&root, components);
            (
                format!("{} for {channel}", lacking.join(", ")),
                [vec!["component", "add", "--toolchain", channel], lacking].concat(),
            )
        }
        None => {
            let flags = components.iter().flat_map(|component| ["-c", component]);
            (
                channel.to_owned(),
                [
                    "toolchain",
                    "install",
                    channel,
                    "--profile",
                    "minimal",
                    "--no-self-update",
                ]
                .into_iter()
                .chain(flags)
                .collect(),
            )
        }
    };
    let needed = format!("rust-gpu {} needs {what}", plan.rust_gpu.version);
    let refused = |why: &str| Error::new(ErrorKind::Toolchain, format!("{needed}, {why}"));
    let by_hand = format!("install it with: rustup {}", args.join(" "));
    let mut rustup = command(engine).ok_or_else(|| refused("and rustup is not on PATH"))?;
    if engine.request.offline {
        return Err(refused("which cannot be installed offline").with_help(by_hand));
    }
    if !plan.settings.auto_install_rust_toolchain {
        match engine.ask(&format!("{needed}. Install it with rustup?")) {
            Some(true) => {}
            Some(false) => return Err(refused("and installing it was declined").with_help(by_hand)),
            None => {
                return Err(refused("which is not installed")
                    .with_help(by_hand)
                    .with_help("or allow installing it: `--auto-install-rust-toolchain`, or `auto-install-rust-toolchain = true` under `[package.metadata.rust-gpu.install]`"));
            }
        }
    }

    // Rustup does not lock its own files.
    let _lock = Lock::exclusive(
        engine,
        &engine.cache_dir().join("locks/rustup"),
        "installing a toolchain",
    )?;
    let is_new = installed(engine, channel).is_none();
    match working() {
        Some(root) if missing(&root, components).is_empty() => return Ok(root),
        None if !is_new
            && List::read(engine)
                .installed
                .contains(&installed(engine, channel).unwrap_or_default()) =>
        {
            uninstall(engine, channel)?
        }
        _ => {}
    }
    engine.emit(Event::Slow("Installing", &format!("{what} with rustup")));
    let had_default = run(engine, &["default"]).is_ok();
    let mut output = String::new();
    let status = process::stream(
        engine,
        rustup.args(&args),
        |(Line::Out(line) | Line::Err(line))| {
            let line = text::redact(&line);
            if !line.trim().is_empty() && !line.starts_with("error") {
                engine.emit(Event::ToolOutput(&line));
            } else {
                output += &format!("{line}\n");
            }
        },
    )?;
    if !had_default {
        // Rustup makes the first toolchain that it installs the default.
        run(engine, &["default", "none"])?;
    }
    if !status.success() {
        return Err(process::failure(&rustup, status, output.trim()).context(
            ErrorKind::Toolchain,
            format!("rustup could not install {what}"),
        ));
    }
    let root = working().ok_or_else(|| {
        refused("but rustup's copy of it does not work").with_help(format!(
            "remove it with `rustup toolchain uninstall {channel}`, and try again"
        ))
    })?;
    if is_new {
        List::update(engine, |list| list.installed.push(root.clone()))?;
    }
    Ok(root)
}

pub(super) fn uninstall(engine: &Engine, name: &str) -> Result<()> {
    run(engine, &["toolchain", "uninstall", name])
}

fn run(engine: &Engine, args: &[&str]) -> Result<()> {
    let mut rustup =
        command(engine).ok_or_else(|| Error::new(ErrorKind::Toolchain, "rustup is not on PATH"))?;
    process::stdout(engine, rustup.args(args)).map(drop)
}

pub(crate) fn command(engine: &Engine) -> Option<Command> {
    let program = process::find(engine, "rustup")?;
    let mut rustup = Environment::new(engine).command(&program);
    rustup
        .current_dir(cargo::neutral_dir(engine))
        .env("RUSTUP_HOME", engine.home_of(env::RUSTUP_HOME, ".rustup"));
    Some(rustup)
}
