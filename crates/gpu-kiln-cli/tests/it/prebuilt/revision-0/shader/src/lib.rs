#![no_std]
#![feature(asm_experimental_arch)]
use spirv_std::glam::{UVec2, UVec3, Vec4};
use spirv_std::{Image, spirv};

// wgpu refuses both the infinity and an `rgba8` image that may be read and written.
#[spirv(compute(threads(1)))]
pub fn fill(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(descriptor_set = 0, binding = 0)] image: &Image!(2D, format = rgba8, sampled = false),
) {
    let at = UVec2 { x: id.x, y: id.y };
    let colour = Vec4 { x: f32::INFINITY, y: 0.25, z: 0.0, w: 1.0 };
    // `Image::write` would put spirv-std's source into the bundle.
    unsafe {
        core::arch::asm!(
            "%image = OpLoad _ {0}",
            "%at = OpLoad _ {1}",
            "%colour = OpLoad _ {2}",
            "OpImageWrite %image %at %colour",
            in(reg) image,
            in(reg) &at,
            in(reg) &colour,
        );
    }
}
