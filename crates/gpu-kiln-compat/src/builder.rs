//! [`SpirvBuilder`] and its setters.

use crate::install::Origin;
use crate::{
    BuildScriptConfig, Capability, MetadataPrintout, OptimizerOptions, ShaderCrateFeatures,
    ShaderPanicStrategy, SpirvMetadata, ValidatorOptions,
};
use std::path::{Path, PathBuf};

/// The options of one build of a shader crate.
///
/// Each replaces the gpu-kiln setting that it corresponds to, even where it has its default. All other
/// settings, such as `store`, come from the shader's manifest and from variables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SpirvBuilder {
    /// The folder of the shader crate.
    pub path_to_crate: Option<PathBuf>,
    /// The target, such as `spirv-unknown-vulkan1.2`.
    pub target: Option<String>,
    /// Cargo's subcommand: `rustc` or `build` for modules, or else `check`, `clippy` or `doc`.
    pub cargo_cmd: Option<String>,
    /// Whether that subcommand is `rustc`. Any other value is an error.
    pub cargo_cmd_like_rustc: Option<bool>,
    /// What to print for cargo.
    pub build_script: BuildScriptConfig,
    /// The same, in the form that older revisions have.
    pub print_metadata: MetadataPrintout,
    /// Use the release profile, which is the default, rather than `dev`.
    pub release: bool,
    /// The shader crate's features.
    pub shader_crate_features: ShaderCrateFeatures,
    /// Treat warnings in local crates as errors.
    pub deny_warnings: bool,
    /// Make one module for each entry point.
    pub multimodule: bool,
    /// The debug information to keep.
    pub spirv_metadata: SpirvMetadata,
    /// SPIR-V capabilities.
    pub capabilities: Vec<Capability>,
    /// SPIR-V extensions.
    pub extensions: Vec<String>,
    /// More arguments for the backend. If `RUSTGPU_CODEGEN_ARGS` is set, it replaces them.
    pub extra_args: Vec<String>,
    /// What a panic does.
    pub shader_panic_strategy: ShaderPanicStrategy,
    /// What spirv-val lets pass.
    pub validator: ValidatorOptions,
    /// Options for spirv-opt.
    pub optimizer: OptimizerOptions,
    /// A backend library to use instead of the one that the shader's `spirv-std` picks.
    pub rustc_codegen_spirv_location: Option<PathBuf>,
    /// A rustup toolchain or a sysroot to use instead of the backend's nightly.
    pub toolchain_overwrite: Option<String>,
    /// The toolchain's version. The engine finds that out itself, and another one here is an error.
    pub toolchain_rustc_version: Option<semver::Version>,
    /// The folder to compile in, from cargo's target directory.
    pub target_dir_path: Option<PathBuf>,
    pub(crate) origin: Option<Origin>,
}

impl Default for SpirvBuilder {
    fn default() -> Self {
        Self {
            path_to_crate: None,
            target: None,
            cargo_cmd: None,
            cargo_cmd_like_rustc: None,
            build_script: BuildScriptConfig::default(),
            print_metadata: MetadataPrintout::None,
            release: true,
            shader_crate_features: ShaderCrateFeatures::default(),
            deny_warnings: false,
            multimodule: false,
            spirv_metadata: SpirvMetadata::None,
            capabilities: Vec::new(),
            extensions: Vec::new(),
            extra_args: Vec::new(),
            shader_panic_strategy: ShaderPanicStrategy::SilentExit,
            validator: ValidatorOptions::default(),
            optimizer: OptimizerOptions::default(),
            rustc_codegen_spirv_location: None,
            toolchain_overwrite: None,
            toolchain_rustc_version: None,
            target_dir_path: None,
            origin: None,
        }
    }
}

/// Each line is a method's name and argument, and the statement that it runs on `this`.
macro_rules! setters {
    ($this:ident; $($(#[$doc:meta])* $name:ident($value:ident: $type:ty) => $change:expr;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, $value: $type) -> Self {
            let mut $this = self;
            $change;
            $this
        }
    )*};
}

impl SpirvBuilder {
    /// A builder for the crate in the folder `path_to_crate`.
    pub fn new(path_to_crate: impl AsRef<Path>, target: impl Into<String>) -> Self {
        Self {
            path_to_crate: Some(path_to_crate.as_ref().into()),
            target: Some(target.into()),
            ..Self::default()
        }
    }

    setters! { this;
        /// Sets the field `print_metadata`.
        print_metadata(printout: MetadataPrintout) => this.print_metadata = printout;
        /// Sets the field `release`.
        release(on: bool) => this.release = on;
        /// Sets the field `deny_warnings`.
        deny_warnings(on: bool) => this.deny_warnings = on;
        /// Sets the field `multimodule`.
        multimodule(on: bool) => this.multimodule = on;
        /// Sets the field `spirv_metadata`.
        spirv_metadata(level: SpirvMetadata) => this.spirv_metadata = level;
        /// Sets the field `shader_panic_strategy`.
        shader_panic_strategy(strategy: ShaderPanicStrategy) => this.shader_panic_strategy = strategy;
        /// Adds a capability.
        capability(capability: Capability) => this.capabilities.push(capability);
        /// Adds an extension.
        extension(name: impl Into<String>) => this.extensions.push(name.into());
        /// Adds an argument for the backend.
        extra_arg(argument: impl Into<String>) => this.extra_args.push(argument.into());
        /// Sets [`ValidatorOptions::relax_struct_store`].
        relax_struct_store(on: bool) => this.validator.relax_struct_store = on;
        /// Sets [`ValidatorOptions::relax_logical_pointer`].
        relax_logical_pointer(on: bool) => this.validator.relax_logical_pointer = on;
        /// Sets [`ValidatorOptions::relax_block_layout`].
        relax_block_layout(on: bool) => this.validator.relax_block_layout = Some(on);
        /// Sets [`ValidatorOptions::uniform_buffer_standard_layout`].
        uniform_buffer_standard_layout(on: bool) => this.validator.uniform_buffer_standard_layout = on;
        /// Sets [`ValidatorOptions::scalar_block_layout`].
        scalar_block_layout(on: bool) => this.validator.scalar_block_layout = on;
        /// Sets [`ValidatorOptions::skip_block_layout`].
        skip_block_layout(on: bool) => this.validator.skip_block_layout = on;
        /// Sets [`OptimizerOptions::preserve_bindings`].
        preserve_bindings(on: bool) => this.optimizer.preserve_bindings = on;
        /// Sets [`ShaderCrateFeatures::default_features`].
        shader_crate_default_features(on: bool) => this.shader_crate_features.default_features = on;
        /// Replaces [`ShaderCrateFeatures::features`].
        shader_crate_features(names: impl IntoIterator<Item = String>) => this.shader_crate_features.features = Vec::from_iter(names);
        /// Sets the field `rustc_codegen_spirv_location`.
        rustc_codegen_spirv_location(library: impl AsRef<Path>) => this.rustc_codegen_spirv_location = Some(library.as_ref().into());
        /// Sets the field `target_dir_path`.
        target_dir_path(dir: impl Into<PathBuf>) => this.target_dir_path = Some(dir.into());
    }
}
