//! Replaces a constant index that is out of bounds with 0. WGSL refuses one even where only a thread
//! that has panicked can reach it.

use crate::{Passes, Result};
use gpu_kiln_ir::ops::is_access_chain;
use gpu_kiln_ir::{Id, Module};
use spirv::Op;

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let types = module.value_types();
    module.edit_insts(|module, chain, _| {
        if !is_access_chain(chain.op) {
            return;
        }
        let pointer = types.get(&chain.arg(0));
        let mut current = pointer.and_then(|ty| Some(module.pointee(*ty)?.id));
        for index in chain.args.iter_mut().skip(1) {
            let value_of = |id: Id| module.global_of(Op::Constant, id).map(|it| it.arg(0));
            let (Some(ty), value) = (current.and_then(|ty| module.global(ty)), value_of(*index))
            else {
                break;
            };
            let (element, length) = match ty.op {
                Op::TypeStruct => (ty.arg(value.unwrap_or_default() as usize), None),
                Op::TypeArray => (ty.arg(0), value_of(ty.arg(1))),
                Op::TypeVector | Op::TypeMatrix => (ty.arg(0), Some(ty.arg(1))),
                _ => (ty.arg(0), None),
            };
            if length.is_some() && value >= length {
                *index = module.u32_constant(0);
            }
            current = Some(element);
        }
    });
    Ok(())
}
