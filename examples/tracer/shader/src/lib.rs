//! A path tracer. All but the entry point runs on the GPU and on the CPU, and none of it is written for one
//! of them. `oorandom` computes with `u64`, and `arrayvec` with pointers. Browsers have neither.

#![no_std]

pub mod bvh;

use bvh::{Hit, Node, Scene, Sphere};
use bytemuck::{Pod, Zeroable};
use core::f32::consts::TAU;
use oorandom::Rand32;
use spirv_std::glam::{UVec2, UVec3, Vec2, Vec3, Vec3Swizzles, Vec4, vec3};
#[cfg(target_arch = "spirv")]
use spirv_std::num_traits::Float;
use spirv_std::spirv;

const BOUNCES: usize = 8;
/// The refractive index of glass.
const GLASS: f32 = 1.5;

/// What is seen, and how finely.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Camera {
    /// Where it is. It looks at the origin.
    pub position: Vec3,
    /// The number of the sample that is being taken.
    pub sample: u32,
    /// The picture's width and height.
    pub size: UVec2,
    /// The picture's height, over its distance.
    pub view: f32,
    /// The radius of the lens.
    pub aperture: f32,
}

/// A half line.
pub struct Ray {
    /// Where it starts.
    pub origin: Vec3,
    /// Its length is 1.
    pub direction: Vec3,
}

/// What a surface does with light.
#[derive(Clone, Copy)]
pub enum Material {
    /// Scatters it in all directions.
    Matte,
    /// Reflects it.
    Metal,
    /// Reflects or refracts it.
    Glass,
    /// Gives it.
    Lamp,
}

impl Material {
    const ALL: [Self; 4] = [Self::Matte, Self::Metal, Self::Glass, Self::Lamp];

    /// Where a ray goes on, unless it ends here.
    fn scatter(self, direction: Vec3, normal: Vec3, random: &mut Rand32) -> Option<Vec3> {
        let (cosine, chance) = (-direction.dot(normal), random.rand_float());
        let reflected = direction.reflect(normal);
        match self {
            Self::Matte => (normal + any_direction(random)).try_normalize(),
            Self::Metal => (reflected + 0.06 * any_direction(random)).try_normalize(),
            Self::Glass if chance < 0.04 + 0.96 * (1.0 - cosine.abs()).powi(5) => Some(reflected),
            Self::Glass => {
                let ratio = if cosine > 0.0 { GLASS.recip() } else { GLASS };
                let refracted = direction.refract(normal * cosine.signum(), ratio);
                refracted.try_normalize().or(Some(reflected))
            }
            Self::Lamp => None,
        }
    }
}

fn any_direction(random: &mut Rand32) -> Vec3 {
    let [turn, height] = core::array::from_fn(|_| random.rand_float() * 2.0 - 1.0);
    (Vec2::from_angle(turn * TAU / 2.0) * (1.0 - height * height).sqrt()).extend(height)
}

fn sky(direction: Vec3) -> Vec3 {
    vec3(1.0, 0.62, 0.38).lerp(vec3(0.12, 0.2, 0.42), direction.y.abs().sqrt())
}

impl Camera {
    fn ray(&self, pixel: UVec2, random: &mut Rand32) -> Ray {
        let point = pixel.as_vec2() + Vec2::from_array([(); 2].map(|()| random.rand_float()));
        let point = (point - self.size.as_vec2() / 2.0) / self.size.y as f32;
        let right = Vec3::Y.cross(self.position).normalize();
        let down = right.cross(self.position).normalize();
        let across = |it: Vec2| right * it.x + down * it.y;
        let origin = self.position + across(any_direction(random).xy() * self.aperture);
        let target = across(point * self.view * self.position.length());
        let direction = (target - origin).normalize();
        Ray { origin, direction }
    }

    /// The light that one random path brings to a pixel.
    pub fn trace(&self, scene: Scene<'_>, pixel: UVec2) -> Vec3 {
        let index = u64::from(pixel.y * self.size.x + pixel.x);
        let mut random =
            Rand32::new((index << 32 | u64::from(self.sample)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let (mut ray, mut tint) = (self.ray(pixel, &mut random), Vec3::ONE);
        for _ in 0..BOUNCES {
            let Some(Hit { distance, sphere }) = scene.hit(&ray) else {
                return tint * sky(ray.direction);
            };
            let origin = ray.origin + ray.direction * distance;
            let normal = (origin - sphere.centre).normalize();
            tint *= Vec3::from(sphere.colour.map(|it| f32::from(it) / 255.0));
            let material = Material::ALL[usize::from(sphere.material)];
            match material.scatter(ray.direction, normal, &mut random) {
                Some(direction) => ray = Ray { origin, direction },
                None => return tint * 4.0,
            }
        }
        Vec3::ZERO
    }
}

/// Adds one sample to each pixel. A pixel's last number counts them.
#[spirv(compute(threads(8, 8)))]
pub fn sample(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(uniform, descriptor_set = 0, binding = 0)] camera: &Camera,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] nodes: &[Node],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 2)] spheres: &[Sphere],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 3)] pixels: &mut [Vec4],
) {
    let row = pixels.chunks_mut(camera.size.x as usize).nth(id.y as usize);
    if let Some(pixel) = row.and_then(|row| row.get_mut(id.x as usize)) {
        *pixel += camera.trace(Scene { nodes, spheres }, id.xy()).extend(1.0);
    }
}
