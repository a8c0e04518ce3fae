//! What the picture shows, and the same picture from the CPU. The web example shares this.

use anyhow::{Result, ensure};
use example_render_shader::{Scene, shade};
use gpu_kiln_runtime::glam::{Mat4, UVec2, Vec2, vec2, vec3};

use crate::clouds::Clouds;

pub const SIZE: UVec2 = UVec2::new(768, 432);
/// The point at the picture's top right corner.
pub const VIEW: Vec2 = vec2(2.56, 1.44);
/// Of 255. A GPU filters textures and computes sines with fewer bits.
const TOLERANCE: u8 = 4;
/// The pixels that may differ by more. At the planet's rim and pole, a last bit counts for much.
const OUTLIERS: usize = 100;

pub fn scene() -> Scene {
    Scene {
        tilt: Mat4::from_rotation_x(-0.36) * Mat4::from_rotation_z(-0.3),
        sun: vec3(-0.78, 0.22, 0.58).normalize(),
        pixel: 2.0 * VIEW.x / SIZE.x as f32,
    }
}

/// Checks each pixel against the shader's own code on the CPU, and says how well they agree.
pub fn compare(pixels: &[[u8; 4]], scene: &Scene, clouds: &Clouds) -> Result<String> {
    let mut differences = Vec::new();
    for (index, gpu) in (0..).zip(pixels) {
        let pixel = UVec2::new(index % SIZE.x, index / SIZE.x);
        let corner = (pixel.as_vec2() + 0.5) / SIZE.as_vec2() * vec2(2.0, -2.0) + vec2(-1.0, 1.0);
        let colour = shade(scene, pixel, corner * VIEW, |uv| clouds.sample(uv));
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
    Ok(format!(
        "{} pixels agree with the CPU: {summary}",
        pixels.len()
    ))
}
