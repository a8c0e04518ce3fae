//! Reads the files that the backend wrote.

use crate::resolve::Plan;
use crate::util::{Error, ErrorKind, Result, files, letter_case};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A module as the backend wrote it: SPIR-V, or WGSL for the WGSL target.
#[derive(Serialize, Deserialize)]
pub(super) struct LinkedFile {
    /// The module's name.
    pub name: String,
    pub entry_points: Vec<String>,
    #[serde(skip)]
    pub content: Vec<u8>,
}

/// The backend's `.spv.json`.
#[derive(Deserialize)]
pub(super) struct BackendOutput {
    entry_points: Vec<String>,
    module: Paths,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Paths {
    Single(PathBuf),
    Multiple(BTreeMap<String, PathBuf>),
}

impl BackendOutput {
    /// Reads the one in a folder that a single rustc call wrote to.
    pub(super) fn find(dir: &Path) -> Result<Self> {
        let found = files::list(dir)
            .into_iter()
            .find(|path| files::name(path).ends_with(".spv.json"));
        Self::read(
            &found.ok_or_else(|| Error::new(ErrorKind::Compile, "the backend wrote no module"))?,
        )
    }

    pub(super) fn read(path: &Path) -> Result<Self> {
        let output: Self = serde_json::from_slice(&fs_err::read(path)?).map_err(|error| {
            Error::new(
                ErrorKind::Compile,
                format!("could not read `{}`: {error}", path.display()),
            )
            .with_source(error)
        })?;
        if output.entry_points.is_empty() {
            return Err(Error::new(ErrorKind::NoEntryPoints, ""));
        }
        Ok(output)
    }

    /// The module, or the folder of the modules. The crate's other outputs are beside it, with the
    /// same stem.
    fn anchor(&self) -> &Path {
        match &self.module {
            Paths::Single(path) => path,
            Paths::Multiple(paths) => paths
                .values()
                .next()
                .map_or(Path::new(""), |path| files::parent(path)),
        }
    }

    pub(super) fn files(&self, plan: &Plan) -> Result<Vec<LinkedFile>> {
        let read = |name: &str, path: &Path| {
            Ok(LinkedFile {
                name: name.to_owned(),
                entry_points: self.names_in(path),
                content: fs_err::read(path)?,
            })
        };
        if let Paths::Multiple(paths) = &self.module {
            // The backend may have written one over another.
            letter_case::check(self.anchor(), paths.values().map(|path| files::name(path)))?;
        }
        match &self.module {
            Paths::Single(path) => Ok(vec![read(&plan.package.lib_name, path)?]),
            // The folder is listed, because the description keeps only one of two same-named entries.
            Paths::Multiple(_) => (files::list(self.anchor()).iter())
                .filter_map(|path| Some(read(files::name(path).strip_suffix(".spv")?, path)))
                .collect(),
        }
    }

    /// The entry points of the module at `path`, in order.
    fn names_in(&self, path: &Path) -> Vec<String> {
        let Paths::Multiple(paths) = &self.module else {
            return self.entry_points.clone();
        };
        // The second module of one name is `NAME.1.spv`.
        let base = |path: &Path| files::name(path).split('.').next().map(str::to_owned);
        let listed = paths
            .iter()
            .find(|(_, listed)| *listed == path)
            .or_else(|| paths.iter().find(|(_, listed)| base(listed) == base(path)));
        listed.map(|(name, _)| name.clone()).into_iter().collect()
    }

    /// The unlinked modules of the crate itself.
    pub(super) fn objects(&self) -> Result<Vec<Vec<u8>>> {
        let stem = self.anchor().file_stem().unwrap_or_default();
        objects(
            files::parent(self.anchor()),
            &format!("{}.", stem.display()),
        )
    }
}

/// The object files in `dir` whose names start with `prefix`, in the linker's order.
pub(super) fn objects(dir: &Path, prefix: &str) -> Result<Vec<Vec<u8>>> {
    let is_object = |path: &PathBuf| {
        files::name(path).starts_with(prefix) && files::name(path).ends_with(".rcgu.o")
    };
    Ok(files::list(dir)
        .into_iter()
        .filter(is_object)
        .map(fs_err::read)
        .collect::<std::io::Result<_>>()?)
}
