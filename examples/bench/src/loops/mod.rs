//! Loops over slices, written twice. The feature `iterators` chooses which the kernels have.

pub mod indexed;
pub mod iterators;

use crate::{SIZE, THREADS, TILE, barrier};
#[cfg(not(feature = "iterators"))]
use indexed as chosen;
#[cfg(feature = "iterators")]
use iterators as chosen;
use spirv_std::{glam::UVec3, spirv};

/// How many inputs a thread reads.
pub const SPAN: usize = 32;

/// A thread's first input. The threads' spans overlap, so most reads are from a cache.
fn start(id: UVec3) -> usize {
    id.x as usize / 2
}

/// Sums a span of a constant length.
#[spirv(compute(threads(256)))]
pub fn total(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    output[id.x as usize] = chosen::total(input, start(id));
}

/// Multiplies two spans, whose length is known only at run time.
#[spirv(compute(threads(256)))]
pub fn zip(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    let length = input.len() / (SIZE * SIZE / SPAN);
    output[id.x as usize] = chosen::dot(input, start(id), start(id) + SIZE, length);
}

/// Finds the sharpest bend in a span.
#[spirv(compute(threads(256)))]
pub fn windows(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    output[id.x as usize] = chosen::bend(input, start(id));
}

/// Squares the matrix in tiles, from a row and a column of each.
#[spirv(compute(threads(256)))]
pub fn tiles(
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
        total += chosen::row_by_column(tiles, x, y);
        barrier();
    }
    output[row * SIZE + column] = total;
}

/// Works on a local array.
#[spirv(compute(threads(256)))]
pub fn local(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],
) {
    output[id.x as usize] = chosen::running_sums(input, start(id));
}
