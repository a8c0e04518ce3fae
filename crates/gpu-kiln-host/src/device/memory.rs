//! Resources on the device.

use super::Gpu;
use crate::data::Size;
use crate::resources::{Kind, Place, Resources, Slot};
use anyhow::{Context, Result, ensure};
use gpu_kiln::interface::Access;
use gpu_kiln_report::{BUFFER_BYTES, Reports, Sites};
use gpu_kiln_spirv::LOOP_PROBE;
use wgpu::util::DeviceExt;
use wgpu::{BindingType, BufferBindingType, BufferUsages, TextureUsages};

/// WGSL rounds a struct's size up to its alignment, which is at most this.
const ALIGNMENT: usize = 32;

enum Item {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture, wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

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

fn buffer_type(ty: BufferBindingType) -> BindingType {
    BindingType::Buffer {
        ty,
        has_dynamic_offset: false,
        min_binding_size: None,
    }
}

fn buffer(gpu: &Gpu, contents: &[u8], usage: BufferUsages) -> Item {
    let usage = usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    Item::Buffer(
        gpu.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents,
                usage,
            }),
    )
}

/// The bytes of a buffer as a device wants them.
pub(crate) fn padded(slot: &Slot) -> Vec<u8> {
    let mut bytes = slot.bytes.clone();
    if slot.ty().is_some_and(|it| !it.is_unsized()) {
        bytes.resize(bytes.len().max(1).next_multiple_of(ALIGNMENT), 0);
    }
    bytes
}

fn upload(gpu: &Gpu, slot: &Slot) -> Result<(BindingType, Item)> {
    let limits = gpu.device.limits();
    let as_buffer = |ty, usage, limit: u64| {
        let size = slot.bytes.len();
        ensure!(
            size as u64 <= limit.min(limits.max_buffer_size),
            "it has {size} bytes, but {} binds at most {limit}",
            gpu.description
        );
        Ok((
            buffer_type(ty),
            gpu.checked(|| buffer(gpu, &padded(slot), usage))?,
        ))
    };
    match &slot.kind {
        Kind::Uniform(_) => as_buffer(
            BufferBindingType::Uniform,
            BufferUsages::UNIFORM,
            limits.max_uniform_buffer_binding_size,
        ),
        Kind::Storage(..) => {
            let ty = BufferBindingType::Storage {
                read_only: !slot.is_written(),
            };
            as_buffer(
                ty,
                BufferUsages::STORAGE,
                limits.max_storage_buffer_binding_size,
            )
        }
        Kind::Image { rank, access, .. } => texture(gpu, slot, *rank, *access),
        Kind::Sampler {
            is_nearest,
            is_clamped,
        } => {
            let filter = if *is_nearest {
                wgpu::FilterMode::Nearest
            } else {
                wgpu::FilterMode::Linear
            };
            let edge = if *is_clamped {
                wgpu::AddressMode::ClampToEdge
            } else {
                wgpu::AddressMode::Repeat
            };
            let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                address_mode_u: edge,
                address_mode_v: edge,
                address_mode_w: edge,
                mag_filter: filter,
                min_filter: filter,
                ..Default::default()
            });
            let ty = if *is_nearest {
                wgpu::SamplerBindingType::NonFiltering
            } else {
                wgpu::SamplerBindingType::Filtering
            };
            Ok((BindingType::Sampler(ty), Item::Sampler(sampler)))
        }
    }
}

pub(super) fn texture_descriptor(
    format: &crate::data::Format,
    size: Size,
    rank: usize,
    usage: TextureUsages,
) -> Result<wgpu::TextureDescriptor<'static>> {
    let Size([width, height, depth_or_array_layers]) = size;
    let own =
        gpu_kiln_runtime::wgpu::texture_format(&format.name).context("wgpu lacks its format")?;
    Ok(wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width,
            height,
            depth_or_array_layers,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: [
            wgpu::TextureDimension::D1,
            wgpu::TextureDimension::D2,
            wgpu::TextureDimension::D3,
        ][rank - 1],
        format: if format.web_name.ends_with("-srgb") {
            own.add_srgb_suffix()
        } else {
            own
        },
        usage: usage | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    })
}

fn texture(
    gpu: &Gpu,
    slot: &Slot,
    rank: usize,
    access: Option<Access>,
) -> Result<(BindingType, Item)> {
    use wgpu::TextureViewDimension::{D1, D2, D3};
    let (format, size) = slot.format().zip(slot.size).context("it has no size")?;
    let usage = access.map_or(TextureUsages::TEXTURE_BINDING, |_| {
        TextureUsages::STORAGE_BINDING
    });
    let descriptor = texture_descriptor(format, size, rank, usage)?;
    let (format, view_dimension) = (descriptor.format, [D1, D2, D3][rank - 1]);
    let ty = match access {
        None => BindingType::Texture {
            sample_type: format
                .sample_type(None, Some(gpu.device.features()))
                .context("it cannot be sampled")?,
            view_dimension,
            multisampled: false,
        },
        Some(access) => BindingType::StorageTexture {
            access: match access {
                Access::Read => wgpu::StorageTextureAccess::ReadOnly,
                Access::Write => wgpu::StorageTextureAccess::WriteOnly,
                Access::ReadWrite => wgpu::StorageTextureAccess::ReadWrite,
            },
            format,
            view_dimension,
        },
    };
    gpu.checked(|| {
        let texture = (gpu.device).create_texture_with_data(
            &gpu.queue,
            &descriptor,
            Default::default(),
            &slot.bytes,
        );
        let view = texture.create_view(&Default::default());
        (ty, Item::Texture(texture, view))
    })
}
