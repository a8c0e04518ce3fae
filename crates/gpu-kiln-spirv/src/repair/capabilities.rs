//! Removes capabilities that a module can do without. wgpu refuses one that it does not know or that
//! the device lacks, whether or not any code uses it.

use crate::{Passes, Result};
use gpu_kiln_ir::ops::is_atomic;
use gpu_kiln_ir::{Module, Section};
use spirv::{Capability, Op, Scope};

/// The capabilities that only a type needs, with that type's width.
const OF_TYPES: [(Capability, Op, u32); 6] = [
    (Capability::Int8, Op::TypeInt, 8),
    (Capability::Int16, Op::TypeInt, 16),
    (Capability::Int64, Op::TypeInt, 64),
    (Capability::Int64Atomics, Op::TypeInt, 64),
    (Capability::Float16, Op::TypeFloat, 16),
    (Capability::Float64, Op::TypeFloat, 64),
];

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let globals = module.section(Section::Globals);
    let mut unused: Vec<u32> = (OF_TYPES.iter())
        .filter(|(_, op, bits)| !globals.iter().any(|it| it.op == *op && it.arg(0) == *bits))
        .map(|(capability, ..)| *capability as u32)
        .collect();
    let device_scope = Capability::VulkanMemoryModelDeviceScope as u32;
    if (module.section(Section::Capabilities).iter()).any(|it| it.arg(0) == device_scope) {
        narrow_device_scope(module);
        unused.push(device_scope);
    }
    module.remove(Section::Capabilities, |it| unused.contains(&it.arg(0)));
    Ok(())
}

/// A dispatch runs on one queue, so the queue family holds every thread that it can meet.
fn narrow_device_scope(module: &mut Module) {
    module.edit_insts(|module, inst, _| {
        let position = match inst.op {
            Op::MemoryBarrier => 0,
            op if op == Op::ControlBarrier || is_atomic(op) => 1,
            _ => return,
        };
        let scope = module.global(inst.arg(position));
        if scope.is_some_and(|scope| scope.args == [Scope::Device as u32]) {
            inst.args[position] = module.u32_constant(Scope::QueueFamily as u32);
        }
    });
}
