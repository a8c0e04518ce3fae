//! Creates one buffer, texture or sampler from a slot.

use super::Gpu;
use crate::data::{Format, Size};
use crate::resources::{Kind, Slot};
use anyhow::{Context, Result, ensure};
use gpu_kiln::interface::Access;
use wgpu::util::DeviceExt;
use wgpu::{BindingType, BufferBindingType, BufferUsages, TextureUsages};

/// WGSL rounds a struct's size up to its alignment, which is at most this.
const ALIGNMENT: usize = 32;

pub(super) enum Item {
    Buffer(wgpu::Buffer),
    Texture(wgpu::Texture, wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

pub(super) fn buffer_type(ty: BufferBindingType) -> BindingType {
    BindingType::Buffer {
        ty,
        has_dynamic_offset: false,
        min_binding_size: None,
    }
}

pub(super) fn buffer(gpu: &Gpu, contents: &[u8], usage: BufferUsages) -> Item {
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

pub(super) fn upload(gpu: &Gpu, slot: &Slot) -> Result<(BindingType, Item)> {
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
    format: &Format,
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
