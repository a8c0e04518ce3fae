//! Cargo for the helper workspaces in the cache.
//!
//! What they build is shared by every project, so of the user's configuration they may see only
//! how to reach registries, and how to link for the host.

use super::config::{Config, registry_part};
use crate::util::{Context, Result, env};
use cargo_metadata::Metadata;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Tables that no flag or variable can switch off.
const INESCAPABLE: &[&str] = &["unstable", "resolver", "profile", "patch", "paths", "env"];

/// A configuration under which a helper workspace resolves.
pub(crate) struct Helper {
    /// A stand-in for cargo's home, if the real one's configuration would affect the build.
    home: Option<PathBuf>,
    /// A file with the project's registry settings.
    project: Option<PathBuf>,
}

impl Helper {
    /// Resolves `manifest` for `host`, with the sources of the project in `dir`. A vendored project
    /// rarely holds the backend, so this falls back on the user's own sources.
    pub(crate) fn resolve(
        context: &Context,
        dir: &Path,
        cargo: &dyn Fn() -> Result<Command>,
        manifest: &Path,
        host: &str,
    ) -> Result<(Self, Metadata)> {
        let config = Config::load(context, dir);
        let filter = format!("--filter-platform={host}");
        let attempt = |project: &toml::Table| -> Result<(Self, Metadata)> {
            let helper = Self {
                home: stand_in_home(context, &config)?,
                project: (!project.is_empty())
                    .then(|| super::home::config_file(context, project))
                    .transpose()?,
            };
            let cargo = helper.configure(context, cargo()?);
            let metadata = super::metadata(context, cargo, manifest, &[&filter])?;
            Ok((helper, metadata))
        };
        let mut project = registry_part(&config.project);
        let mut result = attempt(&project);
        if result.is_err() && project.remove("source").is_some() {
            result = attempt(&project);
        }
        let fix = "to build with no network, run `cargo gpu vendor` on a connected machine";
        result.map_err(|error| error.with_help(fix))
    }

    /// Applies this configuration to `cargo`, before its subcommand is added.
    pub(crate) fn configure(&self, context: &Context, mut cargo: Command) -> Command {
        cargo
            .current_dir(super::neutral_dir(context))
            .envs(self.home.iter().map(|home| (env::CARGO_HOME, home)));
        // A release without a lockfile needs dependencies as old as its compiler.
        cargo.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        if let Some(project) = &self.project {
            cargo.arg("--config").arg(project);
        }
        cargo
    }
}

/// A cargo home with none of the real one's build settings, if it has any.
fn stand_in_home(context: &Context, config: &Config) -> Result<Option<PathBuf>> {
    let home = &config.home;
    if !INESCAPABLE.iter().any(|table| home.contains_key(*table)) {
        return Ok(None);
    }
    let mut kept = registry_part(home);
    if let Some(target) = home.get("target") {
        kept.insert("target".to_owned(), target.clone());
    }
    super::home::with_config(context, &kept).map(Some)
}
