//! Completes the overflow checks of an unlinked slice.
//!
//! The backend has two faults there. For a product it leaves the overflow flag undefined, and refuses
//! to link any use of that. For a signed sum or difference it sets the flag if the right operand is 0.
//! A check ends its block with a branch on the flag, and nothing else branches on it directly, so
//! `checked_mul` and its like stay as they are.

use crate::{Passes, Result};
use gpu_kiln_ir::{Binary, Block, Id, Inst, Module};
use spirv::Op;

/// Whether the slice has the message of an overflow check.
pub(crate) fn applies(_: &Passes, slice: &Binary<'_>) -> bool {
    let messages =
        ["add", "subtract", "multiply"].map(|verb| format!("attempt to {verb} with overflow"));
    slice.strings().any(|text| messages.contains(&text))
}

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    module.edit_functions(|module, function| {
        for block in &mut function.blocks {
            let mut added = Vec::new();
            if let Some(flag) = correct_flag(module, block, &mut added)
                && let Some(mut branch) = block.insts.pop()
            {
                branch.args[0] = flag;
                block.insts.extend(added.into_iter().chain([branch]));
            }
        }
    });
    Ok(())
}

/// If the block ends in a faulty check, appends the right flag's computation to `out`.
fn correct_flag(module: &mut Module, block: &Block, out: &mut Vec<Inst>) -> Option<Id> {
    let flag = (block.condition()).filter(|_| block.ends_with(Op::BranchConditional))?;
    if module.global_of(Op::Undef, flag).is_some() {
        return match block.insts.iter().rfind(|it| it.op == Op::IMul) {
            Some(product) => product_overflows(module, product, out),
            // The backend has removed a product that is unused, or folded one of two constants.
            None => {
                let bool = module.bool_type();
                Some(module.intern(Op::ConstantFalse, bool, &[]))
            }
        };
    }
    // The backend's flag is `(right < 0) == (result > left)`, or `<` for a difference.
    let local = |id| block.insts.iter().find(|it| it.id == id);
    let equal = local(flag).filter(|it| it.op == Op::LogicalEqual)?;
    let is_negative = local(equal.arg(0)).filter(|it| it.op == Op::SLessThan)?;
    let has_moved = local(equal.arg(1))?;
    let (left, right) = (has_moved.arg(1), is_negative.arg(0));
    let is_check = match (local(has_moved.arg(0)), has_moved.op) {
        (Some(sum), Op::SGreaterThan) => sum.op == Op::IAdd && sum.args == [left, right],
        (Some(rest), Op::SLessThan) => rest.op == Op::ISub && rest.args == [left, right],
        // Two constants have been folded, and the right one is 0.
        (None, _) => has_moved.arg(0) == left && module.global(left).is_some(),
        _ => false,
    };
    is_check.then(|| {
        let is_not_zero = module.emit(out, Op::INotEqual, equal.ty, &is_negative.args);
        module.emit(out, Op::LogicalAnd, equal.ty, &[flag, is_not_zero])
    })
}

/// A product has overflowed if dividing it by one factor does not give the other.
fn product_overflows(module: &mut Module, product: &Inst, out: &mut Vec<Inst>) -> Option<Id> {
    let (ty, bool) = (product.ty, module.bool_type());
    let integer = module.global_of(Op::TypeInt, ty)?;
    let (words, is_signed) = (1 + usize::from(integer.arg(0) > 32), integer.arg(1) == 1);
    let [zero, one] = [0, 1].map(|value| module.intern(Op::Constant, ty, &[value, 0][..words]));
    // Division by a constant is the cheaper.
    let (divisor, other) = match module.global(product.arg(1)) {
        Some(_) => (product.arg(1), product.arg(0)),
        None => (product.arg(0), product.arg(1)),
    };
    let mut emit = |op, ty, args: &[Id]| module.emit(out, op, ty, args);
    let mut can_divide = emit(Op::INotEqual, bool, &[divisor, zero]);
    let mut negation_overflows = None;
    if is_signed {
        // Dividing by -1 can itself overflow. Only the lowest value and 0 equal their own negation.
        let successor = emit(Op::IAdd, ty, &[divisor, one]);
        let negates = emit(Op::IEqual, bool, &[successor, zero]);
        let is_same = emit(Op::IEqual, bool, &[product.id, other]);
        let is_not_zero = emit(Op::INotEqual, bool, &[other, zero]);
        let is_lowest = emit(Op::LogicalAnd, bool, &[is_same, is_not_zero]);
        negation_overflows = Some(emit(Op::LogicalAnd, bool, &[negates, is_lowest]));
        can_divide = emit(Op::LogicalNotEqual, bool, &[can_divide, negates]);
    }
    let divisor = emit(Op::Select, ty, &[can_divide, divisor, one]);
    let quotient = emit(
        if is_signed { Op::SDiv } else { Op::UDiv },
        ty,
        &[product.id, divisor],
    );
    let differs = emit(Op::INotEqual, bool, &[quotient, other]);
    let flag = emit(Op::LogicalAnd, bool, &[can_divide, differs]);
    Some(negation_overflows.map_or(flag, |also| emit(Op::LogicalOr, bool, &[flag, also])))
}
