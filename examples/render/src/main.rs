//! Draws a textured planet on the GPU, and checks each pixel against the same Rust code on the
//! CPU. The first argument is the path of a PNG to write.

mod clouds;

use std::fs::File;

use anyhow::{Context, Result, ensure};
use clouds::Clouds;
use example_render_shader::{Scene, shade};
use gpu_kiln_runtime::glam::{Mat4, UVec2, Vec2, vec2, vec3};
use gpu_kiln_runtime::wgpu::{Buffer, RenderOptions};
use shader::pipelines::planet_fs as planet;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, TextureUsages};

gpu_kiln_runtime::include_shader!(mod shader = "example_render_shader");

const SIZE: UVec2 = UVec2::new(768, 432);
/// The point at the picture's top right corner.
const VIEW: Vec2 = vec2(2.56, 1.44);
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
/// Of 255. A GPU filters textures and computes sines with fewer bits.
const TOLERANCE: u8 = 4;
/// The pixels that may differ by more. At the planet's rim and pole, a last bit counts for much.
const OUTLIERS: usize = 100;

fn main() -> Result<()> {
    let clouds = Clouds::paint();
    let scene = Scene {
        tilt: Mat4::from_rotation_x(-0.36) * Mat4::from_rotation_z(-0.3),
        sun: vec3(-0.78, 0.22, 0.58).normalize(),
        pixel: 2.0 * VIEW.x / SIZE.x as f32,
    };
    let pixels = on_gpu(&scene, &clouds)?;
    if let Some(path) = std::env::args().nth(1) {
        save(&path, &pixels).with_context(|| format!("cannot write {path}"))?;
        println!("wrote {path}");
    }

    let mut differences = Vec::new();
    for (index, gpu) in (0..).zip(&pixels) {
        let pixel = UVec2::new(index % SIZE.x, index / SIZE.x);
        let corner = (pixel.as_vec2() + 0.5) / SIZE.as_vec2() * vec2(2.0, -2.0) + vec2(-1.0, 1.0);
        let colour = shade(&scene, pixel, corner * VIEW, |uv| clouds.sample(uv));
        let cpu = colour
            .extend(1.0)
            .to_array()
            .map(|value| (value * 255.0).round() as u8);
        differences.push((0..4).fold(0, |most, n| cpu[n].abs_diff(gpu[n]).max(most)));
    }
    let worst = differences.iter().max().unwrap_or(&0);
    let outliers = differences.iter().filter(|&&by| by > TOLERANCE).count();
    let summary = format!("{outliers} differ by over {TOLERANCE} of 255, and none by over {worst}");
    ensure!(
        outliers <= OUTLIERS,
        "the pixels do not agree with the CPU: {summary}"
    );
    println!("{} pixels agree with the CPU: {summary}", pixels.len());
    Ok(())
}

fn on_gpu(scene: &Scene, clouds: &Clouds) -> Result<Vec<[u8; 4]>> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    println!("adapter: {}", adapter.get_info().name);
    let needs = shader::SHADER.wgpu_device_descriptor();
    let (device, queue) = pollster::block_on(adapter.request_device(&needs))?;

    let mut options = RenderOptions::new([FORMAT]);
    options.primitive.topology = wgpu::PrimitiveTopology::TriangleStrip;
    let pipeline = planet::create(&device, &shader::SHADER, options)?;

    let corners = [
        vec2(-1.0, -1.0),
        vec2(1.0, -1.0),
        vec2(-1.0, 1.0),
        vec2(1.0, 1.0),
    ];
    let vertices = corners.map(|corner| planet::Vertex::new(corner, corner * VIEW));
    let vertices = Buffer::from_slice(&device, BufferUsages::VERTEX, &vertices);
    let scene = shader::types::Scene::new(scene.tilt, scene.sun, scene.pixel);
    let clouds = device.create_texture_with_data(
        &queue,
        &texture(UVec2::splat(clouds::SIDE), TextureUsages::TEXTURE_BINDING),
        Default::default(),
        clouds.0.as_flattened(),
    );
    let resources = planet::Set0 {
        scene: &Buffer::new(&device, BufferUsages::UNIFORM, &scene),
        clouds: &clouds.create_view(&Default::default()),
        sampler: &device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        }),
    };

    let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
    let target = device.create_texture(&texture(SIZE, usage));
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
    pass.set_pipeline(&pipeline);
    resources.bind_group(&device)?.set(&mut pass);
    planet::set_vertex_buffers(&mut pass, &vertices);
    pass.draw(0..4, 0..1);
    drop(pass);

    let pixels = Buffer::zeroed(
        &device,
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
    encoder.copy_texture_to_buffer(target.as_image_copy(), rows, target.size());
    queue.submit([encoder.finish()]);
    Ok(pixels.read(&device, &queue)?)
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

fn save(path: &str, pixels: &[[u8; 4]]) -> Result<()> {
    let mut encoder = png::Encoder::new(File::create(path)?, SIZE.x, SIZE.y);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
