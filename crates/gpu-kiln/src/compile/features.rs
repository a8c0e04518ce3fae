//! Decides whether capabilities and extensions can be given to the last crate alone.
//!
//! As rustc flags of every crate, each set of them costs a `core` and dependencies of its own. But
//! some backends only declare them in each module, and the linker unites those declarations.
//!
//! Invariant: in doubt, they go to every crate. That costs time, and changes no module.

use super::Compiler;
use super::flags::feature_flag;
use crate::cargo;
use crate::fingerprint::{self, Snapshot};
use crate::resolve::{Plan, Source};
use crate::util::{Result, process};
use std::path::Path;

/// The published backends whose code generation is known not to look at the features. That of
/// 0.10.0-alpha.1 does.
const ONLY_DECLARING: &[&str] = &["0.11.0"];

/// Whether the plan has features, and no dependency or build script can notice them.
pub(super) fn are_for_last_crate(compiler: &Compiler) -> bool {
    let plan = &compiler.plan;
    let is_known = compiler.backend.entry.is_some()
        && plan.rust_gpu.source == Source::Registry { index: None }
        && ONLY_DECLARING.contains(&compiler.release.info.version.as_str());
    is_known
        && feature_flag(&plan.settings).is_some()
        && !may_read_flags(plan)
        && matches!(show_in_cfg(compiler), Ok(false))
}

/// Whether a build script may read the flags, which cargo passes to it. A path package's script
/// may start to do so at any time.
fn may_read_flags(plan: &Plan) -> bool {
    let is_path_script = |dir: &Path| {
        dir.join("build.rs").exists() || cargo::read_table(dir, "package").contains_key("build")
    };
    let names_the_flag = |dir: &Path| {
        let script = std::fs::read_to_string(dir.join("build.rs"));
        script.is_ok_and(|script| script.contains("target-feature"))
    };
    (plan.local_packages.iter()).any(|package| is_path_script(&package.dir))
        || (plan.dependencies.iter()).any(|package| names_the_flag(&package.dir))
}

/// Whether the features show in `cfg(target_feature)`. Rust 1.99 sets that only for features that
/// rustc knows.
fn show_in_cfg(compiler: &Compiler) -> Result<bool> {
    let (context, backend) = (&compiler.context, &compiler.backend);
    let flag = feature_flag(&compiler.plan.settings);
    let key = ("cfg", compiler.key(), &backend.target, &flag);
    fingerprint::remember(context, &key, || {
        let mut rustc = compiler.toolchain.with_backend(context, &backend.library);
        rustc
            .args(["-Zunstable-options", "--print=cfg", "--target"])
            .arg(&backend.target)
            .args(&flag);
        let shows = process::stdout(context, &mut rustc)?.contains("target_feature");
        Ok((shows, Snapshot::default()))
    })
}
