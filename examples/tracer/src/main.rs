//! Traces a small picture on the GPU, and checks it against the same Rust code on the CPU. Given the path
//! of a PNG, it then writes a large one there.

mod scene;

use anyhow::{Context, Result, ensure};
use example_tracer_shader::Camera;
use example_tracer_shader::bvh::Scene;
use gpu_kiln_runtime::glam::{UVec2, Vec3, Vec4, uvec2, vec3};
use gpu_kiln_runtime::wgpu::Buffer;
use shader::pipelines::sample;
use std::fs::File;
use wgpu::{BufferUsages, Device, Queue};

gpu_kiln_runtime::include_shader!(mod shader = "example_tracer_shader");

/// A picture's size, and its samples for each pixel.
type Quality = (UVec2, u32);

const CHECKED: Quality = (uvec2(160, 72), 2);
const SAVED: Quality = (uvec2(960, 432), 1024);

fn main() -> Result<()> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    println!("adapter: {}", adapter.get_info().name);
    let needs = shader::SHADER.wgpu_device_descriptor();
    let (device, queue) = pollster::block_on(adapter.request_device(&needs))?;

    let mut spheres = scene::spheres();
    let nodes = scene::hierarchy(&mut spheres);
    let scene = Scene {
        nodes: &nodes,
        spheres: &spheres,
    };
    let (gpu, cpu) = (
        on_gpu(&device, &queue, scene, CHECKED)?,
        on_cpu(scene, CHECKED),
    );
    let is_close =
        |(a, b): &(&[u8; 3], &[u8; 3])| a.iter().zip(*b).all(|(a, b)| a.abs_diff(*b) <= 1);
    let (same, all) = (gpu.iter().zip(&cpu).filter(is_close).count(), cpu.len());
    // A GPU rounds in its own way, so a path that grazes a sphere may go elsewhere.
    ensure!(same * 100 >= all * 99, "only {same} of {all} pixels agree");
    println!("{same} of {all} pixels agree");

    if let Some(path) = std::env::args().nth(1) {
        let pixels = on_gpu(&device, &queue, scene, SAVED)?;
        save(&path, SAVED.0, &pixels).with_context(|| format!("cannot write {path}"))?;
        println!("wrote {path}");
    }
    Ok(())
}

fn camera(size: UVec2, sample: u32) -> Camera {
    Camera {
        position: vec3(2.0, 2.2, 10.0),
        sample,
        size,
        view: 0.36,
        aperture: 0.09,
    }
}

fn to_bytes(light: Vec3) -> [u8; 3] {
    light.to_array().map(|it| (it.sqrt() * 255.0) as u8)
}

fn on_cpu(scene: Scene<'_>, (size, samples): Quality) -> Vec<[u8; 3]> {
    let pixels = (0..size.y).flat_map(|y| (0..size.x).map(move |x| uvec2(x, y)));
    let light = |pixel| {
        (0..samples)
            .map(|it| camera(size, it).trace(scene, pixel))
            .sum::<Vec3>()
    };
    pixels
        .map(|it| to_bytes(light(it) / samples as f32))
        .collect()
}

fn on_gpu(
    device: &Device,
    queue: &Queue,
    scene: Scene<'_>,
    (size, samples): Quality,
) -> Result<Vec<[u8; 3]>> {
    let pipeline = sample::create(device, &shader::SHADER)?;
    let resources = sample::Set0 {
        camera: &Buffer::new(device, BufferUsages::UNIFORM, &camera(size, 0)),
        nodes: &Buffer::from_slice(device, BufferUsages::STORAGE, scene.nodes),
        spheres: &Buffer::from_slice(device, BufferUsages::STORAGE, scene.spheres),
        pixels: &Buffer::<[Vec4]>::zeroed(
            device,
            BufferUsages::STORAGE,
            size.element_product() as usize,
        ),
    };
    let bindings = resources.bind_group(device)?;
    for number in 0..samples {
        resources.camera.write(queue, &camera(size, number));
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        bindings.set(&mut pass);
        pipeline.dispatch(&mut pass, [size.x, size.y, 1]);
        drop(pass);
        queue.submit([encoder.finish()]);
    }
    let sums = resources.pixels.read(device, queue)?;
    Ok(sums
        .iter()
        .map(|it| to_bytes(it.truncate() / it.w))
        .collect())
}

fn save(path: &str, size: UVec2, pixels: &[[u8; 3]]) -> Result<()> {
    let mut encoder = png::Encoder::new(File::create(path)?, size.x, size.y);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
