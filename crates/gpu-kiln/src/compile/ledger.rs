//! Makes cargo rebuild a path package whenever the content of its files changes.
//!
//! Cargo compares times, so it misses an edit that keeps the old one, and it confuses same-named
//! packages of two workspaces that share a target directory. The ledger gives each package a
//! generation that changes in both cases. The shim tells cargo that the package read it.

use super::Compiler;
use crate::cache::lock::Lock;
use crate::shim::program;
use crate::snapshot::Snapshot;
use crate::{Result, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The generations of a plan's path packages. It holds the lock of cargo's target directory.
pub(super) struct Ledger {
    dir: PathBuf,
    pages: BTreeMap<String, Page>,
    _lock: Lock,
}

#[derive(Serialize, Deserialize)]
struct Page {
    dirs: Vec<PathBuf>,
    generation: String,
    /// All that was read in this generation.
    inputs: Snapshot,
}

impl Ledger {
    /// Opens the ledger, and starts a new generation for each package that has changed.
    pub(super) fn open(compiler: &Compiler) -> Result<Self> {
        let (engine, plan) = (&compiler.engine, &compiler.plan);
        super::create_target_dir(&plan.target_dir)?;
        let dir = compiler.cargo_dir().join("ledger");
        let lock = Lock::exclusive(
            engine,
            &dir.with_extension("lock"),
            "building in the same target directory",
        )?;
        let mut packages: BTreeMap<&str, Vec<PathBuf>> = BTreeMap::new();
        for package in &plan.local_packages {
            packages
                .entry(&package.name)
                .or_default()
                .push(package.dir.clone());
        }
        let mut pages = BTreeMap::new();
        for (name, dirs) in packages {
            let page = match files::read_sealed::<Page>(&dir.join(name)) {
                Some(page) if page.dirs == dirs && page.inputs.changed(engine).is_none() => page,
                _ => {
                    let page = Page {
                        dirs,
                        generation: hash::nonce(),
                        inputs: Snapshot::default(),
                    };
                    files::write_sealed(&dir.join(name), &page)?;
                    page
                }
            };
            pages.insert(name.to_owned(), page);
        }
        Ok(Self {
            dir,
            pages,
            _lock: lock,
        })
    }

    /// The variables that carry the generations to the shim.
    pub(super) fn variables(&self, deny_warnings: bool) -> Vec<(String, String)> {
        let generation = |(name, page): (&String, &Page)| {
            (
                program::source_variable(name),
                format!("{}-{deny_warnings}", page.generation),
            )
        };
        let deny =
            deny_warnings.then(|| ("GPU_KILN_SHIM_DENY_WARNINGS".to_owned(), "1".to_owned()));
        self.pages.iter().map(generation).chain(deny).collect()
    }

    /// Notes what the package `name` has read.
    pub(super) fn note(&mut self, name: &str, inputs: Snapshot) -> Result<()> {
        let Some(page) = self.pages.get_mut(name) else {
            return Ok(());
        };
        let before = page.inputs.clone();
        page.inputs.merge(inputs);
        if page.inputs == before {
            Ok(())
        } else {
            files::write_sealed(&self.dir.join(name), page)
        }
    }
}
