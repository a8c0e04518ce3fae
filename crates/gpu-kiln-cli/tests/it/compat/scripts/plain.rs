// The usual script for `spirv-builder`.
use spirv_builder::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut builder = SpirvBuilder::new("shader", "spirv-unknown-vulkan1.2");
    builder.build_script.defaults = true;
    builder.build_script.env_shader_spv_path = Some(true);
    report("plain", &builder.build()?);
    Ok(())
}
