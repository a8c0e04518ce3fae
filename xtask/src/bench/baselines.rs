//! The incumbent's slow results. They are kept, so that one group can be run again by itself.

use super::Bench;
use super::measure::{compare, report, seconds};
use anyhow::Result;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug)]
pub enum Baseline {
    /// The seconds of its first build of a project.
    NewProject,
    /// The seconds of its install from nothing.
    ColdInstall,
    /// The library that this install made.
    Backend,
}

impl Bench {
    pub(super) fn baseline_path(&self, baseline: Baseline) -> PathBuf {
        self.incumbent.dir().join(format!("{baseline:?}"))
    }

    pub(super) fn note(&self, baseline: Baseline, time: f64) -> Result<()> {
        let path = self.baseline_path(baseline);
        Ok(fs_err::write(path, time.to_string())?)
    }

    /// Prints a row, with a ratio if the baseline has ever been timed on this machine.
    pub(super) fn compare_with(&self, baseline: Baseline, work: &str, ours: f64) {
        let noted = fs_err::read_to_string(self.baseline_path(baseline));
        match noted.ok().and_then(|text| text.parse().ok()) {
            Some(theirs) => compare(work, theirs, ours),
            None => report(work, seconds(ours)),
        }
    }
}
