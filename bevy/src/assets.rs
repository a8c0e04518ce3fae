//! The shader asset of each entry point, and the handles that name them.
//!
//! A `Material` names no entry point, and wgpu then needs the module to have only one of that stage.
//! So each has an asset of its own. A `Material` has no access to the world either, so a handle is a
//! hash of the embedded code.

use bevy::asset::{Handle, uuid::Uuid};
use bevy::render::render_resource::{BindGroupLayoutDescriptor, ComputePipelineDescriptor};
use bevy::shader::Shader as Asset;
use gpu_kiln_runtime::{EntryPoint, Error, PipelineLayout, Shader, Stage, bytemuck, wgpu_30};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The asset of an entry point, for a `Material` or a pipeline descriptor.
///
/// `shader` is the generated `SHADER`. The asset exists once a
/// [`RustShaderPlugin`](crate::RustShaderPlugin) for it has been added.
///
/// # Panics
///
/// If `entry` is not one of the shader's.
pub fn shader_handle(shader: &Shader, entry: &EntryPoint) -> Handle<Asset> {
    let mut layouts = shader.pipelines().iter();
    match layouts.find(|layout| layout.entry_points.contains(entry)) {
        Some(layout) => handle(shader, layout, entry),
        None => panic!("`{}` is not an entry point of {shader:?}", entry.name),
    }
}

/// Describes a kernel's pipeline, with the layout that the shader declares.
///
/// `layout` is the `LAYOUT` of the kernel's generated module, whose `Set0` and so on make bind
/// groups that fit the pipeline.
pub fn compute_pipeline(
    shader: &Shader,
    layout: &PipelineLayout,
    entry: &EntryPoint,
) -> Result<ComputePipelineDescriptor, Error> {
    if entry.stage != Stage::Compute || !layout.entry_points.contains(entry) {
        return Err(Error::Unsupported {
            name: entry.name,
            reason: "it is not a compute shader of this layout",
        });
    }
    if !shader.pipelines().contains(layout) || shader.module(entry).is_none() {
        return Err(Error::NoCode(entry.name));
    }
    let sets = layout.sets_by_number().map(|set| {
        let entries = set.map(wgpu_30::layout_entries).transpose()?;
        let entries = entries.unwrap_or_default();
        Ok(BindGroupLayoutDescriptor::new(layout.name, &entries))
    });
    Ok(ComputePipelineDescriptor {
        label: Some(entry.name.into()),
        layout: sets.collect::<Result<_, Error>>()?,
        immediate_size: layout.push_constants.map_or(0, |range| range.size),
        shader: handle(shader, layout, entry),
        entry_point: Some(entry.name.into()),
        zero_initialize_workgroup_memory: true,
        ..ComputePipelineDescriptor::default()
    })
}

/// The layout is part of the name, because it decides which buffers the code declares writable.
pub(crate) fn handle(
    embedded: &Shader,
    layout: &PipelineLayout,
    entry: &EntryPoint,
) -> Handle<Asset> {
    let module = embedded.module(entry);
    let mut hasher = DefaultHasher::new();
    module
        .map(|module| (module.name, module.spirv))
        .hash(&mut hasher);
    let code = hasher.finish();
    (layout.name, entry.name, entry.stage).hash(&mut hasher);
    Uuid::from_u64_pair(code, hasher.finish()).into()
}

/// The SPIR-V of an entry point's asset in this version of the shader.
pub(crate) fn code(
    shader: &Shader,
    layout: &PipelineLayout,
    entry: &EntryPoint,
) -> Result<Vec<u8>, Error> {
    let module = shader.module(entry).ok_or(Error::NoCode(entry.name))?;
    let words = module.spirv_of(entry, layout).ok_or(Error::Unsupported {
        name: entry.name,
        reason: "Bevy is given SPIR-V, so add `\"spirv\"` to the shader's setting `emit`",
    })?;
    Ok(bytemuck::cast_slice(&words).to_vec())
}
