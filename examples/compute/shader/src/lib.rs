//! Particles that circle an attractor.

#![no_std]

use bytemuck::{Pod, Zeroable};
use spirv_std::glam::{UVec3, Vec3};
use spirv_std::spirv;

/// One particle.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Particle {
    /// Where it is.
    pub position: Vec3,
    /// The share of its speed that it loses in a second.
    pub drag: f32,
    /// How it moves.
    pub velocity: Vec3,
    /// The steps that it has taken.
    pub age: u32,
}

/// What acts on all particles.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct World {
    /// The point that pulls them.
    pub attractor: Vec3,
    /// How hard it pulls.
    pub strength: f32,
}

impl Particle {
    /// Takes one step. This runs on the GPU and on the CPU.
    pub fn advance(&mut self, world: &World, seconds: f32) {
        let towards = world.attractor - self.position;
        let pull = towards * world.strength / (towards.length_squared() + 1.0);
        self.velocity += (pull - self.velocity * self.drag) * seconds;
        self.position += self.velocity * seconds;
        self.age += 1;
    }
}

/// Advances each particle by some steps.
#[spirv(compute(threads(64)))]
pub fn simulate(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(uniform, descriptor_set = 0, binding = 0)] world: &World,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] particles: &mut [Particle],
    #[spirv(push_constant)] seconds: &f32,
    #[spirv(spec_constant(id = 0, default = 1))] steps: u32,
) {
    if let Some(particle) = particles.get_mut(id.x as usize) {
        (0..steps).for_each(|_| particle.advance(world, *seconds));
    }
}

// Run these with `cargo gpu test -p example-compute-shader`.
#[cfg(test)]
mod tests {
    use super::*;
    use gpu_kiln_test::{black_box, gpu_test};

    const WORLD: World = World {
        attractor: Vec3::ZERO,
        strength: 2.0,
    };

    fn resting_at(position: Vec3) -> Particle {
        Particle {
            position,
            drag: 0.0,
            velocity: Vec3::ZERO,
            age: 0,
        }
    }

    #[gpu_test]
    fn a_particle_falls_towards_the_attractor() {
        let mut particle = resting_at(black_box(Vec3::X));
        particle.advance(&WORLD, 0.5);
        let error = particle.position.distance(Vec3::X * 0.75);
        assert!(error < 1e-6, "it is {error} off");
        assert_eq!(particle.age, 1);
    }

    #[gpu_test(threads = 1_000_000)]
    fn the_pull_is_bounded_everywhere(id: u32) {
        let cell = UVec3::new(id % 100, id / 100 % 100, id / 10_000);
        let mut particle = resting_at((cell.as_vec3() - 50.0) * 0.1);
        particle.advance(&WORLD, 1.0);
        let speed = particle.velocity.length();
        assert!(speed <= 1.001, "the speed is {speed}");
    }
}
