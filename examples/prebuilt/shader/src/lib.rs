//! An emboss filter. It uses only integers, so every GPU gives exactly what the CPU does.

#![no_std]

use spirv_std::glam::UVec3;
use spirv_std::spirv;

/// The width and the height of the image.
pub const SIZE: u32 = 512;

const STRENGTH: i32 = 2;

/// One pixel of the embossed image. Each is `0xAABBGGRR`. This runs on the GPU and on the CPU.
pub fn emboss(image: &[u32], x: u32, y: u32) -> u32 {
    let before = |at: u32| if at > 1 { at - 2 } else { 0 };
    let after = |at: u32| if at < SIZE - 2 { at + 2 } else { SIZE - 1 };
    let lit = image[index(before(x), before(y))];
    let own = image[index(x, y)];
    let shaded = image[index(after(x), after(y))];
    let channel = |shift: u32| {
        let of = |pixel: u32| (pixel >> shift & 0xff) as i32;
        let value = of(own) + STRENGTH * (of(shaded) - of(lit));
        (value.clamp(0, 0xff) as u32) << shift
    };
    channel(0) | channel(8) | channel(16) | 0xff << 24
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
