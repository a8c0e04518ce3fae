//! Moves the files of cargo's units between the cache and a target directory.
//!
//! Invariant: every unit in the cache was built against the cache's copies of its dependencies. So
//! a target directory whose copy of any unit differs gets no units, and adds none.

use crate::util::files::size_and_time;
use crate::util::{Result, System, files};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files of one unit, relative to the target directory, each with its size and time.
type Listing = BTreeMap<PathBuf, Option<String>>;

const LISTING: &str = "unit.json";

/// A cache entry of units, and a target directory. A unit's name ends in `-` and cargo's hash.
pub(super) struct UnitFolder {
    pub dir: PathBuf,
    pub target_dir: PathBuf,
}

/// The outcome of [`UnitFolder::seed`].
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Seeded {
    All,
    /// Nothing was added, because the target directory has its own version of this file.
    Differs(PathBuf),
    /// Nothing was added, because a unit in the cache is damaged.
    Damaged,
}

impl UnitFolder {
    pub(super) fn names(&self) -> Vec<String> {
        files::list(&self.dir.join("units"))
            .iter()
            .map(|unit| files::name(unit).to_owned())
            .collect()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.unit(name).exists()
    }

    fn unit(&self, name: &str) -> PathBuf {
        self.dir.join("units").join(name)
    }

    /// Puts the wanted units into the target directory.
    pub(super) fn seed(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Seeded> {
        let mut missing = Vec::new();
        for name in self.names().iter().filter(|name| is_wanted(name)) {
            let unit = self.unit(name);
            let Some(listing) = files::read_sealed::<Listing>(&unit.join(LISTING)) else {
                return Ok(Seeded::Damaged);
            };
            if !matches(&listing, &unit) {
                // This project's files may be links to the damaged ones.
                listing
                    .keys()
                    .try_for_each(|path| files::remove(&self.target_dir.join(path)))?;
                return Ok(Seeded::Damaged);
            }
            for (path, state) in listing {
                let own = self.target_dir.join(&path);
                match size_and_time(&own) {
                    None => missing.push((unit.join(&path), own)),
                    same if same == state => {}
                    Some(_) => return Ok(Seeded::Differs(own)),
                }
            }
        }
        // Fingerprints go last, because cargo takes a unit that has one for finished.
        missing.sort_by_key(|(_, path)| {
            path.iter()
                .any(|part| part.to_string_lossy().ends_with("fingerprint"))
        });
        missing.iter().try_for_each(|(from, to)| place(from, to))?;
        Ok(Seeded::All)
    }

    /// Adds the target directory's units of these names, which are in the order built. So an
    /// interruption leaves no unit without its dependencies. The caller keeps other writers out.
    pub(super) fn publish(&self, names: &[String]) -> Result<()> {
        let is_the_same = |name: &String| {
            files::read_sealed(&self.unit(name).join(LISTING))
                .is_some_and(|listing| matches(&listing, &self.target_dir))
        };
        if !names.iter().filter(|name| self.has(name)).all(is_the_same) {
            return Ok(());
        }
        let all = files::walk(&self.target_dir, &|_| true);
        // Each library holds a copy of its object files.
        let relative: Vec<&Path> = (all.iter())
            .filter(|path| !files::name(path).ends_with(".rcgu.o"))
            .filter_map(|path| path.strip_prefix(&self.target_dir).ok())
            .collect();
        for name in names.iter().filter(|name| !self.has(name)) {
            let is_own = |path: &&&Path| unit_hash(path) == name.rsplit('-').next();
            let paths = Vec::from_iter(relative.iter().filter(is_own).map(|it| it.to_path_buf()));
            self.add(name, &paths, |path, to| {
                place(&self.target_dir.join(path), to)
            })?;
        }
        Ok(())
    }

    /// Adds a unit. `write` gets each of its `paths`, and the place for that file.
    pub(super) fn add(
        &self,
        name: &str,
        paths: &[PathBuf],
        mut write: impl FnMut(&Path, &Path) -> Result<()>,
    ) -> Result<()> {
        let staging = self.dir.join("staging");
        files::remove(&staging)?;
        let mut listing = Listing::new();
        for path in paths {
            write(path, &staging.join(path))?;
            listing.insert(path.clone(), size_and_time(&staging.join(path)));
        }
        files::write_sealed(&staging.join(LISTING), &listing)?;
        fs_err::create_dir_all(self.dir.join("units"))?;
        Ok(files::rename(&staging, &self.unit(name))?)
    }

    /// The folder of an undamaged unit, and the paths of its files in that.
    #[cfg(feature = "sign")]
    pub(super) fn files_of(&self, name: &str) -> Option<(PathBuf, Vec<PathBuf>)> {
        let (dir, listing) = (
            self.unit(name),
            files::read_sealed(&self.unit(name).join(LISTING))?,
        );
        matches(&listing, &dir).then(|| (dir, Vec::from_iter(listing.into_keys())))
    }
}

/// Whether `dir` has every file of `listing`, with the listed size and time.
fn matches(listing: &Listing, dir: &Path) -> bool {
    listing
        .iter()
        .all(|(path, state)| size_and_time(&dir.join(path)) == *state)
}

/// The hash that cargo puts in the names of a unit's files and folders.
pub(crate) fn unit_hash(path: &Path) -> Option<&str> {
    let is_hash =
        |word: &&str| word.len() == 16 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    // In an absolute path, a folder above the target directory could look like a hash too.
    let above = match path.is_absolute() {
        true => path.iter().count().saturating_sub(3),
        false => 0,
    };
    (path.iter().skip(above))
        .filter_map(|part| part.to_str())
        .flat_map(|part| part.split(['-', '.']))
        .find(is_hash)
}

fn place(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(files::parent(to))?;
    let is_linked = may_link(System::CURRENT, from, fs_err::metadata(from)?.len());
    if is_linked && std::fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    files::Staged::copy(from, to)?.commit()
}

/// Whether the file has the name of a compiled build script.
pub(super) fn is_build_script(path: &Path) -> bool {
    let name = files::name(path);
    name.replace('_', "-").starts_with("build-script-") && !name.contains('.')
}

/// Whether a file is hard-linked. That is for what rustc wrote, which is large and which the shim
/// unlinks before any rewrite. The rest is copied, because cargo and build scripts overwrite it in place.
pub(super) fn may_link(system: System, path: &Path, size: u64) -> bool {
    let name = files::name(path);
    let ends_in = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    let is_script = is_build_script(path) && size > 4096;
    let is_program = is_script || ends_in(&[".so", ".dylib", ".dll"]);
    let in_script_output =
        files::parent(path).ends_with("out") && unit_hash(Path::new(name)).is_none();
    (ends_in(&[".rlib", ".rmeta"]) || is_program && system.may_hard_link_programs())
        && !in_script_output
}
