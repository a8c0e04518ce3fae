//! Decides whether a profile's `overflow-checks` and `debug-assertions` reach the shader.
//!
//! The recipe turns both off for every crate. The shim turns them on again for path packages, where
//! cargo's own flags for that package ask for it. `core` and downloaded packages stay unchecked, and so
//! can be shared.

use super::Compiler;
use crate::resolve::Plan;
use crate::shim::program::CHECKS;
use crate::util::files;
use std::process::Command;

const KEYS: [&str; 2] = ["overflow-checks", "debug-assertions"];

/// Tells the shim which checks it may restore. Overflow checks link only after a pass over each slice,
/// so they need `is_sliced`.
///
/// The `dev` profile has both without being asked, and a failed check that nobody sees would only be a
/// wrong result. So there they need `report`, or to be spelt out.
pub(super) fn allow(compiler: &Compiler, cargo: &mut Command, is_sliced: bool) {
    let (plan, settings) = (&compiler.plan, &compiler.plan.settings);
    let manifest = files::read_toml(&plan.workspace_root.join("Cargo.toml")).unwrap_or_default();
    let follows_profile = settings.reports() || are_deliberate(&manifest, &settings.profile);
    if !follows_profile || compiler.context.options.as_first_release {
        return;
    }
    let possible = if compiler.release.is_older_than(0, 10) {
        "none"
    } else if is_sliced && settings.extra_args.is_empty() {
        "debug-assertions,overflow-checks"
    } else {
        "debug-assertions"
    };
    cargo.env(CHECKS, possible);
}

fn are_deliberate(manifest: &toml::Table, profile: &str) -> bool {
    let value = |profile: &str, key| files::toml_at(manifest, &["profile", profile, key]);
    let parent = |profile: &&str| match *profile {
        "test" => Some("dev"),
        _ => value(profile, "inherits")?.as_str(),
    };
    // Cargo refuses a cycle, but only later.
    let chain: Vec<&str> = std::iter::successors(Some(profile), parent)
        .take(64)
        .collect();
    let is_on = |profile, key| value(profile, key).and_then(toml::Value::as_bool) == Some(true);
    !chain.contains(&"dev")
        || (chain.iter()).any(|profile| KEYS.iter().any(|key| is_on(profile, key)))
}

/// Cargo's flags that turn both checks on for the plan's path packages.
pub(crate) fn cargo_flags(plan: &Plan) -> Vec<String> {
    let profile = &plan.settings.profile;
    let packages = plan.local_packages.iter().map(|package| &package.name);
    let flags =
        |name| KEYS.map(|key| format!("--config=profile.{profile}.package.{name}.{key}=true"));
    packages.flat_map(flags).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_defaults_of_dev_are_not_deliberate() {
        let manifest = "[profile]
            quick = { inherits = 'dev', opt-level = 1 }
            checked = { inherits = 'quick', overflow-checks = true }
            below = { inherits = 'checked' }
            ship = { inherits = 'release' }";
        let deliberate =
            |profile: &&str| super::are_deliberate(&manifest.parse().unwrap(), profile);
        let mut profiles = vec![
            "dev", "test", "quick", "checked", "below", "ship", "release",
        ];
        profiles.retain(deliberate);
        assert_eq!(profiles, ["checked", "below", "ship", "release"]);
    }
}
