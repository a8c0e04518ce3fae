//! Runs kernels on a Vulkan device, with or without wgpu's translator.

use super::{Dispatch, PUSH_CONSTANT_BYTES, Route, UNIFORM_BYTES};
use crate::case::{LANES, UNWRITTEN};
use anyhow::{Context, Result, bail};
use pollster::block_on;
use std::sync::{Arc, OnceLock};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BufferBindingType, BufferUsages, Features};

const FEATURES: Features = Features::PASSTHROUGH_SHADERS
    .union(Features::IMMEDIATES)
    .union(Features::SHADER_F64)
    .union(Features::SHADER_I16)
    .union(Features::SHADER_INT64);

pub(super) struct Device {
    pub name: String,
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// Why the device was lost. A driver whose compiler fails may end it.
    loss: Arc<OnceLock<String>>,
    set: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
}

impl Device {
    pub(super) fn open() -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends: wgpu::Backends::VULKAN,
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        }))?;
        let (device, queue) = block_on(adapter.request_device(&wgpu::DeviceDescriptor {
            required_features: FEATURES,
            required_limits: adapter.limits(),
            ..Default::default()
        }))?;
        let loss = Arc::new(OnceLock::new());
        let shared = loss.clone();
        device.set_device_lost_callback(move |_, reason| drop(shared.set(reason)));
        let storage = |read_only| BufferBindingType::Storage { read_only };
        let kinds = [
            (0, storage(true)),
            (1, storage(false)),
            (2, BufferBindingType::Uniform),
        ];
        let set = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &kinds.map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer {
                    ty,
                    has_dynamic_offset: false,
                    min_binding_size: None,
                },
                count: None,
            }),
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&set)],
            immediate_size: PUSH_CONSTANT_BYTES as u32,
        });
        let info = adapter.get_info();
        let name = format!("{} ({})", info.name, info.driver_info);
        Ok(Self {
            name,
            device,
            queue,
            loss,
            set,
            layout,
        })
    }

    pub(super) fn run(&self, route: Route, dispatch: &Dispatch<'_>) -> Result<Vec<u32>> {
        let (device, pipeline) = (&self.device, self.pipeline(route, dispatch)?);
        if let Some(reason) = self.loss.get() {
            bail!("the device is lost: {reason}");
        }
        let buffer = |words: &[u32], usage| {
            let contents = bytemuck::cast_slice(words);
            device.create_buffer_init(&BufferInitDescriptor {
                label: None,
                contents,
                usage,
            })
        };
        let unwritten = vec![UNWRITTEN; dispatch.output_words];
        let uniform = &dispatch.input[..dispatch.input.len().min(UNIFORM_BYTES / 4)];
        let buffers = [
            buffer(dispatch.input, BufferUsages::STORAGE),
            buffer(&unwritten, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
            buffer(uniform, BufferUsages::UNIFORM),
        ];
        let copy = buffer(&unwritten, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let resources = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.set,
            entries: &[0, 1, 2].map(|binding| wgpu::BindGroupEntry {
                binding,
                resource: buffers[binding as usize].as_entire_binding(),
            }),
        });

        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &resources, &[]);
        pass.set_immediates(
            0,
            &bytemuck::cast_slice(dispatch.input)[..PUSH_CONSTANT_BYTES],
        );
        pass.dispatch_workgroups(dispatch.workgroups[0], dispatch.workgroups[1], 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&buffers[1], 0, &copy, 0, None);
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = std::sync::mpsc::channel();
        copy.map_async(wgpu::MapMode::Read, .., move |result| {
            drop(sender.send(result))
        });
        device.poll(wgpu::PollType::wait_indefinitely())?;
        mapped.recv()??;
        Ok(bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..)?))
    }

    fn pipeline(&self, route: Route, dispatch: &Dispatch<'_>) -> Result<wgpu::ComputePipeline> {
        let (device, spirv) = (&self.device, dispatch.module.spirv[..].into());
        let filters = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation];
        let [outer, inner] = filters.map(|filter| device.push_error_scope(filter));
        let create = |source| {
            device.create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source,
            })
        };
        let (module, entry_point) = match route {
            Route::Vulkan => {
                let entry_point = wgpu::PassthroughShaderEntryPoint {
                    name: dispatch.entry_point.into(),
                    workgroup_size: (LANES as u32, 1, 1),
                };
                let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
                    spirv: Some(spirv),
                    entry_points: vec![entry_point].into(),
                    ..Default::default()
                };
                // SAFETY: the build has validated the module, and it checks all its indices.
                (
                    unsafe { device.create_shader_module_passthrough(descriptor) },
                    dispatch.entry_point,
                )
            }
            Route::WgpuSpirv => (
                create(wgpu::ShaderSource::SpirV(spirv)),
                dispatch.entry_point,
            ),
            Route::WgpuWgsl | Route::Chromium => {
                let (text, name) = dispatch.module.wgsl.as_ref().context("it has no WGSL")?;
                (create(wgpu::ShaderSource::Wgsl(text.into())), name.as_str())
            }
        };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&self.layout),
            module: &module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            cache: None,
        });
        match block_on(inner.pop()).or(block_on(outer.pop())) {
            Some(error) => bail!("{error}"),
            None => Ok(pipeline),
        }
    }
}
