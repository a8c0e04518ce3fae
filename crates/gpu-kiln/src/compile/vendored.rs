//! Builds from vendored sources, which may lack the dependencies of `core`.

use super::Compiler;
use crate::cargo::config::Config;
use crate::cargo::{self, Environment};
use crate::toolchain::Toolchain;
use crate::util::{Context, Error, ErrorKind, Result, files, hash, process};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

/// `cargo vendor` for all of `manifests`. The caller adds the folder. It deletes only packages that it replaces.
pub(crate) fn vendor_command(
    context: &Context,
    toolchain: &Toolchain,
    manifests: &[PathBuf],
) -> Command {
    let mut cargo = toolchain.cargo_command(&Environment::new(context), "cargo");
    cargo
        .args(["vendor", "--versioned-dirs", "--no-delete"])
        .args(context.options.offline.then_some("--offline"));
    let mut seen = BTreeSet::new();
    let flags = std::iter::once("--manifest-path").chain(std::iter::repeat("--sync"));
    for (flag, manifest) in flags.zip(manifests.iter().filter(|it| seen.insert(*it))) {
        cargo.arg(flag).arg(manifest);
    }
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
        let package = cargo::read_table(dir, "package");
        let field = |name: &str| package.get(name)?.as_str();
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

    let library_vendor = library_vendor(compiler, &lacking)?;
    let overlay = compiler
        .cargo_dir()
        .join(format!("vendor-{}", &hash::key(&vendored)[..8]));
    fs_err::create_dir_all(&overlay)?;
    let extra = files::list(&library_vendor).into_iter().filter_map(|dir| {
        let name = identity(&dir).filter(|name| lacking.contains(name))?;
        Some((overlay.join(name + ".core"), dir))
    });
    let own = files::list(vendored).into_iter().filter(|dir| dir.is_dir());
    let own = own.map(|dir| (overlay.join(files::name(&dir)), dir));
    let links: BTreeMap<PathBuf, PathBuf> = own.chain(extra).collect();
    for old in files::list(&overlay) {
        if !links.contains_key(&old) {
            files::remove(&old)?;
        }
    }
    for (link, original) in links.iter().filter(|(link, _)| !link.is_symlink()) {
        files::link(original, link).map_err(|error| {
            Error::from(error).with_help("`cargo gpu vendor` makes this link unnecessary")
        })?;
    }
    let [key, value] = [source.to_owned(), overlay.display().to_string()].map(toml::Value::from);
    let setting = format!("source.{key}.directory={value}");
    Ok(vec!["--config".to_owned(), setting])
}

/// A folder that has these `packages`, which `core` depends on.
fn library_vendor(compiler: &Compiler, packages: &[String]) -> Result<PathBuf> {
    let (context, library) = (&compiler.context, compiler.toolchain.library_dir());
    if library.join("vendor").is_dir() {
        return Ok(library.join("vendor"));
    }
    let dir = compiler.cargo_dir().join("library-vendor");
    let is_there = |name: &String| dir.join(name).join(".cargo-checksum.json").exists();
    if !packages.iter().all(is_there) {
        let manifests = [library.join("Cargo.toml")];
        let mut cargo = vendor_command(context, &compiler.toolchain, &manifests);
        cargo.arg("--respect-source-config").arg(&dir);
        cargo.current_dir(cargo::neutral_dir(context));
        process::stdout(context, &mut cargo).map_err(|error| {
            let doing = "the vendored sources lack the dependencies of `core`";
            let fix = "run `cargo gpu vendor` on a connected machine";
            error.context(ErrorKind::Backend, doing).with_help(fix)
        })?;
    }
    Ok(dir)
}
