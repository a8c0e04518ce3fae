//! Makes cargo rebuild a package whenever its input set changes.
//!
//! Cargo compares times, so it misses an edit that keeps the old time. It knows nothing of
//! `extra-inputs`, and it confuses same-named packages of two workspaces that share a target
//! directory. So each package gets a *generation*: a random value that the shim adds to the
//! dep-info of the package's units as a variable. A new generation makes cargo rebuild them.
//!
//! Invariant: every unit that was built in a generation read the inputs in the recorded state.
//! Where that is in doubt, the package gets a new generation.

use super::{Input, InputSet, Snapshot};
use crate::util::{Context, Result, TOOL_ID, files, hash};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

/// The packages of one name that a cargo run may build.
#[derive(Default)]
pub(crate) struct TrackedPackage {
    pub dirs: Vec<PathBuf>,
    /// Whether one is at a path. A downloaded package gets a generation only once it is known to
    /// read files, so that its units can be shared between projects.
    pub is_local: bool,
}

/// The generations for one cargo run. The caller holds the lock of the target directory.
pub(crate) struct Generations<'a> {
    path: PathBuf,
    /// The records of every package that was ever built in this target directory.
    records: BTreeMap<String, Record>,
    packages: &'a BTreeMap<String, TrackedPackage>,
    extra_inputs: InputSet,
    began: SystemTime,
    /// The known inputs as they were before cargo ran.
    before: Snapshot,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    dirs: Vec<PathBuf>,
    generation: String,
    /// All that the package read in this generation.
    inputs: Snapshot,
    /// The `extra-inputs` of all shaders that use the package. They outlast a generation, or two
    /// such shaders would start a new one in turn for ever.
    extra_inputs: InputSet,
    /// Set while cargo runs. After a kill or a cancellation, `inputs` may be incomplete.
    is_building: bool,
}

/// What a finished cargo run read.
pub(crate) struct Recorded {
    pub inputs: Snapshot,
    /// Whether a package was found to read files while it had no generation. Its units may be
    /// outdated, so cargo must run again.
    pub needs_another_run: bool,
}

impl<'a> Generations<'a> {
    /// Starts a new generation for each package that has changed. Call it before cargo runs.
    pub(crate) fn begin(
        context: &Context,
        path: PathBuf,
        packages: &'a BTreeMap<String, TrackedPackage>,
        extra_inputs: InputSet,
    ) -> Result<Self> {
        let saved = files::read_sealed::<(String, _)>(&path).filter(|(tool, _)| tool == TOOL_ID);
        let mut this = Self {
            records: saved.map(|(_, records)| records).unwrap_or_default(),
            path,
            packages,
            extra_inputs,
            began: SystemTime::now(),
            before: Snapshot::default(),
        };
        for (name, package) in packages {
            if !package.is_local && !this.records.contains_key(name) {
                continue;
            }
            let record = this.records.entry(name.clone()).or_default();
            record
                .extra_inputs
                .extend(this.extra_inputs.iter().cloned());
            let now = Snapshot::take(
                context,
                record.inputs.inputs().chain(&record.extra_inputs).cloned(),
            );
            if record.is_building
                || record.dirs != package.dirs
                || now != record.inputs
                || !now.is_known()
            {
                record.generation = hash::nonce();
                record.dirs.clone_from(&package.dirs);
                record.inputs = Snapshot::take(context, record.extra_inputs.iter().cloned());
            }
            record.is_building = true;
            this.before.merge(now);
        }
        this.save()?;
        Ok(this)
    }

    /// Each package's name and generation.
    pub(crate) fn current(&self) -> impl Iterator<Item = (&str, &str)> {
        let records = self
            .records
            .iter()
            .filter(|(name, _)| self.packages.contains_key(*name));
        records.map(|(name, record)| (name.as_str(), record.generation.as_str()))
    }

    /// Records each package's input set. Call it only if cargo ended by itself, and so reported
    /// every unit that it finished.
    pub(crate) fn finish(
        mut self,
        context: &Context,
        sets: &BTreeMap<String, InputSet>,
    ) -> Result<Recorded> {
        let mut recorded = Recorded {
            inputs: Snapshot::since(context, self.began, self.extra_inputs.iter().cloned()),
            needs_another_run: false,
        };
        for (name, set) in sets {
            let mut read = Snapshot::since(context, self.began, set.iter().cloned());
            read.compare_with(&self.before);
            recorded.inputs.merge(read.clone());
            match self.records.get_mut(name) {
                Some(record) if self.packages.contains_key(name) => record.inputs.merge(read),
                // Cargo itself compares the values of variables.
                _ if set.iter().all(|input| matches!(input, Input::Variable(_))) => {}
                _ => {
                    self.records.entry(name.clone()).or_default();
                    recorded.needs_another_run = true;
                }
            }
        }
        for (name, record) in &mut self.records {
            record.is_building &= !self.packages.contains_key(name);
        }
        self.save()?;
        Ok(recorded)
    }

    fn save(&self) -> Result<()> {
        files::write_sealed(&self.path, &(TOOL_ID, &self.records))
    }
}
