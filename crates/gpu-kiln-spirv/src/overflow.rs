//! Completes the overflow checks of an unlinked slice.
//!
//! The backend has two faults there. For a product it leaves the overflow flag undefined, and refuses
//! to link any use of that. For a signed sum or difference it sets the flag if the right operand is 0.
//! A check ends its block with a branch on the flag, and nothing else branches on it directly, so
//! `checked_mul` and its like stay as they are.

use crate::Result;
use crate::edit::{Block, Editor, Id, Inst};
use crate::module::Module;
use spirv::Op;

/// The slice with correct checks, or `None` if it has no overflow check.
pub fn complete_overflow_checks(slice: &[u8]) -> Result<Option<Vec<u8>>> {
    let messages =
        ["add", "subtract", "multiply"].map(|verb| format!("attempt to {verb} with overflow"));
    let module = Module::parse(slice)?;
    let mut strings = module.instructions().filter(|it| it.is(Op::String));
    if !strings.any(|string| messages.contains(&string.string(2))) {
        return Ok(None);
    }
    let mut editor = Editor::parse(slice)?;
    let mut functions = std::mem::take(&mut editor.functions);
    for block in functions.iter_mut().flat_map(|it| &mut it.blocks) {
        let mut added = Vec::new();
        if let Some(flag) = correct_flag(&mut editor, block, &mut added)
            && let Some(mut branch) = block.insts.pop()
        {
            branch.args[0] = flag;
            block.insts.extend(added.into_iter().chain([branch]));
        }
    }
    editor.functions = functions;
    editor.to_bytes().map(Some)
}

/// If the block ends in a faulty check, appends the right flag's computation to `out`.
fn correct_flag(editor: &mut Editor, block: &Block, out: &mut Vec<Inst>) -> Option<Id> {
    let flag = (block.condition()).filter(|_| block.ends_with(Op::BranchConditional))?;
    if editor.global(flag).is_some_and(|it| it.op == Op::Undef) {
        return match block.insts.iter().rfind(|it| it.op == Op::IMul) {
            Some(product) => product_overflows(editor, product, out),
            // The backend has removed a product that is unused, or folded one of two constants.
            None => {
                let bool = editor.bool_type();
                Some(editor.intern(Op::ConstantFalse, bool, &[]))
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
        (None, _) => has_moved.arg(0) == left && editor.global(left).is_some(),
        _ => false,
    };
    is_check.then(|| {
        let is_not_zero = editor.emit(out, Op::INotEqual, equal.ty, &is_negative.args);
        editor.emit(out, Op::LogicalAnd, equal.ty, &[flag, is_not_zero])
    })
}

/// A product has overflowed if dividing it by one factor does not give the other.
fn product_overflows(editor: &mut Editor, product: &Inst, out: &mut Vec<Inst>) -> Option<Id> {
    let (ty, bool) = (product.ty, editor.bool_type());
    let integer = editor.global(ty).filter(|it| it.op == Op::TypeInt)?;
    let (words, is_signed) = (1 + usize::from(integer.arg(0) > 32), integer.arg(1) == 1);
    let [zero, one] = [0, 1].map(|value| editor.intern(Op::Constant, ty, &[value, 0][..words]));
    // Division by a constant is the cheaper.
    let (divisor, other) = match editor.global(product.arg(1)) {
        Some(_) => (product.arg(1), product.arg(0)),
        None => (product.arg(0), product.arg(1)),
    };
    let mut emit = |op, ty, args: &[Id]| editor.emit(out, op, ty, args);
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
