//! Plain layouts as wgpu's.

use std::num::NonZeroU32;

use super::raw::{self, BindingType, ShaderStages, TextureSampleType};
use crate::{
    Access, Binding, Dimension, Error, Image, PipelineLayout, Resource, Scalar, SetLayout, Stage,
    VertexAttribute, VertexLayout,
};

/// Creates the layout, for a pipeline that you put together yourself.
///
/// wgpu 27 and 28 cannot leave a set number out, so it gets an empty layout there. The generated
/// bind groups bind an empty group to it.
pub fn create_pipeline_layout(
    device: &raw::Device,
    layout: &PipelineLayout,
) -> Result<raw::PipelineLayout, Error> {
    super::report::check_room(device, layout)?;
    let sets = layout.sets_by_number().map(|set| {
        let set = since!(29 { set } else { set.or(Some(&EMPTY_SET)) });
        set.map(|set| create_bind_group_layout(device, set))
            .transpose()
    });
    let sets = sets.collect::<Result<Vec<_>, _>>()?;
    let sets = since!(29 { sets.iter().map(Option::as_ref) } else { sets.iter().flatten() });
    let (label, bind_group_layouts) = (Some(layout.name), &sets.collect::<Vec<_>>()[..]);
    since!(28 {
        let immediate_size = layout.push_constants.map_or(0, |range| range.size);
        let descriptor = raw::PipelineLayoutDescriptor { label, bind_group_layouts, immediate_size };
        super::checked(device, || device.create_pipeline_layout(&descriptor))
    } else {
        let range = layout.push_constants.map(|range| raw::PushConstantRange {
            stages: visibility(range.stages).unwrap_or(ShaderStages::NONE),
            range: 0..range.size,
        });
        let push_constant_ranges = range.as_slice();
        let descriptor = raw::PipelineLayoutDescriptor { label, bind_group_layouts, push_constant_ranges };
        super::checked(device, || device.create_pipeline_layout(&descriptor))
    })
}

pub(super) const EMPTY_SET: SetLayout = SetLayout {
    set: 0,
    bindings: &[],
};

/// Creates the bind group layout of a set.
pub fn create_bind_group_layout(
    device: &raw::Device,
    set: &SetLayout,
) -> Result<raw::BindGroupLayout, Error> {
    let descriptor = raw::BindGroupLayoutDescriptor {
        label: set.bindings.first().map(|binding| binding.name),
        entries: &layout_entries(set)?,
    };
    super::checked(device, || device.create_bind_group_layout(&descriptor))
}

/// The entries of a set's bind group layout.
pub fn layout_entries(set: &SetLayout) -> Result<Vec<raw::BindGroupLayoutEntry>, Error> {
    let entry = |binding: &Binding| {
        let name = binding.name;
        let unsupported = |reason| Error::Unsupported { name, reason };
        Ok(raw::BindGroupLayoutEntry {
            binding: binding.binding,
            visibility: visibility(binding.stages).map_err(unsupported)?,
            ty: binding_type(binding.resource).map_err(unsupported)?,
            count: binding.length()?.and_then(NonZeroU32::new),
        })
    };
    set.bindings.iter().map(entry).collect()
}

/// The attributes, for a `VertexBufferLayout`.
pub fn vertex_attributes(layout: &VertexLayout) -> Result<Vec<raw::VertexAttribute>, Error> {
    let convert = |attribute: &VertexAttribute| {
        Ok(raw::VertexAttribute {
            format: vertex_format(attribute).ok_or(Error::Unsupported {
                name: "a vertex input",
                reason: "wgpu has no vertex format for its type",
            })?,
            offset: attribute.offset.into(),
            shader_location: attribute.location,
        })
    };
    layout.attributes.iter().map(convert).collect()
}

/// The step mode, for a `VertexBufferLayout`.
pub fn step_mode(layout: &VertexLayout) -> raw::VertexStepMode {
    match layout.per_instance {
        true => raw::VertexStepMode::Instance,
        false => raw::VertexStepMode::Vertex,
    }
}

