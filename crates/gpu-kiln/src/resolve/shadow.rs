//! A private workspace whose one member depends on the shader package.
//!
//! Cargo builds a package with chosen features only from a workspace that it can write to and
//! read. A shadow gives it one for a downloaded package, a read-only tree, a workspace on
//! resolver 1, and a cargo too old for the user's lockfile. It starts from that lockfile.

use super::graph::Graph;
use super::plan::Source;
use crate::cargo;
use crate::config::settings::Manifest;
use crate::util::text::percent_decoded;
use crate::util::{Context, Lock, Result, files, hash};
use cargo_metadata::semver::Version;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shadow {
    pub dir: PathBuf,
}

/// The package that a shadow depends on.
pub(crate) struct Subject<'a> {
    pub name: &'a str,
    pub version: &'a Version,
    pub dir: &'a Path,
    pub source: Option<&'a str>,
    pub features: Vec<String>,
    pub default_features: bool,
}

/// What a shadow copies from the user's workspace.
pub(crate) struct Template<'a> {
    pub root: &'a Manifest,
    pub lockfile: &'a Path,
    /// Write the lockfile in version 3, which cargo before 1.78 needs.
    pub for_old_cargo: bool,
}

impl Shadow {
    /// Writes the shadow under `target_dir`. One that is up to date is left alone.
    pub(crate) fn write(
        context: &Context,
        target_dir: &Path,
        subject: &Subject<'_>,
        template: &Template<'_>,
    ) -> Result<Self> {
        let mut lockfile = std::fs::read_to_string(template.lockfile).ok();
        if template.for_old_cargo {
            lockfile = lockfile.map(|text| to_version_3(&text));
        }
        let seed = hash::key(&lockfile);
        let manifest = manifest(subject, template.root).to_string();
        let key = hash::key(&(&manifest, template.for_old_cargo));
        let name = format!("{}-{key}", subject.name);
        cargo::create_target_dir(target_dir)?;
        let shadow = Self {
            dir: target_dir.join("gpu-kiln").join("shadows").join(name),
        };

        let manifest = format!("# Made by gpu-kiln from lockfile {seed}.\n{manifest}");
        let _lock = Lock::exclusive(
            context,
            &shadow.dir.join("write.lock"),
            "preparing the same package",
        )?;
        if !files::holds(&shadow.manifest(), manifest.as_bytes()) || !shadow.lockfile().exists() {
            match lockfile {
                Some(text) => files::write_atomic(&shadow.lockfile(), text.as_bytes())?,
                None => files::remove(&shadow.lockfile())?,
            }
            files::write_atomic(&shadow.dir.join("lib.rs"), b"#![no_std]\n")?;
            files::write_atomic(&shadow.manifest(), manifest.as_bytes())?;
        }
        Ok(shadow)
    }

    pub(crate) fn manifest(&self) -> PathBuf {
        self.dir.join("Cargo.toml")
    }

    pub(crate) fn lockfile(&self) -> PathBuf {
        self.dir.join("Cargo.lock")
    }

    pub(super) fn resolve(&self, context: &Context, config_dir: &Path) -> Result<Graph> {
        let (mut cargo, manifest) = (cargo::host(context)?, self.manifest());
        cargo.current_dir(config_dir);
        cargo::lockfile::keep_beside(context, &mut cargo, config_dir, &manifest);
        cargo::metadata(context, cargo, &manifest, &[]).map(Graph::new)
    }
}

fn manifest(subject: &Subject<'_>, root: &Manifest) -> toml::Table {
    let mut dependency = Source::of(subject.source, subject.dir).dependency(subject.version);
    if let Some(git) = subject.source.filter(|source| source.starts_with("git+")) {
        // Keep the reference as the lockfile has it, or cargo would see another source.
        dependency.remove("rev");
        let query = git
            .split('#')
            .next()
            .and_then(|url| url.split_once('?'))
            .and_then(|(_, query)| query.split_once('='));
        dependency
            .extend(query.map(|(key, value)| (key.to_owned(), percent_decoded(value).into())));
    }
    dependency.insert("features".to_owned(), subject.features.clone().into());
    dependency.insert(
        "default-features".to_owned(),
        subject.default_features.into(),
    );

    let mut manifest = toml::toml! {
        [package]
        name = "gpu-kiln-shadow"
        version = "0.0.0"
        edition = "2021"
        [lib]
        path = "lib.rs"
        [workspace]
    };
    let dependencies = toml::Table::from_iter([(subject.name.to_owned(), dependency.into())]);
    manifest.insert("dependencies".to_owned(), dependencies.into());
    let patches = cargo::patches_of(&root.table, root.dir());
    manifest.insert("patch".to_owned(), patches.into());
    if let Some(profiles) = root.table.get("profile") {
        manifest.insert("profile".to_owned(), profiles.clone());
    }
    manifest
}

/// Version 4 differs from version 3 only in that it percent-encodes git references.
fn to_version_3(lockfile: &str) -> String {
    let convert = |line: &str| match line.trim() {
        "version = 4" => "version = 3".to_owned(),
        _ if line.contains("git+") => percent_decoded(line),
        _ => line.to_owned(),
    };
    lockfile.lines().map(|line| convert(line) + "\n").collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn version_3_has_plain_git_references() {
        let new = "version = 4\n[[package]]\nversion = \"4.0.0\"\nsource = \"git+file:///r?branch=a%2Fb#1f\"\n";
        let old = "version = 3\n[[package]]\nversion = \"4.0.0\"\nsource = \"git+file:///r?branch=a/b#1f\"\n";
        assert_eq!(super::to_version_3(new), old);
    }
}
