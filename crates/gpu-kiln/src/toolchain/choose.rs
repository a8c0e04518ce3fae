//! Picks the toolchain for a pinned nightly.

use super::known::List;
use super::{Pin, Toolchain, rustup};
use crate::cargo::{self, Environment};
use crate::config::{Request, settings};
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Event, Result, files, process};
use std::path::{Path, PathBuf};

/// The toolchain to build with, which rustup installs if it may. `extra` lists components that
/// this command needs beyond the pinned ones.
pub(crate) fn choose(
    context: &Context,
    plan: &Plan,
    pin: &Pin,
    extra: &[&str],
) -> Result<Toolchain> {
    let mut components: Vec<&str> = pin.components.iter().map(String::as_str).collect();
    components.extend(extra);
    let is_pinned = |toolchain: &Toolchain| {
        plan.settings.toolchain.is_none()
            && rustup::installed(context, &pin.channel).as_ref() == Some(&toolchain.root)
    };
    let toolchain = match find(context, plan, pin)? {
        Some(found)
            if !is_pinned(&found) || rustup::missing(&found.root, &components).is_empty() =>
        {
            found
        }
        _ => {
            let root = rustup::install(context, plan, &pin.channel, &components)
                .map_err(|error| with_other_routes(error, pin))?;
            Toolchain::at(context, &root)?
        }
    };
    let lacks = |what: &str| {
        Error::new(ErrorKind::Toolchain, format!("the toolchain `{}` has no {what}", toolchain.root.display()))
            .with_help("add it with the tool that installed the toolchain; docs/toolchains.md lists what one needs")
    };
    if !toolchain.cargo().is_file() {
        return Err(lacks("`bin/cargo`"));
    }
    if !toolchain.library_dir().join("core").is_dir() {
        return Err(lacks("`rust-src` component"));
    }
    if extra.contains(&"clippy") && !toolchain.program("cargo-clippy").is_file() {
        return Err(lacks("`clippy` component"));
    }
    Ok(toolchain)
}

/// An available toolchain: the one named by a setting, one that was added, rustup's
/// pinned nightly, or the one on `PATH`, in that order. It installs nothing.
pub(crate) fn find(context: &Context, plan: &Plan, pin: &Pin) -> Result<Option<Toolchain>> {
    if let Some(given) = &plan.settings.toolchain {
        let toolchain = named(context, given)?;
        if let Some(minor) = pin.stable_minor()
            && minor != toolchain.version.minor
        {
            let message = format!(
                "`{given}` is Rust {}, but rust-gpu {} needs {}",
                toolchain.version,
                plan.rust_gpu.version,
                needs(pin)
            );
            return Err(Error::new(ErrorKind::Toolchain, message)
                .with_help("name such a toolchain, or name none to use the pinned nightly"));
        }
        return Ok(Some(toolchain));
    }
    let fits = |toolchain: &Toolchain| {
        pin.commit.as_ref() == Some(&toolchain.commit)
            || (toolchain.is_stable() && pin.stable_minor() == Some(toolchain.version.minor))
    };
    for root in List::read(context).added {
        match Toolchain::at(context, &root) {
            Ok(toolchain) if fits(&toolchain) => return Ok(Some(toolchain)),
            Ok(_) => {}
            Err(error) => context.emit(Event::Warning(&format!(
                "skipping an added toolchain: {error}"
            ))),
        }
    }
    if let Some(root) = rustup::installed(context, &pin.channel) {
        // A broken one is installed again.
        return Ok(Toolchain::at(context, &root).ok());
    }
    Ok(on_path(context).filter(|toolchain| fits(toolchain) && toolchain.has_compiler_crates()))
}

/// The toolchain with this rustup name or at this path.
pub(super) fn named(context: &Context, given: &str) -> Result<Toolchain> {
    let path = context.dir.join(given);
    let by_rustup = (!Path::new(given).is_absolute())
        .then(|| rustup::installed(context, given))
        .flatten();
    let Some(root) = by_rustup.or_else(|| path.exists().then_some(path)) else {
        let message = format!("`{given}` is neither a folder nor an installed rustup toolchain");
        return Err(Error::new(ErrorKind::Toolchain, message).with_help(
            "`cargo gpu toolchain list` and `rustup toolchain list` show what there is",
        ));
    };
    Toolchain::at(context, &files::absolute(&context.dir, root))
}

fn on_path(context: &Context) -> Option<Toolchain> {
    let rustc = process::find(context, "rustc")?;
    let mut command = Environment::new(context).command(&rustc);
    command.current_dir(cargo::neutral_dir(context));
    let sysroot = process::stdout(context, command.arg("--print=sysroot")).ok()?;
    Toolchain::at(context, Path::new(sysroot.trim())).ok()
}

/// Some cargo, for a machine that has none on `PATH`.
pub(crate) fn any_cargo(context: &Context, request: &Request) -> Option<PathBuf> {
    let overrides = settings::overrides(context, request).ok()?;
    let given = overrides.get("toolchain");
    let given = given.and_then(|given| named(context, given.value.as_str()?).ok());
    let toolchain = given.or_else(|| {
        let mut added = List::read(context).added.into_iter();
        added.find_map(|root| Toolchain::at(context, &root).ok())
    });
    toolchain.map(|toolchain| toolchain.cargo())
}

fn needs(pin: &Pin) -> String {
    match pin.stable_minor() {
        Some(minor) => format!("Rust 1.{minor} or {}", pin.channel),
        None => pin.channel.clone(),
    }
}

fn with_other_routes(error: Error, pin: &Pin) -> Error {
    error
        .with_help(format!(
            "without rustup, name a sysroot of {} that has `rust-src` and `rustc-dev`: `--toolchain PATH`, GPU_KILN_TOOLCHAIN or `cargo gpu toolchain add PATH`",
            needs(pin)
        ))
        .with_help("or use prebuilt shaders, which need no compiler: `--prebuilt STORE` or GPU_KILN_PREBUILT (docs/prebuilt.md)")
        .with_help("gpu-kiln's docs/toolchains.md shows how to build a toolchain from a distribution's packages")
}
