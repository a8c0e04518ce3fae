//! The features that a shader needs of a wgpu device.

use super::layout::texture_format;
use super::raw::{Features, TextureFormatFeatureFlags as Flags};
use crate::{Access, Binding, Count, Need, Resource, Scalar, Shader, Stage};

/// The features that the shader needs. wgpu refuses a whole module when one is lacking, even for a
/// pipeline that does not use it.
pub fn features(shader: &Shader) -> Features {
    let capabilities = shader.capabilities().iter().map(|name| of_capability(name));
    let needs = shader.needs.iter().map(|need| match need {
        Need::DebugPrintf => since!(31 { Features::DEBUG_PRINTF } else { Features::empty() }),
        Need::SubgroupBarriers => Features::SUBGROUP | Features::SUBGROUP_BARRIER,
        Need::VertexSubgroups => Features::SUBGROUP | Features::SUBGROUP_VERTEX,
        Need::EarlyDepthTest => Features::SHADER_EARLY_DEPTH_TEST,
        _ => Features::empty(),
    });
    let mut features = capabilities
        .chain(needs)
        .fold(Features::empty(), Features::union);
    for pipeline in shader.pipelines() {
        let of_bindings = pipeline.bindings().map(of_binding);
        features = of_bindings.fold(features, Features::union);
        if pipeline.push_constants.is_some() {
            features |= since!(28 { Features::IMMEDIATES } else { Features::PUSH_CONSTANTS });
        }
        let mut attributes = pipeline.vertex_buffers.iter().flat_map(|b| b.attributes);
        if attributes.any(|attribute| attribute.scalar == Scalar::F64) {
            features |= Features::VERTEX_ATTRIBUTE_64BIT;
        }
    }
    features
}

fn of_capability(name: &str) -> Features {
    match name {
        "Float16" => Features::SHADER_F16,
        "Float64" => Features::SHADER_F64,
        "Int16" => Features::SHADER_I16,
        "Int64" => Features::SHADER_INT64,
        "Int64Atomics" => Features::SHADER_INT64_ATOMIC_ALL_OPS,
        "AtomicFloat32AddEXT" => Features::SHADER_FLOAT32_ATOMIC,
        "ClipDistance" => Features::CLIP_DISTANCES,
        "DrawParameters" => since!(29 { Features::SHADER_DRAW_INDEX } else { Features::empty() }),
        "FragmentBarycentricKHR" => {
            since!(28 { Features::SHADER_BARYCENTRICS } else { Features::empty() })
        }
        "Geometry" => {
            since!(29 { Features::PRIMITIVE_INDEX } else { Features::SHADER_PRIMITIVE_INDEX })
        }
        "MultiView" => Features::MULTIVIEW,
        "RayQueryKHR" => Features::EXPERIMENTAL_RAY_QUERY,
        _ if name.starts_with("GroupNonUniform") => Features::SUBGROUP,
        _ => Features::empty(),
    }
}

fn of_binding(binding: &Binding) -> Features {
    let mut features = Features::empty();
    if binding.count != Count::Single {
        features |= match binding.resource {
            Resource::UniformBuffer { .. } => {
                Features::BUFFER_BINDING_ARRAY | Features::UNIFORM_BUFFER_BINDING_ARRAYS
            }
            Resource::StorageBuffer { .. } => {
                Features::BUFFER_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY
            }
            Resource::StorageImage { .. } => {
                Features::TEXTURE_BINDING_ARRAY | Features::STORAGE_RESOURCE_BINDING_ARRAY
            }
            Resource::AccelerationStructure => since!(29 {
                Features::ACCELERATION_STRUCTURE_BINDING_ARRAY
            } else {
                Features::empty()
            }),
            _ => Features::TEXTURE_BINDING_ARRAY,
        };
    }
    if let Resource::StorageBuffer { access, .. } | Resource::StorageImage { access, .. } =
        binding.resource
        && access != Access::Read
        && binding.stages.contains(&Stage::Vertex)
    {
        features |= Features::VERTEX_WRITABLE_STORAGE;
    }
    if let Resource::StorageImage { image, access } = binding.resource
        && let Some(format) = image.format.and_then(texture_format)
    {
        features |= format.required_features();
        let flag = match access {
            Access::Read => Flags::STORAGE_READ_ONLY,
            Access::Write => Flags::STORAGE_WRITE_ONLY,
            Access::ReadWrite => Flags::STORAGE_READ_WRITE,
        };
        let guaranteed = format.guaranteed_format_features(features);
        if !guaranteed.flags.contains(flag) {
            features |= Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
        }
    }
    if binding.resource == Resource::AccelerationStructure {
        features |= Features::EXPERIMENTAL_RAY_QUERY;
    }
    features
}
