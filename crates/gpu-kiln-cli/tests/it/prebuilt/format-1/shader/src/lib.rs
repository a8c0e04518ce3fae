#![no_std]
use spirv_std::{glam::Vec4, spirv};

const LEVEL: f32 = include_bytes!("../../shared/level.txt")[0] as f32;
const GAIN: f32 = if option_env!("FIXTURE_VARIANT").is_some() { 0.75 } else { 0.25 };

#[repr(C)]
pub struct Tint {
    pub colour: Vec4,
}

#[spirv(fragment)]
pub fn main_fs(#[spirv(uniform, descriptor_set = 0, binding = 0)] tint: &Tint, colour: &mut Vec4) {
    *colour = tint.colour * Vec4::new(LEVEL, GAIN, helper::blue(), 1.0);
}
