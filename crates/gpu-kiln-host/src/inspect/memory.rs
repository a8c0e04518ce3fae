//! The local and workgroup memory of an entry point.

use super::{Cost, Origin};
use gpu_kiln_ir::{Id, Inst, Module};
use spirv::{Op, StorageClass};
use std::collections::{BTreeMap, HashMap};

/// Adds each variable's size to the line that first uses it.
pub(super) fn add_variables(
    module: &Module,
    code: &[(&Inst, Origin)],
    lines: &mut BTreeMap<Origin, Cost>,
) {
    let variables = module.insts().filter(|it| it.op == Op::Variable);
    let mut unseen = HashMap::<_, _>::from_iter(variables.map(|it| (it.id, it)));
    for (inst, origin) in code {
        for variable in inst.operands().filter_map(|id| unseen.remove(&id)) {
            let bytes = module
                .pointee(variable.ty)
                .map_or(0, |it| size(module, it.id));
            match StorageClass::from_u32(variable.arg(0)) {
                Some(StorageClass::Function | StorageClass::Private) => {
                    lines.entry(origin.clone()).or_default().local_bytes += bytes
                }
                Some(StorageClass::Workgroup) => {
                    lines.entry(origin.clone()).or_default().workgroup_bytes += bytes
                }
                _ => {}
            }
        }
    }
}

/// The bytes of a type's numbers. The driver decides on padding.
fn size(module: &Module, ty: Id) -> u64 {
    let Some(ty) = module.global(ty) else {
        return 0;
    };
    let times = |count: u32| size(module, ty.arg(0)).saturating_mul(count.into());
    match ty.op {
        Op::TypeBool => 4,
        Op::TypeInt | Op::TypeFloat => (ty.arg(0) / 8).into(),
        Op::TypeVector | Op::TypeMatrix => times(ty.arg(1)),
        Op::TypeArray => times(module.global(ty.arg(1)).map_or(0, |it| it.arg(0))),
        Op::TypeStruct => ty.args.iter().map(|it| size(module, *it)).sum(),
        _ => 0,
    }
}
