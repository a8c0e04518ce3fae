//! Shares compiled `core` and downloaded dependencies between projects.
//!
//! The pool keeps cargo's own files for each unit, with their times. They are linked into a
//! project's target directory before cargo runs, and cargo judges them as it would its own. A
//! path package never enters the pool, so no project can get another's code.
//!
//! Invariant: every unit in the pool was built against the pool's copies of its dependencies.
//! So a target directory whose copy of any unit differs neither gives nor takes.

use super::Compiler;
use super::units::{STD, Units};
use crate::cache::lock::Lock;
use crate::cache::{Area, Entry};
use crate::resolve::Dependency;
use crate::snapshot::size_and_time;
use crate::{Event, Result, env, files, hash};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files of one unit, relative to the target directory, each with its size and time.
type Listing = BTreeMap<PathBuf, Option<String>>;

const LISTING: &str = "unit.json";

pub(super) struct Pool<'a> {
    compiler: &'a Compiler,
    entry: Entry,
    /// Tags that keep units for other flags from being linked in for nothing.
    for_target: String,
    for_host: String,
    _locks: Vec<Lock>,
}

impl<'a> Pool<'a> {
    /// Links the pool's units into the target directory. `mode` is `build` or `check`.
    pub(super) fn open(compiler: &'a Compiler, mode: &str) -> Result<Self> {
        let (engine, settings) = (&compiler.engine, &compiler.plan.settings);
        let entry = engine.cache.entry(
            Area::Dependencies,
            &hash::key(&(compiler.key(), engine.home_of(env::CARGO_HOME, ".cargo"))),
        );
        let mut pool = Self {
            for_target: tag(&(
                compiler.rustflags(),
                &compiler.backend.target,
                &settings.profile,
                mode,
            )),
            for_host: tag(&settings.profile),
            _locks: vec![entry.lease(engine)?],
            compiler,
            entry,
        };
        let core = format!("{}-{}-", tag(&STD), pool.for_target);
        let is_cold = |pool: &Self| {
            !pool
                .units()
                .iter()
                .any(|unit| files::name(unit).starts_with(&core))
        };
        if is_cold(&pool) {
            // One process compiles `core`; the others wait, and take it. A read-only cache is left be.
            let lock = pool
                .entry
                .lock_for_writing(engine, "`core` for SPIR-V")
                .ok();
            engine.check_cancelled()?;
            if is_cold(&pool) {
                pool._locks.extend(lock);
            }
        }
        pool.seed()?;
        Ok(pool)
    }

    fn units(&self) -> Vec<PathBuf> {
        files::list(&self.entry.dir.join("units"))
    }

    fn seed(&self) -> Result<()> {
        let (engine, dir) = (&self.compiler.engine, self.compiler.cargo_dir());
        let owners = self
            .compiler
            .plan
            .dependencies
            .iter()
            .filter_map(|dependency| owner_name(self.compiler, dependency));
        let owners: Vec<String> = owners
            .chain([STD.to_owned()])
            .map(|owner| tag(&owner))
            .collect();
        let is_wanted = |unit: &PathBuf| {
            let mut parts = files::name(unit).split('-').map(str::to_owned);
            parts.next().is_some_and(|owner| owners.contains(&owner))
                && parts
                    .next()
                    .is_some_and(|variant| [&self.for_target, &self.for_host].contains(&&variant))
        };

        let mut missing = Vec::new();
        for unit in self.units().into_iter().filter(is_wanted) {
            let listing: Option<Listing> = files::read_sealed(&unit.join(LISTING));
            let is_whole = |listing: &Listing| {
                listing
                    .iter()
                    .all(|(path, state)| size_and_time(&unit.join(path)) == *state)
            };
            if !listing.as_ref().is_some_and(is_whole) {
                engine.emit(Event::Warning(
                    "the cache's compiled dependencies are damaged, and are being replaced",
                ));
                // This project's files may be links to the damaged ones.
                listing
                    .iter()
                    .flatten()
                    .try_for_each(|(path, _)| files::remove(&dir.join(path)))?;
                let _ = self.entry.discard();
                return Ok(());
            }
            for (path, state) in listing.into_iter().flatten() {
                match size_and_time(&dir.join(&path)) {
                    None => missing.push((unit.join(&path), dir.join(path))),
                    own if own == state => {}
                    Some(_) => {
                        engine.emit(Event::Detail(
                            "Unshared",
                            &format!("`{}` differs from the cache's", dir.join(path).display()),
                        ));
                        return Ok(());
                    }
                }
            }
        }
        // Cargo takes a unit for finished once it has a fingerprint.
        missing.sort_by_key(|(_, path)| {
            path.components()
                .any(|part| part.as_os_str().to_string_lossy().ends_with("fingerprint"))
        });
        missing.iter().try_for_each(|(from, to)| place(from, to))
    }

