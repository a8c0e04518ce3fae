//! Builds from vendored sources, which may lack the dependencies of `core`.

use super::Compiler;
use crate::cargo::config::Config;
use crate::cargo::{self, Environment};
use crate::toolchain::Toolchain;
use crate::util::{Context, ErrorKind, Result, files, hash, process};
use std::path::{Path, PathBuf};
use std::process::Command;

/// `cargo vendor` for all of `manifests`, into `dir`. It deletes only packages that it replaces.
pub(crate) fn vendor_command(
    context: &Context,
    toolchain: &Toolchain,
    manifests: &[PathBuf],
    dir: &Path,
) -> Command {
    let mut cargo = toolchain.cargo_command(&Environment::new(context), "cargo");
    cargo
        .args(["vendor", "--versioned-dirs", "--no-delete"])
        .args(context.options.offline.then_some("--offline"));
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
    let (context, toolchain) = (&compiler.context, &compiler.toolchain);
    let config = Config::load(context, &compiler.plan.config_dir);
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
    let lacking: Vec<String> =
        cargo::lockfile::packages(&toolchain.library_dir().join("Cargo.lock"))
            .into_iter()
            .filter(|package| {
                package.source.is_some() && !is_vendored(&package.name, &package.version)
            })
            .map(|package| format!("{}-{}", package.name, package.version))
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
                context,
                toolchain,
                &[toolchain.library_dir().join("Cargo.toml")],
                &library_vendor,
            );
            process::stdout(
                context,
                cargo
                    .arg("--respect-source-config")
                    .current_dir(cargo::neutral_dir(context)),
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
        .filter(|dir| dir.is_dir())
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
            crate::util::Error::from(error)
                .with_help("`cargo gpu vendor` makes this link unnecessary")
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
