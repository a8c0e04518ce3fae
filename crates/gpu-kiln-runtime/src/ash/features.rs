//! A shader's requirements as the structs that create a device.

use std::ffi::c_char;

use ::ash::vk;

use crate::{Shader, VulkanRequirements};

/// The features and extensions to create a device with. Add your own to the public fields.
#[derive(Default)]
#[non_exhaustive]
pub struct VkFeatures {
    /// The features of Vulkan 1.0.
    pub vulkan_1_0: vk::PhysicalDeviceFeatures,
    /// Those of 1.1.
    pub vulkan_1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    /// Those of 1.2.
    pub vulkan_1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    /// Those of 1.3, if any is needed. A device of 1.2 does not take this struct.
    pub vulkan_1_3: Option<vk::PhysicalDeviceVulkan13Features<'static>>,
    /// The names of the device extensions.
    pub extensions: Vec<*const c_char>,
    acceleration_structure: Option<vk::PhysicalDeviceAccelerationStructureFeaturesKHR<'static>>,
    ray_query: Option<vk::PhysicalDeviceRayQueryFeaturesKHR<'static>>,
    ray_tracing: Option<vk::PhysicalDeviceRayTracingPipelineFeaturesKHR<'static>>,
    mesh_shader: Option<vk::PhysicalDeviceMeshShaderFeaturesEXT<'static>>,
    atomic_float: Option<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>>,
    atomic_float_2: Option<vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT<'static>>,
    image_int64: Option<vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static>>,
    barycentric: Option<vk::PhysicalDeviceFragmentShaderBarycentricFeaturesKHR<'static>>,
    clock: Option<vk::PhysicalDeviceShaderClockFeaturesKHR<'static>>,
}

impl Shader {
    /// The features and extensions of [`vulkan_requirements`](Self::vulkan_requirements), for ash.
    pub fn vk_features(&self) -> VkFeatures {
        let mut features = VkFeatures::default();
        features.add(&self.vulkan_requirements());
        features
    }
}

impl VkFeatures {
    /// Adds what another shader needs.
    pub fn add(&mut self, requirements: &VulkanRequirements) {
        for name in &requirements.features {
            self.flag(name)
                .into_iter()
                .for_each(|flag| *flag = vk::TRUE);
        }
        for name in requirements.extensions.iter().map(|name| name.as_ptr()) {
            if !self.extensions.contains(&name) {
                self.extensions.push(name);
            }
        }
    }

