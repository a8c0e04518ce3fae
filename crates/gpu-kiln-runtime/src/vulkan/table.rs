//! The tables of the appendix "Vulkan Environment for SPIR-V" in Vulkan's specification.

use std::ffi::CStr;

/// Vulkan 1.3 includes this extension, and some drivers of 1.3 do not also offer it by name.
pub(super) const NON_SEMANTIC: &str = "SPV_KHR_non_semantic_info";

pub(super) const FEATURES_OF_1_3: &[&str] =
    &["shaderDemoteToHelperInvocation", "shaderIntegerDotProduct"];

/// These need no feature. Some need a property of the device, or only their SPIR-V extension's
/// counterpart.
#[rustfmt::skip]
const PLAIN_CAPABILITIES: &[&str] = &[
    "Shader", "Matrix", "InputAttachment", "Sampled1D", "Image1D", "SampledBuffer",
    "ImageBuffer", "ImageQuery", "DerivativeControl", "StorageImageExtendedFormats",
    "DeviceGroup", "ShaderNonUniform", "GroupNonUniform", "GroupNonUniformVote",
    "GroupNonUniformArithmetic", "GroupNonUniformBallot", "GroupNonUniformShuffle",
    "GroupNonUniformShuffleRelative", "GroupNonUniformClustered", "GroupNonUniformQuad",
    "DenormPreserve", "DenormFlushToZero", "SignedZeroInfNanPreserve", "RoundingModeRTE",
    "RoundingModeRTZ", "StencilExportEXT", "SubgroupBallotKHR", "SubgroupVoteKHR",
    "SampleMaskPostDepthCoverage", "FragmentFullyCoveredEXT",
];

/// These need no device extension beyond those of their capabilities' features.
#[rustfmt::skip]
const PLAIN_EXTENSIONS: &[&str] = &[
    "SPV_KHR_8bit_storage", "SPV_KHR_16bit_storage", "SPV_KHR_device_group",
    "SPV_KHR_float_controls", "SPV_KHR_multiview", "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_shader_draw_parameters", "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_variable_pointers", "SPV_KHR_vulkan_memory_model", "SPV_EXT_descriptor_indexing",
    "SPV_EXT_shader_viewport_index_layer", "SPV_EXT_demote_to_helper_invocation",
    "SPV_KHR_integer_dot_product", "SPV_KHR_ray_query", "SPV_KHR_ray_tracing",
    "SPV_EXT_mesh_shader", "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max", "SPV_EXT_shader_image_int64",
    "SPV_KHR_fragment_shader_barycentric", "SPV_KHR_shader_clock", NON_SEMANTIC,
];

