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
    let index = id.x as usize;
    if index < particles.len() {
        for _ in 0..steps {
            particles[index].advance(world, *seconds);
        }
    }
}
