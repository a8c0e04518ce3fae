//! Finds out whether a driver has cut a compute shader's loops short.
//!
//! Mesa's software driver gives all loops of an invocation 65,535 rounds together, and ends every later
//! loop after one round. So each entry point gets one more loop after its end, or after its panic.

use crate::{Passes, Result};
use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::{Decoration, Op, StorageClass};
use std::collections::HashMap;

/// What the host writes to the probe's buffer. The loop counts up to the first word, in 8 rounds. If it
/// does not get there, the shader sets the second.
pub const LOOP_PROBE: [u32; 2] = [255, 0];

pub(crate) fn run(module: &mut Module, options: &Passes) -> Result<()> {
    if !module.insts().any(|it| it.op == Op::LoopMerge) {
        return Ok(());
    }
    let (word, class) = (module.u32_type(), StorageClass::StorageBuffer as u32);
    let block = module.add_global(Op::TypeStruct, 0, &[word, word]);
    module.decorate(block, Decoration::Block, &[]);
    for member in 0..2 {
        let args = [block, member, Decoration::Offset as u32, member * 4];
        module.push(Section::Decorations, Inst::new(Op::MemberDecorate, &args));
    }
    let pointer = module.intern(Op::TypePointer, 0, &[class, block]);
    let buffer = module.add_global(Op::Variable, pointer, &[class]);
    module.decorate(buffer, Decoration::DescriptorSet, &[0]);
    let binding = options.probe_binding.unwrap_or_default();
    module.decorate(buffer, Decoration::Binding, &[binding]);
    if module.version() < (1, 3) {
        module.add_extension("SPV_KHR_storage_buffer_storage_class");
    }

    let entries = module.section(Section::EntryPoints).to_vec();
    let wrapper = |entry: &Inst| (entry.arg(1), wrap(module, entry.arg(1), buffer));
    let wrappers = HashMap::from_iter(entries.iter().map(wrapper));
    let listed = (module.version() >= (1, 4)).then_some(buffer);
    module.edit(Section::ExecutionModes, |all| {
        all.iter_mut().for_each(|it| it.rename(&wrappers));
    });
    module.edit(Section::EntryPoints, |all| {
        for entry in all {
            entry.rename(&wrappers);
            entry.args.extend(listed);
        }
    });
    Ok(())
}

/// Adds a function that calls `inner`, and then runs the loop.
fn wrap(module: &mut Module, inner: Id, buffer: Id) -> Id {
    let (word, boolean) = (module.u32_type(), module.bool_type());
    let void = module.intern(Op::TypeVoid, 0, &[]);
    let pointer = [StorageClass::StorageBuffer as u32, word];
    let pointer = module.intern(Op::TypePointer, 0, &pointer);
    let [zero, one] = [0, 1].map(|value| module.u32_constant(value));
    let [header, round, after, cut, end, next] = [(); 6].map(|()| module.new_id());
    module.add_function(void, &[], |mut code, _| {
        code.emit(Op::FunctionCall, void, &[inner]);
        let goal = code.emit(Op::AccessChain, pointer, &[buffer, zero]);
        let (goal, start) = (code.emit(Op::Load, word, &[goal]), code.block().label);
        code.end(Op::Branch, &[header], header);

        let count = code.emit(Op::Phi, word, &[zero, start, next, round]);
        code.push(Op::LoopMerge, &[after, round, 0]);
        code.end(Op::Branch, &[round], round);
        let doubled = code.emit(Op::IAdd, word, &[count, count]);
        let step = Inst::with_result(Op::IAdd, word, next, &[doubled, one]);
        code.block().insts.push(step);
        let repeats = code.emit(Op::ULessThan, boolean, &[next, goal]);
        code.end(Op::BranchConditional, &[repeats, header, after], after);

        let is_cut = code.emit(Op::INotEqual, boolean, &[next, goal]);
        code.push(Op::SelectionMerge, &[end, 0]);
        code.end(Op::BranchConditional, &[is_cut, cut, end], cut);
        let flag = code.emit(Op::AccessChain, pointer, &[buffer, one]);
        code.push(Op::Store, &[flag, one]);
        code.end(Op::Branch, &[end], end);
        code.push(Op::Return, &[]);
        code.blocks
    })
}
