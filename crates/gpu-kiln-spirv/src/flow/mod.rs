//! Analyses of the control flow of a linked function.

mod structure;
mod uniformity;

pub(crate) use structure::Structure;
pub(crate) use uniformity::{Cause, Causes, Uniformity};

use spirv::Op;

/// WGSL has no barrier for memory alone, so naga writes a full one for `OpMemoryBarrier`.
pub(crate) fn is_barrier(op: Op) -> bool {
    matches!(op, Op::ControlBarrier | Op::MemoryBarrier)
}

/// Whether an instruction is *collective*: all threads of a workgroup or quad must reach it together.
pub(crate) fn needs_all_threads(op: Op) -> bool {
    is_barrier(op) || takes_derivative(op)
}

pub(crate) fn takes_derivative(op: Op) -> bool {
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

pub(crate) fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

pub(crate) fn is_subgroup_operation(op: Op) -> bool {
    (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
}

pub(crate) fn is_access_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}
