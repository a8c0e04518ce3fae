//! Plain layouts as Vulkan's.

use ::ash::vk;

use crate::{Binding, Dimension, Error, PipelineLayout, Resource, SetLayout, Stage};

impl PipelineLayout {
    /// Creates a descriptor set layout for each number from 0 to the highest, empty where the
    /// shader leaves a number out. The caller destroys them.
    ///
    /// # Safety
    ///
    /// `device` must be valid, and have the features and limits that the bindings need.
    pub unsafe fn create_vk_set_layouts(
        &self,
        device: &::ash::Device,
    ) -> Result<Vec<vk::DescriptorSetLayout>, Error> {
        let sets = self.sets_by_number();
        let sets = sets.map(|set| set.map_or(Ok(Vec::new()), SetLayout::vk_bindings));
        let mut layouts = Vec::new();
        for bindings in sets.collect::<Result<Vec<_>, _>>()? {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the caller vouches for the device, and `info` borrows only `bindings`.
            match unsafe { device.create_descriptor_set_layout(&info, None) } {
                Ok(layout) => layouts.push(layout),
                Err(error) => {
                    for layout in layouts {
                        // SAFETY: it was created above, and nothing uses it.
                        unsafe { device.destroy_descriptor_set_layout(layout, None) };
                    }
                    return Err(Error::Device(error.to_string()));
                }
            }
        }
        Ok(layouts)
    }

    /// The push constant ranges: one, or none.
    pub fn vk_push_constant_ranges(&self) -> Vec<vk::PushConstantRange> {
        let range = self.push_constants.map(|range| vk::PushConstantRange {
            stage_flags: stage_flags(range.stages),
            offset: 0,
            size: range.size,
        });
        range.into_iter().collect()
    }
}

impl SetLayout {
    /// The bindings, for a `vk::DescriptorSetLayoutCreateInfo`.
    pub fn vk_bindings(&self) -> Result<Vec<vk::DescriptorSetLayoutBinding<'static>>, Error> {
        let convert = |binding: &Binding| {
            Ok(vk::DescriptorSetLayoutBinding::default()
                .binding(binding.binding)
                .descriptor_type(binding.resource.vk_descriptor_type())
                .descriptor_count(binding.length()?.unwrap_or(1))
                .stage_flags(stage_flags(binding.stages)))
        };
        self.bindings.iter().map(convert).collect()
    }
}

impl Resource {
    /// Vulkan's name for this kind of descriptor.
    pub fn vk_descriptor_type(&self) -> vk::DescriptorType {
        use vk::DescriptorType as Type;
        match *self {
            Self::UniformBuffer { dynamic_offset, .. } if dynamic_offset => {
                Type::UNIFORM_BUFFER_DYNAMIC
            }
            Self::UniformBuffer { .. } => Type::UNIFORM_BUFFER,
            Self::StorageBuffer { dynamic_offset, .. } if dynamic_offset => {
                Type::STORAGE_BUFFER_DYNAMIC
            }
            Self::StorageBuffer { .. } => Type::STORAGE_BUFFER,
            Self::SampledImage { image, .. } | Self::CombinedImageSampler { image }
                if image.dimension == Dimension::Buffer =>
            {
                Type::UNIFORM_TEXEL_BUFFER
            }
            Self::SampledImage { .. } => Type::SAMPLED_IMAGE,
            Self::CombinedImageSampler { .. } => Type::COMBINED_IMAGE_SAMPLER,
            Self::StorageImage { image, .. } if image.dimension == Dimension::Buffer => {
                Type::STORAGE_TEXEL_BUFFER
            }
            Self::StorageImage { .. } => Type::STORAGE_IMAGE,
            Self::InputAttachment { .. } => Type::INPUT_ATTACHMENT,
            Self::Sampler { .. } => Type::SAMPLER,
            Self::AccelerationStructure => Type::ACCELERATION_STRUCTURE_KHR,
        }
    }
}

impl From<Stage> for vk::ShaderStageFlags {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Vertex => Self::VERTEX,
            Stage::TessellationControl => Self::TESSELLATION_CONTROL,
            Stage::TessellationEvaluation => Self::TESSELLATION_EVALUATION,
            Stage::Geometry => Self::GEOMETRY,
            Stage::Task => Self::TASK_EXT,
            Stage::Mesh => Self::MESH_EXT,
            Stage::Fragment => Self::FRAGMENT,
            Stage::Compute => Self::COMPUTE,
            Stage::RayGeneration => Self::RAYGEN_KHR,
            Stage::Intersection => Self::INTERSECTION_KHR,
            Stage::AnyHit => Self::ANY_HIT_KHR,
            Stage::ClosestHit => Self::CLOSEST_HIT_KHR,
            Stage::Miss => Self::MISS_KHR,
            Stage::Callable => Self::CALLABLE_KHR,
        }
    }
}

fn stage_flags(stages: &[Stage]) -> vk::ShaderStageFlags {
    let none = vk::ShaderStageFlags::empty();
    stages.iter().fold(none, |all, &stage| all | stage.into())
}
