//! Rewrites the operations that naga translates wrongly.

use crate::edit::{Editor, Inst};
use spirv::Op;

pub(super) fn run(module: &mut Editor) {
    let types = module.value_types();
    let mut functions = std::mem::take(&mut module.functions);
    for block in functions.iter_mut().flat_map(|it| &mut it.blocks) {
        for mut inst in std::mem::take(&mut block.insts) {
            let amount = types.get(&inst.arg(1)).and_then(|ty| module.global(*ty));
            if let Some(opposite) = ordered_opposite(inst.op) {
                let opposite = module.emit(&mut block.insts, opposite, inst.ty, &inst.args);
                inst = Inst::with_result(Op::LogicalNot, inst.ty, inst.id, &[opposite]);
            } else if is_shift(inst.op)
                && amount.is_some_and(|it| it.op == Op::TypeInt && it.arg(0) != 32)
            {
                // WGSL shifts by a `u32` whatever is shifted, and naga does not convert the amount.
                let ty = module.u32_type();
                let constant = module
                    .global(inst.args[1])
                    .filter(|it| it.op == Op::Constant);
                inst.args[1] = match constant.map(|it| it.arg(0)) {
                    Some(amount) => module.u32_constant(amount),
                    None => module.emit(&mut block.insts, Op::UConvert, ty, &[inst.args[1]]),
                };
            }
            block.insts.push(inst);
        }
    }
    module.functions = functions;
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
