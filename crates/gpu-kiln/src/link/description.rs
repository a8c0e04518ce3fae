//! The value that describes a link, and the variants of it that a build needs.

use super::crate_build::CrateBuild;
use crate::compile::BuiltWith;
use crate::compile::flags::{codegen_flag, link_arguments};
use crate::config::settings::{DebugInfo, PanicStrategy, Settings};
use gpu_kiln_spirv::{Lines, Lowering, PanicMessage, Passes, Strip};

/// All that decides the result of a link, apart from its input. With a slice, it is the cache's key.
#[derive(Clone, Debug)]
pub(super) struct Link {
    pub compiler: BuiltWith,
    pub crate_name: String,
    /// The flags of the recorded call that the linker depends on.
    pub recorded_flags: Vec<String>,
    /// Flags that override those.
    overrides: Vec<&'static str>,
    /// The backend's arguments.
    arguments: Vec<String>,
    /// The line information that the slices keep.
    pub lines: Lines,
    /// Whether the user's lines are marked, so that they can be found in the linked module.
    pub marks_lines: bool,
    /// Whether each instruction gets a line of the user's.
    pub marks_origins: bool,
    /// The passes before and after the link.
    pub passes: Passes,
}

impl Link {
    /// The link that the settings ask for.
    pub(super) fn of(build: &CrateBuild<'_>) -> Self {
        let (settings, prepared) = (&build.plan.settings, build.prepared);
        let link = Self {
            compiler: prepared.built_with.clone(),
            crate_name: build.plan.lib_name().to_owned(),
            ..Self::new(settings, &prepared.call.args)
        };
        match settings.repairs_all_modules() {
            true => link.deferring_panics(settings),
            false => link,
        }
    }

    fn new(settings: &Settings, rustc_args: &[String]) -> Self {
        let recorded_flags = linker_flags(rustc_args);
        let debug_info = settings.debug_info();
        let has_debuginfo = last_value(&recorded_flags, "-Cdebuginfo=")
            .is_some_and(|level| !["0", "none"].contains(&level));
        // These may dump or keep the lines.
        let has_unknown_arguments = !settings.extra_args.is_empty()
            || last_value(&recorded_flags, "-Cllvm-args=").is_some();
        let lines = if settings.spirv_metadata == DebugInfo::Full
            || (has_debuginfo && debug_info == DebugInfo::Full)
            || (settings.shader_panic_strategy.prints() && !settings.reports())
            || has_unknown_arguments
        {
            Lines::Keep
        } else if settings.reports() {
            Lines::Numbers
        } else if settings.multimodule {
            Lines::Strip
        } else {
            Lines::FilesOnly
        };
        let strip = match debug_info {
            DebugInfo::Names => Strip::Sources,
            DebugInfo::None if lines == Lines::Keep => Strip::All,
            // The backend strips the rest, and other slices hold no source text.
            DebugInfo::None | DebugInfo::Full => Strip::Nothing,
        };
        let drops_debuginfo = has_debuginfo && debug_info != DebugInfo::Full;
        Self {
            compiler: BuiltWith::default(),
            crate_name: String::new(),
            recorded_flags,
            overrides: Vec::from_iter(drops_debuginfo.then_some("-Cdebuginfo=0")),
            arguments: link_arguments(settings),
            lines,
            marks_lines: false,
            marks_origins: false,
            passes: Passes {
                lower: (!settings.strict_rust_gpu).then_some(Lowering::Refused),
                pad_structs: true,
                strip,
                canonical: settings.multimodule,
                ..Passes::default()
            },
        }
    }

    /// The flags to add to the recorded ones.
    pub(super) fn added_flags(&self) -> Vec<String> {
        let overrides = self.overrides.iter().map(ToString::to_string);
        overrides.chain(codegen_flag(&self.arguments)).collect()
    }

    /// Whether this version of the backend can link a slice.
    pub(super) fn takes_slices(&self) -> bool {
        let version = (self.compiler.backend).parse::<cargo_metadata::semver::Version>();
        version.is_ok_and(|version| (version.major, version.minor) >= (0, 10))
    }

    pub(super) fn checks_overflow(&self) -> bool {
        last_value(&self.recorded_flags, "-Coverflow-checks=") == Some("on")
    }

    pub(super) fn optimises(&self) -> bool {
        last_value(&self.recorded_flags, "-Copt-level=").is_some_and(|level| level != "0")
    }

    /// For modules that will be repaired: a panic lets its thread reach each barrier and derivative.
    pub(super) fn deferring_panics(&self, settings: &Settings) -> Self {
        let mut link = self.clone();
        link.passes.defer_panics = match settings.shader_panic_strategy {
            PanicStrategy::Unreachable => None,
            PanicStrategy::SilentExit => Some(PanicMessage::None),
            PanicStrategy::Print | PanicStrategy::PrintInputs => Some(PanicMessage::Short),
            _ => Some(PanicMessage::WithBacktrace),
        };
        link
    }

    /// For code that did not link, unless lowering is off.
    pub(super) fn lowering_all(&self) -> Option<Self> {
        let mut link = self.clone();
        *link.passes.lower.as_mut()? = Lowering::All;
        Some(link)
    }

