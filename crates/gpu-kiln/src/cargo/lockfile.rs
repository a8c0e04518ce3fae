//! Reads lockfiles, and handles `resolver.lockfile-path`, which cargo has honoured since 1.97.
//!
//! The shader's cargo may be older or newer than the user's. So a workspace with this setting is
//! built in a shadow, and every workspace of ours is told to use the lockfile beside it.

use super::config::Config;
use crate::util::{Context, Result, env, files, process};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A `[[package]]` of a lockfile.
#[derive(Deserialize)]
pub(crate) struct Locked {
    pub name: String,
    pub version: String,
    /// A path package has none.
    pub source: Option<String>,
}

/// The packages of the lockfile at `path`. A missing or invalid one has none.
pub(crate) fn packages(path: &Path) -> Vec<Locked> {
    let listed = files::read_toml(path)
        .ok()
        .and_then(|mut lockfile| lockfile.remove("package"));
    listed
        .and_then(|listed| listed.try_into().ok())
        .unwrap_or_default()
}

/// The lockfile that the variable or the configuration of `dir` names.
pub(crate) fn configured(context: &Context, dir: &Path) -> Option<PathBuf> {
    let from_variable = context.variable(env::CARGO_RESOLVER_LOCKFILE_PATH);
    let from_variable = from_variable.map(|path| files::absolute(&context.dir, path));
    from_variable.or_else(|| {
        let config = Config::load(context, dir);
        Some(config.get(&["resolver", "lockfile-path"])?.as_str()?.into())
    })
}

/// Whether the user's own cargo knows the setting.
pub(crate) fn is_honoured(context: &Context) -> Result<bool> {
    let version = process::stdout(context, super::host(context)?.arg("-V"))?;
    let minor = version
        .split('.')
        .nth(1)
        .and_then(|minor| minor.parse().ok());
    Ok(minor >= Some(97_u32))
}

/// Makes a `cargo` that runs with the configuration of `dir` use the lockfile beside `manifest`.
pub(crate) fn keep_beside(context: &Context, cargo: &mut Command, dir: &Path, manifest: &Path) {
    if configured(context, dir).is_some() {
        cargo.env(
            env::CARGO_RESOLVER_LOCKFILE_PATH,
            manifest.with_file_name("Cargo.lock"),
        );
    }
}
