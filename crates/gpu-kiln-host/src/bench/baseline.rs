//! Keeps the module of an earlier run, so that it can run again beside a new one.

use crate::data::write_file;
use crate::program::Program;
use anyhow::{Context, Result, ensure};
use gpu_kiln::Plan;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FORMAT: u32 = 1;
/// What a name cannot have in a file's name.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    program: Program,
}

/// The baselines of one package or variant.
pub struct Baselines(PathBuf);

impl Baselines {
    /// The name under which each run is kept, unless it names another.
    pub const LAST: &str = "last";

    /// They are in the target directory.
    pub fn of(plan: &Plan) -> Self {
        Self(plan.build_dir().join("bench").join(plan.name()))
    }

    fn path(&self, case: &str, name: &str) -> PathBuf {
        let [case, name] = [case, name].map(|it| utf8_percent_encode(it, ESCAPED));
        self.0.join(format!("{case}.{name}.json"))
    }

    /// The case's baseline of this name, if it has one.
    pub fn get(&self, case: &str, name: &str) -> Result<Option<Program>> {
        let path = self.path(case, name);
        path.exists().then(|| Self::read(&path)).transpose()
    }

    /// The program in a baseline's file.
    pub fn read(path: &Path) -> Result<Program> {
        let read = || {
            let stored: Stored = serde_json::from_slice(&fs_err::read(path)?)?;
            ensure!(stored.format == FORMAT, "a newer gpu-kiln has written it");
            Ok(stored.program)
        };
        read().with_context(|| format!("could not read the baseline `{}`", path.display()))
    }

    /// Makes `program` the case's baseline of this name.
    pub fn put(&self, case: &str, name: &str, program: &Program) -> Result<()> {
        let stored = Stored {
            format: FORMAT,
            program: program.clone(),
        };
        write_file(&self.path(case, name), &serde_json::to_vec(&stored)?)
    }
}
