//! Turns settings into rustc's flags: those of every crate, and those of the last one alone.

use super::Compiler;
use crate::config::settings::{DebugInfo, PanicStrategy, Settings};

/// Arguments that only the backend's linker reads. We pass them to the last crate only, so changing
/// one does not rebuild `core`. Any other goes to every crate, as with `spirv-builder`.
const LINK_ONLY_PREFIXES: &[&str] = &["--no-spirv-", "--no-compact-ids", "--disassemble-globals"];

/// The settings that are backend arguments of the same name.
const LINK_SWITCHES: &[&str] = &[
    "relax-struct-store",
    "relax-logical-pointer",
    "relax-block-layout",
    "uniform-buffer-standard-layout",
    "scalar-block-layout",
    "skip-block-layout",
    "preserve-bindings",
];

impl Compiler {
    /// The flags of every crate that is compiled to SPIR-V.
    pub(crate) fn rustflags(&self) -> Vec<String> {
        let settings = &self.plan.settings;
        let mut flags = self.backend.recipe.rustflags(&self.backend.library);
        if !extra_args_are_link_only(settings) {
            flags.extend(codegen_flag(&settings.extra_args));
        }
        flags.extend(feature_flag(settings).filter(|_| !self.defers_features));
        if self.drops_small_entry_points() {
            flags.push("-Zcross-crate-inline-threshold=never".to_owned());
        }
        if settings.targets_wgsl() {
            // The WGSL target is compiled as SPIR-V. This still lets code tell the two apart.
            flags.push("--cfg=target_env=\"naga-wgsl\"".to_owned());
            if self.toolchain.version.minor >= 82 {
                flags.push("-Aexplicit_builtin_cfgs_in_flags".to_owned());
            }
        }
        flags.extend(settings.rustflags.iter().cloned());
        flags
    }

    /// Since 1.75, rustc leaves a small function to be compiled by its callers. Before 0.11, the
    /// backend let it do that to an entry point, which has no caller, and so was silently lost.
    fn drops_small_entry_points(&self) -> bool {
        self.toolchain.version.minor >= 76 && self.release.is_older_than(0, 11)
    }

    /// Rustdoc generates no code, and a distribution's may be unable to load the backend.
    pub(crate) fn rustdocflags(&self) -> Vec<String> {
        let mut flags = self.rustflags();
        let has_dummy = self.toolchain.version.minor >= 94;
        for flag in &mut flags {
            if has_dummy && flag.starts_with("-Zcodegen-backend=") {
                *flag = "-Zcodegen-backend=dummy".to_owned();
            }
        }
        flags
    }
}

/// The flag that enables the capabilities and extensions.
pub(crate) fn feature_flag(settings: &Settings) -> Option<String> {
    let features = settings.target_features();
    (!features.is_empty()).then(|| format!("-Ctarget-feature=+{}", features.join(",+")))
}

/// With `report`, the last crate may use `debug_printf!` without enabling the unstable feature behind it.
pub(crate) fn printing_flags(settings: &Settings) -> &'static [&'static str] {
    if !settings.reports() {
        return &[];
    }
    &[
        "-Zcrate-attr=feature(asm_experimental_arch)",
        "-Aunknown_lints",
        "-Aduplicate_features",
        "-Aunused_features",
    ]
}

/// The backend's arguments for the last crate alone.
pub(crate) fn link_arguments(settings: &Settings) -> Vec<String> {
    let mut arguments = Vec::new();
    if settings.multimodule {
        arguments.push("--module-output=multiple".to_owned());
    }
    if settings.spirv_metadata != DebugInfo::None {
        arguments.push(format!("--spirv-metadata={}", settings.spirv_metadata));
    }
    let switches = LINK_SWITCHES.iter().filter(|it| settings.value(it) == true);
    arguments.extend(switches.map(|name| format!("--{name}")));
    let strategy = match settings.shader_panic_strategy {
        PanicStrategy::SilentExit => None,
        PanicStrategy::Report => Some(PanicStrategy::PrintBacktrace),
        backends_own => Some(backends_own),
    };
    arguments.extend(strategy.map(|strategy| format!("--abort-strategy={strategy}")));
    if extra_args_are_link_only(settings) {
        arguments.extend_from_slice(&settings.extra_args);
    }
    arguments
}

fn extra_args_are_link_only(settings: &Settings) -> bool {
    settings.extra_args.iter().all(|argument| {
        LINK_ONLY_PREFIXES
            .iter()
            .any(|prefix| argument.starts_with(prefix))
    })
}

/// The settings that reach the last crate alone, or no compiler at all.
pub(crate) fn is_link_setting(name: &str) -> bool {
    LINK_SWITCHES.contains(&name)
        || ["multimodule", "spirv-metadata", "emit", "runs-on"].contains(&name)
}

pub(crate) fn codegen_flag(arguments: &[String]) -> Option<String> {
    (!arguments.is_empty()).then(|| format!("-Cllvm-args={}", arguments.join(" ")))
}
