//! Runs cargo, isolated from the variables and flags of any outer build.

pub(crate) mod config;
mod environment;
pub(crate) mod helper;
pub(crate) mod home;
pub(crate) mod lockfile;
pub(crate) mod messages;

pub(crate) use environment::Environment;

use crate::util::process::executable;
use crate::util::{Context, Error, ErrorKind, Result, env, files, process, text};
use cargo_metadata::{Metadata, MetadataCommand};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A cargo that can resolve manifests, on any Rust release.
pub(crate) fn host(context: &Context) -> Result<Command> {
    let cargo = match context.host_cargo.get() {
        Some(known) => known,
        None => {
            let found = find_host(context)?;
            context.host_cargo.get_or_init(|| found)
        }
    };
    let beside = Some(cargo.with_file_name(executable("rustc"))).filter(|rustc| rustc.is_file());
    let rustc = beside
        .or_else(|| process::find(context, "rustc"))
        .unwrap_or_else(|| "rustc".into());
    Ok(Environment::new(context).cargo(cargo, &rustc))
}

fn find_host(context: &Context) -> Result<PathBuf> {
    let outer = context
        .variable(env::CARGO)
        .map(PathBuf::from)
        .filter(|path| path.is_file());
    let Some(cargo) = outer
        .or_else(|| process::find(context, "cargo"))
        .or_else(|| (context.fallback_cargo)(context))
    else {
        return Err(Error::new(ErrorKind::Resolve, "cargo was not found")
            .with_help("put cargo on PATH, or name a sysroot with `--toolchain`"));
    };
    // Rustup's proxy would follow a `rust-toolchain.toml` to a toolchain that may not exist.
    let rustup = cargo.with_file_name(executable("rustup"));
    if rustup.is_file() {
        let mut which = Environment::new(context).command(&rustup);
        which
            .args(["which", "cargo"])
            .current_dir(neutral_dir(context));
        if let Ok(path) = process::stdout(context, &mut which) {
            return Ok(path.trim().into());
        }
    }
    Ok(cargo)
}

/// A folder that no project's configuration applies to.
pub(crate) fn neutral_dir(context: &Context) -> &Path {
    let dir = &context.cache_dir;
    dir.ancestors().last().unwrap_or(dir)
}

/// Runs `cargo metadata` with `extra` flags. `cargo` has its folder and configuration set.
pub(crate) fn metadata(
    context: &Context,
    mut cargo: Command,
    manifest: &Path,
    extra: &[&str],
) -> Result<Metadata> {
    cargo.args(["metadata", "--format-version=1", "--color=never"]);
    cargo.arg("--manifest-path").arg(manifest).args(extra);
    cargo.args(context.options.offline.then_some("--offline"));
    let output = process::output(context, &mut cargo)?;
    if !output.status.success() {
        let stderr = text::redact(&String::from_utf8_lossy(&output.stderr));
        let cause = text::from_first("error: ", &stderr).trim();
        let message = cause.trim_start_matches("error: ");
        return Err(Error::new(ErrorKind::Resolve, message));
    }
    MetadataCommand::parse(String::from_utf8_lossy(&output.stdout)).map_err(|error| {
        let message = format!("could not read the output of `cargo metadata`: {error}");
        Error::new(ErrorKind::Resolve, message).with_source(error)
    })
}

/// Adds the flags that every nested build takes from the options.
pub(crate) fn add_common_flags(context: &Context, cargo: &mut Command) {
    let options = &context.options;
    cargo.args(options.offline.then_some("--offline"));
    cargo.args(options.jobs.map(|jobs| format!("--jobs={jobs}")));
    cargo.args((0..options.verbosity).map(|_| "-v"));
    cargo.arg(if options.colour {
        "--color=always"
    } else {
        "--color=never"
    });
}

/// Creates cargo's target directory with a `CACHEDIR.TAG`, as cargo does.
pub(crate) fn create_target_dir(dir: &Path) -> Result<()> {
    if dir.exists() {
        return Ok(());
    }
    files::write_atomic(
        &dir.join("CACHEDIR.TAG"),
        b"Signature: 8a477f597d28d172789f06886806bc55\n",
    )
}

/// Sends all of cargo's files to `dir`, whatever its configuration says.
pub(crate) fn set_target_dir(cargo: &mut Command, dir: &Path) {
    cargo.env("CARGO_TARGET_DIR", dir);
    // `build-dir` is a template, in which braces cannot be escaped.
    if !dir.to_string_lossy().contains(['{', '}']) {
        cargo.env("CARGO_BUILD_BUILD_DIR", dir);
    }
}

/// A copy of the table `name` of a manifest. One that it lacks is empty.
pub(crate) fn table_of(manifest: &toml::Table, name: &str) -> toml::Table {
    let table = manifest.get(name).and_then(toml::Value::as_table);
    table.cloned().unwrap_or_default()
}

/// The table `name` of the manifest in `dir`, if that can be read.
pub(crate) fn read_table(dir: &Path, name: &str) -> toml::Table {
    let manifest = files::read_toml(&dir.join("Cargo.toml"));
    table_of(&manifest.unwrap_or_default(), name)
}

/// The `[patch]` table of a root manifest, for use from another folder.
pub(crate) fn patches_of(manifest: &toml::Table, root: &Path) -> toml::Table {
    let mut patches = table_of(manifest, "patch");
    let sources = patches
        .iter_mut()
        .filter_map(|(_, source)| source.as_table_mut());
    for (_, patch) in sources.flat_map(|source| source.iter_mut()) {
        if let Some(toml::Value::String(path)) = patch.get_mut("path") {
            *path = files::absolute(root, &*path).display().to_string();
        }
    }
    patches
}

/// The target that [`host`]'s compiler runs on.
pub(crate) fn host_triple(context: &Context) -> Result<String> {
    let mut cargo = host(context)?;
    let version = process::stdout(context, cargo.arg("-vV").current_dir(neutral_dir(context)))?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    host.map(str::to_owned).ok_or_else(|| {
        let message = format!("`cargo -vV` printed no host:\n{version}");
        Error::new(ErrorKind::Resolve, message)
    })
}
