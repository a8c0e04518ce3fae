//! Turns a switch into a chain of `if`s, if a loop is left from inside it.
//!
//! naga writes that branch as `break`, which leaves only the switch. spirv-opt makes such a branch of
//! each `return` or panic in a `match` in a loop.

use crate::flow::Structure;
use gpu_kiln_ir::{Block, Function, Id, Inst, Module, reachable};
use spirv::Op;
use std::collections::HashMap;

pub(super) fn rewrite(module: &mut Module) {
    let has_both = |function: &Function| {
        let has = |op| function.insts().any(|it| it.op == op);
        has(Op::Switch) && has(Op::LoopMerge)
    };
    if !module.functions.iter().any(has_both) {
        return;
    }
    let types = module.value_types();
    module.edit_functions(|module, function| {
        while has_both(function) {
            let structure = Structure::of(function);
            let mut switches = structure.switches_left_by_loops(function).into_iter();
            let Some(switch) = switches.find_map(|it| Switch::of(function, &structure, it)) else {
                break;
            };
            switch.unfold(module, function, &types);
        }
    });
}

/// The cases that share a block, or the default.
struct Arm {
    literals: Vec<u32>,
    target: Id,
    /// Its blocks that branch to the switch's merge block.
    exits: Vec<Id>,
}

struct Switch {
    header: usize,
    merge: usize,
    /// The default is the last.
    arms: Vec<Arm>,
}

impl Switch {
    /// `None` for a switch that `if`s cannot express: a case falls into another, or breaks from inside
    /// another construct.
    fn of(function: &Function, structure: &Structure, header: usize) -> Option<Self> {
        let blocks = &function.blocks;
        let index_of = |label: Id| blocks.iter().position(|it| it.label == label);
        let (switch, merge) = (
            blocks[header].insts.last()?,
            index_of(blocks[header].merge()?.arg(0))?,
        );
        let mut cases: Vec<(Id, Vec<u32>)> = Vec::new();
        for case in switch.args_from(2).chunks_exact(2) {
            match cases.iter_mut().find(|(target, _)| *target == case[1]) {
                Some((_, literals)) => literals.push(case[0]),
                None => cases.push((case[1], vec![case[0]])),
            }
        }
        let is_inside = |block: &usize| structure.around(*block).skip(1).any(|it| it == header);
        let arm = |(target, literals): (Id, Vec<u32>)| {
            let first = Some(index_of(target)?).filter(is_inside);
            let next = |block: usize| {
                structure.successors[block]
                    .iter()
                    .copied()
                    .filter(is_inside)
            };
            let exits =
                reachable(first, next).filter(|it| structure.successors[*it].contains(&merge));
            let exits = Vec::from_iter(exits);
            let is_own =
                |it: &usize| structure.parent[*it] == Some(header) && blocks[*it].merge().is_none();
            let is_entered_once = first.is_none_or(|to| {
                (structure.predecessors[to].iter())
                    .all(|from| *from == header || structure.is_back_edge(*from, to))
            });
            let labels = exits.iter().map(|it| blocks[*it].label).collect();
            (is_entered_once && exits.iter().all(is_own)).then_some(Arm {
                literals,
                target,
                exits: labels,
            })
        };
        let arms = cases
            .into_iter()
            .chain([(switch.arg(1), Vec::new())])
            .map(arm);
        Some(Self {
            header,
            merge,
            arms: arms.collect::<Option<_>>()?,
        })
    }

