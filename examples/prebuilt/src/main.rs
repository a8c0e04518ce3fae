//! Embosses a picture, on the GPU if the build had the shader and otherwise on the CPU.
//!
//! The shader comes from the committed `shader.kiln`, so this needs nothing but stable Rust:
//! `cargo run -p example-prebuilt -- filtered.png`

#[cfg(gpu_shaders)]
mod gpu;

#[cfg(not(gpu_shaders))]
mod gpu {
    pub fn filter(_: &[u32]) -> anyhow::Result<(Vec<u32>, String)> {
        anyhow::bail!("this build has no shaders")
    }
}

use anyhow::Result;
use example_prebuilt_shader::{SIZE, emboss};
use std::fs::File;

fn main() -> Result<()> {
    let path = std::env::args().nth(1).unwrap_or("filtered.png".into());
    let image = each_pixel(rings);
    let (filtered, place) = match gpu::filter(&image) {
        Ok((filtered, adapter)) => (filtered, format!("GPU: {adapter}")),
        Err(why) => (
            each_pixel(|x, y| emboss(&image, x, y)),
            format!("CPU: {why}"),
        ),
    };

    let bytes: Vec<u8> = filtered.into_iter().flat_map(u32::to_le_bytes).collect();
    let mut encoder = png::Encoder::new(File::create(&path)?, SIZE, SIZE);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&bytes)?;
    writer.finish()?;
    println!("{path} was filtered on the {place}");
    Ok(())
}

fn each_pixel(pixel: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    (0..SIZE * SIZE)
        .map(|at| pixel(at % SIZE, at / SIZE))
        .collect()
}

/// The picture to filter: two sets of rings that cross.
fn rings(x: u32, y: u32) -> u32 {
    let ring = |cx: u32, cy: u32| (x.abs_diff(cx).pow(2) + y.abs_diff(cy).pow(2)).isqrt() / 28 % 2;
    let light = 40 + 50 * (ring(170, 200) + ring(350, 310));
    (light + x / 5) | (light + 30) << 8 | (light + y / 5) << 16
}
