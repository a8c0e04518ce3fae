//! Resources on the device.

use super::Gpu;
use super::upload::{Item, buffer, buffer_type, upload};
use crate::resources::{Place, Resources, Slot};
use anyhow::{Context, Result, ensure};
use gpu_kiln_report::{BUFFER_BYTES, Reports, Sites};
use gpu_kiln_spirv::LOOP_PROBE;
use wgpu::{BindingType, BufferBindingType, BufferUsages};

/// A resource, and where it is bound.
struct Bound {
    set: u32,
    binding: u32,
    ty: BindingType,
    item: Item,
}

/// A copy of some [`Resources`] on the device, with the report buffer and the loop probe.
pub(crate) struct Memory {
    pub resources: Resources,
    bound: Vec<Bound>,
    /// The binding in set 0 that shows whether a software driver cut a loop short.
    pub(super) probe: u32,
}

impl Memory {
    pub(crate) fn new(gpu: &Gpu, resources: Resources) -> Result<Self> {
        let mut bound = Vec::new();
        for slot in &resources.slots {
            if let Place::Binding(set, binding) = slot.place {
                let (ty, item) = upload(gpu, slot)
                    .with_context(|| format!("could not create `{}`", slot.name))?;
                bound.push(Bound {
                    set,
                    binding,
                    ty,
                    item,
                });
            }
        }
        let is_free = |number: &u32| {
            bound.iter().all(|it| it.binding != *number)
                && resources.report.is_none_or(|it| it.1 != *number)
        };
        let probe = (0..1000).rfind(is_free).unwrap_or_default();
        let mut add = |(set, binding), bytes: &[u8]| {
            let ty = buffer_type(BufferBindingType::Storage { read_only: false });
            bound.push(Bound {
                set,
                binding,
                ty,
                item: buffer(gpu, bytes, BufferUsages::STORAGE),
            });
        };
        if let Some(place) = resources.report {
            add(place, &[0; BUFFER_BYTES]);
            add((0, probe), LOOP_PROBE.map(u32::to_le_bytes).as_flattened());
        }
        bound.sort_by_key(|it| (it.set, it.binding));
        Ok(Self {
            resources,
            bound,
            probe,
        })
    }

    /// The set and binding of all that is bound.
    pub(super) fn places(&self) -> impl Iterator<Item = (u32, u32)> {
        self.bound.iter().map(|it| (it.set, it.binding))
    }

    fn at(&self, set: u32, binding: u32) -> Option<&Item> {
        (self
            .bound
            .iter()
            .find(|it| (it.set, it.binding) == (set, binding)))
        .map(|it| &it.item)
    }

    fn of(&self, slot: &Slot) -> Option<&Item> {
        match slot.place {
            Place::Binding(set, binding) => self.at(set, binding),
            _ => None,
        }
    }

    /// The layout and the bind group of each set, by its number.
    pub(super) fn groups(
        &self,
        gpu: &Gpu,
        visibility: wgpu::ShaderStages,
    ) -> Vec<Option<(wgpu::BindGroupLayout, wgpu::BindGroup)>> {
        let count = self
            .bound
            .iter()
            .map(|it| it.set.saturating_add(1))
            .max()
            .unwrap_or(0);
        // One past the limit is enough for the device to refuse it.
        let numbers = 0..count.min(gpu.device.limits().max_bind_groups + 1);
        Vec::from_iter(numbers.map(|set| {
            let own = || self.bound.iter().filter(|it| it.set == set);
            own().next()?;
            let entries = own().map(|it| wgpu::BindGroupLayoutEntry {
                binding: it.binding,
                visibility,
                ty: it.ty,
                count: None,
            });
            let layout = (gpu.device).create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &Vec::from_iter(entries),
            });
            let entries = own().map(|it| wgpu::BindGroupEntry {
                binding: it.binding,
                resource: match &it.item {
                    Item::Buffer(buffer) => buffer.as_entire_binding(),
                    Item::Texture(_, view) => wgpu::BindingResource::TextureView(view),
                    Item::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
                },
            });
            let group = (gpu.device).create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &layout,
                entries: &Vec::from_iter(entries),
            });
            Some((layout, group))
        }))
    }

    /// The slot of this index, with what the device has now.
    pub(crate) fn read(&self, gpu: &Gpu, index: usize) -> Result<Slot> {
        let mut slot = self.resources.slots[index].clone();
        let bytes = match self.of(&slot) {
            Some(Item::Buffer(buffer)) => gpu.read_buffer(buffer)?,
            Some(Item::Texture(texture, _)) => gpu.read_texture(texture)?,
            _ => return Ok(slot),
        };
        let length = slot.bytes.len();
        slot.bytes.copy_from_slice(&bytes[..length]);
        Ok(slot)
    }

    /// Gives all that the shader may write the content that it has in `original`.
    pub(crate) fn restore(&self, encoder: &mut wgpu::CommandEncoder, original: &Self) {
        for slot in self.resources.slots.iter().filter(|it| it.is_written()) {
            match (original.of(slot), self.of(slot)) {
                (Some(Item::Buffer(from)), Some(Item::Buffer(to))) => {
                    encoder.copy_buffer_to_buffer(from, 0, to, 0, to.size())
                }
                (Some(Item::Texture(from, _)), Some(Item::Texture(to, _))) => {
                    encoder.copy_texture_to_texture(
                        from.as_image_copy(),
                        to.as_image_copy(),
                        to.size(),
                    );
                }
                _ => {}
            }
        }
    }

    /// The panics and prints of the module `spirv`. It fails if the driver has cut a loop short.
    pub(crate) fn reports(&self, gpu: &Gpu, spirv: &[u8]) -> Result<Reports> {
        let read = |(set, binding)| match self.at(set, binding) {
            Some(Item::Buffer(buffer)) => gpu.read_buffer(buffer),
            _ => Ok(Vec::new()),
        };
        let Some(place) = self.resources.report else {
            return Ok(Reports::default());
        };
        ensure!(
            read((0, self.probe))? == LOOP_PROBE.map(u32::to_le_bytes).as_flattened(),
            "the driver ended a loop early, so the result means nothing\n\
             note: Mesa's software driver gives all loops of a thread 65,535 rounds together\n\
             help: spread the work over more threads, or choose a real GPU with `--adapter`"
        );
        let mut sites = Sites::default();
        sites.add_spirv(&gpu_kiln_ir::to_words(spirv));
        Ok(sites.decode(&read(place)?))
    }
}
