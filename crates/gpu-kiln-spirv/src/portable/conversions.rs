//! Keeps a driver from skipping the rounding in `x as f32 as u32`.
//!
//! Mesa drops two such conversions that follow each other. Here the float is first limited to the range
//! of the integer, outside which the conversion is undefined anyway.

use crate::expression::{Code, Kind, Value};
use gpu_kiln_ir::Inst;
use spirv::{GlslStd450Op as Math, Op};

pub(super) fn concerns(op: Op) -> bool {
    matches!(op, Op::ConvertFToU | Op::ConvertFToS)
}

pub(super) fn rewrite<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    concerns(inst.op).then_some(())?;
    let (float, integer) = (code.value(inst.arg(0))?, code.value(inst.id)?.ty);
    let is_limited = float.arguments_of::<2>(Math::FMin).is_some();
    if is_limited || float.ty.bits < 32 || integer.bits < float.ty.bits {
        return None;
    }
    let beyond = 2.0_f64.powi((integer.bits - u32::from(integer.kind == Kind::Signed)) as i32);
    let highest = match float.ty.bits {
        32 => (beyond as f32).next_down().to_bits().into(),
        _ => beyond.next_down().to_bits(),
    };
    let limited = float.call(Math::FMin, &[code.constant(float.ty, highest)]);
    Some(code.emit(inst.op, integer, &[limited.id]))
}
