//! The types that wgpu and WebGPU have.

use super::features::{ALWAYS, lacks};
use super::{Platform, Problem};
use gpu_kiln_ir::{Inst, Module};
use spirv::{Dim, ImageFormat, Op, StorageClass};

/// The problem with a global itself, whatever its parts are.
pub(super) fn of(module: &Module, global: &Inst, platform: Platform) -> Option<Problem> {
    let native = |version| Some((version, false));
    let (what, support, help) = match (global.op, global.arg(0)) {
        (Op::TypeInt, 8) => (
            "8-bit integers",
            None,
            "use `u32`, and shifts and masks for packed bytes; an enum needs `#[repr(u32)]`",
        ),
        (Op::TypeInt, 16) => (
            "16-bit integers",
            native(30),
            "use `u32` or `i32`, and shifts and masks for packed values",
        ),
        (Op::TypeInt, 64) => (
            "64-bit integers",
            native(ALWAYS),
            "use `u32` or `i32`, or a `UVec2` for the two halves",
        ),
        (Op::TypeFloat, 64) => (
            "`f64`",
            native(ALWAYS),
            "use `f32`; a float literal is `f64` unless something says otherwise",
        ),
        (Op::TypeImage, _) => match Dim::from_u32(global.arg(1))? {
            Dim::DimSubpassData => ("input attachments", None, "bind a sampled image instead"),
            Dim::DimBuffer => ("texel buffers", None, "use a storage buffer"),
            Dim::DimRect => ("rectangle images", None, "use a `2D` image"),
            _ if global.arg(5) != 1 && global.arg(6) == ImageFormat::Unknown as u32 => (
                "storage images without a format",
                None,
                "name the format, as in `Image!(2D, format = rgba8, sampled = false)`, or add `sampled` to an image that is only sampled",
            ),
            _ => return None,
        },
        (Op::Variable, class) if class == StorageClass::UniformConstant as u32 => {
            match module.pointee(global.ty)?.op {
                Op::TypeSampledImage => (
                    "an image and its sampler in one binding",
                    None,
                    "take an `&Image!(..)` and a `&Sampler` as two parameters",
                ),
                Op::TypeArray | Op::TypeRuntimeArray => (
                    "arrays of images or samplers",
                    native(ALWAYS),
                    "use one image with layers: `Image!(2D, type = f32, sampled, arrayed)`",
                ),
                _ => return None,
            }
        }
        _ => return None,
    };
    lacks(platform, what, support, help)
}
