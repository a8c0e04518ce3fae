//! The toolchains that the user added, and those that gpu-kiln had rustup install.

use super::{Toolchain, choose, rustup};
use crate::cache::lock::Lock;
use crate::{Engine, Error, ErrorKind, Result, files};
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
#[serde(default)]
pub(super) struct List {
    pub added: Vec<PathBuf>,
    pub installed: Vec<PathBuf>,
}

pub(crate) fn list_path(engine: &Engine) -> PathBuf {
    engine.cache_dir().join("toolchains.json")
}

impl List {
    pub(super) fn read(engine: &Engine) -> Self {
        std::fs::read(list_path(engine))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }

    pub(super) fn update(engine: &Engine, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Lock::exclusive(
            engine,
            &engine.cache_dir().join("locks/toolchains"),
            "changing the list of toolchains",
        )?;
        let mut list = Self::read(engine);
        change(&mut list);
        for paths in [&mut list.added, &mut list.installed] {
            paths.sort();
            paths.dedup();
        }
        files::write_if_changed(
            &list_path(engine),
            &serde_json::to_vec_pretty(&list).unwrap_or_default(),
        )
    }
}

impl Engine {
    /// The toolchains that were added or installed.
    pub fn toolchains(&self) -> Vec<KnownToolchain> {
        let list = List::read(self);
        let all = list
            .added
            .into_iter()
            .map(|path| (path, false))
            .chain(list.installed.into_iter().map(|path| (path, true)));
        all.map(|(path, was_installed)| KnownToolchain {
            description: Toolchain::at(self, &path)
                .ok()
                .map(|toolchain| toolchain.description),
            path,
            was_installed,
        })
        .collect()
    }

    /// Remembers a sysroot or rustup toolchain. Later builds choose it when it fits their backend.
    pub fn add_toolchain(&self, name_or_path: &str) -> Result<Toolchain> {
        let toolchain = choose::named(self, name_or_path)?;
        if !toolchain.library_dir().join("core").is_dir() {
            let message =
                format!("`{name_or_path}` has no `rust-src` component, so it cannot build shaders");
            return Err(Error::new(ErrorKind::Toolchain, message)
                .with_help("docs/toolchains.md lists what a toolchain needs"));
        }
        List::update(self, |list| list.added.push(toolchain.root.clone()))?;
        Ok(toolchain)
    }

    /// Forgets an added toolchain, or uninstalls one that gpu-kiln installed. It deletes no other.
    pub fn remove_toolchain(&self, name_or_path: &str) -> Result<KnownToolchain> {
        let path = files::absolute(&self.request.dir, name_or_path);
        let by_rustup = rustup::installed(self, name_or_path);
        let is_meant = |known: &KnownToolchain| {
            [
                Some(path.clone()),
                Some(path.join("usr")),
                by_rustup.clone(),
            ]
            .contains(&Some(known.path.clone()))
        };
        let Some(known) = self.toolchains().into_iter().find(is_meant) else {
            let message = format!(
                "gpu-kiln neither installed nor was given `{name_or_path}`, so it will not remove it"
            );
            return Err(Error::new(ErrorKind::Toolchain, message)
                .with_help("`cargo gpu toolchain list` shows those that it knows"));
        };
        let name = files::name(&known.path);
        if known.was_installed && rustup::installed(self, name).as_ref() == Some(&known.path) {
            rustup::uninstall(self, name)?;
        }
        List::update(self, |list| {
            if known.was_installed {
                &mut list.installed
            } else {
                &mut list.added
            }
            .retain(|path| *path != known.path)
        })?;
        Ok(known)
    }
}
