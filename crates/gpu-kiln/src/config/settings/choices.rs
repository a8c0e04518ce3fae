//! The settings that take one of a few values.

use serde::{Deserialize, Serialize};

/// Declares an enum, with the name that each variant has in manifests, flags and stored keys.
macro_rules! choices {
    ($(#[$doc:meta])* $choice:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub(crate) enum $choice {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl $choice {
            pub(crate) const NAMES: &[&str] = &[$($name),*];
        }

        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(Self::NAMES[*self as usize])
            }
        }
    };
}

choices! {
    /// An item of `emit`.
    Format {
        Spirv = "spirv",
        Wgsl = "wgsl",
    }
}

choices! {
    /// An item of `runs-on`.
    Platform {
        Vulkan = "vulkan",
        Wgpu = "wgpu",
        Web = "web",
    }
}

choices! {
    /// The debug information of a module, which `spirv-metadata` sets.
    DebugInfo {
        None = "none",
        Names = "name-variables",
        Full = "full",
    }
}

choices! {
    /// `shader-panic-strategy`. All but `report` are the backend's own.
    PanicStrategy {
        SilentExit = "silent-exit",
        Report = "report",
        Print = "debug-printf",
        PrintInputs = "debug-printf+inputs",
        PrintBacktrace = "debug-printf+backtrace",
        PrintInputsAndBacktrace = "debug-printf+inputs+backtrace",
        Unreachable = "unreachable",
    }
}

impl PanicStrategy {
    /// Whether the backend prints each panic. A later pass turns those prints into reports.
    pub(crate) fn prints(self) -> bool {
        !matches!(self, Self::SilentExit | Self::Unreachable)
    }
}

choices! {
    /// `spirv-tools`.
    SpirvTools {
        Bundled = "bundled",
        Installed = "installed",
    }
}

choices! {
    /// Where shaders come from: `prebuilt.mode`.
    Mode {
        Auto = "auto",
        Compile = "compile",
        Prebuilt = "prebuilt",
        Skip = "skip",
    }
}

/// `target`. Only the backend knows which SPIR-V targets exist.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) enum Target {
    /// The default target's SPIR-V, translated as for `emit = ["wgsl"]`.
    #[serde(rename = "spirv-unknown-naga-wgsl")]
    Wgsl,
    #[serde(untagged)]
    Spirv(String),
}

impl Target {
    /// The target that rustc compiles for.
    pub(crate) fn triple(&self) -> &str {
        match self {
            Self::Wgsl => "spirv-unknown-vulkan1.2",
            Self::Spirv(triple) => triple,
        }
    }

    /// Whether it gives SPIR-V that is validated by Vulkan's rules.
    pub(crate) fn is_vulkan(&self) -> bool {
        matches!(self, Self::Spirv(triple) if triple.contains("-vulkan"))
    }
}
