//! The limits that a shader needs of a wgpu device, counted as wgpu's validation counts them.

use super::buffer::LARGEST_ALIGNMENT;
use super::raw::Limits;
use crate::{Count, Need, PipelineLayout, Resource, Shader, Stage};

/// `limits`, raised to fit each of the shader's pipelines.
///
/// The sizes of buffers that end in a slice, of textures and of dispatches are the app's choice, so
/// those limits are the app's to raise.
pub fn limits(shader: &Shader, mut limits: Limits) -> Limits {
    for need in shader.needs {
        match *need {
            Need::WorkgroupMemory(bytes) => {
                raise(&mut limits.max_compute_workgroup_storage_size, bytes)
            }
            Need::InterStageVariables(count) => since!(29 {
                raise(&mut limits.max_inter_stage_shader_variables, count);
            } else {
                raise(&mut limits.max_inter_stage_shader_components, count.saturating_mul(4));
            }),
            _ => {}
        }
    }
    for pipeline in shader.pipelines() {
        fit_stages(&mut limits, pipeline);
        fit_layout(&mut limits, pipeline);
        for entry in pipeline.entry_points {
            fit_stage_bindings(&mut limits, pipeline, entry.stage);
        }
    }
    limits
}

fn raise<T: Copy + Ord + From<u32>>(limit: &mut T, needed: u32) {
    *limit = T::from(needed).max(*limit);
}

/// Raises each of these fields of `limits`.
macro_rules! raise {
    ($limits:ident: $($field:ident => $needed:expr,)*) => { $(raise(&mut $limits.$field, $needed);)* };
}

/// The numbers up to the highest of these.
fn span(numbers: impl Iterator<Item = u32>) -> u32 {
    numbers.max().map_or(0, |last| last.saturating_add(1))
}

/// Workgroups, vertex buffers and colour outputs.
fn fit_stages(limits: &mut Limits, pipeline: &PipelineLayout) {
    let entries = pipeline.entry_points.iter();
    let kernels = entries.filter(|entry| entry.stage == Stage::Compute);
    for [x, y, z] in kernels.filter_map(|entry| entry.workgroup_size) {
        raise(&mut limits.max_compute_workgroup_size_x, x);
        raise(&mut limits.max_compute_workgroup_size_y, y);
        raise(&mut limits.max_compute_workgroup_size_z, z);
        let threads = x.saturating_mul(y).saturating_mul(z);
        raise(&mut limits.max_compute_invocations_per_workgroup, threads);
    }
    for buffer in pipeline.vertex_buffers {
        let locations = buffer.attributes.iter().map(|attribute| attribute.location);
        raise(&mut limits.max_vertex_attributes, span(locations));
        raise(&mut limits.max_vertex_buffer_array_stride, buffer.stride);
    }
    raise! { limits:
        max_vertex_buffers => pipeline.vertex_buffers.len() as u32,
        max_color_attachments => span(pipeline.color_outputs.iter().copied()),
    }
}

