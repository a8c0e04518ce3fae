//! Shader modules, fitted to the places where wgpu is stricter than Vulkan.

use super::raw::{self, Device};
use crate::{Access, EntryPoint, Error, Module, PipelineLayout, Resource, Shader};

const OP_DECORATE: u32 = 71;
const SPEC_ID: u32 = 1;
const NON_WRITABLE: u32 = 24;
const BINDING: u32 = 33;
const DESCRIPTOR_SET: u32 = 34;
const HEADER_WORDS: usize = 5;

impl Shader {
    /// An entry point's name in the module that [`Module::create_wgpu_module`] creates.
    pub fn wgpu_name(&self, entry: &EntryPoint) -> &str {
        let wgsl = self
            .module(entry)
            .is_some_and(|module| module.wgsl.is_some());
        self.wgsl_name(entry).filter(|_| wgsl).unwrap_or(entry.name)
    }
}

impl Module<'_> {
    /// Creates the shader module for a pipeline of this layout: from the WGSL if there is any, and
    /// else from the SPIR-V.
    ///
    /// wgpu refuses a read-only buffer where the layout has a writable one. That is so when only
    /// some of a layout's entry points write it, or an edit stopped the writing. Such a buffer is
    /// declared writable here.
    pub fn create_wgpu_module(
        &self,
        device: &Device,
        layout: &PipelineLayout,
    ) -> Result<raw::ShaderModule, Error> {
        let writable = writable_buffers(layout);
        let source = match (self.wgsl, self.spirv.unwrap_or_default()) {
            (Some(wgsl), _) => raw::ShaderSource::Wgsl(widen_wgsl(wgsl, &writable).into()),
            (None, spirv) => raw::ShaderSource::SpirV(widen_spirv(spirv, &writable).into()),
        };
        let label = Some(self.name);
        let mut module = None;
        let created = super::checked(device, || {
            let descriptor = raw::ShaderModuleDescriptor { label, source };
            module
                .insert(device.create_shader_module(descriptor))
                .clone()
        });
        created.map_err(|error| {
            // The error itself says only that compilation failed.
            let info = module.and_then(|module| super::ready(module.get_compilation_info()));
            match info.and_then(|info| info.messages.into_iter().next()) {
                Some(detail) => Error::Device(detail.message),
                None => error,
            }
        })
    }

    pub(super) fn has_constant(&self, id: u32) -> bool {
        match (self.wgsl, self.spirv.unwrap_or_default()) {
            (Some(wgsl), _) => wgsl.contains(&format!("@id({id})")),
            (None, spirv) => decorated(spirv, SPEC_ID, id).next().is_some(),
        }
    }
}

/// The set and binding of each.
fn writable_buffers(layout: &PipelineLayout) -> Vec<(u32, u32)> {
    let mut slots = Vec::new();
    for set in layout.sets {
        for binding in set.bindings {
            if let Resource::StorageBuffer { access, .. } = binding.resource
                && access != Access::Read
            {
                slots.push((set.set, binding.binding));
            }
        }
    }
    slots
}

fn widen_wgsl(wgsl: &str, writable: &[(u32, u32)]) -> String {
    let mut wgsl = wgsl.to_owned();
    for (set, binding) in writable {
        let slot = format!("@group({set}) @binding({binding})");
        let mut pieces = wgsl.split(&slot);
        let mut widened = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            widened += &slot;
            match piece.trim_start().strip_prefix("var<storage>") {
                Some(rest) => widened.extend([" var<storage, read_write>", rest]),
                None => widened += piece,
            }
        }
        wgsl = widened;
    }
    wgsl
}

fn widen_spirv(spirv: &[u32], writable: &[(u32, u32)]) -> Vec<u32> {
    let mut variables = Vec::new();
    for &(set, binding) in writable {
        let in_set: Vec<_> = decorated(spirv, DESCRIPTOR_SET, set).collect();
        variables.extend(decorated(spirv, BINDING, binding).filter(|id| in_set.contains(id)));
    }
    let mut widened: Vec<_> = spirv.iter().copied().take(HEADER_WORDS).collect();
    for instruction in instructions(spirv) {
        match *instruction {
            [head, id, NON_WRITABLE] if head & 0xffff == OP_DECORATE && variables.contains(&id) => {
            }
            _ => widened.extend_from_slice(instruction),
        }
    }
    widened
}

/// The ids that have a decoration with this operand.
fn decorated(spirv: &[u32], decoration: u32, operand: u32) -> impl Iterator<Item = u32> {
    instructions(spirv).filter_map(move |instruction| match *instruction {
        [head, id, kind, value] => {
            ((head & 0xffff, kind, value) == (OP_DECORATE, decoration, operand)).then_some(id)
        }
        _ => None,
    })
}

fn instructions(spirv: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = spirv.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (*rest.first()? as usize >> 16).max(1);
        rest.split_off(..length)
    })
}
