//! What a shader needs of a Vulkan device, by the names in Vulkan's specification.

mod table;

use std::ffi::CStr;

use crate::{Access, Count, Need, Resource, Shader, Stage};

/// The version, features and extensions that a Vulkan device needs for a shader.
///
/// They are given for Vulkan 1.2 and later, so an extension that 1.2 includes is not listed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VulkanRequirements {
    /// The least API version, as `VK_MAKE_API_VERSION` encodes it: 1.2 or 1.3.
    pub api_version: u32,
    /// The features to enable, such as `vulkanMemoryModel`, in alphabetical order.
    pub features: Vec<&'static str>,
    /// The device extensions to enable, with those that they depend on, in alphabetical order.
    pub extensions: Vec<&'static CStr>,
    /// The SPIR-V capabilities and extensions that this crate does not know. What they need is not
    /// in the other fields.
    pub unknown: Vec<&'static str>,
}

impl Shader {
    /// What a Vulkan device needs for the embedded shader's modules and layouts.
    pub fn vulkan_requirements(&self) -> VulkanRequirements {
        let mut all = VulkanRequirements::default();
        let in_workgroup = self.needs.contains(&Need::ExtendedWorkgroupAtomics);
        for &name in self.capabilities() {
            match table::features_of_capability(name) {
                Some(features) => all.features.extend(
                    (features.iter())
                        .filter(|name| in_workgroup || !name.starts_with("shaderShared")),
                ),
                None => all.unknown.push(name),
            }
        }
        for &name in self.extensions() {
            match table::extensions_of_spirv_extension(name) {
                Some(extensions) => all.extensions.extend(extensions),
                None => all.unknown.push(name),
            }
        }
        all.features
            .extend(self.needs.iter().filter_map(|need| match need {
                Need::VulkanFeature(name) => Some(*name),
                Need::ScalarBlockLayout => Some("scalarBlockLayout"),
                Need::UniformBufferStandardLayout => Some("uniformBufferStandardLayout"),
                Need::SubgroupExtendedTypes => Some("shaderSubgroupExtendedTypes"),
                _ => None,
            }));
        self.add_layout_features(&mut all.features);
        for feature in &all.features {
            all.extensions.extend(table::extensions_of_feature(feature));
        }

        const SPIRV_1_6: u32 = 0x0001_0600;
        let modules = self.modules();
        let mut versions = modules.iter().filter_map(|module| module.spirv?.get(1));
        let is_of_1_3 = |feature| table::FEATURES_OF_1_3.contains(feature);
        let is_1_3 = versions.any(|version| *version >= SPIRV_1_6)
            || self.extensions().contains(&table::NON_SEMANTIC)
            || all.features.iter().any(is_of_1_3);
        all.api_version = 1 << 22 | if is_1_3 { 3 } else { 2 } << 12;
        all.features.sort_unstable();
        all.features.dedup();
        all.extensions.sort_unstable();
        all.extensions.dedup();
        all
    }

    /// Adds the features that stages and descriptors need, and that no capability stands for.
    fn add_layout_features(&self, features: &mut Vec<&'static str>) {
        for pipeline in self.pipelines() {
            for entry in pipeline.entry_points {
                features.extend((entry.stage == Stage::Task).then_some("taskShader"));
            }
            for binding in pipeline.bindings() {
                if binding.count == Count::Unbounded {
                    features.push("runtimeDescriptorArray");
                }
                match binding.resource {
                    Resource::AccelerationStructure => features.push("accelerationStructure"),
                    Resource::StorageBuffer { access, .. }
                    | Resource::StorageImage { access, .. }
                        if access != Access::Read =>
                    {
                        features.extend(binding.stages.iter().filter_map(|stage| match stage {
                            Stage::Fragment => Some("fragmentStoresAndAtomics"),
                            Stage::Vertex
                            | Stage::TessellationControl
                            | Stage::TessellationEvaluation
                            | Stage::Geometry => Some("vertexPipelineStoresAndAtomics"),
                            _ => None,
                        }));
                    }
                    _ => {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extension_comes_with_its_dependencies_and_the_unknown_is_named() {
        let capabilities = &[
            "Shader",
            "RayQueryKHR",
            "DemoteToHelperInvocation",
            "Future",
        ];
        let extensions = &["SPV_KHR_ray_query", "SPV_KHR_multiview", "SPV_NEW_thing"];
        let found = Shader::embedded(&[], &[], capabilities, extensions).vulkan_requirements();
        assert_eq!(
            found.features,
            ["rayQuery", "shaderDemoteToHelperInvocation"]
        );
        let expected = [
            c"VK_KHR_acceleration_structure",
            c"VK_KHR_deferred_host_operations",
            c"VK_KHR_ray_query",
        ];
        assert_eq!(found.extensions, expected);
        assert_eq!(
            (found.api_version, found.unknown),
            (0x0040_3000, vec!["Future", "SPV_NEW_thing"])
        );
    }
}
