//! Turns a builder's options into the engine's request.

use crate::{MetadataPrintout, SpirvBuilder, SpirvBuilderError, SpirvMetadata};
use gpu_kiln::Request;
use gpu_kiln::compat::{Printing, Script};
use std::path::Path;

/// A request for the crate in `dir`, with what this crate's features ask for.
pub(crate) fn for_crate(dir: &Path) -> Result<Request, SpirvBuilderError> {
    let mut request = Request::new(".");
    // The script may have changed its working folder.
    request.manifest_path = Some(std::path::absolute(Path::new(".").join(dir))?);
    if cfg!(all(
        feature = "use-installed-tools",
        not(feature = "use-compiled-tools")
    )) {
        request.set("spirv-tools", "installed");
    }
    Ok(request)
}

/// The error for a request that could not be resolved. A published crate may lack the folder of a shader
/// that it ships, so this is not checked beforehand.
pub(crate) fn explain(error: gpu_kiln::Error, dir: &Path) -> SpirvBuilderError {
    if error.kind() == gpu_kiln::ErrorKind::Resolve && !Path::new(".").join(dir).is_dir() {
        return SpirvBuilderError::CratePathDoesntExist(dir.to_owned());
    }
    error.into()
}

impl SpirvBuilder {
    pub(crate) fn dir(&self) -> Result<&Path, SpirvBuilderError> {
        self.path_to_crate
            .as_deref()
            .ok_or(SpirvBuilderError::MissingCratePath)
    }

    pub(crate) fn sets_variable(&self) -> bool {
        self.build_script.env_shader_spv_path == Some(true)
            || self.print_metadata == MetadataPrintout::Full
    }

    pub(crate) fn script(&self) -> Result<Script, SpirvBuilderError> {
        if self.multimodule && self.sets_variable() {
            return Err(SpirvBuilderError::MultiModuleWithEnvShaderSpvPath);
        }
        let config = &self.build_script;
        let is_on = |field: Option<bool>| field.unwrap_or(config.defaults);
        let printing = Printing {
            inputs: is_on(config.dependency_info) || self.print_metadata != MetadataPrintout::None,
            warnings: is_on(config.forward_rustc_warnings),
            colour: is_on(config.cargo_color_always),
        };
        Ok(Script::new(self.request()?, printing)?)
    }

    fn request(&self) -> Result<Request, SpirvBuilderError> {
        let mut request = for_crate(self.dir()?)?;
        let (features, validator) = (&self.shader_crate_features, &self.validator);
        let target = self
            .target
            .as_ref()
            .ok_or(SpirvBuilderError::MissingTarget)?;
        let capabilities = Vec::from_iter(self.capabilities.iter().map(|it| format!("{it:?}")));
        // An explicit `none` would strip the debug information of the `dev` profile.
        let metadata = Some(self.spirv_metadata).filter(|level| *level != SpirvMetadata::None);
        request
            .set("target", target)
            .set("emit", ())
            .set("release", self.release)
            .set("features", &features.features)
            .set("default-features", features.default_features)
            .set("all-features", false)
            .set("capabilities", capabilities)
            .set("extensions", &self.extensions)
            .set("deny-warnings", self.deny_warnings)
            .set("multimodule", self.multimodule)
            .set("spirv-metadata", metadata)
            .set("shader-panic-strategy", self.shader_panic_strategy)
            .set("preserve-bindings", self.optimizer.preserve_bindings)
            .set("relax-struct-store", validator.relax_struct_store)
            .set("relax-logical-pointer", validator.relax_logical_pointer)
            .set("relax-block-layout", validator.relax_block_layout)
            .set(
                "uniform-buffer-standard-layout",
                validator.uniform_buffer_standard_layout,
            )
            .set("scalar-block-layout", validator.scalar_block_layout)
            .set("skip-block-layout", validator.skip_block_layout);
        if std::env::var_os("RUSTGPU_CODEGEN_ARGS").is_none() {
            request.set("extra-args", &self.extra_args);
        }
        if let Some(dir) = &self.target_dir_path {
            request.set("target-dir-path", dir.to_string_lossy());
        }

        // The engine chooses again what `Install` got, and then knows which release the backend is.
        let origin = self.origin.as_ref();
        if let Some(origin) = origin {
            origin.install.apply(&mut request);
        }
        if let Some(backend) = &self.rustc_codegen_spirv_location
            && !backend.as_os_str().is_empty()
            && origin.is_none_or(|origin| origin.backend != *backend)
        {
            request.set("backend", std::path::absolute(backend)?.to_string_lossy());
        }
        if let Some(toolchain) = &self.toolchain_overwrite
            && !toolchain.is_empty()
            && origin.is_none_or(|origin| origin.toolchain != *toolchain)
        {
            request.set("toolchain", toolchain);
        }
        Ok(request)
    }
}
