//! WebGPU's default limits, and its rules for resources. A browser offers no more unless the device
//! has it and the page asks for it, so a shader that needs more does not run everywhere.

use super::refusal::{Refusal, Severity};
use crate::config::settings::Platform;
use gpu_kiln_interface::{Access, Binding, Count, EntryPoint, Resource, Stage, Varying};

/// The formats of storage images that need no optional feature. Only the first three may be both read
/// and written.
const STORAGE_FORMATS: [&str; 16] = [
    "R32f",
    "R32ui",
    "R32i",
    "Rg32f",
    "Rg32ui",
    "Rg32i",
    "Rgba8",
    "Rgba8Snorm",
    "Rgba8ui",
    "Rgba8i",
    "Rgba16f",
    "Rgba16ui",
    "Rgba16i",
    "Rgba32f",
    "Rgba32ui",
    "Rgba32i",
];

/// Direct3D 12 guarantees this much, and so does Metal on all but its oldest GPUs.
const COMMON_WORKGROUP_MEMORY: u32 = 32768;
const ASK_FOR_MORE: &str = "most adapters have 32768: ask for that limit, as the bindings' `wgpu_limits` does, or use smaller `#[spirv(workgroup)]` arrays";

pub(super) fn check(entry: &EntryPoint) -> Vec<Refusal> {
    let mut found = Vec::new();
    let mut refuse = |parameter: Option<&String>, reason: String, help: &str| {
        found.push(Refusal {
            platform: Platform::Web,
            entry_point: Some(entry.name.clone()),
            parameter: parameter.cloned(),
            line: None,
            reason,
            help: help.to_owned(),
            severity: match help {
                ASK_FOR_MORE => Severity::Never,
                _ => Severity::IfNamed,
            },
        });
    };
    for limit in limits(entry).into_iter().filter(|it| it.used > it.most) {
        let Limit {
            what,
            used,
            most,
            name,
            ..
        } = limit;
        let reason = format!("this needs {used} {what}, but WebGPU's default `{name}` is {most}");
        let is_common = name == "maxComputeWorkgroupStorageSize" && used <= COMMON_WORKGROUP_MEMORY;
        refuse(
            limit.parameter,
            reason,
            if is_common { ASK_FOR_MORE } else { limit.help },
        );
    }
    for binding in &entry.bindings {
        if let Some((reason, help)) = refused_resource(entry.stage, binding) {
            refuse(Some(&binding.name), reason, help);
        }
    }
    found
}

fn refused_resource(stage: Stage, binding: &Binding) -> Option<(String, &'static str)> {
    let (resource, name) = (&binding.resource, &binding.name);
    if stage == Stage::Vertex && resource.access() != Access::Read {
        let reason = format!("WebGPU lets no vertex shader write, but `{name}` is writable");
        return Some((reason, "take it as `&`, and write it in a compute shader"));
    }
    match resource {
        Resource::StorageBuffer { .. } | Resource::UniformBuffer { .. }
            if binding.count != Count::Single =>
        {
            Some((
                "WebGPU does not support arrays of buffers".to_owned(),
                "put their contents into one buffer",
            ))
        }
        Resource::StorageImage { access, image } => {
            let format = image.format.as_deref()?;
            match STORAGE_FORMATS.iter().position(|it| *it == format) {
                None => Some((
                    format!("WebGPU has no storage images of the format `{format}` by default"),
                    "use `rgba8`, `rgba16f`, or a format of 32-bit components",
                )),
                Some(3..) if *access == Access::ReadWrite => Some((
                    format!(
                        "WebGPU cannot both read and write a storage image of the format `{format}`"
                    ),
                    "read from one image and write to another, or use `r32f`, `r32ui` or `r32i`",
                )),
                _ => None,
            }
        }
        _ => None,
    }
}

struct Limit<'a> {
    name: &'static str,
    most: u32,
    what: &'static str,
    used: u32,
    help: &'static str,
    /// The parameter that passes it.
    parameter: Option<&'a String>,
}

