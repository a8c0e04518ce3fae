//! Decides whether mode `auto` asks remote stores. No store has a bundle of what the user has
//! just typed, so an edit is compiled without waiting for the network.

use super::commit;
use crate::backend;
use crate::cargo;
use crate::config::Location;
use crate::resolve::Plan;
use crate::util::{Context, files, hash};
use std::path::PathBuf;

/// The record, in the target directory, that one package's remote stores have been asked.
pub(super) struct Asked {
    path: PathBuf,
    /// The checkout's commit, unless the shader's files differ from it.
    commit: Option<String>,
}

impl Asked {
    pub(super) fn new(context: &Context, plan: &Plan, stores: &[Location]) -> Self {
        let stores: Vec<String> = stores.iter().map(Location::to_string).collect();
        let settings = plan.settings.output_fingerprint();
        let key = hash::key(&(&plan.package.dir, settings, stores));
        Self {
            path: plan.build_dir().join("stores-asked").join(key),
            commit: commit::head_if_unedited(context, plan),
        }
    }

    /// Whether to ask: at the first build, after a checkout of another commit, and while there is
    /// no compiler to fall back on.
    pub(super) fn is_due(&self, context: &Context, plan: &Plan) -> bool {
        let Some(last) = files::read_sealed::<Option<String>>(&self.path) else {
            return true;
        };
        self.commit.is_some() && self.commit != last || !backend::is_installed(context, plan)
    }

    /// If this cannot be written, the stores are only asked again.
    pub(super) fn record(&self, plan: &Plan) {
        let _ = cargo::create_target_dir(&plan.target_dir)
            .and_then(|()| files::write_sealed(&self.path, &self.commit));
    }
}
