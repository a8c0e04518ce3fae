//! Functions and their blocks.

use super::{Id, Inst};
use spirv::Op;

#[derive(Clone, Debug)]
pub(crate) struct Function {
    /// Its `OpFunction`.
    pub def: Inst,
    pub params: Vec<Inst>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub label: Id,
    /// All after the label: phis first, and last the merge instruction and the terminator.
    pub insts: Vec<Inst>,
}

impl Function {
    pub(crate) fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub(crate) fn insts_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.blocks.iter_mut().flat_map(|block| &mut block.insts)
    }

    /// The functions that it calls, with repeats.
    pub(crate) fn callees(&self) -> impl Iterator<Item = Id> {
        let calls = self.insts().filter(|inst| inst.op == Op::FunctionCall);
        calls.map(|call| call.arg(0))
    }

    /// Inserts instructions at its start, after its variables.
    pub(crate) fn prepend(&mut self, insts: Vec<Inst>) {
        if let Some(first) = self.blocks.first_mut() {
            let last_variable = first.insts.iter().rposition(|it| it.op == Op::Variable);
            let start = last_variable.map_or(0, |index| index + 1);
            first.insts.splice(start..start, insts);
        }
    }
}

impl Block {
    /// The blocks that its terminator may branch to.
    pub(crate) fn successors(&self) -> Vec<Id> {
        match self.insts.last() {
            Some(last) if last.op == Op::Branch => vec![last.arg(0)],
            Some(last) if matches!(last.op, Op::BranchConditional | Op::Switch) => {
                last.operands().skip(1).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The value that its terminator chooses by.
    pub(crate) fn condition(&self) -> Option<Id> {
        let last = self.insts.last()?;
        matches!(last.op, Op::BranchConditional | Op::Switch).then(|| last.arg(0))
    }

    /// Its `OpSelectionMerge` or `OpLoopMerge`.
    pub(crate) fn merge(&self) -> Option<&Inst> {
        let before_last = self.insts.iter().nth_back(1);
        before_last.filter(|inst| matches!(inst.op, Op::SelectionMerge | Op::LoopMerge))
    }

    pub(crate) fn is_loop_header(&self) -> bool {
        self.merge().is_some_and(|merge| merge.op == Op::LoopMerge)
    }

    /// Removes from its phis the values that come from any other block than those that `keep`.
    pub(crate) fn retain_phi_sources(&mut self, keep: impl Fn(Id) -> bool) {
        for phi in self.phis_mut() {
            let kept = phi.args.chunks_exact(2).filter(|pair| keep(pair[1]));
            phi.args = kept.flatten().copied().collect();
        }
    }

    pub(crate) fn ends_with(&self, op: Op) -> bool {
        self.insts.last().is_some_and(|last| last.op == op)
    }

    pub(crate) fn phis_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.insts.iter_mut().filter(|inst| inst.op == Op::Phi)
    }
}