    /// Adds the units of a successful build. Failing to is no error: it only costs time later.
    pub(super) fn publish(&self, units: &Units) {
        if let Err(error) = self.try_publish(units) {
            self.compiler
                .engine
                .emit(Event::Detail("Unshared", &error.to_string()));
        }
    }

    fn try_publish(&self, units: &Units) -> Result<()> {
        let (compiler, dir) = (self.compiler, self.compiler.cargo_dir());
        let mut homes: BTreeMap<&str, PathBuf> = BTreeMap::new();
        for (owner, file) in &units.shareable {
            let variant = if file.starts_with(dir.join(&compiler.plan.settings.target)) {
                &self.for_target
            } else {
                &self.for_host
            };
            if let Some(hash) = file.strip_prefix(&dir).ok().and_then(unit_hash) {
                homes.insert(
                    hash,
                    self.entry
                        .dir
                        .join("units")
                        .join(format!("{}-{variant}-{hash}", tag(owner))),
                );
            }
        }
        if homes.values().all(|home| home.exists()) {
            return Ok(());
        }

        let _lock = Lock::exclusive(
            &compiler.engine,
            &self.entry.dir.join("publish.lock"),
            "sharing its dependencies",
        )?;
        let is_ours = |home: &PathBuf| {
            files::read_sealed::<Listing>(&home.join(LISTING)).is_some_and(|listing| {
                listing
                    .iter()
                    .all(|(path, state)| size_and_time(&dir.join(path)) == *state)
            })
        };
        if !homes.values().filter(|home| home.exists()).all(is_ours) {
            return Ok(());
        }
        let built_with = compiler.built_with();
        self.entry.describe(&format!(
            "`core` and dependencies, compiled by rust-gpu {} and Rust {}",
            built_with.backend, compiler.toolchain.version
        ))?;
        let all = files::walk(&dir, &|_| true);
        // Each library holds a copy of its object files.
        let relative: Vec<&Path> = all
            .iter()
            .filter(|path| !files::name(path).ends_with(".rcgu.o"))
            .filter_map(|path| path.strip_prefix(&dir).ok())
            .collect();
        // In the order built, so that an interruption leaves no unit without its dependencies.
        let order = units
            .shareable
            .iter()
            .filter_map(|(_, file)| homes.get_key_value(unit_hash(file.strip_prefix(&dir).ok()?)?));
        for (hash, home) in order.filter(|(_, home)| !home.exists()) {
            let staging = self.entry.dir.join("staging");
            files::remove(&staging)?;
            let mut listing = Listing::new();
            for path in relative.iter().filter(|path| unit_hash(path) == Some(hash)) {
                place(&dir.join(path), &staging.join(path))?;
                listing.insert(path.to_path_buf(), size_and_time(&staging.join(path)));
            }
            files::write_sealed(&staging.join(LISTING), &listing)?;
            fs_err::create_dir_all(files::parent(home))?;
            fs_err::rename(&staging, home)?;
        }
        Ok(())
    }
}

/// The name under which a dependency's units are shared, if they can be. Cargo rebuilds a package
/// whose folder differs, so a vendored one has nothing to gain.
pub(super) fn owner_name(compiler: &Compiler, dependency: &Dependency) -> Option<String> {
    let in_home = dependency
        .dir
        .starts_with(compiler.engine.home_of(env::CARGO_HOME, ".cargo"));
    (in_home && !dependency.reaches_local).then(|| dependency.dir.display().to_string())
}

/// The hash that cargo puts in the names of a unit's files and folders.
pub(super) fn unit_hash(path: &Path) -> Option<&str> {
    let is_hash =
        |word: &&str| word.len() == 16 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let depth = path.components().count();
    // Of an absolute path, the part before the target directory is anyone's.
    let parts = path.components().skip(if path.is_absolute() {
        depth.saturating_sub(3)
    } else {
        0
    });
    parts
        .filter_map(|part| part.as_os_str().to_str())
        .flat_map(|part| part.split(['-', '.']))
        .find(is_hash)
}

fn tag(value: &impl serde::Serialize) -> String {
    hash::key(value)[..12].to_owned()
}

/// Links what rustc wrote, which is large and which the shim unlinks before any rewrite. Copies
/// the rest, which cargo and build scripts overwrite in place.
fn place(from: &Path, to: &Path) -> Result<()> {
    let name = files::name(from);
    let is_library = [".rlib", ".rmeta", std::env::consts::DLL_SUFFIX]
        .iter()
        .any(|suffix| name.ends_with(suffix));
    let is_program = name.replace('_', "-").starts_with("build-script-")
        && !name.contains('.')
        && from.metadata()?.len() > 4096;
    let in_script_output =
        files::parent(from).ends_with("out") && unit_hash(Path::new(name)).is_none();
    fs_err::create_dir_all(files::parent(to))?;
    if (is_library || is_program) && !in_script_output && std::fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    files::Staged::copy(from, to)?.commit()
}
