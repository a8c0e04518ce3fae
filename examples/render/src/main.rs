//! Draws a textured planet on the GPU, and checks each pixel against the same Rust code on the
//! CPU. The first argument is the path of a PNG to write.

mod clouds;
mod planet;
mod scene;

use std::fs::File;

use anyhow::{Context, Result};
use clouds::Clouds;
use example_render_shader::Scene;
use planet::Planet;
use scene::SIZE;

gpu_kiln_runtime::include_shader!(mod shader = "example_render_shader");

fn main() -> Result<()> {
    let clouds = Clouds::paint();
    let scene = scene::scene();
    let pixels = on_gpu(&scene, &clouds)?;
    if let Some(path) = std::env::args().nth(1) {
        save(&path, &pixels).with_context(|| format!("cannot write {path}"))?;
        println!("wrote {path}");
    }

    println!("{}", scene::compare(&pixels, &scene, &clouds)?);
    Ok(())
}

fn on_gpu(scene: &Scene, clouds: &Clouds) -> Result<Vec<[u8; 4]>> {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    println!("adapter: {}", adapter.get_info().name);
    let needs = shader::SHADER.wgpu_device_descriptor();
    let (device, queue) = pollster::block_on(adapter.request_device(&needs))?;

    let planet = Planet::new(&device, &queue, scene, clouds)?;
    let pixels = planet.draw_to_buffer(&device, &queue);
    Ok(pixels.read(&device, &queue)?)
}

fn save(path: &str, pixels: &[[u8; 4]]) -> Result<()> {
    let mut encoder = png::Encoder::new(File::create(path)?, SIZE.x, SIZE.y);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}
