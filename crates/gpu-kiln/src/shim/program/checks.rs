//! Restores the checks of a package's profile, which the recipe's later flags turn off.

use std::ffi::OsString;

/// The checks that cargo's flags ask for. It writes each as `-C` and a separate value, and only where
/// that differs from what rustc assumes.
pub fn wanted(flags: &[OsString]) -> Vec<&'static str> {
    let value = |name: &str| {
        let mut flags = flags.iter().filter_map(|flag| flag.to_str());
        flags.find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
    };
    let is_on = |name| value(name).map(|value| value == "on");
    let assertions = is_on("debug-assertions").unwrap_or(value("opt-level").unwrap_or("0") == "0");
    let overflow = is_on("overflow-checks").unwrap_or(assertions);
    let all = [
        ("debug-assertions", assertions),
        ("overflow-checks", overflow),
    ];
    (all.into_iter()
        .filter_map(|(name, is_on)| is_on.then_some(name)))
    .collect()
}

/// The flags that turn on a check.
pub fn flags(check: &str) -> Vec<String> {
    let mut flags = vec![format!("-C{check}=on")];
    // The checks of `core`'s unsafe preconditions look at addresses, which SPIR-V does not have.
    flags.extend((check == "debug-assertions").then(|| "-Zub-checks=no".to_owned()));
    flags
}
