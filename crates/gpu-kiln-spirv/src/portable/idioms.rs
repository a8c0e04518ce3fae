//! Hides the idioms that NVIDIA's driver recognises, and then gets wrong.
//!
//! | Code | It takes for | And so |
//! |---|---|---|
//! | `if a < b { a } else { b }` on floats | `min` | ignores a NaN |
//! | `if a < b { 0 } else { a - b }`, `a.max(b) - b` and the like on `u64` | a saturating difference or sum | has a wrong high half |
//! | `x << 8 \| x >> 8` on `u16`, or masked to 16 bits | a swap of bytes | gives any value |
//! | `a.cmp(&b)` in a word, in a module with 64-bit integers | a comparison with three results | may fail to compile it |

use crate::expression::{self, Code, Kind, Value};
use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::Op;
use std::collections::HashSet;

pub(super) fn rewrite(module: &mut Module) {
    // The pairs of values that are chosen between, and the types that are added or subtracted.
    let (mut chosen, mut summed) = (HashSet::new(), HashSet::new());
    let mut conditions = HashSet::new();
    for inst in module.insts() {
        match (inst.op, &inst.args[..]) {
            (Op::Select, &[_, a, b]) | (Op::Phi, &[a, _, b, _]) => chosen.extend([[a, b], [b, a]]),
            (Op::IAdd | Op::ISub, _) => summed.extend([inst.ty]),
            _ => {}
        }
        let decides = matches!(inst.op, Op::Select | Op::BranchConditional | Op::LogicalNot);
        conditions.extend(decides.then(|| inst.arg(0)));
    }
    // The driver finds a saturating sum in too many forms to list.
    let is_wide = |ty: &Id| {
        module
            .global_of(Op::TypeInt, *ty)
            .is_some_and(|it| it.arg(0) == 64)
    };
    let has_wide_sums = summed.iter().any(is_wide);
    let has_wide_integers = module
        .section(Section::Globals)
        .iter()
        .any(|it| is_wide(&it.id));
    expression::rewrite(module, |code, inst| {
        if inst.op == Op::Select && has_wide_integers {
            return ordering(code, inst);
        }
        let pair: [Id; 2] = inst.args[..].try_into().ok()?;
        match inst.op {
            Op::FOrdLessThan
            | Op::FOrdLessThanEqual
            | Op::FOrdGreaterThan
            | Op::FOrdGreaterThanEqual
                if chosen.contains(&pair) && conditions.contains(&inst.id) =>
            {
                compare_numbers(code, inst)
            }
            Op::ULessThan | Op::ULessThanEqual | Op::UGreaterThan | Op::UGreaterThanEqual
                if has_wide_sums =>
            {
                compare_halves(code, inst)
            }
            Op::BitwiseOr | Op::BitwiseXor | Op::IAdd => {
                let [a, b] = code.operands(inst, 0)?;
                let in_word = |left, right| swap_low_bytes(code, inst.op, left, right);
                (swap_bytes([a, b]).or_else(|| in_word(a, b))).or_else(|| in_word(b, a))
            }
            _ => None,
        }
    });
}

/// The comparison, and a test that neither operand is a NaN.
fn compare_numbers<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    let operands: [Value<'c>; 2] = code.operands(inst, 0)?;
    let variables = operands
        .into_iter()
        .filter(|it| code.module().global(it.id).is_none());
    let has_nan = variables.map(Value::is_nan).reduce(|a, b| a | b)?;
    Some(code.emit(inst.op, has_nan.ty, &inst.args) & !has_nan)
}

fn compare_halves<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    let operands = code.operands(inst, 0).filter(|[a, _]| a.ty.bits == 64)?;
    let operands = operands.map(|it| it.cast(Kind::Unsigned));
    let [high, low] =
        [operands.map(|it| it >> 32), operands].map(|all| all.map(|it| it.resize(32)));
    let is_tie = high[0].eq(high[1]);
    let [high, low] = [high, low].map(|[a, b]| code.emit(inst.op, is_tie.ty, &[a.id, b.id]));
    Some(high.unless(is_tie, low))
}

fn swap_bytes<'c>([a, b]: [Value<'c>; 2]) -> Option<Value<'c>> {
    let shifted = |op| {
        let [x, amount] = a.operands_of(op).or_else(|| b.operands_of(op))?;
        (x.ty.bits == 16 && amount.is_constant(8)).then_some(x)
    };
    let x = shifted(Op::ShiftLeftLogical)?;
    let twice = || x.cast(Kind::Unsigned).resize(32) * 0x1_0001;
    (shifted(Op::ShiftRightLogical)?.id == x.id).then(|| (twice() >> 8).resize(16).cast(a.ty.kind))
}

/// The same in a 32-bit word, where `op` joins the byte that moves `left` and the bits that move `right`.
fn swap_low_bytes<'c>(
    code: &'c Code<'c>,
    op: Op,
    left: Value<'c>,
    right: Value<'c>,
) -> Option<Value<'c>> {
    let unmasked = |value: Value<'c>| {
        let masked = value.operands_of(Op::BitwiseAnd).and_then(|[x, mask]| {
            Some((x, code.module().global_of(Op::Constant, mask.id)?.arg(0)))
        });
        masked.unwrap_or((value, u32::MAX))
    };
    // What is shifted, with the masks before and after the shift.
    let shifted = |value, op| {
        let (shift, after) = unmasked(value);
        let [x, amount] = shift.operands_of(op)?;
        let (x, before) = unmasked(x);
        (x.ty.bits == 32 && amount.is_constant(8)).then_some((x, before, after))
    };
    let (x, before, after) = shifted(left, Op::ShiftLeftLogical)?;
    let is_low_byte = before << 8 & after == 0xff00;
    let (same, before, after) = shifted(right, Op::ShiftRightLogical)?;
    (is_low_byte && same.id == x.id && before >> 8 & after & 0xff == 0xff).then_some(())?;
    let swapped = ((x & 0xffff) * 0x1_0001) >> 8 & 0xffff;
    Some(code.emit(op, left.ty, &[swapped.id, (right & 0xffff_ff00).id]))
}

/// `if is_less { 255 } else { differs as u32 }`, with the flag added after the choice.
fn ordering<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    let [is_less, less, differs] = code.operands(inst, 0)?;
    let [_, one, zero] = differs.operands_of(Op::Select)?;
    (less.is_constant(255) && one.is_constant(1) && zero.is_constant(0))
        .then(|| zero.unless(is_less, less) | differs)
}
