//! Rewrites the switches that naga misreads: it takes every literal to be one word, and lets a case
//! that shares the default's block fall into the next case.

use gpu_kiln_ir::{Block, Id, Inst, Module};
use spirv::Op;
use std::collections::HashMap;

pub(crate) fn rewrite(module: &mut Module) {
    let is_wide = |it: &Inst| it.op == Op::Switch && it.has_wide_cases();
    let mut types = HashMap::new();
    if module.insts().any(is_wide) {
        types = module.value_types();
    }
    module.edit_functions(|module, function| {
        for block in (function.blocks.iter_mut()).filter(|it| it.ends_with(Op::Switch)) {
            if let Some(switch) = block.insts.last().filter(|it| is_wide(it)) {
                let ty = types.get(&switch.arg(0)).copied().unwrap_or_default();
                narrow(module, block, ty);
            }
            if let Some([_, default, cases @ ..]) = block.insts.last().map(|it| &it.args[..]) {
                let kept = cases.chunks_exact(2).filter(|case| case[1] != *default);
                let kept = Vec::from_iter(kept.flatten().copied());
                let last = block.insts.len() - 1;
                block.insts[last].args.splice(2.., kept);
            }
        }
    });
}

/// Switches on the number of the matching case, in place of a selector of the 64-bit type `ty`.
fn narrow(module: &mut Module, block: &mut Block, ty: Id) {
    let ending = block.insts.len() - 1 - usize::from(block.merge().is_some());
    let mut ending = block.insts.split_off(ending);
    let Some(switch) = ending.pop() else { return };
    let (boolean, word) = (module.bool_type(), module.u32_type());
    let mut args = vec![module.u32_constant(0), switch.arg(1)];
    for (number, case) in (1..).zip(switch.args_from(2).chunks_exact(3)) {
        let operands = [switch.arg(0), module.intern(Op::Constant, ty, &case[..2])];
        let matches = module.emit(&mut block.insts, Op::IEqual, boolean, &operands);
        let operands = [matches, module.u32_constant(number), args[0]];
        args[0] = module.emit(&mut block.insts, Op::Select, word, &operands);
        args.extend([number, case[2]]);
    }
    (block.insts).extend(ending.into_iter().chain([Inst::new(Op::Switch, &args)]));
}
