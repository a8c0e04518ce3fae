//! Kernels that index buffers before and after barriers, as real ones do. Each takes `SIZE * SIZE`
//! floats, and is dispatched with one thread for each. Cargo.toml has a case of `cargo gpu bench` for each.

#![no_std]

pub mod loops;

use spirv_std::arch::workgroup_memory_barrier_with_group_sync as barrier;
use spirv_std::{glam::*, spirv};

/// The rows and columns of the input.
pub const SIZE: usize = 2048;
/// The threads in a workgroup of each kernel.
pub const THREADS: usize = 256;
const TILE: usize = 16;

/// Reverses each workgroup's part: one barrier, and next to no arithmetic.
#[spirv(compute(threads(256)))]
pub fn reverse(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(local_invocation_index)] lane: u32,
    #[spirv(workgroup)] tile: &mut [f32; THREADS],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    tile[lane as usize] = input[id.x as usize];
    barrier();
    output[id.x as usize] = tile[THREADS - 1 - lane as usize];
}

/// Sums each workgroup's part in a tree: a loop of barriers and guarded stores.
#[spirv(compute(threads(256)))]
pub fn sum(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(local_invocation_index)] lane: u32,
    #[spirv(workgroup)] tile: &mut [f32; THREADS],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    let (lane, mut step) = (lane as usize, THREADS / 2);
    tile[lane] = input[id.x as usize];
    while step > 0 {
        barrier();
        if lane < step {
            tile[lane] += tile[lane + step];
        }
        step /= 2;
    }
    if lane == 0 {
        output[id.x as usize / THREADS] = tile[0];
    }
}

/// Squares the matrix in tiles: checked indices in the innermost loop.
#[spirv(compute(threads(256)))]
pub fn square(
    #[spirv(workgroup_id)] group: UVec3,
    #[spirv(local_invocation_index)] lane: u32,
    #[spirv(workgroup)] tiles: &mut [[f32; THREADS]; 2],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    let (lane, group, across) = (lane as usize, group.x as usize, SIZE / TILE);
    let (x, y) = (lane % TILE, lane / TILE);
    let (column, row) = (group % across * TILE + x, group / across * TILE + y);
    let mut total = 0.0;
    for step in 0..across {
        tiles[0][lane] = input[row * SIZE + step * TILE + x];
        tiles[1][lane] = input[(step * TILE + y) * SIZE + column];
        barrier();
        for k in 0..TILE {
            total += tiles[0][y * TILE + k] * tiles[1][k * TILE + x];
        }
        barrier();
    }
    output[row * SIZE + column] = total;
}

/// No barrier, and an infinite constant in a loop.
#[spirv(compute(threads(256)))]
pub fn normalise(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    let mut direction = vec3(input[id.x as usize], 1.0, 2.0);
    for _ in 0..if cfg!(feature = "longer") { 66 } else { 60 } {
        direction = (direction + Vec3::X).normalize_or_zero();
    }
    output[id.x as usize] = direction.y;
}
