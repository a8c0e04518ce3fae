//! The planet's texture.

use example_render_shader::{hash, ramp};
use gpu_kiln_runtime::glam::{UVec2, Vec2, Vec3, vec2, vec3};

/// Texels along each side.
pub const SIDE: u32 = 256;

/// Bands of cloud, as rows of RGBA texels.
pub struct Clouds(pub Vec<[u8; 4]>);

impl Clouds {
    pub fn paint() -> Self {
        let texel = |index: u32| {
            let uv = UVec2::new(index % SIDE, index / SIDE).as_vec2() / SIDE as f32;
            let swirl = noise(uv, 12) * 0.03 + noise(uv, 32) * 0.016 + noise(uv, 80) * 0.008;
            let latitude = vec2(0.0, uv.y + swirl);
            let band = 0.65 * noise(latitude, 17) + 0.35 * noise(latitude, 53);
            let colour = vec3(0.42, 0.13, 0.05)
                .lerp(vec3(0.9, 0.48, 0.2), ramp(0.15, 0.5, band))
                .lerp(vec3(1.0, 0.88, 0.68), ramp(0.45, 0.8, band));
            (colour.extend(1.0) * 255.0)
                .to_array()
                .map(|value| value as u8)
        };
        Self((0..SIDE * SIDE).map(texel).collect())
    }

    /// What a linear, repeating sampler gives.
    pub fn sample(&self, uv: Vec2) -> Vec3 {
        let at = uv * SIDE as f32 - 0.5;
        let (cell, within) = (at.floor().as_ivec2(), at - at.floor());
        let texel = |right: i32, down: i32| {
            let [x, y] = [cell.x + right, cell.y + down].map(|n| n.rem_euclid(SIDE as i32) as u32);
            let [r, g, b, _] = self.0[(y * SIDE + x) as usize].map(f32::from);
            vec3(r, g, b) / 255.0
        };
        let row = |down| texel(0, down).lerp(texel(1, down), within.x);
        row(0).lerp(row(1), within.y)
    }
}

/// Smooth noise that has this many cells along a side, and repeats.
fn noise(uv: Vec2, cells: u32) -> f32 {
    let at = uv * cells as f32;
    let corner = |x, y| hash((at.as_uvec2() + UVec2::new(x, y)) % cells + cells);
    let mix = |a: f32, b: f32, t: f32| a + (b - a) * ramp(0.0, 1.0, t.fract());
    let row = |y| mix(corner(0, y), corner(1, y), at.x);
    mix(row(0), row(1), at.y)
}
