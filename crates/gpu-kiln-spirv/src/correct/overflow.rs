//! Corrects the overflow flags of an unlinked slice.
//!
//! The backend has two faults there. For a signed sum or difference it sets the flag if the right
//! operand is 0. For a product it leaves the flag undefined, and refuses to link any use of that.
//!
//! An overflow check ends its block with a branch on the flag, and nothing else branches on it directly.
//! Any other flag is in one of `core`'s methods, where only sums and differences are corrected.

use crate::{Passes, Result};
use gpu_kiln_ir::words::Instruction;
use gpu_kiln_ir::{Binary, Block, Id, Inst, Module, Section};
use spirv::Op;
use std::collections::HashSet;

/// Whether the slice has an overflow check, or a method of a signed integer.
pub(crate) fn applies(_: &Passes, slice: &Binary<'_>) -> bool {
    let is_method = |it: Instruction<'_>| it.is(Op::Name) && is_signed_method(&it.string(2));
    slice.strings().any(|text| is_check(&text))
        || slice.instructions().any(|it| it.is(Op::LogicalEqual))
            && slice.declarations().any(is_method)
}

fn is_check(message: &str) -> bool {
    let verb =
        (message.strip_prefix("attempt to ")).and_then(|it| it.strip_suffix(" with overflow"));
    matches!(verb, Some("add" | "subtract" | "multiply"))
}

/// Only `core` can define a function with such a name.
fn is_signed_method(name: &str) -> bool {
    let bits = name.strip_prefix("<i").and_then(|it| it.split_once(">::"));
    matches!(bits, Some(("8" | "16" | "32" | "64" | "128" | "size", _)))
}

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let has_checks = module.strings().values().any(|text| is_check(text));
    let names = (module.section(Section::Names).iter()).filter(|it| it.op == Op::Name);
    let methods = names.filter(|it| is_signed_method(&it.string(1)));
    let methods = HashSet::<Id>::from_iter(methods.map(|it| it.arg(0)));
    module.edit_functions(|module, function| {
        let is_method = methods.contains(&function.def.id);
        for block in &mut function.blocks {
            let checked = (block.condition())
                .filter(|_| has_checks && block.ends_with(Op::BranchConditional));
            let flags = (block.insts.iter()).filter(|it| is_method || Some(it.id) == checked);
            for index in Vec::from_iter(flags.filter_map(|it| faulty_comparison(module, block, it)))
            {
                let comparison = &mut block.insts[index];
                comparison.op = match comparison.op {
                    Op::SGreaterThan => Op::SGreaterThanEqual,
                    _ => Op::SLessThanEqual,
                };
            }
            if checked.is_some_and(|flag| module.global_of(Op::Undef, flag).is_some()) {
                complete_product(module, block);
            }
        }
    });
    Ok(())
}

/// The backend's flag is `(right < 0) == (result > left)`, or `<` for a difference. If `flag` is one,
/// returns the index of that second comparison, which must also hold if the two are equal.
fn faulty_comparison(module: &Module, block: &Block, flag: &Inst) -> Option<usize> {
    let local = |id| block.insts.iter().find(|it| it.id == id);
    (flag.op == Op::LogicalEqual).then_some(())?;
    let is_negative = local(flag.arg(0)).filter(|it| it.op == Op::SLessThan)?;
    let index = block.insts.iter().position(|it| it.id == flag.arg(1))?;
    let has_moved = &block.insts[index];
    let (left, right) = (has_moved.arg(1), is_negative.arg(0));
    let is_faulty = match (local(has_moved.arg(0)), has_moved.op) {
        (Some(sum), Op::SGreaterThan) => sum.op == Op::IAdd && sum.args == [left, right],
        (Some(rest), Op::SLessThan) => rest.op == Op::ISub && rest.args == [left, right],
        // Two constants have been folded, and the right one is 0.
        (None, Op::SGreaterThan | Op::SLessThan) => {
            has_moved.arg(0) == left && module.global(left).is_some()
        }
        _ => false,
    };
    is_faulty.then_some(index)
}

/// Computes the flag that the block branches on, for its last product.
fn complete_product(module: &mut Module, block: &mut Block) {
    let mut added = Vec::new();
    let flag = match block.insts.iter().rfind(|it| it.op == Op::IMul) {
        Some(product) => product_overflows(module, product, &mut added),
        // The backend has removed a product that is unused, or folded one of two constants.
        None => {
            let bool = module.bool_type();
            Some(module.intern(Op::ConstantFalse, bool, &[]))
        }
    };
    if let Some(flag) = flag
        && let Some(mut branch) = block.insts.pop()
    {
        branch.args[0] = flag;
        block.insts.extend(added.into_iter().chain([branch]));
    }
}

/// A product has overflowed if dividing it by one factor does not give the other.
fn product_overflows(module: &mut Module, product: &Inst, out: &mut Vec<Inst>) -> Option<Id> {
    let (ty, bool) = (product.ty, module.bool_type());
    let integer = module
        .global_of(Op::TypeInt, ty)
        .filter(|it| it.arg(0) <= 64)?;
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
