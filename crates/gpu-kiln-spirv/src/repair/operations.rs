//! Rewrites the operations that naga translates wrongly.

use crate::{Passes, Result};
use gpu_kiln_ir::{Inst, Module};
use spirv::Op;

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let types = module.value_types();
    module.edit_insts(|module, inst, before| {
        if let Some(opposite) = ordered_opposite(inst.op) {
            let opposite = module.emit(before, opposite, inst.ty, &inst.args);
            *inst = Inst::with_result(Op::LogicalNot, inst.ty, inst.id, &[opposite]);
        } else if is_shift(inst.op)
            && let Some(ty) = types.get(&inst.arg(1))
            && (module.global_of(Op::TypeInt, *ty)).is_some_and(|it| it.arg(0) != 32)
        {
            // WGSL shifts by a `u32` whatever is shifted, and naga does not convert the amount.
            let (ty, amount) = (module.u32_type(), inst.args[1]);
            inst.args[1] = match module.global_of(Op::Constant, amount).map(|it| it.arg(0)) {
                Some(amount) => module.u32_constant(amount),
                None => module.emit(before, Op::UConvert, ty, &[amount]),
            };
        }
    });
    Ok(())
}

/// naga takes a comparison that is true for NaN as the one that is false for it.
fn ordered_opposite(op: Op) -> Option<Op> {
    match op {
        Op::FUnordLessThan => Some(Op::FOrdGreaterThanEqual),
        Op::FUnordLessThanEqual => Some(Op::FOrdGreaterThan),
        Op::FUnordGreaterThan => Some(Op::FOrdLessThanEqual),
        Op::FUnordGreaterThanEqual => Some(Op::FOrdLessThan),
        _ => None,
    }
}

pub(super) fn is_shift(op: Op) -> bool {
    matches!(
        op,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic
    )
}