/// A feature whose name starts with `shaderShared` is needed only for workgroup memory.
pub(super) fn features_of_capability(capability: &str) -> Option<&'static [&'static str]> {
    Some(match capability {
        "Geometry" => &["geometryShader"],
        "Tessellation" => &["tessellationShader"],
        "Float64" => &["shaderFloat64"],
        "Int64" => &["shaderInt64"],
        "Int16" => &["shaderInt16"],
        "TessellationPointSize" | "GeometryPointSize" => {
            &["shaderTessellationAndGeometryPointSize"]
        }
        "ImageGatherExtended" => &["shaderImageGatherExtended"],
        "StorageImageMultisample" | "ImageMSArray" => &["shaderStorageImageMultisample"],
        "UniformBufferArrayDynamicIndexing" => &["shaderUniformBufferArrayDynamicIndexing"],
        "SampledImageArrayDynamicIndexing" => &["shaderSampledImageArrayDynamicIndexing"],
        "StorageBufferArrayDynamicIndexing" => &["shaderStorageBufferArrayDynamicIndexing"],
        "StorageImageArrayDynamicIndexing" => &["shaderStorageImageArrayDynamicIndexing"],
        "ClipDistance" => &["shaderClipDistance"],
        "CullDistance" => &["shaderCullDistance"],
        "ImageCubeArray" | "SampledCubeArray" => &["imageCubeArray"],
        "SampleRateShading" | "InterpolationFunction" => &["sampleRateShading"],
        "SparseResidency" => &["shaderResourceResidency"],
        "MinLod" => &["shaderResourceMinLod"],
        "StorageImageReadWithoutFormat" => &["shaderStorageImageReadWithoutFormat"],
        "StorageImageWriteWithoutFormat" => &["shaderStorageImageWriteWithoutFormat"],
        "MultiViewport" => &["multiViewport"],
        "DrawParameters" => &["shaderDrawParameters"],
        "MultiView" => &["multiview"],
        "VariablePointersStorageBuffer" => &["variablePointersStorageBuffer"],
        "VariablePointers" => &["variablePointers", "variablePointersStorageBuffer"],
        "StorageBuffer16BitAccess" => &["storageBuffer16BitAccess"],
        "UniformAndStorageBuffer16BitAccess" => &["uniformAndStorageBuffer16BitAccess"],
        "StoragePushConstant16" => &["storagePushConstant16"],
        "StorageInputOutput16" => &["storageInputOutput16"],
        "Int64Atomics" => &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"],
        "ShaderViewportIndex" => &["shaderOutputViewportIndex"],
        "ShaderLayer" => &["shaderOutputLayer"],
        "ShaderViewportIndexLayerEXT" => &["shaderOutputViewportIndex", "shaderOutputLayer"],
        "RuntimeDescriptorArray" => &["runtimeDescriptorArray"],
        "InputAttachmentArrayDynamicIndexing" => &["shaderInputAttachmentArrayDynamicIndexing"],
        "UniformTexelBufferArrayDynamicIndexing" => {
            &["shaderUniformTexelBufferArrayDynamicIndexing"]
        }
        "StorageTexelBufferArrayDynamicIndexing" => {
            &["shaderStorageTexelBufferArrayDynamicIndexing"]
        }
        "UniformBufferArrayNonUniformIndexing" => &["shaderUniformBufferArrayNonUniformIndexing"],
        "SampledImageArrayNonUniformIndexing" => &["shaderSampledImageArrayNonUniformIndexing"],
        "StorageBufferArrayNonUniformIndexing" => &["shaderStorageBufferArrayNonUniformIndexing"],
        "StorageImageArrayNonUniformIndexing" => &["shaderStorageImageArrayNonUniformIndexing"],
        "InputAttachmentArrayNonUniformIndexing" => {
            &["shaderInputAttachmentArrayNonUniformIndexing"]
        }
        "UniformTexelBufferArrayNonUniformIndexing" => {
            &["shaderUniformTexelBufferArrayNonUniformIndexing"]
        }
        "StorageTexelBufferArrayNonUniformIndexing" => {
            &["shaderStorageTexelBufferArrayNonUniformIndexing"]
        }
        "Float16" => &["shaderFloat16"],
        "Int8" => &["shaderInt8"],
        "StorageBuffer8BitAccess" => &["storageBuffer8BitAccess"],
        "UniformAndStorageBuffer8BitAccess" => &["uniformAndStorageBuffer8BitAccess"],
        "StoragePushConstant8" => &["storagePushConstant8"],
        "VulkanMemoryModel" => &["vulkanMemoryModel"],
        "VulkanMemoryModelDeviceScope" => &["vulkanMemoryModelDeviceScope"],
        "PhysicalStorageBufferAddresses" => &["bufferDeviceAddress"],
        "DemoteToHelperInvocation" => &["shaderDemoteToHelperInvocation"],
        "DotProduct"
        | "DotProductInputAll"
        | "DotProductInput4x8Bit"
        | "DotProductInput4x8BitPacked" => &["shaderIntegerDotProduct"],
        "RayQueryKHR" => &["rayQuery"],
        "RayTracingKHR" => &["rayTracingPipeline"],
        "RayTraversalPrimitiveCullingKHR" => {
            &["rayTracingPipeline", "rayTraversalPrimitiveCulling"]
        }
        "MeshShadingEXT" => &["meshShader"],
        "AtomicFloat32AddEXT" => &[
            "shaderBufferFloat32AtomicAdd",
            "shaderSharedFloat32AtomicAdd",
        ],
        "AtomicFloat64AddEXT" => &[
            "shaderBufferFloat64AtomicAdd",
            "shaderSharedFloat64AtomicAdd",
        ],
        "AtomicFloat32MinMaxEXT" => &[
            "shaderBufferFloat32AtomicMinMax",
            "shaderSharedFloat32AtomicMinMax",
        ],
        "AtomicFloat64MinMaxEXT" => &[
            "shaderBufferFloat64AtomicMinMax",
            "shaderSharedFloat64AtomicMinMax",
        ],
        "Int64ImageEXT" => &["shaderImageInt64Atomics"],
        "FragmentBarycentricKHR" => &["fragmentShaderBarycentric"],
        "ShaderClockKHR" => &["shaderSubgroupClock"],
        _ if PLAIN_CAPABILITIES.contains(&capability) => &[],
        _ => return None,
    })
}

pub(super) fn extensions_of_feature(feature: &str) -> &'static [&'static CStr] {
    match feature {
        "accelerationStructure" => &[
            c"VK_KHR_acceleration_structure",
            c"VK_KHR_deferred_host_operations",
        ],
        "rayQuery" => &[
            c"VK_KHR_acceleration_structure",
            c"VK_KHR_deferred_host_operations",
            c"VK_KHR_ray_query",
        ],
        "rayTracingPipeline" | "rayTraversalPrimitiveCulling" => &[
            c"VK_KHR_acceleration_structure",
            c"VK_KHR_deferred_host_operations",
            c"VK_KHR_ray_tracing_pipeline",
        ],
        "meshShader" | "taskShader" => &[c"VK_EXT_mesh_shader"],
        _ if feature.ends_with("AtomicAdd") => &[c"VK_EXT_shader_atomic_float"],
        _ if feature.ends_with("AtomicMinMax") => &[
            c"VK_EXT_shader_atomic_float",
            c"VK_EXT_shader_atomic_float2",
        ],
        "shaderImageInt64Atomics" => &[c"VK_EXT_shader_image_atomic_int64"],
        "fragmentShaderBarycentric" => &[c"VK_KHR_fragment_shader_barycentric"],
        "shaderSubgroupClock" => &[c"VK_KHR_shader_clock"],
        _ => &[],
    }
}

pub(super) fn extensions_of_spirv_extension(extension: &str) -> Option<&'static [&'static CStr]> {
    Some(match extension {
        "SPV_EXT_fragment_fully_covered" => &[c"VK_EXT_conservative_rasterization"],
        "SPV_EXT_shader_stencil_export" => &[c"VK_EXT_shader_stencil_export"],
        "SPV_KHR_post_depth_coverage" => &[c"VK_EXT_post_depth_coverage"],
        "SPV_KHR_shader_ballot" => &[c"VK_EXT_shader_subgroup_ballot"],
        "SPV_KHR_subgroup_vote" => &[c"VK_EXT_shader_subgroup_vote"],
        _ if PLAIN_EXTENSIONS.contains(&extension) => &[],
        _ => return None,
    })
}