    /// Gives `info` these features and extensions. It must have none of its own.
    pub fn enable<'a>(
        &'a mut self,
        mut info: vk::DeviceCreateInfo<'a>,
    ) -> vk::DeviceCreateInfo<'a> {
        macro_rules! chain {
            ($($features:expr),*) => {$(
                if let Some(features) = $features {
                    // An earlier call may have chained it to others.
                    features.p_next = std::ptr::null_mut();
                    info = info.push_next(features);
                }
            )*};
        }
        chain!(
            Some(&mut self.vulkan_1_1),
            Some(&mut self.vulkan_1_2),
            &mut self.vulkan_1_3,
            &mut self.acceleration_structure,
            &mut self.ray_query,
            &mut self.ray_tracing,
            &mut self.mesh_shader,
            &mut self.atomic_float,
            &mut self.atomic_float_2,
            &mut self.image_int64,
            &mut self.barycentric,
            &mut self.clock
        );
        info.enabled_features(&self.vulkan_1_0)
            .enabled_extension_names(&self.extensions)
    }

    fn flag(&mut self, feature: &str) -> Option<&mut vk::Bool32> {
        // ash's fields have Vulkan's names, in snake case.
        let is_named = |field: &str| field.replace('_', "").eq_ignore_ascii_case(feature);
        macro_rules! flags {
            ($($features:expr => [$($field:ident),*])*) => {
                match () {
                    $($(() if is_named(stringify!($field)) => Some(&mut $features.$field),)*)*
                    () => None,
                }
            };
        }
        flags! {
            self.vulkan_1_0 => [
                geometry_shader, tessellation_shader, shader_float64, shader_int64, shader_int16,
                shader_tessellation_and_geometry_point_size, shader_image_gather_extended,
                shader_storage_image_multisample, shader_uniform_buffer_array_dynamic_indexing,
                shader_sampled_image_array_dynamic_indexing, shader_storage_buffer_array_dynamic_indexing,
                shader_storage_image_array_dynamic_indexing, shader_clip_distance, shader_cull_distance,
                image_cube_array, sample_rate_shading, shader_resource_residency, shader_resource_min_lod,
                shader_storage_image_read_without_format, shader_storage_image_write_without_format,
                multi_viewport, fragment_stores_and_atomics, vertex_pipeline_stores_and_atomics
            ]
            self.vulkan_1_1 => [
                shader_draw_parameters, multiview, variable_pointers_storage_buffer, variable_pointers,
                storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
                storage_input_output16
            ]
            self.vulkan_1_2 => [
                shader_buffer_int64_atomics, shader_shared_int64_atomics, shader_output_viewport_index,
                shader_output_layer, runtime_descriptor_array, shader_input_attachment_array_dynamic_indexing,
                shader_uniform_texel_buffer_array_dynamic_indexing,
                shader_storage_texel_buffer_array_dynamic_indexing,
                shader_uniform_buffer_array_non_uniform_indexing,
                shader_sampled_image_array_non_uniform_indexing,
                shader_storage_buffer_array_non_uniform_indexing,
                shader_storage_image_array_non_uniform_indexing,
                shader_input_attachment_array_non_uniform_indexing,
                shader_uniform_texel_buffer_array_non_uniform_indexing,
                shader_storage_texel_buffer_array_non_uniform_indexing, shader_float16, shader_int8,
                storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
                vulkan_memory_model, vulkan_memory_model_device_scope, buffer_device_address,
                scalar_block_layout, uniform_buffer_standard_layout, shader_subgroup_extended_types
            ]
            self.vulkan_1_3.get_or_insert_default() => [
                shader_demote_to_helper_invocation, shader_integer_dot_product
            ]
            self.acceleration_structure.get_or_insert_default() => [acceleration_structure]
            self.ray_query.get_or_insert_default() => [ray_query]
            self.ray_tracing.get_or_insert_default() => [ray_tracing_pipeline, ray_traversal_primitive_culling]
            self.mesh_shader.get_or_insert_default() => [mesh_shader, task_shader]
            self.atomic_float.get_or_insert_default() => [
                shader_buffer_float32_atomic_add, shader_shared_float32_atomic_add,
                shader_buffer_float64_atomic_add, shader_shared_float64_atomic_add
            ]
            self.atomic_float_2.get_or_insert_default() => [
                shader_buffer_float32_atomic_min_max, shader_shared_float32_atomic_min_max,
                shader_buffer_float64_atomic_min_max, shader_shared_float64_atomic_min_max
            ]
            self.image_int64.get_or_insert_default() => [shader_image_int64_atomics]
            self.barycentric.get_or_insert_default() => [fragment_shader_barycentric]
            self.clock.get_or_insert_default() => [shader_subgroup_clock]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::VkFeatures;

    #[test]
    fn every_feature_that_can_be_required_has_a_flag() {
        let sources = [
            include_str!("../vulkan/table.rs"),
            include_str!("../vulkan/mod.rs"),
        ];
        let literals = sources
            .iter()
            .flat_map(|source| source.split('"').skip(1).step_by(2));
        // Only features start with a small letter. `shaderShared` is a prefix of some.
        let features =
            literals.filter(|name| name.starts_with(char::is_lowercase) && *name != "shaderShared");
        let features = Vec::from_iter(features);
        assert!(features.contains(&"vulkanMemoryModel"));
        for name in features {
            assert!(VkFeatures::default().flag(name).is_some(), "{name}");
        }
    }
}
