//! Compiles a plan into a bundle.

use super::discovered::Discovered;
use super::source::Local;
use super::{Bundle, error};
use crate::snapshot::Input;
use crate::{Engine, Plan, Result};
use std::time::{Duration, SystemTime};

impl Engine {
    /// Compiles the plan, whatever its `mode` is, and bundles the result. The same source and
    /// tools give the same bytes.
    pub fn bundle(&self, plan: &Plan) -> Result<Bundle> {
        let mut edited = None;
        // Modules of one version of a file under the hash of another would be stale for good.
        for pause in [0, 0, 2] {
            // Some file systems round times by two seconds.
            std::thread::sleep(Duration::from_secs(pause));
            let began = SystemTime::now();
            let local = Local::read(self, plan)?;
            let shaders = self.compile(plan)?;
            let discovered = Discovered::of(plan, &local, &shaders.inputs)?;
            let mut read = shaders.inputs.files.iter().cloned().map(Input::File);
            edited = match read.find(|input| input.edited_since(began)) {
                Some(input) => Some(format!("{input} changed")),
                None => (Local::read(self, plan)?.differences(self, &local.source)).pop(),
            };
            if edited.is_none() {
                return Bundle::pack(local.source, discovered, &shaders);
            }
        }
        let (name, edited) = (plan.package_name(), edited.unwrap_or_default());
        Err(error(format!(
            "the source of `{name}` keeps changing while it is compiled: {edited}"
        ))
        .with_help("a build script must write to `OUT_DIR`, and not into its package"))
    }
}
