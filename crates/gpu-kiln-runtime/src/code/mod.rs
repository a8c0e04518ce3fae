//! Reads a module's code, and fits it to the places where wgpu is stricter than Vulkan.

mod spirv;
mod wgsl;

use crate::{Access, EntryPoint, Module, PipelineLayout, Resource, Shader, Stage};

/// The code that wgpu is given.
pub(crate) enum Code {
    Spirv(Vec<u32>),
    Wgsl(String),
}

/// A storage buffer or image that a layout has as readable and writable.
struct ReadWrite {
    set: u32,
    binding: u32,
    in_vertex_stage: bool,
}

impl Shader {
    /// An entry point's name in the module that [`Module::create_wgpu_module`] creates.
    pub fn wgpu_name(&self, entry: &EntryPoint) -> &str {
        let wgsl = self
            .module(entry)
            .is_some_and(|module| module.wgsl.is_some());
        self.wgsl_name(entry).filter(|_| wgsl).unwrap_or(entry.name)
    }

    pub(crate) fn reads_num_workgroups(&self, entry: &EntryPoint) -> bool {
        self.module(entry).is_some_and(|module| match module.wgsl {
            Some(text) => wgsl::reads_num_workgroups(text, self.wgpu_name(entry)),
            None => spirv::reads_num_workgroups(module.spirv.unwrap_or_default(), entry.name),
        })
    }
}

impl Module<'_> {
    /// The WGSL if there is any, and else the SPIR-V, with the access that the layout gives.
    pub(crate) fn code_for(&self, layout: &PipelineLayout) -> Code {
        let slots = read_write_slots(layout);
        match self.wgsl {
            Some(text) => Code::Wgsl(wgsl::widen(text, &slots)),
            None => Code::Spirv(spirv::widen(self.spirv.unwrap_or_default(), &slots)),
        }
    }

    /// The SPIR-V with the access that the layout gives, and with `entry` as its only entry point.
    #[doc(hidden)]
    pub fn spirv_of(&self, entry: &EntryPoint, layout: &PipelineLayout) -> Option<Vec<u32>> {
        let alone = spirv::with_only(self.spirv?, entry);
        Some(spirv::widen(&alone, &read_write_slots(layout)))
    }

    pub(crate) fn has_constant(&self, id: u32) -> bool {
        match self.wgsl {
            Some(text) => wgsl::has_constant(text, id),
            None => spirv::has_constant(self.spirv.unwrap_or_default(), id),
        }
    }
}

fn read_write_slots(layout: &PipelineLayout) -> Vec<ReadWrite> {
    let mut slots = Vec::new();
    for set in layout.sets {
        for binding in set.bindings {
            if let Resource::StorageBuffer {
                access: Access::Write | Access::ReadWrite,
                ..
            }
            | Resource::StorageImage {
                access: Access::ReadWrite,
                ..
            } = binding.resource
            {
                slots.push(ReadWrite {
                    set: set.set,
                    binding: binding.binding,
                    in_vertex_stage: binding.stages.contains(&Stage::Vertex),
                });
            }
        }
    }
    slots
}