#[rustfmt::skip]
fn limits(entry: &EntryPoint) -> Vec<Limit<'_>> {
    const THREADS: &str = "lower `threads(..)`, and dispatch more workgroups";
    const PACK: &str = "pack several into one vector, or move some to a buffer";
    let [x, y, z] = entry.workgroup_size.unwrap_or_default();
    let count = |most: u32, is_kind: fn(&Resource) -> bool| {
        let own: Vec<&Binding> = entry.bindings.iter().filter(|it| is_kind(&it.resource)).collect();
        (most, own.len() as u32, own.get(most as usize).map(|it| &it.name))
    };
    let highest = |most: u32, measure: fn(&Binding) -> u32| {
        let binding = entry.bindings.iter().max_by_key(|it| measure(it));
        (most, binding.map_or(0, measure), binding.map(|it| &it.name))
    };
    let uniform_size = |it: &Binding| match &it.resource {
        Resource::UniformBuffer { ty } => ty.size(),
        _ => 0,
    };
    let locations = |most: u32, stage: Stage, varyings: &[Varying]| {
        (most, if entry.stage == stage { Varying::locations_of(varyings) } else { 0 }, None)
    };
    let constants = entry.push_constants.as_ref();
    let all = [
        ("maxComputeWorkgroupSizeX", "threads in x", (256, x, None), THREADS),
        ("maxComputeWorkgroupSizeY", "threads in y", (256, y, None), THREADS),
        ("maxComputeWorkgroupSizeZ", "threads in z", (64, z, None), THREADS),
        ("maxComputeInvocationsPerWorkgroup", "threads in a workgroup", (256, x.saturating_mul(y).saturating_mul(z), None), THREADS),
        ("maxComputeWorkgroupStorageSize", "bytes of workgroup memory", (16384, entry.usage.workgroup_memory, None), "use smaller `#[spirv(workgroup)]` arrays"),
        ("maxBindGroups", "descriptor sets", highest(4, |it| it.set.saturating_add(1)), "use the sets 0 to 3"),
        ("maxBindingsPerBindGroup", "binding numbers", highest(1000, |it| it.binding.saturating_add(1)), "use a `binding` below 1000"),
        ("maxUniformBufferBindingSize", "bytes in a uniform buffer", highest(65536, uniform_size), "make it a `storage_buffer`"),
        ("maxStorageBuffersPerShaderStage", "storage buffers", count(8, |it| matches!(it, Resource::StorageBuffer { .. })), "join buffers into one of structs, or make a small one `uniform`"),
        ("maxUniformBuffersPerShaderStage", "uniform buffers", count(12, |it| matches!(it, Resource::UniformBuffer { .. })), "join buffers into one struct"),
        ("maxSampledTexturesPerShaderStage", "sampled images", count(16, |it| matches!(it, Resource::SampledImage { .. })), "join images into one with layers"),
        ("maxStorageTexturesPerShaderStage", "storage images", count(4, |it| matches!(it, Resource::StorageImage { .. })), "join storage images into one with layers"),
        ("maxSamplersPerShaderStage", "samplers", count(16, |it| matches!(it, Resource::Sampler)), "share samplers between images"),
        ("maxImmediateSize", "bytes of push constants", (64, constants.map_or(0, |it| it.ty.size()), constants.map(|it| &it.name)), "make it a `uniform`"),
        ("maxVertexAttributes", "vertex attributes", locations(16, Stage::Vertex, &entry.inputs), PACK),
        ("maxInterStageShaderVariables", "variables between stages", (16, entry.inter_stage_variables(), None), PACK),
        ("maxColorAttachments", "colour outputs", locations(8, Stage::Fragment, &entry.outputs), "write some in a second pass"),
    ];
    let limit = |(name, what, (most, used, parameter), help)| Limit { name, most, what, used, help, parameter };
    all.map(limit).into()
}
