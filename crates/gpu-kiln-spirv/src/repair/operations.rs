//! Rewrites the operations that WGSL lacks, or that naga translates to others.

use crate::expression::{self, Code, Kind, Type, Value};
use crate::{Passes, Result};
use gpu_kiln_ir::ops::MATH_SET;
use gpu_kiln_ir::ops::is_access_chain;
use gpu_kiln_ir::{Id, Inst, Module};
use spirv::{Decoration, GlslStd450Op as Math, Op};
use std::collections::{HashMap, HashSet};

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let types = module.value_types();
    let mut read_only =
        HashSet::<Id>::from_iter(module.decorated(Decoration::NonWritable).into_keys());
    module.edit_insts(|module, inst, before| match inst.op {
        op if is_shift(op) => narrow_amount(module, &types, inst, before),
        op if is_access_chain(op) && read_only.contains(&inst.arg(0)) => {
            read_only.insert(inst.id);
        }
        // WGSL has atomics only in memory that is written. Nothing writes this while the shader runs.
        Op::AtomicLoad if read_only.contains(&inst.arg(0)) => {
            *inst = Inst::with_result(Op::Load, inst.ty, inst.id, &[inst.arg(0)]);
        }
        op if is_sample(op) => {
            round_layer(module, &types, inst, before);
        }
        _ => {}
    });
    expression::rewrite(module, convert_in_halves);
    Ok(())
}

/// WGSL lets a large `u32` round either way, and Chromium's software adapter rounds it twice. Each half is
/// exact, so only their sum rounds.
fn convert_in_halves<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    (inst.op == Op::ConvertUToF).then_some(())?;
    let (integer, float) = (code.value(inst.arg(0))?, code.value(inst.id)?.ty);
    let convert =
        |half: Value<'c>| code.emit(Op::ConvertSToF, float, &[half.cast(Kind::Signed).id]);
    ((integer.ty.bits, float.bits) == (32, 32))
        .then(|| convert(integer >> 16) * 65536.0 + convert(integer & 0xffff))
}

/// WGSL shifts by a `u32` whatever is shifted, and naga does not convert the amount.
fn narrow_amount(
    module: &mut Module,
    types: &HashMap<Id, Id>,
    shift: &mut Inst,
    before: &mut Vec<Inst>,
) {
    let amount = shift.arg(1);
    let ty = types.get(&amount).and_then(|ty| Type::of(module, *ty));
    if let Some(ty) = ty.filter(|it| it.bits != 32) {
        let ty = ty.with(Kind::Unsigned, 32).declare(module);
        shift.args[1] = match module.global_of(Op::Constant, amount).map(|it| it.arg(0)) {
            Some(amount) => module.u32_constant(amount),
            None => module.emit(before, Op::UConvert, ty, &[amount]),
        };
    }
}

/// Vulkan samples the nearest layer of an array, and naga the one below.
fn round_layer(
    module: &mut Module,
    types: &HashMap<Id, Id>,
    sample: &mut Inst,
    before: &mut Vec<Inst>,
) -> Option<()> {
    let image = module.global(module.global(*types.get(&sample.arg(0))?)?.arg(0))?;
    let index = match spirv::Dim::from_u32(image.arg(1))? {
        _ if image.arg(3) == 0 => return None,
        spirv::Dim::Dim1D => 1,
        spirv::Dim::DimCube => 3,
        _ => 2,
    };
    let (coordinate, vector) = (sample.arg(1), *types.get(&sample.arg(1))?);
    let float = module.global_of(Op::TypeVector, vector)?.arg(0);
    let layer = module.emit(before, Op::CompositeExtract, float, &[coordinate, index]);
    let args = [module.add_import(MATH_SET), Math::RoundEven as u32, layer];
    let args = [
        module.emit(before, Op::ExtInst, float, &args),
        coordinate,
        index,
    ];
    sample.args[1] = module.emit(before, Op::CompositeInsert, vector, &args);
    Some(())
}

fn is_sample(op: Op) -> bool {
    let plain = Op::ImageSampleImplicitLod as u32..=Op::ImageSampleDrefExplicitLod as u32;
    plain.contains(&(op as u32)) || matches!(op, Op::ImageGather | Op::ImageDrefGather)
}

pub(super) fn is_shift(op: Op) -> bool {
    matches!(
        op,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic
    )
}
