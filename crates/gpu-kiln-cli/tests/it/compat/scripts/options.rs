// A script for `cargo-gpu-install` that uses every setter, and builds the crate twice.
use cargo_gpu_install::install::{Install, InstalledBackend};
use cargo_gpu_install::spirv_builder::{
    self, Capability, ShaderPanicStrategy, SpirvBuilder, SpirvBuilderError, SpirvMetadata,
};

fn main() -> anyhow::Result<()> {
    let mut install = Install::from_shader_crate("shader".into()).within_build_script();
    install.auto_install_rust_toolchain = false;
    let backend: InstalledBackend = install.run()?;
    anyhow::ensure!(backend.rustc_codegen_spirv_location.is_file());
    anyhow::ensure!(!backend.toolchain_channel.is_empty());

    let split = backend
        .to_spirv_builder("shader", "spirv-unknown-vulkan1.2")
        .release(true)
        .deny_warnings(true)
        .multimodule(true)
        .spirv_metadata(SpirvMetadata::NameVariables)
        .capability(Capability::ImageQuery)
        .extension("SPV_KHR_shader_clock")
        .shader_panic_strategy(ShaderPanicStrategy::UNSOUND_DO_NOT_USE_UndefinedBehaviorViaUnreachable)
        .relax_struct_store(true)
        .relax_logical_pointer(true)
        .relax_block_layout(true)
        .uniform_buffer_standard_layout(true)
        .scalar_block_layout(true)
        .skip_block_layout(true)
        .preserve_bindings(true)
        .shader_crate_default_features(false)
        .shader_crate_features(["nodes".to_owned()])
        .rustc_codegen_spirv_location(&backend.rustc_codegen_spirv_location);
    report("split", &split.build()?);

    let mut whole = SpirvBuilder::new("shader", "vulkan1.2").extra_arg("--no-compact-ids").target_dir_path("gpu-kiln");
    backend.configure_spirv_builder(&mut whole)?;
    report("whole", &whole.build()?);

    whole.path_to_crate = Some("absent".into());
    anyhow::ensure!(matches!(whole.build(), Err(SpirvBuilderError::CratePathDoesntExist(_))));
    Ok(())
}
