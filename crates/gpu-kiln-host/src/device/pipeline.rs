//! What a compute and a render pipeline share.

use super::{Gpu, Memory};
use crate::program::Program;
use crate::resources::Place;
use anyhow::{Result, anyhow};
use gpu_kiln::interface::Stage;
use gpu_kiln_ir::{Binary, Module, Section, to_words};
use gpu_kiln_spirv::Passes;
use spirv::{Decoration, Op};
use std::collections::HashMap;

/// A program's module, with the layout and the values of its resources.
pub(super) struct Parts {
    pub module: wgpu::ShaderModule,
    pub layout: wgpu::PipelineLayout,
    /// Each with the number of its set.
    pub groups: Vec<(u32, wgpu::BindGroup)>,
    pub immediates: Vec<u8>,
}

impl Parts {
    pub(super) fn new(gpu: &Gpu, program: &Program, memory: &Memory) -> Result<Self> {
        let is_compute = program.entry.stage == Stage::Compute;
        let passes = Passes {
            probe_binding: (gpu.is_software && is_compute && memory.resources.report.is_some())
                .then_some(memory.probe),
            ..Passes::default()
        };
        let spirv = specialised(&program.spirv, memory).map_err(gpu_kiln_spirv::Error::from)?;
        let spirv = passes.run(gpu_kiln_spirv::Stage::Report, &spirv)?;
        let mut words = to_words(&spirv).into_owned();
        if program.is_raw {
            words = with_dense_bindings(&spirv, memory).map_err(gpu_kiln_spirv::Error::from)?;
        }
        let module = create_module(gpu, program, &words)?;

        let mut slots = memory.resources.slots.iter();
        let mut immediates = slots
            .find(|it| it.place == Place::PushConstants)
            .map_or(Vec::new(), |it| it.bytes.clone());
        immediates.resize(immediates.len().next_multiple_of(16), 0);
        gpu.checked(|| {
            let sets = memory.groups(
                gpu,
                if is_compute {
                    wgpu::ShaderStages::COMPUTE
                } else {
                    wgpu::ShaderStages::FRAGMENT
                },
            );
            let layout = gpu
                .device
                .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                    label: None,
                    bind_group_layouts: &Vec::from_iter(
                        sets.iter().map(|it| it.as_ref().map(|(layout, _)| layout)),
                    ),
                    immediate_size: immediates.len() as u32,
                });
            let groups = Vec::from_iter(
                (0..)
                    .zip(sets)
                    .filter_map(|(number, set)| Some((number, set?.1))),
            );
            Self {
                module,
                layout,
                groups,
                immediates,
            }
        })
    }
}

fn create_module(gpu: &Gpu, program: &Program, words: &[u32]) -> Result<wgpu::ShaderModule> {
    let name = &program.entry.name;
    if program.is_raw {
        anyhow::ensure!(
            gpu.takes_raw,
            "`{name}` was compiled for Vulkan, and {} is not that",
            gpu.description
        );
        let entry_point = wgpu::PassthroughShaderEntryPoint {
            name: name.into(),
            workgroup_size: program.entry.workgroup_size.unwrap_or([1; 3]).into(),
        };
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(words.into()),
            entry_points: vec![entry_point].into(),
            ..Default::default()
        };
        // SAFETY: spirv-val has accepted the module, and the layout is made from its interface.
        return gpu.checked(|| unsafe { gpu.device.create_shader_module_passthrough(descriptor) });
    }
    let source = wgpu::ShaderSource::SpirV(words.into());
    let mut created = None;
    let result = gpu.checked(|| {
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some(name),
            source,
        };
        created
            .insert(gpu.device.create_shader_module(descriptor))
            .clone()
    });
    // The error itself says only that compilation failed.
    result.map_err(|error| {
        let messages = created.map(|it| pollster::block_on(it.get_compilation_info()).messages);
        match messages.unwrap_or_default().first() {
            Some(detail) => anyhow!(
                "{} refused `{name}`: {}",
                gpu.description,
                detail.message.trim()
            ),
            None => error,
        }
    })
}

/// The module with each specialisation constant's value as its default. wgpu cannot set one in raw SPIR-V.
fn specialised(spirv: &[u8], memory: &Memory) -> Result<Vec<u8>, gpu_kiln_ir::Error> {
    let mut module = Module::of_declarations(&Binary::head(spirv)?)?;
    let values =
        HashMap::<_, _>::from_iter(module.decorated(Decoration::SpecId).into_iter().filter_map(
            |(id, number)| {
                let mut slots = memory.resources.slots.iter();
                let slot =
                    slots.find(|it| matches!(it.place, Place::Constant(own) if [own] == number))?;
                Some((id, to_words(&slot.bytes).into_owned()))
            },
        ));
    module.edit(Section::Globals, |all| {
        for constant in all.iter_mut().filter(|it| it.op == Op::SpecConstant) {
            if let Some(value) = values
                .get(&constant.id)
                .filter(|it| it.len() == constant.args.len())
            {
                constant.args.clone_from(value);
            }
        }
    });
    module.to_bytes()
}

/// The module with the bindings of each set numbered from 0, as wgpu numbers them for Vulkan.
fn with_dense_bindings(spirv: &[u8], memory: &Memory) -> Result<Vec<u32>, gpu_kiln_ir::Error> {
    let mut module = Module::of_declarations(&Binary::head(spirv)?)?;
    let sets = module.decorated(Decoration::DescriptorSet).into_iter();
    let sets = HashMap::<_, _>::from_iter(sets.filter_map(|(id, set)| Some((id, *set.first()?))));
    module.edit(Section::Decorations, |all| {
        for decoration in all.iter_mut().filter(|it| it.op == Op::Decorate) {
            if let [id, kind, binding] = &mut decoration.args[..]
                && let (true, Some(set)) = (*kind == Decoration::Binding as u32, sets.get(id))
            {
                *binding = memory
                    .places()
                    .filter(|it| it.0 == *set && it.1 < *binding)
                    .count() as u32;
            }
        }
    });
    Ok(to_words(&module.to_bytes()?).into_owned())
}
