#![no_std]

pub fn blue() -> f32 {
    0.5
}
