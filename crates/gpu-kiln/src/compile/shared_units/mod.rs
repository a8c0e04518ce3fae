//! Shares compiled `core` and downloaded dependencies between projects.
//!
//! The cache keeps cargo's own files for each unit, with their times. They are linked into a
//! project's target directory before cargo runs, and cargo checks them as it would its own. A
//! path package is never shared, so no project can get another's code.

mod folder;
mod published;
#[cfg(test)]
mod tests;

pub(super) use folder::unit_hash;

use super::Compiler;
use super::units::Units;
use crate::cache::{Area, Entry};
use crate::resolve::Dependency;
use crate::util::{Event, Lock, Result, hash};
use folder::{Seeded, UnitFolder};

/// The owner of `core` and its dependencies.
pub(super) const STD: &str = "std";

/// The cache's units for one compiler. Each is named `OWNER-VARIANT-HASH`.
pub(super) struct SharedUnits<'a> {
    compiler: &'a Compiler,
    entry: Entry,
    folder: UnitFolder,
    /// The variants for these flags. Units of other variants would be linked in for nothing.
    for_target: String,
    for_host: String,
    locks: Vec<Lock>,
}

impl<'a> SharedUnits<'a> {
    /// Links the cache's units into the target directory. `mode` is `build` or `check`.
    pub(super) fn open(compiler: &'a Compiler, mode: &str) -> Result<Self> {
        let (context, settings) = (&compiler.context, &compiler.plan.settings);
        let entry = entry(compiler);
        let mut shared = Self {
            for_target: tag(&(
                compiler.rustflags(),
                &compiler.backend.target,
                &settings.profile,
                mode,
            )),
            for_host: tag(&settings.profile),
            folder: UnitFolder {
                dir: entry.dir.clone(),
                target_dir: compiler.cargo_dir(),
            },
            locks: vec![entry.lease(context)?],
            compiler,
            entry,
        };
        if !shared.has_core() {
            // One process compiles `core`; the others wait, and take it. A read-only cache has no lock.
            let lock = shared
                .entry
                .lock_for_writing(context, "`core` for SPIR-V")
                .ok();
            context.check_cancelled()?;
            // A store's units were built against each other, so they do not go with any of ours.
            let for_host = format!("-{}-", shared.for_host);
            if lock.is_some() && !(shared.folder.names().iter()).any(|it| it.contains(&for_host)) {
                shared.fetch()?;
            }
            let is_ours_to_build = !shared.has_core();
            shared.locks.extend(lock.filter(|_| is_ours_to_build));
        }
        shared.seed()?;
        Ok(shared)
    }

    fn has_core(&self) -> bool {
        let prefix = format!("{}-{}-", tag(&STD), self.for_target);
        self.folder
            .names()
            .iter()
            .any(|name| name.starts_with(&prefix))
    }

    /// The tags of `core` and of the plan's packages.
    fn owners(&self) -> Vec<String> {
        let packages = self.compiler.plan.dependencies.iter();
        let owners = packages.filter_map(|package| owner_name(self.compiler, package));
        Vec::from_iter(owners.chain([STD.to_owned()]).map(|owner| tag(&owner)))
    }

    fn seed(&mut self) -> Result<()> {
        let (context, owners) = (&self.compiler.context, self.owners());
        let is_wanted = |name: &str| {
            let mut parts = name.split('-');
            let (owner, variant) = (parts.next(), parts.next().unwrap_or_default());
            owners.iter().any(|wanted| owner == Some(wanted))
                && (variant == self.for_target || variant == self.for_host)
        };
        match self.folder.seed(is_wanted)? {
            Seeded::All => {}
            Seeded::Differs(path) => {
                let why = format!("`{}` differs from the cache's", path.display());
                context.emit(Event::Detail("Unshared", &why));
            }
            Seeded::Damaged => {
                // Our own lease would count as a use. If another build holds one, a later build retries.
                self.locks.clear();
                let next = if self.entry.try_remove().unwrap_or(false) {
                    "are being replaced"
                } else {
                    "are not used"
                };
                context.emit(Event::Warning(&format!(
                    "the cache's compiled dependencies are damaged, and {next}"
                )));
                self.locks.push(self.entry.lease(context)?);
            }
        }
        Ok(())
    }

    /// Adds the units that cargo finished. Failing to is no error: it only costs time later.
    pub(super) fn publish(&self, units: &Units) {
        if let Err(error) = self.try_publish(units) {
            self.compiler
                .context
                .emit(Event::Detail("Unshared", &error.to_string()));
        }
    }

    /// The names of those `units` that any project could use, in the order built.
    pub(super) fn names_of(&self, units: &Units) -> Vec<String> {
        let (compiler, dir) = (self.compiler, &self.folder.target_dir);
        let name = |(owner, file): &(String, std::path::PathBuf)| {
            let is_for_target = file.starts_with(dir.join(compiler.plan.settings.target.triple()));
            let variant = if is_for_target {
                &self.for_target
            } else {
                &self.for_host
            };
            let hash = unit_hash(file.strip_prefix(dir).ok()?)?;
            Some(format!("{}-{variant}-{hash}", tag(owner)))
        };
        units.shareable.iter().filter_map(name).collect()
    }

    fn try_publish(&self, units: &Units) -> Result<()> {
        let names = self.names_of(units);
        if names.iter().all(|name| self.folder.has(name)) {
            return Ok(());
        }
        let _lock = self.lock_for_adding()?;
        self.folder.publish(&names)
    }

    fn lock_for_adding(&self) -> Result<Lock> {
        let compiler = self.compiler;
        let lock = Lock::exclusive(
            &compiler.context,
            &self.entry.dir.join("publish.lock"),
            "sharing its dependencies",
        )?;
        self.entry.describe(&format!(
            "`core` and dependencies, compiled by rust-gpu {} and Rust {}",
            compiler.release.info.version, compiler.toolchain.version
        ))?;
        Ok(lock)
    }
}

/// The cache entry of the compiler's units.
pub(super) fn entry(compiler: &Compiler) -> Entry {
    let home = compiler.context.cargo_home();
    // Cargo builds every build script again for another linker, and so all that depends on one.
    let key = match &compiler.host_linker {
        Some(linker) => hash::key(&(compiler.key(), home, linker)),
        None => hash::key(&(compiler.key(), home)),
    };
    Entry::new(&compiler.context, Area::Dependencies, &key)
}

/// The name under which a dependency's units are shared, if they can be. Cargo rebuilds a package
/// whose folder differs, so a vendored one has nothing to gain.
pub(super) fn owner_name(compiler: &Compiler, dependency: &Dependency) -> Option<String> {
    let in_home = dependency.dir.starts_with(compiler.context.cargo_home());
    (in_home && !dependency.reaches_local).then(|| dependency.dir.display().to_string())
}

fn tag(value: &impl serde::Serialize) -> String {
    hash::key(value)[..12].to_owned()
}