    /// With lowering off, if it is on.
    pub(super) fn not_lowering(&self) -> Option<Self> {
        let mut link = self.as_written();
        link.passes.lower.take().map(|_| link)
    }

    /// Without the passes that the code could be linked without.
    pub(super) fn as_written(&self) -> Self {
        let mut link = self.clone();
        (link.marks_lines, link.passes.defer_panics) = (false, None);
        link
    }

    pub(super) fn unoptimised(&self) -> Self {
        let mut link = self.clone();
        link.overrides.push("-Copt-level=0");
        link
    }

    /// For the parts that are merged into one module. Only reports need their lines.
    pub(super) fn for_merging(&self) -> Self {
        let mut link = self.clone();
        if link.lines == Lines::FilesOnly {
            link.lines = Lines::Strip;
        }
        link
    }

    /// For finding the user's line of something in the linked module.
    pub(super) fn marking_lines(&self) -> Self {
        let mut link = self.with_lines_and_without("--abort-strategy");
        (link.marks_lines, link.passes.defer_panics) = (true, Some(PanicMessage::None));
        link.passes.pad_structs = true;
        link
    }

    /// For finding the user's line of every instruction. It changes no code.
    pub(super) fn marking_origins(&self) -> Self {
        let mut link = self.clone();
        link.arguments
            .retain(|it| !it.starts_with("--spirv-metadata"));
        link.arguments.push("--spirv-metadata=full".to_owned());
        (link.lines, link.marks_origins) = (Lines::Keep, true);
        link.passes.strip = Strip::Nothing;
        link
    }

    /// For finding the panics that optimisation leaves.
    pub(super) fn printing_panics(&self) -> Self {
        let mut link = self.as_written();
        link.arguments
            .retain(|it| !it.starts_with("--abort-strategy"));
        link.arguments
            .push(format!("--abort-strategy={}", PanicStrategy::Print));
        link
    }

    /// For the linker's messages with their lines. It makes one module, and does not run spirv-opt.
    pub(super) fn for_messages(&self, validates: bool) -> Self {
        let mut link = self.with_lines_and_without("--module-output");
        link.overrides = vec!["-Copt-level=0", "-Cdebuginfo=2"];
        let no_validation = "--no-spirv-val".to_owned();
        if !validates && !link.arguments.contains(&no_validation) {
            link.arguments.push(no_validation);
        }
        link
    }

    fn with_lines_and_without(&self, argument: &str) -> Self {
        let mut link = self.clone();
        link.arguments.retain(|it| !it.starts_with(argument));
        (link.lines, link.passes) = (Lines::Keep, Passes::default());
        link.passes.lower = self.passes.lower;
        link
    }
}

fn last_value<'a>(flags: &'a [String], name: &str) -> Option<&'a str> {
    flags.iter().rev().find_map(|flag| flag.strip_prefix(name))
}

/// The flags of a rustc call that the backend's linker depends on, each as one argument.
fn linker_flags(args: &[String]) -> Vec<String> {
    const KEPT: &[&str] = &[
        "-Zcodegen-backend=",
        "-Zunstable-options",
        "-Copt-level=",
        "-Cdebuginfo=",
        "-Ctarget-feature=",
        "-Coverflow-checks=",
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::settings::SetValue;
    use serde_json::{Value, json};

    fn link(settings: &Value, args: &str) -> Link {
        let set = |(key, value): (&String, &Value)| {
            let (value, origin) = (value.clone(), String::new());
            (key.clone(), SetValue { value, origin })
        };
        let layer = settings.as_object().unwrap().iter().map(set).collect();
        let args = Vec::from_iter(args.split(' ').map(str::to_owned));
        Link::new(&Settings::merge(&[&layer]).unwrap(), &args)
    }

    #[test]
    fn slices_keep_only_the_lines_that_the_module_needs() {
        let (many, dev) = (json!({ "multimodule": true }), json!({ "profile": "dev" }));
        for (settings, args, lines) in [
            (&json!({}), "-C opt-level=3", Lines::FilesOnly),
            (&many, "", Lines::Strip),
            (&many, "-g", Lines::Strip),
            (&dev, "-g -C debuginfo=0", Lines::FilesOnly),
            (&dev, "-g", Lines::Keep),
            (&dev, "-C debuginfo=line-tables-only", Lines::Keep),
            (&dev, "--codegen debuginfo=1", Lines::Keep),
            (&many, "-C llvm_args=--dump-spirt=here", Lines::Keep),
            (&json!({ "spirv-metadata": "full" }), "", Lines::Keep),
            (
                &json!({ "shader-panic-strategy": "report" }),
                "",
                Lines::Numbers,
            ),
            (
                &json!({ "extra-args": ["--abort-strategy", "debug-printf"] }),
                "",
                Lines::Keep,
            ),
        ] {
            assert_eq!(link(settings, args).lines, lines, "{settings} {args}");
        }
    }

    #[test]
    fn a_backend_argument_that_has_a_setting_gives_that_settings_link() {
        let arguments = ["--module-output=multiple", "--spirv-metadata", "full"];
        let settings = json!({ "multimodule": true, "spirv-metadata": "full" });
        assert_eq!(
            format!("{:?}", link(&json!({ "extra-args": arguments }), "")),
            format!("{:?}", link(&settings, "")),
        );
    }
}
