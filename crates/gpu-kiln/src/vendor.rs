//! Vendored sources. Plain `cargo vendor` knows nothing of what `core` and the backend need.

use crate::backend::Release;
use crate::cargo::config::Config;
use crate::cargo::{self, Environment};
use crate::{
    Compiler, Engine, ErrorKind, Plan, Result, Toolchain, files, hash, process, toolchain,
};
use std::path::{Path, PathBuf};
use std::process::Command;

impl Engine {
    /// Copies into `dir` all that a machine with no network needs besides the toolchain: the
    /// dependencies of the workspace, of `core` and of the backend. Returns the configuration
    /// that makes cargo use them, as `cargo vendor` prints it.
    pub fn vendor(&self, plans: &[Plan], dir: &Path) -> Result<String> {
        let (mut manifests, mut kept) = (Vec::new(), Vec::new());
        for plan in plans {
            let release = Release::get(self, plan)?;
            let toolchain = toolchain::choose(self, plan, &release.facts.pin, &[])?;
            manifests.extend([
                plan.workspace_root.join("Cargo.toml"),
                release.backend_manifest(),
                release.probe_manifest(),
            ]);
            manifests.push(toolchain.library_dir().join("Cargo.toml"));
            kept.push((toolchain, release));
        }
        let Some((newest, _)) = kept.iter().max_by_key(|(toolchain, _)| &toolchain.version) else {
            return Ok(String::new());
        };
        let mut cargo = vendor_command(self, newest, &manifests, dir);
        process::stdout(self, cargo.current_dir(&self.request.dir))
            .map_err(|error| error.context(ErrorKind::Resolve, "could not vendor"))
    }
}

fn vendor_command(
    engine: &Engine,
    toolchain: &Toolchain,
    manifests: &[PathBuf],
    dir: &Path,
) -> Command {
    let mut cargo = toolchain.cargo_command(&Environment::new(engine), "cargo");
    cargo
        .args(["vendor", "--versioned-dirs"])
        .args(engine.request.offline.then_some("--offline"));
    for (index, manifest) in manifests
        .iter()
        .enumerate()
        .filter(|(index, manifest)| !manifests[..*index].contains(manifest))
    {
        cargo
            .arg(if index == 0 {
                "--manifest-path"
            } else {
                "--sync"
            })
            .arg(manifest);
    }
    cargo.arg(if dir.to_string_lossy().starts_with('-') {
        Path::new(".").join(dir)
    } else {
        dir.to_owned()
    });
    cargo
}

/// Cargo's flags for a project whose vendored sources may lack the dependencies of `core`. They
/// name a folder of links to both the project's packages and those.
pub(crate) fn overlay(compiler: &Compiler) -> Result<Vec<String>> {
    let (engine, toolchain) = (compiler.engine(), &compiler.toolchain);
    let config = Config::load(engine, &compiler.plan().config_dir);
    let Some((source, vendored)) = config.vendored_source() else {
        return Ok(Vec::new());
    };
    let identity = |dir: &Path| {
        let manifest = files::read_toml(&dir.join("Cargo.toml")).ok()?;
        let field = |name: &str| files::toml_at(&manifest, &["package", name])?.as_str();
        Some(format!("{}-{}", field("name")?, field("version")?))
    };
    // Reading every vendored manifest would be slow, and cargo names the folders predictably.
    let is_vendored = |name: &str, version: &str| {
        let full = format!("{name}-{version}");
        vendored.join(&full).exists() || identity(&vendored.join(name)) == Some(full)
    };
    let lockfile =
        files::read_toml(&toolchain.library_dir().join("Cargo.lock")).unwrap_or_default();
    let locked = lockfile
        .get("package")
        .and_then(toml::Value::as_array)
        .into_iter()
        .flatten()
        .filter(|package| package.get("source").is_some());
    let locked = locked.filter_map(|package| {
        Some((
            package.get("name")?.as_str()?,
            package.get("version")?.as_str()?,
        ))
    });
    let lacking: Vec<String> = locked
        .filter(|(name, version)| !is_vendored(name, version))
        .map(|(name, version)| format!("{name}-{version}"))
        .collect();
    if lacking.is_empty() {
        return Ok(Vec::new());
    }

    let mut library_vendor = toolchain.library_dir().join("vendor");
    if !library_vendor.is_dir() {
        library_vendor = compiler.cargo_dir().join("library-vendor");
        if !lacking.iter().all(|name| {
            library_vendor
                .join(name)
                .join(".cargo-checksum.json")
                .exists()
        }) {
            let mut cargo = vendor_command(
                engine,
                toolchain,
                &[toolchain.library_dir().join("Cargo.toml")],
                &library_vendor,
            );
            process::stdout(
                engine,
                cargo
                    .arg("--respect-source-config")
                    .current_dir(cargo::neutral_dir(engine)),
            )
            .map_err(|error| {
                error
                    .context(
                        ErrorKind::Backend,
                        "the vendored sources lack the dependencies of `core`",
                    )
                    .with_help("run `cargo gpu vendor` on a connected machine")
            })?;
        }
    }
    let overlay = compiler
        .cargo_dir()
        .join(format!("vendor-{}", &hash::key(&vendored)[..8]));
    fs_err::create_dir_all(&overlay)?;
    let extra = files::list(&library_vendor).into_iter().filter_map(|dir| {
        Some((
            identity(&dir).filter(|name| lacking.contains(name))? + ".core",
            dir,
        ))
    });
    let wanted: Vec<(String, PathBuf)> = files::list(vendored)
        .into_iter()
        .map(|dir| (files::name(&dir).to_owned(), dir))
        .chain(extra)
        .collect();
    for link in files::list(&overlay)
        .iter()
        .filter(|link| !wanted.iter().any(|(name, _)| name == files::name(link)))
    {
        files::remove(link)?;
    }
    for (name, original) in wanted
        .iter()
        .filter(|(name, _)| !overlay.join(name).is_symlink())
    {
        files::link(original, &overlay.join(name)).map_err(|error| {
            crate::Error::from(error).with_help("`cargo gpu vendor` makes this link unnecessary")
        })?;
    }
    let (key, value) = (
        toml::Value::from(source),
        toml::Value::from(overlay.display().to_string()),
    );
    Ok(vec![
        "--config".to_owned(),
        format!("source.{key}.directory={value}"),
    ])
}
