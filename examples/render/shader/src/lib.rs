//! A ringed planet of radius 1, seen along the z axis.

#![no_std]

use core::f32::consts::TAU;
use spirv_std::glam::{Mat4, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles, vec2, vec3};
#[cfg(target_arch = "spirv")]
use spirv_std::num_traits::Float;
use spirv_std::{Image, Sampler, spirv};

/// How the planet is turned and lit.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Scene {
    /// From the viewer's axes to the planet's, whose pole is y.
    pub tilt: Mat4,
    /// The direction of the sun.
    pub sun: Vec3,
    /// The width of a pixel.
    pub pixel: f32,
}

/// Places a corner of the picture.
#[spirv(vertex)]
pub fn planet_vs(corner: Vec2, point: Vec2, #[spirv(position)] clip: &mut Vec4, out: &mut Vec2) {
    *clip = corner.extend(0.0).extend(1.0);
    *out = point;
}

/// Colours a pixel.
#[spirv(fragment)]
pub fn planet_fs(
    #[spirv(frag_coord)] pixel: Vec4,
    point: Vec2,
    #[spirv(uniform, descriptor_set = 0, binding = 0)] scene: &Scene,
    #[spirv(descriptor_set = 0, binding = 1)] clouds: &Image!(2D, type = f32, sampled),
    #[spirv(descriptor_set = 0, binding = 2)] sampler: &Sampler,
    colour: &mut Vec4,
) {
    let sample = |uv: Vec2| clouds.sample_by_lod(*sampler, uv, 0.0).xyz();
    *colour = shade(scene, pixel.xy().as_uvec2(), point, sample).extend(1.0);
}

/// The colour at a point. This runs on the GPU and on the CPU.
pub fn shade(scene: &Scene, pixel: UVec2, point: Vec2, clouds: impl Fn(Vec2) -> Vec3) -> Vec3 {
    let turn = |direction: Vec3| (scene.tilt * direction.extend(0.0)).xyz();
    let (origin, back, sun) = (turn(point.extend(0.0)), turn(Vec3::Z), turn(scene.sun));
    let radius = point.length();
    let depth = (1.0 - radius * radius).max(0.0).sqrt();
    let cover = ramp(1.0, 1.0 - 2.0 * scene.pixel, radius);

    let surface = origin + back * depth;
    let uv = vec2(surface.x.atan2(surface.z) / TAU, 0.5 - surface.y * 0.49);
    let to_rings = -surface.y / sun.y;
    let shadow = rings((surface + sun * to_rings).length()) * ramp(0.0, 0.1, to_rings);
    let daylight = ramp(-0.12, 1.0, surface.dot(sun)) * (1.0 - 0.8 * shadow);
    let planet = clouds(uv) * (daylight * 1.15 + 0.015);

    let lit_side = ramp(-0.7, 0.9, point.dot(scene.sun.xy()));
    let haze = vec3(0.25, 0.45, 1.0) * 0.5 * lit_side / (1.0 + 900.0 * square(radius - 0.99));
    let mut colour = sky(pixel, point).lerp(planet, cover) + haze;

    let along = -origin.y / back.y;
    let hit = origin + back * along;
    let hidden = cover * ramp(0.0, -0.1, along);
    let off_axis = (hit - sun * hit.dot(sun).min(0.0)).length();
    let ice = vec3(0.95, 0.78, 0.56).lerp(vec3(0.55, 0.6, 0.72), ramp(1.4, 2.3, hit.length()));
    let ice = ice * (0.02 + ramp(0.95, 1.05, off_axis));
    colour = colour.lerp(ice, rings(hit.length()) * (1.0 - hidden));

    vec3(colour.x.sqrt(), colour.y.sqrt(), colour.z.sqrt())
}

/// How much light the rings stop at this distance from the centre.
fn rings(distance: f32) -> f32 {
    let distance = distance.min(3.0);
    let extent = ramp(1.28, 1.4, distance) * ramp(2.28, 2.22, distance);
    let gap = ramp(0.02, 0.05, (distance - 1.92).abs());
    let grooves = 0.62 + 0.14 * (distance * 47.0).sin() + 0.18 * (distance * 13.0).sin();
    extent * gap * grooves
}

fn sky(pixel: UVec2, point: Vec2) -> Vec3 {
    let chance = hash(pixel);
    let star = ramp(0.9965, 1.0, chance);
    let glow = 1.0 / (1.0 + 1.5 * square(point.y + 0.45 * point.x));
    vec3(0.002, 0.003, 0.008) + vec3(0.012, 0.006, 0.026) * glow + square(square(star)) * 0.8
}

/// A number from 0 to 1 that looks random, and is the same on every device.
pub fn hash(cell: UVec2) -> f32 {
    let mut bits = cell.x.wrapping_mul(0x9e37_79b1) ^ cell.y.wrapping_mul(0x85eb_ca77);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0x297a_2d39);
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
pub fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

fn square(value: f32) -> f32 {
    value * value
}
