#![no_std]
use spirv_std::{glam::Vec4, spirv};

#[spirv(compute(threads(1)))]
pub fn scale(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] data: &mut [f32]) {
    data[0] *= include!("../data/gain.txt");
}

#[spirv(fragment)]
pub fn shade(normal: Vec4, colour: &mut Vec4) {
    *colour = normal.normalize();
}
