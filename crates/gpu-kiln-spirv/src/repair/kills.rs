//! Makes a fragment that has been killed leave its loops.
//!
//! `OpKill` ends the invocation, but naga writes it as WGSL's `discard`, after which the invocation runs
//! on to help its neighbours with derivatives. A loop that only the kill would end then never does.

use crate::flow::Structure;
use crate::{Passes, Result};
use gpu_kiln_ir::{Block, Function, Id, Inst, Module, Section};
use spirv::{Op, StorageClass};
use std::collections::HashSet;

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    if !module.insts().any(|it| it.op == Op::Kill) {
        return Ok(());
    }
    let entries = module.section(Section::EntryPoints).iter();
    let trees = Vec::from_iter(entries.map(|entry| module.call_tree(entry.arg(1))));
    let is_affected = |tree: &&Vec<&Function>| {
        let blocks = || tree.iter().flat_map(|it| &it.blocks);
        blocks().any(|it| it.ends_with(Op::Kill)) && blocks().any(Block::is_loop_header)
    };
    let mut changed = Vec::from_iter(trees.iter().filter(is_affected).flatten());
    changed.retain(|it| (it.insts()).any(|inst| matches!(inst.op, Op::Kill | Op::LoopMerge)));
    let changed = HashSet::<Id>::from_iter(changed.iter().map(|it| it.def.id));
    if changed.is_empty() {
        return Ok(());
    }
    let uses_flag = |tree: &Vec<&Function>| tree.iter().any(|it| changed.contains(&it.def.id));
    let users = Vec::from_iter(trees.iter().map(uses_flag));

    let (boolean, class) = (module.bool_type(), StorageClass::Private as u32);
    let pointer = module.intern(Op::TypePointer, 0, &[class, boolean]);
    let [no, yes] = [Op::ConstantFalse, Op::ConstantTrue].map(|op| module.intern(op, boolean, &[]));
    let killed = module.add_global(Op::Variable, pointer, &[class, no]);
    // Only from version 1.4 does an entry point list its private variables.
    if module.version() >= (1, 4) {
        module.edit(Section::EntryPoints, |all| {
            let users = all.iter_mut().zip(users).filter(|(_, is_user)| *is_user);
            users.for_each(|(entry, _)| entry.args.push(killed));
        });
    }
    module.edit_functions(|module, function| {
        if changed.contains(&function.def.id) {
            leave_loops(module, function, killed);
            for block in (function.blocks.iter_mut()).filter(|it| it.ends_with(Op::Kill)) {
                let last = block.insts.len() - 1;
                (block.insts).insert(last, Inst::new(Op::Store, &[killed, yes]));
            }
        }
    });
    Ok(())
}

/// Takes no back edge once the variable `killed` is set.
fn leave_loops(module: &mut Module, function: &mut Function, killed: Id) {
    let (structure, boolean) = (Structure::of(function), module.bool_type());
    for from in 0..function.blocks.len() {
        let Some((header, after)) = structure.loop_repeated_by(function, from) else {
            continue;
        };
        let [header, after] = [header, after].map(|index| function.blocks[index].label);
        let block = &mut function.blocks[from];
        let ending = block.insts.len() - 1 - usize::from(block.merge().is_some());
        let mut ending = block.insts.split_off(ending);
        let mut emit = |op, args: &[Id]| module.emit(&mut block.insts, op, boolean, args);
        let mut leaves = emit(Op::Load, &[killed]);
        if let Some(branch) = ending.pop().filter(|it| it.op == Op::BranchConditional) {
            let is_last = match branch.arg(1) == header {
                true => emit(Op::LogicalNot, &[branch.arg(0)]),
                false => branch.arg(0),
            };
            leaves = emit(Op::LogicalOr, &[is_last, leaves]);
        }
        ending.push(Inst::new(Op::BranchConditional, &[leaves, after, header]));
        block.insts.extend(ending);
    }
}
