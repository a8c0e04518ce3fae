//! Functions and their blocks.

use super::{Id, Inst};
use spirv::Op;

/// A function. One without blocks is imported, or was not read.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its `OpFunction`.
    pub def: Inst,
    /// Its `OpFunctionParameter`s.
    pub params: Vec<Inst>,
    /// It starts in the first.
    pub blocks: Vec<Block>,
}

/// Instructions that run one after the other.
#[derive(Clone, Debug)]
pub struct Block {
    /// The id that branches name it by.
    pub label: Id,
    /// All after the label: phis first, and last the merge instruction and the terminator.
    pub insts: Vec<Inst>,
}

impl Function {
    /// The instructions of all its blocks.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// The same, to change.
    pub fn insts_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.blocks.iter_mut().flat_map(|block| &mut block.insts)
    }

    /// Each id that it defines, in order.
    pub fn results_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        let head = [&mut self.def].into_iter().chain(&mut self.params);
        (head.map(|inst| &mut inst.id)).chain(self.blocks.iter_mut().flat_map(Block::results_mut))
    }

    /// The functions that it calls, with repeats.
    pub fn callees(&self) -> impl Iterator<Item = Id> {
        let calls = self.insts().filter(|inst| inst.op == Op::FunctionCall);
        calls.map(|call| call.arg(0))
    }

    /// Inserts instructions at its start, after its variables.
    pub fn prepend(&mut self, insts: Vec<Inst>) {
        if let Some(first) = self.blocks.first_mut() {
            let last_variable = first.insts.iter().rposition(|it| it.op == Op::Variable);
            let start = last_variable.map_or(0, |index| index + 1);
            first.insts.splice(start..start, insts);
        }
    }
}

impl Block {
    /// Its label, and each id that it defines.
    pub fn results_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        let results = self.insts.iter_mut().map(|inst| &mut inst.id);
        ([&mut self.label].into_iter()).chain(results.filter(|id| **id != 0))
    }

    /// The blocks that its terminator may branch to.
    pub fn successors(&self) -> Vec<Id> {
        match self.insts.last() {
            Some(last) if last.op == Op::Branch => vec![last.arg(0)],
            Some(last) if matches!(last.op, Op::BranchConditional | Op::Switch) => {
                last.operands().skip(1).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The value that its terminator chooses by.
    pub fn condition(&self) -> Option<Id> {
        let last = self.insts.last()?;
        matches!(last.op, Op::BranchConditional | Op::Switch).then(|| last.arg(0))
    }

    /// Its `OpSelectionMerge` or `OpLoopMerge`.
    pub fn merge(&self) -> Option<&Inst> {
        let before_last = self.insts.iter().nth_back(1);
        before_last.filter(|inst| matches!(inst.op, Op::SelectionMerge | Op::LoopMerge))
    }

    /// Whether it has an `OpLoopMerge`.
    pub fn is_loop_header(&self) -> bool {
        self.merge().is_some_and(|merge| merge.op == Op::LoopMerge)
    }

    /// Removes from its phis the values that come from any other block than those that `keep`.
    pub fn retain_phi_sources(&mut self, keep: impl Fn(Id) -> bool) {
        for phi in self.phis_mut() {
            let kept = phi.args.chunks_exact(2).filter(|pair| keep(pair[1]));
            phi.args = kept.flatten().copied().collect();
        }
    }

    /// Whether its terminator is `op`.
    pub fn ends_with(&self, op: Op) -> bool {
        self.insts.last().is_some_and(|last| last.op == op)
    }

    /// Its `OpPhi`s.
    pub fn phis_mut(&mut self) -> impl Iterator<Item = &mut Inst> {
        self.insts.iter_mut().filter(|inst| inst.op == Op::Phi)
    }
}
