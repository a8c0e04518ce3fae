//! Installs pinned nightlies with rustup. It never changes the default toolchain or rustup itself.

use super::Toolchain;
use super::known::List;
use crate::cargo::{self, Environment};
use crate::resolve::Plan;
use crate::util::process::Line;
use crate::util::{Context, Error, ErrorKind, Event, Lock, Result, env, files, process, text};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder of the installed toolchain `name`. It is found without running rustup, so that a
/// warm cache works where rustup is not on `PATH`.
pub(crate) fn installed(context: &Context, name: &str) -> Option<PathBuf> {
    let home = context.home_of(env::RUSTUP_HOME, ".rustup");
    let settings = files::read_toml(&home.join("settings.toml")).unwrap_or_default();
    let host = settings
        .get("default_host_triple")
        .and_then(toml::Value::as_str);
    let all = files::list(&home.join("toolchains"));
    let names = all.iter().map(|dir| files::name(dir));
    let found = meant_by(name, host, std::env::consts::ARCH, names)?;
    Some(home.join("toolchains").join(found))
}

/// The one of the `installed` toolchains that rustup means by `name`. Without a `default_host`,
/// rustup on Windows takes the `-msvc` one. Any other for this processor is the last choice.
fn meant_by<'a>(
    name: &str,
    default_host: Option<&str>,
    arch: &str,
    installed: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let rank = |folder: &str| match folder.strip_prefix(name)? {
        "" => Some(0),
        rest => match rest.strip_prefix('-')? {
            host if Some(host) == default_host => Some(1),
            host if host.starts_with(arch) => Some(if host.ends_with("-msvc") { 2 } else { 3 }),
            _ => None,
        },
    };
    let ranked = installed.filter_map(|folder| Some((rank(folder)?, folder)));
    ranked.min().map(|(_, folder)| folder)
}

/// Which of `components` the toolchain in `root` lacks. One that rustup only links to has all.
pub(crate) fn missing<'a>(root: &Path, components: &[&'a str]) -> Vec<&'a str> {
    let Ok(listed) = std::fs::read_to_string(root.join("lib/rustlib/components")) else {
        return Vec::new();
    };
    let mut missing = components.to_vec();
    missing.retain(|component| {
        let name = component.trim_end_matches("-preview");
        !listed.lines().any(|line| line.starts_with(name))
    });
    missing
}

/// Installs the toolchain or its missing components, if the user agrees, and returns its folder.
pub(super) fn install(
    context: &Context,
    plan: &Plan,
    channel: &str,
    components: &[&str],
) -> Result<PathBuf> {
    let working =
        || installed(context, channel).filter(|root| Toolchain::at(context, root).is_ok());
    let found = working();
    let (what, args) = match &found {
        Some(root) => {
            let lacking = missing(root, components);
            let mut args = vec!["component", "add", "--toolchain", files::name(root)];
            args.extend(&lacking);
            (format!("{} for {channel}", lacking.join(", ")), args)
        }
        None => {
            let mut args = vec!["toolchain", "install", channel];
            args.extend(["--profile", "minimal", "--no-self-update"]);
            args.extend(components.iter().flat_map(|component| ["-c", component]));
            (channel.to_owned(), args)
        }
    };
    let needed = format!("rust-gpu {} needs {what}", plan.rust_gpu.version);
    let refused = |why: &str| Error::new(ErrorKind::Toolchain, format!("{needed}, {why}"));
    let by_hand = format!("install it with: rustup {}", args.join(" "));
    let mut rustup = command(context).ok_or_else(|| refused("and rustup is not on PATH"))?;
    if context.options.offline {
        return Err(refused("which cannot be installed offline").with_help(by_hand));
    }
    if !plan.settings.auto_install_rust_toolchain {
        match context.ask(&format!("{needed}. Install it with rustup?")) {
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
        context,
        &context.cache_dir.join("locks/rustup"),
        "installing a toolchain",
    )?;
    let existing = installed(context, channel);
    match (working(), &existing) {
        (Some(root), _) if missing(&root, components).is_empty() => return Ok(root),
        (None, Some(broken)) if List::read(context).installed.contains(broken) => {
            uninstall(context, channel)?
        }
        _ => {}
    }
    context.emit(Event::Slow("Installing", &format!("{what} with rustup")));
    let had_default = run(context, &["default"]).is_ok();
    let mut output = String::new();
    let status = process::stream(context, rustup.args(&args), |line| {
        let (Line::Out(line) | Line::Err(line)) = line;
        let line = text::redact(&line);
        if !line.trim().is_empty() && !line.starts_with("error") {
            context.emit(Event::ToolOutput(&line));
        } else {
            output += &format!("{line}\n");
        }
    })?;
    if !had_default {
        // Rustup makes the first toolchain that it installs the default.
        run(context, &["default", "none"])?;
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
    if existing.is_none() {
        List::update(context, |list| list.installed.push(root.clone()))?;
    }
    Ok(root)
}

pub(super) fn uninstall(context: &Context, name: &str) -> Result<()> {
    run(context, &["toolchain", "uninstall", name])
}

fn run(context: &Context, args: &[&str]) -> Result<()> {
    let mut rustup = command(context)
        .ok_or_else(|| Error::new(ErrorKind::Toolchain, "rustup is not on PATH"))?;
    process::stdout(context, rustup.args(args)).map(drop)
}

pub(crate) fn command(context: &Context) -> Option<Command> {
    let program = process::find(context, "rustup")?;
    let mut rustup = Environment::new(context).command(&program);
    rustup
        .current_dir(cargo::neutral_dir(context))
        .env("RUSTUP_HOME", context.home_of(env::RUSTUP_HOME, ".rustup"));
    Some(rustup)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_channel_means_the_toolchain_of_rustups_own_host() {
        let [gnu, msvc, arm, dated] = [
            "nightly-x86_64-pc-windows-gnu",
            "nightly-x86_64-pc-windows-msvc",
            "nightly-aarch64-pc-windows-msvc",
            "nightly-2026-08-15-x86_64-pc-windows-msvc",
        ];
        let all = &[dated, arm, gnu, msvc][..];
        for (name, default_host, installed, expected) in [
            ("nightly", None, all, Some(msvc)),
            ("nightly", Some("x86_64-pc-windows-msvc"), all, Some(msvc)),
            ("nightly", Some("x86_64-pc-windows-gnu"), all, Some(gnu)),
            ("nightly", Some("aarch64-pc-windows-msvc"), all, Some(arm)),
            (gnu, None, all, Some(gnu)),
            ("nightly", None, &[dated, gnu], Some(gnu)),
            ("nightly", None, &[dated, arm], None),
        ] {
            let found = super::meant_by(name, default_host, "x86_64", installed.iter().copied());
            assert_eq!(found, expected, "{name} on {default_host:?}");
        }
    }
}
