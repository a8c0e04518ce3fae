//! How the selections and loops of a function nest. A block is known by its index.

use gpu_kiln_ir::{Function, Id, reachable};
use spirv::Op;
use std::collections::{BTreeSet, HashMap, HashSet};

pub(crate) struct Structure {
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
    /// For each merge block, its header.
    pub header_of: Vec<Option<usize>>,
    /// For each block, the header of the innermost construct around it. That is never itself.
    pub parent: Vec<Option<usize>>,
    /// Whether the block runs between two passes of a loop, where it may not return.
    pub is_continuing: Vec<bool>,
    /// For each header, whether a return, break or continue leaves its construct past the merge block.
    pub has_early_exit: Vec<bool>,
}

impl Structure {
    pub(crate) fn of(function: &Function) -> Self {
        let (blocks, count) = (&function.blocks, function.blocks.len());
        let indices: HashMap<Id, usize> = blocks.iter().map(|it| it.label).zip(0..).collect();
        let index_of = |label: Id| indices.get(&label).copied();
        let mut it = Self {
            successors: (blocks.iter())
                .map(|it| it.successors().into_iter().filter_map(index_of).collect())
                .collect(),
            predecessors: vec![Vec::new(); count],
            header_of: vec![None; count],
            parent: vec![None; count],
            is_continuing: vec![false; count],
            has_early_exit: vec![false; count],
        };

        // A merge block or continue target is placed by its header, before any branch reaches it.
        let mut is_placed = vec![false; count];
        let mut stack = Vec::from_iter((count > 0).then_some(0));
        is_placed.iter_mut().take(1).for_each(|first| *first = true);
        while let Some(block) = stack.pop() {
            let merge = blocks[block].merge();
            let (outer, continuing) = (it.parent[block], it.is_continuing[block]);
            let inner = merge.map(|_| block).or(outer);
            let after = merge.and_then(|merge| index_of(merge.arg(0)));
            let again = merge.filter(|merge| merge.op == Op::LoopMerge);
            let again = again.and_then(|merge| index_of(merge.arg(1)));
            after
                .into_iter()
                .for_each(|after| it.header_of[after] = Some(block));
            it.is_continuing[block] |= again == Some(block);
            let next = it.successors[block].iter();
            let places = (after.map(|after| (after, outer, continuing)).into_iter())
                .chain(again.map(|again| (again, inner, true)))
                .chain(next.map(|next| (*next, inner, continuing)));
            for (next, parent, continuing) in places.collect::<Vec<_>>() {
                if !std::mem::replace(&mut is_placed[next], true) {
                    (it.parent[next], it.is_continuing[next]) = (parent, continuing);
                    stack.push(next);
                }
            }
        }

        for (from, block) in blocks.iter().enumerate() {
            let innermost = block.merge().map(|_| from).or(it.parent[from]);
            let returns = block.ends_with(Op::Return) || block.ends_with(Op::ReturnValue);
            let targets = it.successors[from].iter().copied().map(Some);
            for target in targets.chain(returns.then_some(None)) {
                target
                    .into_iter()
                    .for_each(|to| it.predecessors[to].push(from));
                let stays_in = |header: usize| {
                    target.is_some_and(|to| {
                        [Some(to), it.parent[to], it.header_of[to]].contains(&Some(header))
                    })
                };
                let around = std::iter::successors(innermost, |header| it.parent[*header]);
                for left in around.take_while(|header| !stays_in(*header)) {
                    it.has_early_exit[left] = true;
                }
            }
        }
        it
    }

    /// Whether the branch from `from` starts another pass of the loop `to`.
    pub(crate) fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.around(from).any(|header| header == to)
    }

    /// `block`, and the headers of the constructs around it from the inside out.
    pub(crate) fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |block| self.parent[*block])
    }

    /// The switches from inside which a branch leads to the merge block of a loop around them.
    pub(crate) fn switches_left_by_loops(&self, function: &Function) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for (after, header) in self.header_of.iter().enumerate() {
            if header.is_some_and(|it| function.blocks[it].is_loop_header()) {
                let left = |from: &usize| self.around(*from).take_while(|it| Some(*it) != *header);
                let left = self.predecessors[after].iter().flat_map(left);
                found.extend(left.filter(|it| function.blocks[*it].ends_with(Op::Switch)));
            }
        }
        found
    }

    /// The header and merge block of the loop whose back edge leaves the block `from`, if that edge can
    /// be given a way out: it has one already, or nothing else leads to the merge block.
    pub(crate) fn loop_repeated_by(
        &self,
        function: &Function,
        from: usize,
    ) -> Option<(usize, usize)> {
        let header = *(self.successors[from].iter()).find(|to| self.is_back_edge(from, **to))?;
        let after = (self.header_of.iter()).position(|it| *it == Some(header))?;
        let can_leave = function.blocks[from].ends_with(Op::BranchConditional)
            || self.predecessors[after].is_empty();
        can_leave.then_some((header, after))
    }

    /// The blocks to which at least one of `edges` leads from one of `starts`.
    pub(crate) fn spread(edges: &[Vec<usize>], starts: &[usize]) -> HashSet<usize> {
        let next = |block: usize| edges[block].iter().copied();
        reachable(starts.iter().copied().flat_map(next), next).collect()
    }
}
