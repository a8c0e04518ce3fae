//! Reads what the backend wrote for the last crate.

use super::{EntryPoint, Module, paths, wgsl};
use crate::compile::prepare::Prepared;
use crate::resolve::Plan;
use crate::util::{Error, ErrorKind, Result, files};
use gpu_kiln_interface::{Interface, entry_points};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The backend's `.spv.json`.
#[derive(Deserialize)]
pub(crate) struct BackendOutput {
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
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let written: Self = serde_json::from_slice(&fs_err::read(path)?).map_err(|error| {
            Error::new(
                ErrorKind::Compile,
                format!("could not read `{}`: {error}", path.display()),
            )
        })?;
        if written.entry_points.is_empty() {
            return Err(Error::new(ErrorKind::NoEntryPoints, ""));
        }
        Ok(written)
    }

    /// The module, or the folder of the modules. The crate's other outputs lie beside it, under
    /// the same stem.
    fn anchor(&self) -> &Path {
        match &self.module {
            Paths::Single(path) => path,
            Paths::Multiple(paths) => paths
                .values()
                .next()
                .map_or(Path::new(""), |path| files::parent(path)),
        }
    }

    pub(super) fn modules(&self, plan: &Plan, prepared: &Prepared) -> Result<Vec<Module>> {
        let stem = |path: &Path| files::name(path).trim_end_matches(".spv").to_owned();
        // The folder is listed, because the description keeps only one of two same-named entries.
        let named: Vec<(String, PathBuf)> = match &self.module {
            Paths::Single(path) => vec![(plan.package.lib_name.clone(), path.clone())],
            Paths::Multiple(_) => files::list(self.anchor())
                .into_iter()
                .filter(|path| files::name(path).ends_with(".spv"))
                .map(|path| (stem(&path), path))
                .collect(),
        };
        let read = |(name, path): (String, PathBuf)| -> Result<Module> {
            if plan.settings.targets_wgsl() {
                // Backend 0.11 writes the WGSL into the `.spv` that it reports, and 0.10 beside it.
                let beside = path.with_extension("wgsl");
                let text = fs_err::read_to_string(if beside.exists() { &beside } else { &path })?;
                return Ok(Module {
                    entry_points: wgsl::entry_points(&text, &self.names_in(&path))?,
                    name,
                    spirv: None,
                    wgsl: Some(text),
                });
            }
            let bytes = fs_err::read(&path)?;
            let entry_points = entry_points(&bytes)?
                .into_iter()
                .map(|(stage, name)| EntryPoint {
                    name,
                    stage,
                    wgsl_name: None,
                })
                .collect();
            Ok(Module {
                name,
                spirv: Some(paths::remap(bytes, plan, &prepared.library_dir)),
                wgsl: None,
                entry_points,
            })
        };
        named.into_iter().map(read).collect()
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

    /// The declared interface. Linking merges and drops declarations, so it is read from the
    /// unlinked modules: the crate's own, and those of dependencies that have entry points.
    pub(super) fn interface(&self, modules: &[Module], prepared: &Prepared) -> Result<Interface> {
        let prefix = format!(
            "{}.",
            self.anchor().file_stem().unwrap_or_default().display()
        );
        let is_object = |path: &PathBuf| {
            files::name(path).starts_with(&prefix) && files::name(path).ends_with(".rcgu.o")
        };
        let mut unlinked = files::list(files::parent(self.anchor()))
            .into_iter()
            .filter(is_object)
            .map(fs_err::read)
            .collect::<std::io::Result<Vec<_>>>()?;
        let count = |module: &Vec<u8>| entry_points(module).map_or(0, |found| found.len());
        if unlinked.iter().map(count).sum::<usize>()
            < modules.iter().map(|module| module.entry_points.len()).sum()
        {
            for library in &prepared.libraries {
                let mut archive = ar::Archive::new(fs_err::File::open(library)?);
                while let Some(mut member) = archive.next_entry().transpose()? {
                    let mut bytes = Vec::new();
                    if member.header().identifier().ends_with(b".o")
                        && member.read_to_end(&mut bytes)? > 0
                        && count(&bytes) > 0
                    {
                        unlinked.push(bytes);
                    }
                }
            }
        }
        let unlinked: Vec<&[u8]> = unlinked.iter().map(Vec::as_slice).collect();
        let linked: Vec<&[u8]> = modules
            .iter()
            .filter_map(|module| module.spirv.as_deref())
            .collect();
        Ok(Interface::declared(&unlinked, &linked)?)
    }
}
