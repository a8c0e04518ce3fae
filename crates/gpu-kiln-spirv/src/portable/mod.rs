//! Passes that rewrite valid SPIR-V to which naga or a driver silently gives another meaning.
//!
//! They run on every module, since any SPIR-V may be handed to wgpu. They run after the link, because
//! spirv-opt would undo some of them. A second run changes nothing.

mod barriers;
mod breaks;
mod comparisons;
mod conversions;
mod idioms;
mod signs;
pub(crate) mod switches;

use crate::{Passes, Result, expression};
use gpu_kiln_ir::{Binary, Module};
use spirv::Op;

/// Whether a module has an instruction that may need rewriting. This is much quicker than reading it.
pub(crate) fn applies(_: &Passes, module: &Binary<'_>) -> bool {
    let has_other_integers =
        (module.declarations()).any(|it| it.is(Op::TypeInt) && it.word(2) != 32);
    let mut ops = module.instructions().filter_map(|it| it.op());
    has_other_integers
        || ops.any(|op| {
            comparisons::concerns(op)
                || conversions::concerns(op)
                || signs::concerns(op)
                || matches!(op, Op::Switch | Op::ControlBarrier | Op::ShiftLeftLogical)
        })
}

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    module.read_functions(|_| true)?;
    expression::rewrite(module, |code, inst| {
        comparisons::rewrite(code, inst).or_else(|| signs::rewrite(code, inst))
    });
    idioms::rewrite(module);
    if module.insts().any(|it| conversions::concerns(it.op)) {
        expression::rewrite(module, conversions::rewrite);
    }
    switches::rewrite(module);
    breaks::rewrite(module);
    barriers::rewrite(module);
    Ok(())
}
