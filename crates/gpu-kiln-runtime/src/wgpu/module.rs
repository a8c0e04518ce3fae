//! Shader modules.

use super::raw::{self, Device};
use crate::code::Code;
use crate::{Error, Module, PipelineLayout};

const HELP: &str = "help: wgpu takes less than Vulkan does. Give the device the shader's features, \
    and set `runs-on = [\"wgpu\"]` in the shader's `[package.metadata.rust-gpu.build]`: its build \
    then repairs what it can, and shows the Rust line of the rest";

/// Creates the shader module for a pipeline of this layout: from the WGSL if there is any, and else
/// from the SPIR-V.
///
/// wgpu refuses a buffer or image with less access than the layout gives it. That is so when only
/// some of a layout's entry points write it, or an edit stopped the writing. Such a variable is
/// given the layout's access here.
pub fn create_module(
    device: &Device,
    module: &Module,
    layout: &PipelineLayout,
) -> Result<raw::ShaderModule, Error> {
    super::report::remember_sites(device, module, layout);
    let descriptor = raw::ShaderModuleDescriptor {
        label: Some(module.name),
        source: match module.code_for(layout) {
            Code::Wgsl(wgsl) => raw::ShaderSource::Wgsl(in_own_dialect(wgsl).into()),
            Code::Spirv(spirv) => raw::ShaderSource::SpirV(spirv.into()),
        },
    };
    let mut created = None;
    let result = super::checked(device, || {
        created
            .insert(device.create_shader_module(descriptor))
            .clone()
    });
    result.map_err(|error| {
        // The error itself says only that compilation failed.
        let info = created.and_then(|created| super::ready(created.get_compilation_info()));
        let detail = info.and_then(|info| info.messages.into_iter().next());
        let message = match (detail, error) {
            (Some(detail), _) => detail.message,
            (None, Error::Device(message)) => message,
            (None, other) => return other,
        };
        Error::Device(format!("{}\n{HELP}", message.trim_end()))
    })
}

/// Respells what the newest naga writes, for an older wgpu that has the same features.
fn in_own_dialect(mut wgsl: String) -> String {
    if !cfg!(target_family = "wasm") {
        // Browsers need these two, and naga refuses them.
        wgsl = wgsl.replace(
            "enable subgroups;\ndiagnostic(off, subgroup_uniformity);",
            "\n",
        );
    }
    let wgsl = since!(31 { wgsl } else { wgsl.replace("enable wgpu_f64;", "") });
    let wgsl = since!(30 { wgsl } else { wgsl.replace("enable wgpu_binding_array;", "") });
    let wgsl = since!(29 { wgsl } else { wgsl.replace("enable primitive_index;", "") });
    since!(28 { wgsl } else { wgsl.replace("var<immediate>", "var<push_constant>") })
}
