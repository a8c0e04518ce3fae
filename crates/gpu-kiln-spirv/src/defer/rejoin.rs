//! Leads each path that ends in a panic back to the path beside it.

use crate::copy::Attachments;
use gpu_kiln_ir::{Block, Function, Id, Inst, Module, reachable};
use spirv::Op;
use std::collections::{HashMap, HashSet};

/// Rewrites a function whose `panicking` blocks may panic. Returns whether it always does: it then
/// returns an undefined value, and its caller is treated as a panic in turn.
pub(super) fn run(
    module: &mut Module,
    attachments: &mut Attachments,
    function: &mut Function,
    panicking: &HashSet<Id>,
    is_collective: impl Fn(&Inst) -> bool,
) -> bool {
    let Some(first) = function.blocks.first().filter(|_| !panicking.is_empty()) else {
        return false;
    };
    let first = first.label;
    function.blocks = reached_from(&function.blocks, first);
    let dead_ends = dead_ends(&function.blocks, is_collective);
    let panics = |blocks: &[Block]| blocks.iter().any(|it| panicking.contains(&it.label));
    if dead_ends.contains(&first) {
        let result = function.def.ty;
        let leave = match module.global(result).map(|ty| ty.op) {
            Some(Op::TypeVoid) => Inst::new(Op::Return, &[]),
            _ => Inst::new(Op::ReturnValue, &[module.intern(Op::Undef, result, &[])]),
        };
        end_with(&mut function.blocks, &leave);
        drop_stale_phi_sources(&mut function.blocks);
        return panics(&function.blocks);
    }

    let (ends, rest): (Vec<Block>, Vec<Block>) =
        (function.blocks.drain(..)).partition(|block| dead_ends.contains(&block.label));
    // For each block and successor, the block that now lies between them.
    let mut joins = HashMap::new();
    for mut block in rest {
        let mut successors = block.successors();
        let onward = successors.iter().find(|it| !dead_ends.contains(it));
        let (Some(&onward), join) = (onward, module.new_id()) else {
            function.blocks.push(block);
            continue;
        };
        successors.retain(|successor| dead_ends.contains(successor));
        successors.sort_unstable();
        successors.dedup();
        let (mut targets, mut added) = (HashMap::new(), Vec::new());
        for successor in successors {
            // Several checks may share one panic, and each goes on in another place.
            let mut arm = reached_from(&ends, successor);
            let start = arm.iter().position(|block| block.label == successor);
            if let Some(start) = start.filter(|_| panics(&arm)) {
                let results = arm.iter_mut().flat_map(Block::results_mut);
                let new_ids = attachments.renumber(module, results);
                (arm.iter_mut().flat_map(|it| &mut it.insts)).for_each(|it| it.rename(&new_ids));
                end_with(&mut arm, &Inst::new(Op::Branch, &[join]));
                targets.extend([(successor, arm[start].label), (onward, join)]);
                added.extend(arm);
            }
        }
        if let Some(last) = block.insts.last_mut().filter(|_| !added.is_empty()) {
            last.rename(&targets);
            joins.insert((block.label, onward), join);
            added.push(Block {
                label: join,
                insts: vec![Inst::new(Op::Branch, &[onward])],
            });
        }
        function.blocks.push(block);
        function.blocks.extend(added);
    }
    function.blocks.extend(ends);
    for block in &mut function.blocks {
        let label = block.label;
        for phi in block.phis_mut() {
            phi.map_operands(|id| joins.get(&(id, label)).copied().unwrap_or(id));
        }
    }
    function.blocks = reached_from(&function.blocks, first);
    drop_stale_phi_sources(&mut function.blocks);
    false
}

/// The blocks from which no path returns. A loop that has a collective operation is never among them,
/// since a thread that panics in it must stay in it.
fn dead_ends(blocks: &[Block], is_collective: impl Fn(&Inst) -> bool) -> HashSet<Id> {
    let doomed = ending_in_unreachable(blocks);
    let mut sources = HashMap::<Id, Vec<Id>>::new();
    for block in blocks {
        (block.successors().into_iter())
            .for_each(|to| sources.entry(to).or_default().push(block.label));
    }
    let goes_on = |block: &&Block| {
        !doomed.contains(&block.label)
            && (block.successors().is_empty() || block.insts.iter().any(&is_collective))
    };
    let ends = blocks.iter().filter(goes_on).map(|it| it.label);
    let live = reachable(ends, |to| sources.get(&to).into_iter().flatten().copied());
    &HashSet::from_iter(blocks.iter().map(|it| it.label)) - &live.collect()
}

/// The blocks from which every path ends in `OpUnreachable`, without a loop.
fn ending_in_unreachable(blocks: &[Block]) -> HashSet<Id> {
    let successors: Vec<Vec<Id>> = blocks.iter().map(Block::successors).collect();
    let mut found = HashSet::new();
    loop {
        let before = found.len();
        for (block, next) in blocks.iter().zip(&successors).rev() {
            let is_end = !next.is_empty() && next.iter().all(|it| found.contains(it));
            if is_end || block.ends_with(Op::Unreachable) {
                found.insert(block.label);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

/// The blocks that can be reached from `start`, in their order.
fn reached_from(blocks: &[Block], start: Id) -> Vec<Block> {
    let by_label: HashMap<Id, &Block> = blocks.iter().map(|it| (it.label, it)).collect();
    let next = |label| {
        by_label
            .get(&label)
            .map_or(Vec::new(), |it| it.successors())
    };
    let seen: HashSet<Id> = reachable([start], next).collect();
    let reached = blocks.iter().filter(|block| seen.contains(&block.label));
    reached.cloned().collect()
}

fn end_with(blocks: &mut [Block], terminator: &Inst) {
    let last = blocks.iter_mut().filter_map(|it| it.insts.last_mut());
    (last.filter(|inst| inst.op == Op::Unreachable)).for_each(|inst| inst.clone_from(terminator));
}

fn drop_stale_phi_sources(blocks: &mut [Block]) {
    let edges: HashSet<(Id, Id)> = (blocks.iter())
        .flat_map(|from| from.successors().into_iter().map(|to| (from.label, to)))
        .collect();
    for block in blocks {
        let label = block.label;
        block.retain_phi_sources(|from| edges.contains(&(from, label)));
    }
}
