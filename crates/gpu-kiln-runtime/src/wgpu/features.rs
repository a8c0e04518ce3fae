//! What a shader needs of a wgpu device.

use super::raw::{self, Features};
use crate::{Access, Binding, Count, Resource, Scalar, Shader, Stage};

impl Shader {
    /// A device descriptor with the shader's features, and the default limits raised to fit it.
    pub fn wgpu_device_descriptor(&self) -> raw::DeviceDescriptor<'static> {
        raw::DeviceDescriptor {
            required_features: self.wgpu_features(),
            required_limits: self.wgpu_limits(raw::Limits::default()),
            ..Default::default()
        }
    }

    /// The features that the shader needs. wgpu refuses a whole module when one is lacking, even
    /// for a pipeline that does not use it.
    pub fn wgpu_features(&self) -> Features {
        let capabilities = self.capabilities().iter().map(|name| of_capability(name));
        let mut features = capabilities.fold(Features::empty(), Features::union);
        for pipeline in self.pipelines() {
            let bindings = pipeline.sets.iter().flat_map(|set| set.bindings);
            features = bindings.map(of_binding).fold(features, Features::union);
            if pipeline.push_constants.is_some() {
                features |= Features::IMMEDIATES;
            }
            let mut attributes = pipeline.vertex_buffers.iter().flat_map(|b| b.attributes);
            if attributes.any(|attribute| attribute.scalar == Scalar::F64) {
                features |= Features::VERTEX_ATTRIBUTE_64BIT;
            }
        }
        features
    }

    /// `limits`, raised to fit the shader's sets, push constants and arrays of descriptors.
    pub fn wgpu_limits(&self, mut limits: raw::Limits) -> raw::Limits {
        let raise = |limit: &mut u32, needed: u32| *limit = needed.max(*limit);
        for pipeline in self.pipelines() {
            let sets = pipeline
                .sets
                .last()
                .map_or(0, |last| last.set.saturating_add(1));
            raise(&mut limits.max_bind_groups, sets);
            let size = pipeline.push_constants.map_or(0, |range| range.size);
            raise(&mut limits.max_immediate_size, size);

            let (mut elements, mut samplers) = (0_u32, 0_u32);
            for binding in pipeline.sets.iter().flat_map(|set| set.bindings) {
                if let Count::Array(length) = binding.count {
                    elements = elements.saturating_add(length);
                    if matches!(binding.resource, Resource::Sampler { .. }) {
                        samplers = samplers.saturating_add(length);
                    }
                }
            }
            raise(
                &mut limits.max_binding_array_elements_per_shader_stage,
                elements,
            );
            raise(
                &mut limits.max_binding_array_sampler_elements_per_shader_stage,
                samplers,
            );
        }
        limits
    }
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
        "FragmentBarycentricKHR" => Features::SHADER_BARYCENTRICS,
        "Geometry" => Features::PRIMITIVE_INDEX,
        "MultiView" => Features::MULTIVIEW,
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
            Resource::AccelerationStructure => Features::ACCELERATION_STRUCTURE_BINDING_ARRAY,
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
    match binding.resource {
        // WebGPU lets only these formats be both read and written.
        Resource::StorageImage { image, access }
            if access == Access::ReadWrite
                && !matches!(image.format, Some("R32f" | "R32i" | "R32ui")) =>
        {
            features | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        }
        Resource::AccelerationStructure => features | Features::EXPERIMENTAL_RAY_QUERY,
        _ => features,
    }
}
