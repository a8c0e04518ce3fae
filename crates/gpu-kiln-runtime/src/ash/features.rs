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
        macro_rules! flags {
            ($($features:expr => { $($name:literal => $field:ident,)* })*) => {
                match feature {
                    $($($name => Some(&mut $features.$field),)*)*
                    _ => None,
                }
            };
        }
        flags! {
            self.vulkan_1_0 => {
                "geometryShader" => geometry_shader,
                "tessellationShader" => tessellation_shader,
                "shaderFloat64" => shader_float64,
                "shaderInt64" => shader_int64,
                "shaderInt16" => shader_int16,
                "shaderTessellationAndGeometryPointSize" => shader_tessellation_and_geometry_point_size,
                "shaderImageGatherExtended" => shader_image_gather_extended,
                "shaderStorageImageMultisample" => shader_storage_image_multisample,
                "shaderUniformBufferArrayDynamicIndexing" => shader_uniform_buffer_array_dynamic_indexing,
                "shaderSampledImageArrayDynamicIndexing" => shader_sampled_image_array_dynamic_indexing,
                "shaderStorageBufferArrayDynamicIndexing" => shader_storage_buffer_array_dynamic_indexing,
                "shaderStorageImageArrayDynamicIndexing" => shader_storage_image_array_dynamic_indexing,
                "shaderClipDistance" => shader_clip_distance,
                "shaderCullDistance" => shader_cull_distance,
                "imageCubeArray" => image_cube_array,
                "sampleRateShading" => sample_rate_shading,
                "shaderResourceResidency" => shader_resource_residency,
                "shaderResourceMinLod" => shader_resource_min_lod,
                "shaderStorageImageReadWithoutFormat" => shader_storage_image_read_without_format,
                "shaderStorageImageWriteWithoutFormat" => shader_storage_image_write_without_format,
                "multiViewport" => multi_viewport,
                "fragmentStoresAndAtomics" => fragment_stores_and_atomics,
                "vertexPipelineStoresAndAtomics" => vertex_pipeline_stores_and_atomics,
            }
            self.vulkan_1_1 => {
                "shaderDrawParameters" => shader_draw_parameters,
                "multiview" => multiview,
                "variablePointersStorageBuffer" => variable_pointers_storage_buffer,
                "variablePointers" => variable_pointers,
                "storageBuffer16BitAccess" => storage_buffer16_bit_access,
                "uniformAndStorageBuffer16BitAccess" => uniform_and_storage_buffer16_bit_access,
                "storagePushConstant16" => storage_push_constant16,
                "storageInputOutput16" => storage_input_output16,
            }
            self.vulkan_1_2 => {
                "shaderBufferInt64Atomics" => shader_buffer_int64_atomics,
                "shaderSharedInt64Atomics" => shader_shared_int64_atomics,
                "shaderOutputViewportIndex" => shader_output_viewport_index,
                "shaderOutputLayer" => shader_output_layer,
                "runtimeDescriptorArray" => runtime_descriptor_array,
                "shaderInputAttachmentArrayDynamicIndexing" => shader_input_attachment_array_dynamic_indexing,
                "shaderUniformTexelBufferArrayDynamicIndexing" => shader_uniform_texel_buffer_array_dynamic_indexing,
                "shaderStorageTexelBufferArrayDynamicIndexing" => shader_storage_texel_buffer_array_dynamic_indexing,
                "shaderUniformBufferArrayNonUniformIndexing" => shader_uniform_buffer_array_non_uniform_indexing,
                "shaderSampledImageArrayNonUniformIndexing" => shader_sampled_image_array_non_uniform_indexing,
                "shaderStorageBufferArrayNonUniformIndexing" => shader_storage_buffer_array_non_uniform_indexing,
                "shaderStorageImageArrayNonUniformIndexing" => shader_storage_image_array_non_uniform_indexing,
                "shaderInputAttachmentArrayNonUniformIndexing" => shader_input_attachment_array_non_uniform_indexing,
                "shaderUniformTexelBufferArrayNonUniformIndexing" => shader_uniform_texel_buffer_array_non_uniform_indexing,
                "shaderStorageTexelBufferArrayNonUniformIndexing" => shader_storage_texel_buffer_array_non_uniform_indexing,
                "shaderFloat16" => shader_float16,
                "shaderInt8" => shader_int8,
                "storageBuffer8BitAccess" => storage_buffer8_bit_access,
                "uniformAndStorageBuffer8BitAccess" => uniform_and_storage_buffer8_bit_access,
                "storagePushConstant8" => storage_push_constant8,
                "vulkanMemoryModel" => vulkan_memory_model,
                "vulkanMemoryModelDeviceScope" => vulkan_memory_model_device_scope,
                "bufferDeviceAddress" => buffer_device_address,
                "scalarBlockLayout" => scalar_block_layout,
                "uniformBufferStandardLayout" => uniform_buffer_standard_layout,
                "shaderSubgroupExtendedTypes" => shader_subgroup_extended_types,
            }
            self.vulkan_1_3.get_or_insert_default() => {
                "shaderDemoteToHelperInvocation" => shader_demote_to_helper_invocation,
                "shaderIntegerDotProduct" => shader_integer_dot_product,
            }
            self.acceleration_structure.get_or_insert_default() => {
                "accelerationStructure" => acceleration_structure,
            }
            self.ray_query.get_or_insert_default() => {
                "rayQuery" => ray_query,
            }
            self.ray_tracing.get_or_insert_default() => {
                "rayTracingPipeline" => ray_tracing_pipeline,
                "rayTraversalPrimitiveCulling" => ray_traversal_primitive_culling,
            }
            self.mesh_shader.get_or_insert_default() => {
                "meshShader" => mesh_shader,
                "taskShader" => task_shader,
            }
            self.atomic_float.get_or_insert_default() => {
                "shaderBufferFloat32AtomicAdd" => shader_buffer_float32_atomic_add,
                "shaderSharedFloat32AtomicAdd" => shader_shared_float32_atomic_add,
                "shaderBufferFloat64AtomicAdd" => shader_buffer_float64_atomic_add,
                "shaderSharedFloat64AtomicAdd" => shader_shared_float64_atomic_add,
            }
            self.atomic_float_2.get_or_insert_default() => {
                "shaderBufferFloat32AtomicMinMax" => shader_buffer_float32_atomic_min_max,
                "shaderSharedFloat32AtomicMinMax" => shader_shared_float32_atomic_min_max,
                "shaderBufferFloat64AtomicMinMax" => shader_buffer_float64_atomic_min_max,
                "shaderSharedFloat64AtomicMinMax" => shader_shared_float64_atomic_min_max,
            }
            self.image_int64.get_or_insert_default() => {
                "shaderImageInt64Atomics" => shader_image_int64_atomics,
            }
            self.barycentric.get_or_insert_default() => {
                "fragmentShaderBarycentric" => fragment_shader_barycentric,
            }
            self.clock.get_or_insert_default() => {
                "shaderSubgroupClock" => shader_subgroup_clock,
            }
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
