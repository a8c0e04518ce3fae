//! Draws the planet through the generated bindings. The web example shares this.

use anyhow::Result;
use example_render_shader::Scene;
use gpu_kiln_runtime::glam::{UVec2, vec2};
use gpu_kiln_runtime::wgpu::{BindGroup, Buffer, RenderOptions, RenderPipeline};
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, Device, Queue, TextureUsages};

use crate::clouds::{self, Clouds};
use crate::scene::{SIZE, VIEW};
use crate::shader::{self, pipelines::planet_fs};

pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub struct Planet {
    pipeline: RenderPipeline,
    resources: BindGroup,
    vertices: Buffer<[planet_fs::Vertex]>,
}

impl Planet {
    pub fn new(device: &Device, queue: &Queue, scene: &Scene, clouds: &Clouds) -> Result<Self> {
        let mut options = RenderOptions::new([FORMAT]);
        options.primitive.topology = wgpu::PrimitiveTopology::TriangleStrip;
        let pipeline = planet_fs::create(device, &shader::SHADER, options)?;

        let corners = [
            vec2(-1.0, -1.0),
            vec2(1.0, -1.0),
            vec2(-1.0, 1.0),
            vec2(1.0, 1.0),
        ];
        let vertices = corners.map(|corner| planet_fs::Vertex::new(corner, corner * VIEW));
        let vertices = Buffer::from_slice(device, BufferUsages::VERTEX, &vertices);
        let scene = shader::types::Scene::new(scene.tilt, scene.sun, scene.pixel);
        let clouds = device.create_texture_with_data(
            queue,
            &texture(UVec2::splat(clouds::SIDE), TextureUsages::TEXTURE_BINDING),
            Default::default(),
            clouds.0.as_flattened(),
        );
        let resources = planet_fs::Set0 {
            scene: &Buffer::new(device, BufferUsages::UNIFORM, &scene),
            clouds: &clouds.create_view(&Default::default()),
            sampler: &device.create_sampler(&wgpu::SamplerDescriptor {
                address_mode_u: wgpu::AddressMode::Repeat,
                address_mode_v: wgpu::AddressMode::Repeat,
                mag_filter: wgpu::FilterMode::Linear,
                min_filter: wgpu::FilterMode::Linear,
                ..Default::default()
            }),
        };
        Ok(Self {
            pipeline,
            resources: resources.bind_group(device)?,
            vertices,
        })
    }

    pub fn draw(&self, device: &Device, queue: &Queue, target: &wgpu::Texture) {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.create_view(&Default::default()),
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        self.resources.set(&mut pass);
        planet_fs::set_vertex_buffers(&mut pass, &self.vertices);
        pass.draw(0..4, 0..1);
        drop(pass);
        queue.submit([encoder.finish()]);
    }

    pub fn draw_to_buffer(&self, device: &Device, queue: &Queue) -> Buffer<[[u8; 4]]> {
        let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
        let target = device.create_texture(&texture(SIZE, usage));
        self.draw(device, queue, &target);

        let pixels = Buffer::zeroed(
            device,
            BufferUsages::empty(),
            SIZE.element_product() as usize,
        );
        let rows = wgpu::TexelCopyBufferInfo {
            buffer: pixels.raw(),
            layout: wgpu::TexelCopyBufferLayout {
                bytes_per_row: Some(SIZE.x * 4),
                ..Default::default()
            },
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(target.as_image_copy(), rows, target.size());
        queue.submit([encoder.finish()]);
        pixels
    }
}

fn texture(size: UVec2, usage: TextureUsages) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: size.x,
            height: size.y,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}
