//! Decides which of a profile's settings reach the shader.
//!
//! The recipe turns `overflow-checks` and `debug-assertions` off for every crate. The shim turns them
//! on again for path packages, where cargo's own flags for that package ask for it. `core` and
//! downloaded packages stay unchecked, and so can be shared.

use super::Compiler;
use crate::config::settings::Settings;
use crate::resolve::Plan;
use crate::shim::{Call, program};
use std::ffi::OsString;
use std::process::Command;

pub(super) const ASSERTIONS: &str = "debug-assertions";
pub(super) const BOTH: [&str; 2] = ["overflow-checks", ASSERTIONS];

/// Cargo's flags that undo what the workspace's profiles set for the host.
///
/// Debug information would embed the sources. A failed check would end its thread with no message,
/// unless it is reported. A package's own table, and a profile with a name of its own, still win.
pub(super) fn without_host_settings(settings: &Settings) -> Vec<String> {
    let mut keys = vec!["release.debug".to_owned()];
    // The table `*` is for dependencies, and path packages outside the workspace are among them.
    let tables = [
        "release",
        "dev",
        "test",
        "bench",
        "release.package.\"*\"",
        "dev.package.\"*\"",
    ];
    for table in tables.iter().filter(|_| !settings.reports()) {
        keys.extend(BOTH.map(|check| format!("{table}.{check}")));
    }
    let flag = |key| format!("--config=profile.{key}=false");
    keys.into_iter().map(flag).collect()
}

/// Lets the shim restore these `checks`.
pub(super) fn allow(compiler: &Compiler, cargo: &mut Command, checks: &[&str]) {
    if !compiler.release.is_older_than(0, 10) {
        cargo.env(program::CHECKS, checks.join(","));
    }
}

/// A warning for each check that the recorded `call` asks for, and that its backend cannot make.
pub(super) fn ignored(compiler: &Compiler, call: &Call) -> Vec<String> {
    let mut wanted = program::wanted_checks(&Vec::from_iter(call.args.iter().map(OsString::from)));
    wanted.retain(|_| compiler.release.is_older_than(0, 10));
    let version = &compiler.release.info.version;
    let warning = |check| {
        format!("warning: `{check}` needs rust-gpu 0.10 or later; this shader uses {version}\n")
    };
    wanted.into_iter().map(warning).collect()
}

/// Cargo's flags that turn both checks on for the plan's path packages.
pub(crate) fn cargo_flags(plan: &Plan) -> Vec<String> {
    let profile = &plan.settings.profile;
    let packages = plan.local_packages.iter().map(|package| &package.name);
    let flags =
        |name| BOTH.map(|key| format!("--config=profile.{profile}.package.{name}.{key}=true"));
    packages.flat_map(flags).collect()
}
