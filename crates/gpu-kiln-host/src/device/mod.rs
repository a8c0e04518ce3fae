//! Runs a program on wgpu.

mod adapter;
mod compute;
mod frame;
mod memory;
mod pipeline;
mod upload;

pub(crate) use compute::Kernel;
pub(crate) use frame::{output_format, triangle};
pub(crate) use memory::Memory;
pub(crate) use upload::padded;

use adapter::{choose_adapter, describe};
use anyhow::{Result, anyhow, bail};
use pollster::block_on;
use wgpu::Features;

/// The features that a shader or a command can need. Those that the adapter has are enabled.
const FEATURES: Features = Features::SHADER_F16
    .union(Features::SHADER_F64)
    .union(Features::SHADER_I16)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SHADER_EARLY_DEPTH_TEST)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::PRIMITIVE_INDEX)
    .union(Features::IMMEDIATES)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::TEXTURE_FORMAT_16BIT_NORM)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::TIMESTAMP_QUERY)
    .union(Features::PASSTHROUGH_SHADERS)
    // With this, wgpu turns on Vulkan's memory model, which rust-gpu's own SPIR-V declares.
    .union(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

/// An open device, with all that its adapter offers.
pub struct Gpu {
    /// The adapter's name and backend.
    pub description: String,
    /// Whether the adapter is the processor.
    pub is_software: bool,
    /// Whether it takes SPIR-V as it is.
    pub takes_raw: bool,
    /// The device.
    pub device: wgpu::Device,
    /// Its queue.
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// Opens the adapter that has `wanted` in its description, or else the best.
    pub fn open(wanted: Option<&str>) -> Result<Self> {
        let adapter = choose_adapter(wanted)?;
        let (description, info) = (describe(&adapter), adapter.get_info());
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & FEATURES,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            // SAFETY: no shader that naga translates uses the one experimental feature.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&descriptor)).map_err(|error| {
            anyhow!("could not open {description}: {error}\nhelp: choose another with `--adapter`")
        })?;
        Ok(Self {
            description,
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            takes_raw: info.backend == wgpu::Backend::Vulkan
                && device.features().contains(Features::PASSTHROUGH_SHADERS),
            device,
            queue,
        })
    }

    /// Runs `work`, and returns the error that wgpu would otherwise panic with.
    fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [OutOfMemory, Internal, Validation].map(|it| self.device.push_error_scope(it));
        let value = work();
        let errors = Vec::from_iter(scopes.into_iter().rev().filter_map(|it| block_on(it.pop())));
        match errors.first() {
            Some(error) => bail!("the device refused: {}", error.to_string().trim()),
            None => Ok(value),
        }
    }

    /// Submits the commands that `encode` records.
    pub(crate) fn submit(&self, encode: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<()> {
        self.checked(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            encode(&mut encoder);
            self.queue.submit([encoder.finish()]);
        })
    }

    /// The `size` bytes that `copy` puts into a new buffer, once all earlier work is done.
    pub(crate) fn read(
        &self,
        size: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Vec<u8>> {
        let staging = self.checked(|| {
            self.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size,
                usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        })?;
        self.submit(|encoder| copy(encoder, &staging))?;
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = staging.get_mapped_range(..);
        Ok(bytes
            .map_err(|_| {
                anyhow!("the device was lost; a shader that runs for too long can cause that")
            })?
            .to_vec())
    }

    pub(crate) fn read_buffer(&self, buffer: &wgpu::Buffer) -> Result<Vec<u8>> {
        self.read(buffer.size(), |encoder, to| {
            encoder.copy_buffer_to_buffer(buffer, 0, to, 0, buffer.size())
        })
    }

    /// The texels, with no gap between rows.
    fn read_texture(&self, texture: &wgpu::Texture) -> Result<Vec<u8>> {
        let size = texture.size();
        let row = size.width * texture.format().block_copy_size(None).unwrap_or_default();
        let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let layout = wgpu::TexelCopyBufferLayout {
            offset: 0,
            bytes_per_row: Some(padded),
            rows_per_image: Some(size.height),
        };
        let total =
            u64::from(padded) * u64::from(size.height) * u64::from(size.depth_or_array_layers);
        let bytes = self.read(total, |encoder, buffer| {
            encoder.copy_texture_to_buffer(
                texture.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer, layout },
                size,
            );
        })?;
        Ok(Vec::from_iter(bytes.chunks(padded as usize).map(|it| &it[..row as usize])).concat())
    }
}
