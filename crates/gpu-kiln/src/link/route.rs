//! Decides how a crate is linked, from its settings and its recorded rustc call.

use crate::config::settings::Settings;
use crate::util::Options;
use gpu_kiln_spirv::Lines;

/// With fewer entry points, a whole module links about as quickly as one of them.
const MERGED_FROM: usize = 8;

/// Such checks link only after a pass over each slice.
const OVERFLOW_CHECKS: &str = "-Coverflow-checks=on";

/// The flags of a rustc call that the backend's linker depends on, each as one argument.
pub(super) fn linker_flags(args: &[String]) -> Vec<String> {
    const KEPT: &[&str] = &[
        "-Zcodegen-backend=",
        "-Zunstable-options",
        "-Copt-level=",
        "-Cdebuginfo=",
        "-Ctarget-feature=",
        OVERFLOW_CHECKS,
        "-Cllvm-args=",
        "--target=",
        "--cap-lints=",
        "--error-format=",
        "--json=",
        "--diagnostic-width=",
    ];
    let (mut args, mut flags) = (args.iter(), Vec::new());
    while let Some(arg) = args.next() {
        let mut value = || args.next().map_or("", String::as_str);
        let flag = match arg.as_str() {
            "-C" | "--codegen" => format!("-C{}", value()),
            "-Z" => format!("-Z{}", value()),
            "--target" | "--cap-lints" => format!("{arg}={}", value()),
            "-g" => "-Cdebuginfo=2".to_owned(),
            "-O" => "-Copt-level=3".to_owned(),
            _ => arg.replacen("--codegen=", "-C", 1),
        };
        // rustc takes `_` for `-` in an option's name.
        let flag = match flag.split_once('=') {
            Some((name, value)) => format!("{}={value}", name.replace('_', "-")),
            None => flag,
        };
        flags.extend(
            (KEPT.iter().any(|kept| flag.starts_with(kept)) && flag != "-Cllvm-args=")
                .then_some(flag),
        );
    }
    flags
}

/// Whether the slices of a crate need line information, or why it cannot be linked by slices.
/// `flags` are the [`linker_flags`] of its call.
pub(super) fn choose(
    settings: &Settings,
    options: &Options,
    backend: &str,
    flags: &[String],
) -> Result<Lines, &'static str> {
    let lines = lines(settings, flags);
    if options.as_first_release {
        Err("the bundle was linked whole")
    } else if !has_slices(backend) {
        Err("the backend is older than 0.10")
    } else if !settings.extra_args.is_empty()
        || flags.iter().any(|flag| flag.starts_with("-Cllvm-args="))
    {
        Err("the backend has extra arguments")
    } else if (lines == Lines::Keep
        || settings.spirv_metadata != crate::config::settings::DebugInfo::None)
        && !settings.multimodule
        && !flags.iter().any(|flag| flag == OVERFLOW_CHECKS)
    {
        Err("it is one module with debug information")
    } else {
        Ok(lines)
    }
}

/// Whether this version of the backend can link a slice.
pub(super) fn has_slices(backend: &str) -> bool {
    let version = backend.parse::<cargo_metadata::semver::Version>();
    version.is_ok_and(|version| (version.major, version.minor) >= (0, 10))
}

/// The line information that the slices of a crate need.
pub(super) fn lines(settings: &Settings, flags: &[String]) -> Lines {
    let debuginfo = flags
        .iter()
        .rev()
        .find_map(|flag| flag.strip_prefix("-Cdebuginfo="));
    if settings.spirv_metadata == crate::config::settings::DebugInfo::Full
        || debuginfo.is_some_and(|level| !["0", "none"].contains(&level))
        || (settings.shader_panic_strategy.prints() && !settings.reports())
    {
        Lines::Keep
    } else if settings.reports() {
        Lines::Numbers
    } else if settings.multimodule {
        Lines::Strip
    } else {
        Lines::FilesOnly
    }
}

/// Whether a single module of this many entry points is merged from ones that are linked apart.
pub(crate) fn is_merged_for_hot_reload(
    settings: &Settings,
    options: &Options,
    entry_points: usize,
) -> bool {
    options.hot_reload && !settings.multimodule && entry_points >= MERGED_FROM
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::settings::SetValue;
    use serde_json::{Value, json};

    #[track_caller]
    fn check(settings: Value, backend: &str, args: &str, expected: Option<Lines>) {
        let set = |(key, value): (&String, &Value)| {
            (
                key.clone(),
                SetValue {
                    value: value.clone(),
                    origin: String::new(),
                },
            )
        };
        let settings =
            Settings::merge(&[&settings.as_object().unwrap().iter().map(set).collect()]).unwrap();
        let flags = linker_flags(&args.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert_eq!(
            choose(&settings, &Options::default(), backend, &flags).ok(),
            expected
        );
    }

    #[test]
    fn lines_are_stripped_only_where_the_module_would_lose_them() {
        let many = || json!({ "multimodule": true });
        check(
            json!({}),
            "0.11.0",
            "-C opt-level=3 -Cllvm-args=",
            Some(Lines::FilesOnly),
        );
        check(
            many(),
            "0.10.0-alpha.1",
            "-g -C debuginfo=0",
            Some(Lines::Strip),
        );
        for args in [
            "-g",
            "-C debuginfo=line-tables-only",
            "--codegen debuginfo=1",
        ] {
            check(many(), "0.12.0", args, Some(Lines::Keep));
            check(json!({}), "0.12.0", args, None);
        }
        check(
            json!({ "multimodule": true, "shader-panic-strategy": "debug-printf" }),
            "0.11.0",
            "",
            Some(Lines::Keep),
        );
    }

    #[test]
    fn what_slices_are_not_known_to_preserve_is_linked_whole() {
        check(json!({}), "0.9.0", "", None);
        check(json!({}), "0.11.0", "-C llvm_args=--no-structurize", None);
        check(
            json!({ "extra-args": ["--no-compact-ids"] }),
            "0.11.0",
            "",
            None,
        );
    }
}
