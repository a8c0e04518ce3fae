//! Makes a barrier's memory name the threads that wait at it.
//!
//! naga keeps only the kinds of memory. It drops a barrier that has none, and takes one with subgroup
//! memory to be for a subgroup. Vulkan ignores subgroup memory, and to order more memory is always safe.

use gpu_kiln_ir::Module;
use spirv::{MemorySemantics as Memory, Op, Scope};

pub(super) fn rewrite(module: &mut Module) {
    const SHARED: Memory = (Memory::UNIFORM_MEMORY)
        .union(Memory::WORKGROUP_MEMORY)
        .union(Memory::IMAGE_MEMORY);
    const ORDERS: Memory = (Memory::ACQUIRE)
        .union(Memory::RELEASE)
        .union(Memory::ACQUIRE_RELEASE)
        .union(Memory::SEQUENTIALLY_CONSISTENT);
    module.edit_functions(|module, function| {
        let barriers = function
            .insts_mut()
            .filter(|it| it.op == Op::ControlBarrier);
        for barrier in barriers {
            let value = |index| Some(module.global_of(Op::Constant, barrier.arg(index))?.arg(0));
            let (Some(scope), Some(old)) = (value(0).and_then(Scope::from_u32), value(2)) else {
                continue;
            };
            let mut memory = Memory::from_bits_retain(old);
            memory.set(Memory::SUBGROUP_MEMORY, scope == Scope::Subgroup);
            if !memory.intersects(SHARED) {
                memory |= Memory::WORKGROUP_MEMORY;
                if !memory.intersects(ORDERS) {
                    memory |= Memory::ACQUIRE_RELEASE;
                }
                barrier.args[1] = barrier.args[0];
            }
            if memory.bits() != old {
                barrier.args[2] = module.u32_constant(memory.bits());
            }
        }
    });
}
