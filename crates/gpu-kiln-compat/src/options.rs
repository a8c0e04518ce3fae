//! The types of a builder's options.

use serde::{Deserialize, Serialize};

/// The debug information that a module keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SpirvMetadata {
    /// No names.
    #[default]
    None,
    /// The names of interface variables.
    NameVariables,
    /// All names, line numbers and the sources.
    Full,
}

/// What a panic does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ShaderPanicStrategy {
    /// The invocation returns.
    #[default]
    SilentExit,
    /// It prints the message through `debugPrintf`, and returns.
    DebugPrintfThenExit {
        /// Add the entry point's inputs to the message.
        print_inputs: bool,
        /// Add the calls that led to the panic.
        print_backtrace: bool,
    },
    /// The optimiser assumes that none happens, so one that does is undefined behaviour.
    #[allow(non_camel_case_types, reason = "it is spirv-builder's name")]
    UNSOUND_DO_NOT_USE_UndefinedBehaviorViaUnreachable,
}

/// What spirv-val lets pass. Each is the gpu-kiln setting of the same name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ValidatorOptions {
    /// A store between structs of compatible layout.
    pub relax_struct_store: bool,
    /// Pointer variables and returned pointers.
    pub relax_logical_pointer: bool,
    /// The layouts of `VK_KHR_relaxed_block_layout`.
    pub relax_block_layout: Option<bool>,
    /// The layouts of `VK_KHR_uniform_buffer_standard_layout`.
    pub uniform_buffer_standard_layout: bool,
    /// The layouts of `VK_EXT_scalar_block_layout`.
    pub scalar_block_layout: bool,
    /// Any layout.
    pub skip_block_layout: bool,
}

/// Options for spirv-opt.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OptimizerOptions {
    /// Keep bindings that the shader does not use.
    pub preserve_bindings: bool,
}

/// The cargo features of the shader crate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ShaderCrateFeatures {
    /// Whether its default features are on. They are unless this is cleared.
    pub default_features: bool,
    /// The features to turn on.
    pub features: Vec<String>,
}

impl Default for ShaderCrateFeatures {
    fn default() -> Self {
        Self {
            default_features: true,
            features: Vec::new(),
        }
    }
}

/// What a build prints for cargo.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildScriptConfig {
    /// The value of each field below that is `None`, apart from `env_shader_spv_path`.
    pub defaults: bool,
    /// Make cargo run the script again when an input of the shader changes.
    pub dependency_info: Option<bool>,
    /// Put a single module's path in a variable that is named like its file, such as `my_shader.spv`.
    pub env_shader_spv_path: Option<bool>,
    /// Show the compiler's messages as cargo warnings.
    pub forward_rustc_warnings: Option<bool>,
    /// Keep the colours of those messages.
    pub cargo_color_always: Option<bool>,
}

/// What revisions of `spirv-builder` before 0.10 have in place of [`BuildScriptConfig`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetadataPrintout {
    /// Nothing beyond what `build_script` asks for. In those revisions, the default was `Full`.
    #[default]
    None,
    /// The same as `dependency_info`.
    DependencyOnly,
    /// The same as `dependency_info` and `env_shader_spv_path`.
    Full,
}
