//! An emboss filter. It uses only integers, so every GPU gives exactly what the CPU does.

#![no_std]

use spirv_std::glam::UVec3;
use spirv_std::spirv;

/// The width and the height of the image.
pub const SIZE: u32 = 512;

const STRENGTH: i32 = 2;

/// One pixel of the embossed image. Each is `0xAABBGGRR`. This runs on the GPU and on the CPU.
pub fn emboss(image: &[u32], x: u32, y: u32) -> u32 {
    let before = |at: u32| at.saturating_sub(2);
    let after = |at: u32| (at + 2).min(SIZE - 1);
    let [lit, own, shaded] = [(before(x), before(y)), (x, y), (after(x), after(y))]
        .map(|(x, y)| image[index(x, y)].to_le_bytes().map(i32::from));
    let channel = |i: usize| (own[i] + STRENGTH * (shaded[i] - lit[i])).clamp(0, 0xff) as u8;
    u32::from_le_bytes([channel(0), channel(1), channel(2), 0xff])
}

fn index(x: u32, y: u32) -> usize {
    (y * SIZE + x) as usize
}

/// Embosses the whole image.
#[spirv(compute(threads(8, 8)))]
pub fn filter(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] image: &[u32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] filtered: &mut [u32],
) {
    if id.x < SIZE && id.y < SIZE {
        filtered[index(id.x, id.y)] = emboss(image, id.x, id.y);
    }
}
