//! Keeps the backend's linker from mixing up the variables of a loop.
//!
//! The linker drops each phi of a loop that no round changes, and renumbers the others. For a value that
//! leaves a loop with several exits it does that twice, so the code after the loop reads another
//! variable. So this pass prevents such phis, which have two causes:
//!
//! - A loop starts where two paths join. It gets a block before it, in which they do.
//! - A variable is given its own value. That value goes through an `OpCopyObject`.
//!
//! spirv-opt removes both again.

use super::copies;
use crate::{Passes, Result};
use gpu_kiln_ir::{Binary, Block, Function, Id, Inst, Module, reachable};
use spirv::Op;
use std::collections::{BTreeMap, HashMap, HashSet};

pub(crate) fn applies(_: &Passes, slice: &Binary<'_>) -> bool {
    (slice.instructions()).any(|it| it.is(Op::BranchConditional) || it.is(Op::Switch))
}

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let mut with_loops = Vec::new();
    module.edit_functions(|module, function| {
        if separate_edges(module, function) {
            with_loops.push(function.def.id);
        }
    });
    let functions = module.functions_by_id();
    let callees = |id| functions.get(&id).into_iter().flat_map(|it| it.callees());
    let repeated = HashSet::from_iter(reachable(with_loops, callees));
    copies::renew(module, &repeated);
    Ok(())
}

/// Gives each loop one way in. Returns whether the function has a loop.
///
/// Cases of a switch that share a block with other code get one way in too. The linker would give its phis
/// the switch twice, and then refuse them.
fn separate_edges(module: &mut Module, function: &mut Function) -> bool {
    let (mut sources, back_edges) = (BTreeMap::<Id, Vec<Id>>::new(), back_edges(function));
    for block in &function.blocks {
        (block.successors().into_iter())
            .for_each(|to| sources.entry(to).or_default().push(block.label));
    }
    for (to, all) in sources.into_iter().filter(|(_, all)| all.len() > 2) {
        let (back, forward): (Vec<Id>, Vec<Id>) = all
            .iter()
            .partition(|from| back_edges.contains(&(**from, to)));
        let is_shared = |own: &&[Id]| own.len() > 1 && own.len() < all.len();
        let mut target = to;
        if !back.is_empty() && forward.len() > 1 {
            target = lead_through(module, function, &forward, to);
        }
        for own in all.chunk_by(|a, b| a == b).filter(is_shared) {
            lead_through(
                module,
                function,
                own,
                if back.contains(&own[0]) { to } else { target },
            );
        }
    }
    !back_edges.is_empty()
}

/// Makes the blocks `sources` reach `to` through a new block, and returns that.
fn lead_through(module: &mut Module, function: &mut Function, sources: &[Id], to: Id) -> Id {
    let blocks = &mut function.blocks;
    // Only `asm!` has a phi before the link.
    let has_phi = |block: &Block| block.insts.iter().any(|it| it.op == Op::Phi);
    let Some(position) = blocks.iter().position(|it| it.label == to && !has_phi(it)) else {
        return to;
    };
    let label = module.new_id();
    let branches = blocks.iter_mut().filter(|it| sources.contains(&it.label));
    (branches.filter_map(|it| it.insts.last_mut())).for_each(|it| it.rename(&[(to, label)].into()));
    let insts = vec![Inst::new(Op::Branch, &[to])];
    blocks.insert(position.max(1), Block { label, insts });
    label
}

/// The branches to a block that a depth-first walk has not yet left.
fn back_edges(function: &Function) -> HashSet<(Id, Id)> {
    let blocks = function.blocks.iter();
    let mut unseen =
        HashMap::<Id, Vec<Id>>::from_iter(blocks.map(|it| (it.label, it.successors())));
    let first = function
        .blocks
        .first()
        .and_then(|it| unseen.remove_entry(&it.label));
    let (mut path, mut open, mut found) = (Vec::from_iter(first), HashSet::new(), HashSet::new());
    while let Some((from, next)) = path.last_mut() {
        open.insert(*from);
        match next.pop() {
            Some(to) if open.contains(&to) => drop(found.insert((*from, to))),
            Some(to) => path.extend(unseen.remove_entry(&to)),
            None => {
                open.remove(from);
                path.pop();
            }
        }
    }
    found
}