/// What is limited for a whole pipeline layout, or for one binding.
fn fit_layout(limits: &mut Limits, pipeline: &PipelineLayout) {
    let sets = span(pipeline.sets.iter().map(|set| set.set));
    raise(&mut limits.max_bind_groups, sets);
    since!(30 {
        let both = sets.saturating_add(pipeline.vertex_buffers.len() as u32);
        raise(&mut limits.max_bind_groups_plus_vertex_buffers, both);
    } else {});
    let numbers = pipeline.bindings().map(|binding| binding.binding);
    raise(&mut limits.max_bindings_per_bind_group, span(numbers));
    let immediates =
        since!(28 { &mut limits.max_immediate_size } else { &mut limits.max_push_constant_size });
    raise(immediates, pipeline.push_constants.map_or(0, |it| it.size));

    let (mut dynamic_uniforms, mut dynamic_storage) = (0, 0);
    // `Buffer::new` pads a value so.
    let padded = |size: u32| {
        size.checked_next_multiple_of(LARGEST_ALIGNMENT as u32)
            .unwrap_or(size)
    };
    for binding in pipeline.bindings() {
        match binding.resource {
            Resource::UniformBuffer {
                min_size,
                dynamic_offset,
            } => {
                let size = padded(min_size);
                raise(&mut limits.max_uniform_buffer_binding_size, size);
                raise(&mut limits.max_buffer_size, size);
                dynamic_uniforms += u32::from(dynamic_offset);
            }
            Resource::StorageBuffer {
                min_size,
                dynamic_offset,
                ..
            } => {
                let size = padded(min_size);
                raise(&mut limits.max_storage_buffer_binding_size, size);
                raise(&mut limits.max_buffer_size, size);
                dynamic_storage += u32::from(dynamic_offset);
            }
            Resource::AccelerationStructure => {
                let least =
                    Limits::default().using_minimum_supported_acceleration_structure_values();
                raise! { limits:
                    max_blas_geometry_count => least.max_blas_geometry_count,
                    max_blas_primitive_count => least.max_blas_primitive_count,
                    max_tlas_instance_count => least.max_tlas_instance_count,
                }
            }
            _ => {}
        }
    }
    raise! { limits:
        max_dynamic_uniform_buffers_per_pipeline_layout => dynamic_uniforms,
        max_dynamic_storage_buffers_per_pipeline_layout => dynamic_storage,
    }
}

/// The numbers of descriptors that one stage sees. Arrays count only against limits of their own.
fn fit_stage_bindings(limits: &mut Limits, pipeline: &PipelineLayout, stage: Stage) {
    let visible = pipeline
        .bindings()
        .filter(|binding| binding.stages.contains(&stage));
    let singles = |is_kind: fn(Resource) -> bool| {
        let all = visible.clone().filter(|it| it.count == Count::Single);
        all.filter(|it| is_kind(it.resource)).count() as u32
    };
    let elements = |is_kind: fn(Resource) -> bool| {
        let lengths = visible.clone().map(|binding| match binding.count {
            Count::Array(length) if is_kind(binding.resource) => length,
            _ => 0,
        });
        lengths.fold(0, u32::saturating_add)
    };
    let is_sampler = |resource| matches!(resource, Resource::Sampler { .. });
    let is_structure = |resource| resource == Resource::AccelerationStructure;
    let uniforms = singles(|resource| matches!(resource, Resource::UniformBuffer { .. }));
    let buffers = singles(|resource| matches!(resource, Resource::StorageBuffer { .. }));
    let textures = singles(|resource| matches!(resource, Resource::SampledImage { .. }));
    let images = singles(|resource| matches!(resource, Resource::StorageImage { .. }));

    raise! { limits:
        max_uniform_buffers_per_shader_stage => uniforms,
        max_storage_buffers_per_shader_stage => buffers,
        max_sampled_textures_per_shader_stage => textures,
        max_storage_textures_per_shader_stage => images,
        max_samplers_per_shader_stage => singles(is_sampler),
        max_acceleration_structures_per_shader_stage => singles(is_structure),
        max_binding_array_elements_per_shader_stage => elements(|_| true),
        max_binding_array_sampler_elements_per_shader_stage => elements(is_sampler),
    }
    since!(29 {
        let limit = &mut limits.max_binding_array_acceleration_structure_elements_per_shader_stage;
        raise(limit, elements(is_structure));
    } else {});
    since!(30 {
        let limit = &mut limits.max_buffers_and_acceleration_structures_per_shader_stage;
        raise(limit, uniforms + buffers + singles(is_structure));
    } else {});
    since!(31 {
        if stage == Stage::Vertex {
            raise(&mut limits.max_storage_buffers_in_vertex_stage, buffers);
            raise(&mut limits.max_storage_textures_in_vertex_stage, images);
        } else if stage == Stage::Fragment {
            raise(&mut limits.max_storage_buffers_in_fragment_stage, buffers);
            raise(&mut limits.max_storage_textures_in_fragment_stage, images);
        }
    } else {});
}
