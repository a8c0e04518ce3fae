//! Makes and verifies bundles.

use super::Engine;
use crate::bundle::{self, Bundle, Discovered, Labels, Local, RENEW, Shipped};
use crate::fingerprint::Inputs;
use crate::link::Shaders;
use crate::resolve::Plan;
use crate::store::error;
use crate::util::Result;
use std::time::{Duration, SystemTime};

impl Engine {
    /// The key under which stores hold the plan's bundles: a hash of its local sources, its
    /// rust-gpu and the settings that can change the modules. It needs no shader toolchain.
    pub fn source_key(&self, plan: &Plan) -> Result<String> {
        Ok(Local::read(&self.context, plan)?.source.key())
    }

    /// The bundle's shaders, if it was made from the plan's source as that is now, and is signed
    /// by one of the `public-keys` where there are any. The error names what differs.
    pub fn verify(&self, plan: &Plan, bundle: &Bundle) -> Result<Shaders> {
        let inputs = bundle::verify(&self.context, plan, bundle)?;
        self.serve(bundle, &plan.settings, inputs, || None)
    }

    /// Like [`verify`](Self::verify), but also compiles the plan and compares the result. Only
    /// this shows that the modules are what the source gives. It fails for a bundle from another
    /// revision of gpu-kiln's passes.
    pub fn verify_by_rebuilding(&self, plan: &Plan, bundle: &Bundle) -> Result<Shaders> {
        let inputs = bundle::verify(&self.context, plan, bundle)?;
        let mut as_made = plan.clone();
        (as_made.settings).imply_platforms(bundle.platforms(), &plan.package.dir);
        if let Some(why) = bundle.outdated(&as_made.settings) {
            return Err(error(format!("{why}, so a compile cannot confirm it"))
                .with_help(RENEW)
                .with_help("or compare with the gpu-kiln that made it"));
        }
        bundle::compare_with_rebuilt(plan, bundle, &self.bundle(&as_made)?)?;
        self.serve(bundle, &plan.settings, inputs, || None)
    }

    /// Compiles the plan, whatever its `mode` is, and bundles the result. The same source and
    /// tools give the same bytes.
    pub fn bundle(&self, plan: &Plan) -> Result<Bundle> {
        self.bundle_with(plan, |_| Ok(None))
    }

    /// `ship` gets what the compile read, and describes the bundle if it is to go into a crate.
    pub(super) fn bundle_with(
        &self,
        plan: &Plan,
        ship: impl Fn(&Inputs) -> Result<Option<Shipped>>,
    ) -> Result<Bundle> {
        let mut edited = None;
        // A file that is edited during the compile would give old modules a new key. So try again.
        for pause in [0, 0, 2] {
            // Some file systems round times by two seconds.
            std::thread::sleep(Duration::from_secs(pause));
            let began = SystemTime::now();
            let local = Local::read(&self.context, plan)?;
            let shaders = self.compile(plan)?;
            let discovered = Discovered::of(plan, &local, &shaders.inputs)?;
            let labels = Labels {
                variant: plan.variant().map(str::to_owned),
                shipped: ship(&shaders.inputs)?,
            };
            let mut read = shaders.inputs.set().into_iter();
            edited = match read.find(|input| input.edited_since(began)) {
                Some(input) => Some(format!("{input} changed")),
                None => (Local::read(&self.context, plan)?
                    .differences(&self.context, &local.source))
                .pop(),
            };
            if edited.is_none() {
                return Bundle::pack(labels, local.source, discovered, &shaders);
            }
        }
        let (name, edited) = (plan.package_name(), edited.unwrap_or_default());
        Err(error(format!(
            "the source of `{name}` keeps changing while it is compiled: {edited}"
        ))
        .with_help("a build script must write to `OUT_DIR`, and not into its package"))
    }
}
