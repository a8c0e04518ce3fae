//! `resolver.lockfile-path`, which cargo has honoured since 1.97.
//!
//! The shader's cargo may be older or newer than the user's. So a workspace with this setting is
//! built in a shadow, and every workspace of ours is told to use the lockfile beside it.

use super::config::Config;
use crate::{Engine, Result, env, files, process};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The lockfile that the variable or the configuration of `dir` names.
pub(crate) fn configured(engine: &Engine, dir: &Path) -> Option<PathBuf> {
    let from_variable = engine.variable(env::CARGO_RESOLVER_LOCKFILE_PATH);
    let from_variable = from_variable.map(|path| files::absolute(&engine.request.dir, path));
    from_variable.or_else(|| {
        let config = Config::load(engine, dir);
        Some(config.get(&["resolver", "lockfile-path"])?.as_str()?.into())
    })
}

/// Whether the user's own cargo knows the setting.
pub(crate) fn is_honoured(engine: &Engine) -> Result<bool> {
    let version = process::stdout(engine, super::host(engine)?.arg("-V"))?;
    let minor = version
        .split('.')
        .nth(1)
        .and_then(|minor| minor.parse().ok());
    Ok(minor >= Some(97_u32))
}

/// Makes a `cargo` that runs with the configuration of `dir` use the lockfile beside `manifest`.
pub(crate) fn keep_beside(engine: &Engine, cargo: &mut Command, dir: &Path, manifest: &Path) {
    if configured(engine, dir).is_some() {
        cargo.env(
            env::CARGO_RESOLVER_LOCKFILE_PATH,
            manifest.with_file_name("Cargo.lock"),
        );
    }
}
