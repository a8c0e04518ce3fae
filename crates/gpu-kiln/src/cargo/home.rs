//! Stand-ins for cargo's home, for configuration that no flag or variable can switch off.

use super::config::Config;
use crate::util::{Context, Result, env, files, hash};
use std::path::{Path, PathBuf};
use std::process::Command;

const SHARED: [&str; 5] = [
    "registry",
    "git",
    "credentials.toml",
    ".package-cache",
    ".package-cache-mutate",
];

/// A cargo home with the real one's downloads and credentials, and with `config`.
pub(super) fn with_config(context: &Context, config: &toml::Table) -> Result<PathBuf> {
    let (real, config) = (context.cargo_home(), config.to_string());
    let dir = private_dir(context, &(&real, &config))?;
    files::write_if_changed(&dir.join("config.toml"), config.as_bytes())?;
    // Without a link, cargo downloads again.
    for shared in SHARED.iter().filter(|shared| real.join(shared).exists()) {
        let _ = files::link(&real.join(shared), &dir.join(shared));
    }
    Ok(dir)
}

/// Gives `cargo` the configuration of `dir`, after its subcommand is added. Cargo cannot be told
/// to skip an entry of `[env]`, so where one describes an outer build, it gets filtered copies.
pub(crate) fn enter(context: &Context, cargo: &mut Command, dir: &Path) -> Result<()> {
    let config = Config::load(context, dir);
    let Some(filtered) = config.without_outer_variables() else {
        cargo.current_dir(dir);
        return Ok(());
    };
    if filtered.home != config.home {
        cargo.env(env::CARGO_HOME, with_config(context, &filtered.home)?);
    }
    cargo
        .current_dir(super::neutral_dir(context))
        .arg("--config")
        .arg(config_file(context, &filtered.project)?);
    Ok(())
}

/// A file for cargo's `--config` that holds `config`.
pub(super) fn config_file(context: &Context, config: &toml::Table) -> Result<PathBuf> {
    let text = config.to_string();
    let file = private_dir(context, &text)?.join("project.toml");
    files::write_if_changed(&file, text.as_bytes())?;
    Ok(file)
}

/// A folder that only the user can read: a configuration may quote a token.
fn private_dir(context: &Context, key: &impl serde::Serialize) -> Result<PathBuf> {
    let dir = context.cache_dir.join("cargo-homes").join(hash::key(key));
    if !dir.exists() {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&dir)?;
    }
    Ok(dir)
}