pub(super) fn visibility(stages: &[Stage]) -> Result<ShaderStages, &'static str> {
    const LACKING: &str = "it belongs to a stage that wgpu lacks";
    stages.iter().try_fold(ShaderStages::NONE, |all, stage| {
        let stage = match stage {
            Stage::Vertex => ShaderStages::VERTEX,
            Stage::Fragment => ShaderStages::FRAGMENT,
            Stage::Compute => ShaderStages::COMPUTE,
            Stage::Task => ShaderStages::TASK,
            Stage::Mesh => ShaderStages::MESH,
            _ => since!(29 {
                match stage {
                    Stage::RayGeneration => ShaderStages::RAY_GENERATION,
                    Stage::AnyHit => ShaderStages::ANY_HIT,
                    Stage::ClosestHit => ShaderStages::CLOSEST_HIT,
                    Stage::Miss => ShaderStages::MISS,
                    _ => return Err(LACKING),
                }
            } else {
                return Err(LACKING);
            }),
        };
        Ok(all | stage)
    })
}

fn binding_type(resource: Resource) -> Result<BindingType, &'static str> {
    let buffer = |ty, min_size: u32, has_dynamic_offset| BindingType::Buffer {
        ty,
        has_dynamic_offset,
        min_binding_size: raw::BufferSize::new(min_size.into()),
    };
    Ok(match resource {
        Resource::UniformBuffer {
            min_size,
            dynamic_offset,
        } => buffer(raw::BufferBindingType::Uniform, min_size, dynamic_offset),
        Resource::StorageBuffer {
            min_size,
            dynamic_offset,
            access,
        } => {
            let read_only = access == Access::Read;
            let ty = raw::BufferBindingType::Storage { read_only };
            buffer(ty, min_size, dynamic_offset)
        }
        Resource::SampledImage { image, filterable } => BindingType::Texture {
            sample_type: match image.scalar {
                _ if image.depth => TextureSampleType::Depth,
                Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => TextureSampleType::Sint,
                Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => TextureSampleType::Uint,
                _ => TextureSampleType::Float {
                    filterable: filterable && !image.multisampled,
                },
            },
            view_dimension: view_dimension(&image)?,
            multisampled: image.multisampled,
        },
        Resource::StorageImage { image, access } => BindingType::StorageTexture {
            access: match access {
                Access::Read => raw::StorageTextureAccess::ReadOnly,
                Access::Write => raw::StorageTextureAccess::WriteOnly,
                Access::ReadWrite => raw::StorageTextureAccess::ReadWrite,
            },
            format: image
                .format
                .and_then(texture_format)
                .ok_or("wgpu needs a storage image's `format` in the shader")?,
            view_dimension: view_dimension(&image)?,
        },
        Resource::Sampler {
            filtering,
            comparison,
        } => BindingType::Sampler(match (comparison, filtering) {
            (true, _) => raw::SamplerBindingType::Comparison,
            (false, true) => raw::SamplerBindingType::Filtering,
            (false, false) => raw::SamplerBindingType::NonFiltering,
        }),
        Resource::AccelerationStructure => BindingType::AccelerationStructure {
            vertex_return: false,
        },
        Resource::CombinedImageSampler { .. } => {
            return Err("wgpu needs an image and its sampler as two bindings");
        }
        Resource::InputAttachment { .. } => return Err("wgpu has no input attachments"),
    })
}

fn view_dimension(image: &Image) -> Result<raw::TextureViewDimension, &'static str> {
    use raw::TextureViewDimension as View;
    Ok(match (image.dimension, image.arrayed) {
        (Dimension::D1, false) => View::D1,
        (Dimension::D2, false) => View::D2,
        (Dimension::D2, true) => View::D2Array,
        (Dimension::D3, false) => View::D3,
        (Dimension::Cube, false) => View::Cube,
        (Dimension::Cube, true) => View::CubeArray,
        _ => return Err("wgpu has no texture of this dimension"),
    })
}

