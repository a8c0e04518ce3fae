//! Tests that run on the GPU with `cargo gpu test`, and on the CPU with `cargo test`.
//!
//! ```
//! use gpu_kiln_test::{black_box, gpu_test};
//!
//! #[gpu_test]
//! fn halves() {
//!     assert_eq!(black_box(3.0_f32) / 2.0, 1.5);
//! }
//!
//! #[gpu_test(threads = 1_000_000)]
//! fn squares_are_not_two_modulo_four(id: u32) {
//!     assert_ne!(id.wrapping_mul(id) % 4, 2);
//! }
//!
//! #[gpu_test(agree, tolerance = 1e-3)]
//! fn is_the_same_on_the_cpu(#[range(0.0..=1.0)] color: [f32; 3], gamma: u32) -> f32 {
//!     color[1].powi((gamma % 4) as i32)
//! }
//! ```
//!
//! Put this crate in the shader's `[dependencies]`, because dev-dependencies are not compiled for the
//! GPU. It adds nothing to a normal build's modules.

#![no_std]
#![cfg_attr(target_arch = "spirv", feature(asm_experimental_arch))]

#[cfg(not(target_arch = "spirv"))]
extern crate std;

#[cfg(not(target_arch = "spirv"))]
#[doc(hidden)]
pub mod agree;
#[cfg(not(target_arch = "spirv"))]
#[doc(hidden)]
pub mod cpu;
#[cfg(target_arch = "spirv")]
#[doc(hidden)]
pub mod gpu;
mod opaque;
mod words;

pub use gpu_kiln_test_macros::gpu_test;
pub use opaque::{Opaque, black_box};
pub use words::Words;

#[cfg(target_arch = "spirv")]
pub use gpu_kiln_test_macros::println;
#[cfg(not(target_arch = "spirv"))]
#[doc(no_inline)]
pub use std::{assert_eq, assert_ne, println};
