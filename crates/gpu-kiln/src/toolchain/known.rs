//! The toolchains that the user added, and those that gpu-kiln had rustup install.

use super::{Toolchain, choose, rustup};
use crate::util::{Context, Error, ErrorKind, Lock, Result, files};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// A toolchain that gpu-kiln remembers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KnownToolchain {
    /// Its folder.
    pub path: PathBuf,
    /// What `rustc --version` prints, unless it is gone or broken.
    pub description: Option<String>,
    /// Whether gpu-kiln installed it. Only then does removing it delete it.
    pub was_installed: bool,
}

/// The file `toolchains.json`. Neither `cache gc` nor `cache clean` touches it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct List {
    pub added: Vec<PathBuf>,
    pub installed: Vec<PathBuf>,
}

pub(crate) fn list_path(context: &Context) -> PathBuf {
    context.cache_dir.join("toolchains.json")
}

impl List {
    pub(super) fn read(context: &Context) -> Self {
        let json = std::fs::read(list_path(context)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub(super) fn update(context: &Context, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Lock::exclusive(
            context,
            &context.cache_dir.join("locks/toolchains"),
            "changing the list of toolchains",
        )?;
        let path = list_path(context);
        let old = std::fs::read(&path).unwrap_or_default();
        if !old.is_empty() && serde_json::from_slice::<Self>(&old).is_err() {
            return Err(Error::not_ours(&path, "choose another `--cache-dir`"));
        }
        let mut list = Self::read(context);
        change(&mut list);
        for paths in [&mut list.added, &mut list.installed] {
            paths.sort();
            paths.dedup();
        }
        files::write_if_changed(&path, &serde_json::to_vec_pretty(&list).unwrap_or_default())
    }
}

/// The toolchains that were added or installed.
pub(crate) fn toolchains(context: &Context) -> Vec<KnownToolchain> {
    let list = List::read(context);
    let known = |path: PathBuf, was_installed| KnownToolchain {
        description: Toolchain::at(context, &path).ok().map(|it| it.description),
        path,
        was_installed,
    };
    let added = list.added.into_iter().map(|path| known(path, false));
    let installed = list.installed.into_iter().map(|path| known(path, true));
    added.chain(installed).collect()
}

/// Remembers a sysroot or rustup toolchain. Later builds choose it when it fits their backend.
pub(crate) fn add_toolchain(context: &Context, name_or_path: &str) -> Result<Toolchain> {
    let toolchain = choose::named(context, name_or_path)?;
    if !toolchain.library_dir().join("core").is_dir() {
        let message =
            format!("`{name_or_path}` has no `rust-src` component, so it cannot build shaders");
        return Err(Error::new(ErrorKind::Toolchain, message)
            .with_help("docs/toolchains.md lists what a toolchain needs"));
    }
    List::update(context, |list| list.added.push(toolchain.root.clone()))?;
    Ok(toolchain)
}

/// Forgets an added toolchain, or uninstalls one that gpu-kiln installed. It deletes no other.
pub(crate) fn remove_toolchain(context: &Context, name_or_path: &str) -> Result<KnownToolchain> {
    let path = files::absolute(&context.dir, name_or_path);
    let mut meant = vec![path.join("usr"), path];
    meant.extend(rustup::installed(context, name_or_path));
    let is_meant = |known: &KnownToolchain| meant.contains(&known.path);
    let Some(known) = toolchains(context).into_iter().find(is_meant) else {
        let message = format!(
            "gpu-kiln neither installed nor was given `{name_or_path}`, so it will not remove it"
        );
        return Err(Error::new(ErrorKind::Toolchain, message)
            .with_help("`cargo gpu toolchain list` shows those that it knows"));
    };
    let name = files::name(&known.path);
    if known.was_installed && rustup::installed(context, name).as_ref() == Some(&known.path) {
        rustup::uninstall(context, name)?;
    }
    List::update(context, |list| {
        if known.was_installed {
            &mut list.installed
        } else {
            &mut list.added
        }
        .retain(|path| *path != known.path)
    })?;
    Ok(known)
}
