//! Kinds of operations, and the extended instructions that passes know.

use spirv::Op;

/// The instruction set of `sin`, `sqrt` and the like.
pub const MATH_SET: &str = "GLSL.std.450";

/// The start of the name of the backend's private instruction set.
pub const PRIVATE_SET: &str = "Rust.rustc_codegen_spirv.";

/// The private instruction that sets the source location until the end of a block. Its operands are the file,
/// and four constants for lines and columns.
pub const SET_LOCATION: u32 = 0;

/// The private instruction for a panic. Its operands are its kind, and the format and values of its message.
pub const ABORT: u32 = 4;

/// WGSL has no barrier for memory alone, so naga writes a full one for `OpMemoryBarrier`.
pub fn is_barrier(op: Op) -> bool {
    matches!(op, Op::ControlBarrier | Op::MemoryBarrier)
}

/// Whether an instruction is *collective*: all threads of a workgroup or quad must reach it together.
pub fn needs_all_threads(op: Op) -> bool {
    is_barrier(op) || takes_derivative(op)
}

/// A derivative, or a sample that needs one.
pub fn takes_derivative(op: Op) -> bool {
    (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::ImageSampleImplicitLod
                | Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleProjImplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageQueryLod
        )
}

/// An atomic operation, whose first argument is its pointer.
pub fn is_atomic(op: Op) -> bool {
    use Op::*;
    (AtomicLoad as u32..=AtomicXor as u32).contains(&(op as u32))
        || matches!(op, AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT)
}

/// An operation among the threads of a subgroup.
pub fn is_subgroup_operation(op: Op) -> bool {
    (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
}

/// A pointer to a part of what its first argument points to.
pub fn is_access_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}
