// Shaped like the script of Graphite: the package lies inside the shader crate, the backend may come from
// a variable, the options are fields, and the host takes WGSL from beside the reported path.
use cargo_gpu_install::install::{Install, InstalledBackend};
use cargo_gpu_install::spirv_builder::{self, SpirvMetadata};
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let parent = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
    println!("cargo::rerun-if-env-changed=OWN_BACKEND");
    let tools = match std::env::var("OWN_BACKEND") {
        Err(_) => Install::from_shader_crate(parent.clone()).run()?,
        Ok(library) => {
            let mut own = InstalledBackend::default();
            own.rustc_codegen_spirv_location = library.into();
            own.toolchain_channel = std::env::var("OWN_TOOLCHAIN")?;
            own
        }
    };
    let mut builder = tools.to_spirv_builder(parent, "spirv-unknown-naga-wgsl");
    builder.build_script.defaults = true;
    builder.spirv_metadata = SpirvMetadata::Full;
    builder.shader_crate_features.default_features = false;
    builder.shader_crate_features.features = vec!["nodes".to_owned()];
    let result = builder.build()?;
    report("editor", &result);
    let wgsl = result.module.unwrap_single().with_extension("wgsl");
    println!("cargo::rustc-env=WGSL_PATH={}", wgsl.display());
    Ok(())
}
