//! Recognises a log of the watcher's own output among the files of a watched folder.
//!
//! Every build makes such a file grow, and that would start the next build for ever. The log may
//! come through a pipe, so it is known by its behaviour: it grows during each build, while the
//! builds' results stay the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// After this many such builds in a row, a file is taken for a log.
const BUILDS: u32 = 2;

#[derive(Default)]
pub(super) struct Logs {
    /// For each file that grew during the last build, in how many builds in a row it has.
    streaks: BTreeMap<PathBuf, u32>,
    last_outcome: String,
}

impl Logs {
    pub(super) fn contains(&self, path: &Path) -> bool {
        self.streaks
            .get(path)
            .is_some_and(|streak| *streak >= BUILDS)
    }

    /// Notes the files that grew during a build. Returns those that now count as logs.
    pub(super) fn after_build(&mut self, grown: Vec<PathBuf>, outcome: String) -> Vec<PathBuf> {
        let is_the_same = std::mem::replace(&mut self.last_outcome, outcome) == self.last_outcome;
        let mut found = Vec::new();
        self.streaks
            .retain(|path, streak| *streak >= BUILDS || (is_the_same && grown.contains(path)));
        for path in grown {
            let streak = self.streaks.entry(path.clone()).or_default();
            *streak = streak.saturating_add(1);
            found.extend((*streak == BUILDS).then_some(path));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::Logs;
    use std::path::Path;

    #[test]
    fn a_file_that_changes_the_result_is_no_log() {
        let mut logs = Logs::default();
        let mut build = |grown: &[&str], outcome: &str| {
            logs.after_build(grown.iter().map(Into::into).collect(), outcome.to_owned())
        };
        assert!(build(&["log", "data"], "a").is_empty());
        assert!(build(&["log", "data"], "b").is_empty());
        assert_eq!(build(&["log"], "b"), [Path::new("log")]);
        assert!(build(&["log", "data"], "b").is_empty());
        assert!(build(&[], "c").is_empty());
        assert!(logs.contains(Path::new("log")) && !logs.contains(Path::new("data")));
    }
}
