//! The folder in which one shader crate's recorded call and last result are kept.

use super::flags;
use crate::cargo;
use crate::resolve::Plan;
use crate::util::{Context, Lock, Result, env, hash};
use std::path::PathBuf;

/// The folder of one package's stamps and outputs, for one set of compile settings.
pub(crate) struct StateDir {
    pub dir: PathBuf,
    _lock: Lock,
}

impl StateDir {
    /// The name of the file that is locked.
    pub(super) const LOCK: &str = "lock";

    pub(crate) fn lock(context: &Context, plan: &Plan) -> Result<Self> {
        let settings = &plan.settings;
        let mut compile_settings = settings.output_fingerprint();
        compile_settings.retain(|name, _| !flags::is_link_setting(name));
        let tools = (
            &settings.toolchain,
            &settings.backend,
            &settings.spirv_tools,
            &context.cache_dir,
        );
        let homes = [(env::CARGO_HOME, ".cargo"), (env::RUSTUP_HOME, ".rustup")]
            .map(|(name, default)| context.home_of(name, default));
        let others = (
            (settings.deny_warnings, settings.strict_rust_gpu),
            &settings.prebuilt.extra_inputs,
            context.options.message_format.is_short(),
            &plan.shadow,
        );
        // Two variants that differ only in link options would otherwise replace each other's stamp.
        let subject = (&plan.package.dir, plan.variant());
        let key = hash::key(&(subject, compile_settings, tools, homes, others));
        cargo::create_target_dir(&plan.target_dir)?;
        let (shaders, name) = (plan.build_dir().join("shaders"), &plan.package.name);
        let dir = shaders.join(format!("{name}-{}", &key[..10]));
        let lock = Lock::exclusive(
            context,
            &dir.join(Self::LOCK),
            &format!("building `{name}`"),
        )?;
        Ok(Self { dir, _lock: lock })
    }

    /// Where the shim records the last crate's call.
    pub(crate) fn call(&self) -> PathBuf {
        self.dir.join("call")
    }
}