    /// Builds the chain from its innermost `else` outwards. Each `if` needs a merge block of its own.
    fn unfold(self, module: &mut Module, function: &mut Function, types: &HashMap<Id, Id>) {
        let blocks = &mut function.blocks;
        let (header, end) = (blocks[self.header].label, blocks[self.merge].label);
        let kept = blocks[self.header].insts.len() - 2;
        let selector = blocks[self.header].insts.split_off(kept)[1].arg(0);
        let ty = types
            .get(&selector)
            .copied()
            .unwrap_or_else(|| module.u32_type());
        let (mut tests, mut merges) = (Vec::new(), Vec::<Block>::new());
        // Where the chain so far starts, and its blocks that branch to `end`.
        let (mut start, mut exits) = (None, Vec::new());
        for (index, arm) in self.arms.iter().enumerate().rev() {
            let own = module.new_id();
            tests.push(Block {
                label: own,
                insts: vec![Inst::new(Op::Branch, &[arm.target])],
            });
            for block in blocks.iter_mut().filter(|it| it.label == arm.target) {
                for phi in block.phis_mut() {
                    let mut sources = phi.args.chunks_exact(2);
                    let value = sources.find(|it| it[1] == header).map(|it| it[0]);
                    phi.args
                        .extend(value.into_iter().flat_map(|value| [value, own]));
                }
            }
            exits.extend((arm.target == end).then_some(own).iter().chain(&arm.exits));
            let Some(otherwise) = start.replace(own) else {
                continue;
            };

            let (label, merge) = (
                module.new_id(),
                if index == 0 { end } else { module.new_id() },
            );
            let mut insts = Vec::new();
            let condition = matches_any(module, &mut insts, (selector, ty), &arm.literals);
            insts.push(Inst::new(Op::SelectionMerge, &[merge, 0]));
            insts.push(Inst::new(
                Op::BranchConditional,
                &[condition, own, otherwise],
            ));
            tests.push(Block { label, insts });
            start = Some(label);
            if merge != end {
                let all = blocks.iter_mut().chain(&mut tests).chain(&mut merges);
                for block in all.filter(|it| exits.contains(&it.label)) {
                    (block.insts.last_mut().into_iter())
                        .for_each(|it| it.rename(&[(end, merge)].into()));
                }
                merges.push(join(module, &mut blocks[self.merge], merge, &exits));
                exits = Vec::from_iter((!exits.is_empty()).then_some(merge));
            }
        }
        for block in
            (blocks.iter_mut()).filter(|it| self.arms.iter().any(|arm| arm.target == it.label))
        {
            block.retain_phi_sources(|from| from != header);
        }
        (blocks[self.header].insts).push(Inst::new(Op::Branch, start.as_slice()));
        blocks.splice(self.merge..self.merge, merges);
        blocks.splice(self.header + 1..self.header + 1, tests.into_iter().rev());
    }
}

/// Whether a value, which comes with its type, is among `literals`.
fn matches_any(
    module: &mut Module,
    insts: &mut Vec<Inst>,
    (value, ty): (Id, Id),
    literals: &[u32],
) -> Id {
    let boolean = module.bool_type();
    let mut any = None;
    for literal in literals {
        let operands = [value, module.intern(Op::Constant, ty, &[*literal])];
        let own = module.emit(insts, Op::IEqual, boolean, &operands);
        any = Some(any.map_or(own, |any| {
            module.emit(insts, Op::LogicalOr, boolean, &[any, own])
        }));
    }
    any.unwrap_or_default()
}

/// A block through which `sources` now reach `end`, and their values its phis.
fn join(module: &mut Module, end: &mut Block, label: Id, sources: &[Id]) -> Block {
    if sources.is_empty() {
        return Block {
            label,
            insts: vec![Inst::new(Op::Unreachable, &[])],
        };
    }
    let mut insts = Vec::new();
    for phi in end.phis_mut() {
        let (moved, kept): (Vec<&[Id]>, Vec<&[Id]>) =
            (phi.args.chunks_exact(2)).partition(|it| sources.contains(&it[1]));
        let value = module.emit(&mut insts, Op::Phi, phi.ty, &moved.concat());
        phi.args = [kept.concat(), vec![value, label]].concat();
    }
    insts.push(Inst::new(Op::Branch, &[end.label]));
    Block { label, insts }
}
