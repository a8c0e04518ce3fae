//! The backend's faults with integers.

use crate::expression::{Code, Kind, Operand, Value};
use gpu_kiln_ir::Inst;
use spirv::{GlslStd450Op as Math, Op};

pub(super) fn correct<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    match inst.op {
        Op::UConvert | Op::SConvert => widen(code.value(inst.id)?, code.value(inst.arg(0))?),
        Op::ISub => leading_zeros(code.operands(inst, 0)?),
        Op::Select => {
            let operands = code.operands(inst, 0)?;
            rotate(operands).or_else(|| rotate_only_by_zero(operands))
        }
        _ => None,
    }
}

/// Rust extends a number by its own sign, and the backend by that of the result.
fn widen<'c>(result: Value<'c>, source: Value<'c>) -> Option<Value<'c>> {
    let wrong = match source.ty.kind {
        Kind::Signed => Op::UConvert,
        _ => Op::SConvert,
    };
    let is_wrong = source.ty.bits < result.ty.bits && result.made_by(wrong).is_some();
    is_wrong.then(|| source.resize(result.ty.bits).cast(result.ty.kind))
}

/// The backend subtracts the highest set bit of a 32-bit part from the wrong number. That number is
/// an `i32` in an unsigned subtraction, which no Rust code gives.
fn leading_zeros<'c>([last, highest]: [Value<'c>; 2]) -> Option<Value<'c>> {
    if (last.ty.kind, highest.ty.kind) != (Kind::Signed, Kind::Unsigned) {
        return None;
    }
    let [part] = highest.arguments_of(Math::FindUMsb)?;
    let [whole] = part.operands_of(Op::UConvert)?;
    let right = match whole.made_by(Op::ShiftRightLogical) {
        Some(_) if last.is_constant(u32::MAX) => 31,
        _ if whole.ty.bits == 64 && last.is_constant(31) && !is_high_half(whole) => 63,
        _ if whole.ty.bits < 32 && last.is_constant(63 - whole.ty.bits) => whole.ty.bits - 1,
        _ => return None,
    };
    Some(right.like(highest) - highest)
}

/// Rust's own shifts of a 64-bit number have a 64-bit amount.
fn is_high_half(value: Value<'_>) -> bool {
    let shift = value.operands_of(Op::ShiftRightLogical);
    shift.is_some_and(|[_, amount]| amount.is_constant(32))
}

/// The backend rotates every number as if it had 32 bits. It writes
/// `if n & 31 == 0 { x } else { x << (n & 31) | x >> (32 - (n & 31)) }`, with shifts by another type
/// than that of `x`, which no Rust code gives.
fn rotate<'c>([_, x, rotated]: [Value<'c>; 3]) -> Option<Value<'c>> {
    if x.ty.bits == 32 || x.ty.kind != Kind::Unsigned {
        return None;
    }
    let [first, second] = rotated.operands_of(Op::BitwiseOr)?;
    let left = first.operands_of(Op::ShiftLeftLogical);
    let [shifted, masked] = left.or_else(|| first.operands_of(Op::ShiftRightLogical))?;
    let [_, rest] = (second.operands_of(Op::ShiftRightLogical))
        .or_else(|| second.operands_of(Op::ShiftLeftLogical))?;
    let ([n, mask], [width, _]) = (
        masked.operands_of(Op::BitwiseAnd)?,
        rest.operands_of(Op::ISub)?,
    );
    if shifted.id != x.id || n.ty.bits != 32 || !mask.is_constant(31) || !width.is_constant(32) {
        return None;
    }
    let (there, back) = (n & (x.ty.bits - 1), (0.like(n) - n) & (x.ty.bits - 1));
    Some(match left {
        Some(_) => (x << there) | (x >> back),
        None => (x >> there) | (x << back),
    })
}

/// rust-gpu 0.9.0 has the condition the wrong way round, for every width: `if n != 0 { x } else { rotated }`.
/// It shifts by `width - n` with no mask, which no Rust code gives.
fn rotate_only_by_zero<'c>([condition, x, rotated]: [Value<'c>; 3]) -> Option<Value<'c>> {
    let [n, _] = condition.operands_of(Op::INotEqual)?;
    let [first, second] = rotated.operands_of(Op::BitwiseOr)?;
    let shift = |it: Value<'c>| {
        (it.operands_of(Op::ShiftLeftLogical)).or_else(|| it.operands_of(Op::ShiftRightLogical))
    };
    let ([there, amount], [back, rest]) = (shift(first)?, shift(second)?);
    let [_, subtracted] = rest.operands_of(Op::ISub)?;
    let is_rotation = [there.id, back.id] == [x.id; 2] && [amount.id, subtracted.id] == [n.id; 2];
    (is_rotation && n.made_by(Op::BitwiseAnd).is_some()).then(|| x.unless(condition, rotated))
}
