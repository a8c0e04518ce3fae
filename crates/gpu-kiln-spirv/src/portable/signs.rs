//! Makes the sign of each integer operation follow from its types too.
//!
//! In SPIR-V the opcode says whether a number is signed, and in naga the type does.

use crate::expression::{Code, Kind, Value};
use gpu_kiln_ir::Inst;
use spirv::{GlslStd450Op as Math, Op};
use std::ops::Range;

pub(super) fn concerns(op: Op) -> bool {
    sign_of(op).is_some() || matches!(op, Op::SRem | Op::SMod | Op::ExtInst)
}

pub(super) fn rewrite<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    if matches!(inst.op, Op::SRem | Op::SMod) {
        return remainder(code, inst);
    }
    let (kind, positions) = sign_of(inst.op).or_else(|| sign_of_call(code.math(inst)?, inst))?;
    let result = code.value(inst.id)?.ty;
    let kind = kind.unwrap_or(result.kind);
    let operands = (positions.clone()).map(|position| code.value(inst.arg(position)));
    let operands: Vec<Value<'c>> = operands.collect::<Option<_>>()?;
    let is_narrowing = matches!(inst.op, Op::SConvert | Op::UConvert)
        && operands.iter().all(|it| it.ty.bits > result.bits);
    let mut types = operands.iter().map(|it| it.ty).chain([result]);
    if is_narrowing || types.all(|it| it.kind == kind || !it.is_integer()) {
        return None;
    }
    let mut args = inst.args.clone();
    for (position, operand) in positions.zip(operands) {
        *args.get_mut(position)? = operand.cast(kind).id;
    }
    let own = if result.is_integer() {
        kind
    } else {
        result.kind
    };
    Some((code.emit(inst.op, result.with(own, result.bits), &args)).cast(result.kind))
}

/// The sign that an operation gives to its result and to the arguments at these positions. naga gives
/// one that has none the type of its first operand, which must then be that of its result.
fn sign_of(op: Op) -> Option<(Option<Kind>, Range<usize>)> {
    use Op::*;
    let (signed, unsigned) = (Some(Kind::Signed), Some(Kind::Unsigned));
    Some(match op {
        ShiftRightArithmetic | SConvert | ConvertSToF | BitFieldSExtract => (signed, 0..1),
        ShiftRightLogical | UConvert | ConvertUToF | BitFieldUExtract => (unsigned, 0..1),
        ShiftLeftLogical | BitCount => (None, 0..1),
        SDiv => (signed, 0..2),
        ConvertFToS => (signed, 0..0),
        GroupNonUniformSMin | GroupNonUniformSMax => (signed, 2..3),
        GroupNonUniformUMin | GroupNonUniformUMax => (unsigned, 2..3),
        _ => return None,
    })
}

/// The same for a function of `GLSL.std.450`.
fn sign_of_call(function: Math, call: &Inst) -> Option<(Option<Kind>, Range<usize>)> {
    use Math::*;
    let kind = match function {
        SAbs | SSign | SMin | SMax | SClamp | FindSMsb => Some(Kind::Signed),
        UMin | UMax | UClamp | FindUMsb => Some(Kind::Unsigned),
        FindILsb => None,
        _ => return None,
    };
    Some((kind, 2..call.args.len()))
}

/// Vulkan leaves a signed remainder undefined for a negative operand, and NVIDIA's driver computes
/// that of unsigned numbers. A division is defined.
fn remainder<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    let kind = code.value(inst.id)?.ty.kind;
    let [a, b] = code.operands(inst, 0)?.map(|it| it.cast(Kind::Signed));
    let mut rest = a - a / b * b;
    if inst.op == Op::SMod {
        rest = rest.unless((rest ^ b).lt(0) & !rest.eq(0), rest + b);
    }
    Some(rest.cast(kind))
}
