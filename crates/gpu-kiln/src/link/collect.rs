//! Reads the files that one rustc call wrote to a folder.

use crate::util::{Error, ErrorKind, Result, files, letter_case};
use gpu_kiln_spirv::without_long_constants;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A linked module.
#[derive(Clone)]
pub(super) struct LinkedFile {
    /// The module's name.
    pub name: String,
    pub content: Vec<u8>,
}

/// The backend's `.spv.json`.
#[derive(Deserialize)]
struct Listing {
    entry_points: Vec<String>,
    module: Paths,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Paths {
    Single(PathBuf),
    Multiple(BTreeMap<String, PathBuf>),
}

/// The linked modules. A single one is called `crate_name`.
pub(super) fn modules(dir: &Path, crate_name: &str) -> Result<Vec<LinkedFile>> {
    let listing = read_all(dir, ".spv.json")?.concat();
    let listing: Listing = serde_json::from_slice(&listing).map_err(|error| {
        Error::new(ErrorKind::Compile, "the backend listed no module").with_source(error)
    })?;
    if listing.entry_points.is_empty() {
        return Err(Error::new(ErrorKind::NoEntryPoints, ""));
    }
    let read = |name: &str, path: &Path| {
        let (name, content) = (name.to_owned(), fs_err::read(path)?);
        Ok(LinkedFile { name, content })
    };
    match listing.module {
        Paths::Single(path) => Ok(vec![read(crate_name, &path)?]),
        Paths::Multiple(paths) => {
            let dir = paths.values().next().map_or(dir, |it| files::parent(it));
            // The backend may have written one over another.
            letter_case::check(dir, paths.values().map(|path| files::name(path)))?;
            // The folder is listed, because `paths` has only one of two same-named entry points.
            (files::list(dir).iter())
                .filter_map(|path| Some(read(files::name(path).strip_suffix(".spv")?, path)))
                .collect()
        }
    }
}

/// The crate's unlinked modules, in the linker's order.
pub(super) fn objects(dir: &Path) -> Result<Vec<Vec<u8>>> {
    let objects = read_all(dir, ".rcgu.o")?.into_iter();
    Ok(objects.map(without_long_constants).collect())
}

fn read_all(dir: &Path, ending: &str) -> Result<Vec<Vec<u8>>> {
    let mut paths = files::list(dir);
    paths.retain(|path| files::name(path).ends_with(ending));
    paths.iter().map(|path| Ok(fs_err::read(path)?)).collect()
}
