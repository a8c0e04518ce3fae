//! Leaves only the float comparisons that are false for a NaN. naga takes each of the others for one
//! of those, and gives `!=` a meaning that depends on where it runs.
//!
//! `is_finite` and `is_infinite` become tests of the bits, because a driver may assume that no float is infinite.

use crate::expression::{Code, INFINITY, SIGN, Value};
use gpu_kiln_ir::Inst;
use spirv::{GlslStd450Op as Math, Op};

pub(super) fn concerns(op: Op) -> bool {
    (Op::FOrdEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(op as u32))
}

pub(super) fn rewrite<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    concerns(inst.op).then_some(())?;
    let [a, b] = code.operands(inst, 0)?;
    let infinity = [INFINITY, INFINITY | SIGN]
        .into_iter()
        .find(|it| b.is_constant(*it));
    match (inst.op, infinity, a.arguments_of(Math::FAbs)) {
        (Op::FOrdLessThan, Some(INFINITY), Some([a])) => Some((a.bits() & !SIGN).lt(INFINITY)),
        (Op::FOrdEqual, Some(bits), _) => Some(a.bits().eq(bits)),
        (Op::FUnordNotEqual, Some(bits), _) => Some(!a.bits().eq(bits)),
        // The bits of an `f64` would need `Int64`. Mesa gets it wrong only where spirv-opt left a constant.
        (Op::FOrdLessThan, _, Some([a])) => {
            let is_less = a.f64_constant()?.abs() < b.f64_constant()?;
            Some(code.boolean(is_less))
        }
        (op, ..) => ordered(op, a, b),
    }
}

fn ordered<'c>(op: Op, a: Value<'c>, b: Value<'c>) -> Option<Value<'c>> {
    Some(match op {
        Op::FUnordNotEqual if a.id == b.id => a.is_nan(),
        Op::FOrdEqual if a.id == b.id => !a.is_nan(),
        Op::FUnordNotEqual => !a.eq(b),
        Op::FOrdNotEqual => a.lt(b) | a.gt(b),
        Op::FUnordEqual => !(a.lt(b) | a.gt(b)),
        // This is in each cast to an unsigned integer. A driver takes `x.abs() >= 0.0` to be true.
        Op::FUnordLessThan if b.is_constant(0) || b.f64_constant() == Some(0.0) => {
            a.lt(b) | a.is_nan()
        }
        Op::FUnordLessThan => !a.ge(b),
        Op::FUnordLessThanEqual => !a.gt(b),
        Op::FUnordGreaterThan => !a.le(b),
        Op::FUnordGreaterThanEqual => !a.lt(b),
        _ => return None,
    })
}
