//! Leaves only the float comparisons that are false for a NaN. naga takes each of the others for one
//! of those, and gives `!=` a meaning that depends on where it runs.

use crate::expression::{Code, Value};
use gpu_kiln_ir::Inst;
use spirv::Op;

pub(super) fn concerns(op: Op) -> bool {
    (Op::FOrdEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(op as u32))
}

pub(super) fn rewrite<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    concerns(inst.op).then_some(())?;
    let [a, b] = code.operands(inst, 0)?;
    Some(match inst.op {
        Op::FUnordNotEqual if a.id == b.id => a.is_nan(),
        Op::FOrdEqual if a.id == b.id => !a.is_nan(),
        Op::FUnordNotEqual => !a.eq(b),
        Op::FOrdNotEqual => a.lt(b) | a.gt(b),
        Op::FUnordEqual => !(a.lt(b) | a.gt(b)),
        Op::FUnordLessThan => !a.ge(b),
        Op::FUnordLessThanEqual => !a.gt(b),
        Op::FUnordGreaterThan => !a.le(b),
        Op::FUnordGreaterThanEqual => !a.lt(b),
        _ => return None,
    })
}