fn vertex_format(attribute: &VertexAttribute) -> Option<raw::VertexFormat> {
    use raw::VertexFormat::*;
    let by_length = match attribute.scalar {
        Scalar::U32 => [Uint32, Uint32x2, Uint32x3, Uint32x4].map(Some),
        Scalar::I32 => [Sint32, Sint32x2, Sint32x3, Sint32x4].map(Some),
        Scalar::F32 => [Float32, Float32x2, Float32x3, Float32x4].map(Some),
        Scalar::F64 => [Float64, Float64x2, Float64x3, Float64x4].map(Some),
        Scalar::U8 => [Some(Uint8), Some(Uint8x2), None, Some(Uint8x4)],
        Scalar::I8 => [Some(Sint8), Some(Sint8x2), None, Some(Sint8x4)],
        Scalar::U16 => [Some(Uint16), Some(Uint16x2), None, Some(Uint16x4)],
        Scalar::I16 => [Some(Sint16), Some(Sint16x2), None, Some(Sint16x4)],
        Scalar::F16 => [Some(Float16), Some(Float16x2), None, Some(Float16x4)],
        Scalar::Bool | Scalar::U64 | Scalar::I64 => return None,
    };
    *by_length.get((attribute.length as usize).checked_sub(1)?)?
}

/// The format that SPIR-V has this name for.
pub fn texture_format(spirv_name: &str) -> Option<raw::TextureFormat> {
    use raw::TextureFormat as Format;
    Some(match spirv_name {
        "R8" => Format::R8Unorm,
        "R8Snorm" => Format::R8Snorm,
        "R8ui" => Format::R8Uint,
        "R8i" => Format::R8Sint,
        "R16" => Format::R16Unorm,
        "R16Snorm" => Format::R16Snorm,
        "R16ui" => Format::R16Uint,
        "R16i" => Format::R16Sint,
        "R16f" => Format::R16Float,
        "R32ui" => Format::R32Uint,
        "R32i" => Format::R32Sint,
        "R32f" => Format::R32Float,
        "R64ui" => Format::R64Uint,
        "Rg8" => Format::Rg8Unorm,
        "Rg8Snorm" => Format::Rg8Snorm,
        "Rg8ui" => Format::Rg8Uint,
        "Rg8i" => Format::Rg8Sint,
        "Rg16" => Format::Rg16Unorm,
        "Rg16Snorm" => Format::Rg16Snorm,
        "Rg16ui" => Format::Rg16Uint,
        "Rg16i" => Format::Rg16Sint,
        "Rg16f" => Format::Rg16Float,
        "Rg32ui" => Format::Rg32Uint,
        "Rg32i" => Format::Rg32Sint,
        "Rg32f" => Format::Rg32Float,
        "Rgba8" => Format::Rgba8Unorm,
        "Rgba8Snorm" => Format::Rgba8Snorm,
        "Rgba8ui" => Format::Rgba8Uint,
        "Rgba8i" => Format::Rgba8Sint,
        "Rgba16" => Format::Rgba16Unorm,
        "Rgba16Snorm" => Format::Rgba16Snorm,
        "Rgba16ui" => Format::Rgba16Uint,
        "Rgba16i" => Format::Rgba16Sint,
        "Rgba16f" => Format::Rgba16Float,
        "Rgba32ui" => Format::Rgba32Uint,
        "Rgba32i" => Format::Rgba32Sint,
        "Rgba32f" => Format::Rgba32Float,
        "Rgb10A2" => Format::Rgb10a2Unorm,
        "Rgb10a2ui" => Format::Rgb10a2Uint,
        "R11fG11fB10f" => Format::Rg11b10Ufloat,
        _ => return None,
    })
}
