//! The order and the dominators of the blocks of [`Code`].

use crate::code::{BlockId, Code};

pub(crate) struct Graph {
    /// The blocks that can be reached. Each comes after all that lead to it other than by a back edge,
    /// and right before those that it dominates.
    pub order: Vec<BlockId>,
    /// For each block, the source and index of each edge to it.
    pub incoming: Vec<Vec<(BlockId, usize)>>,
    pub dominator: Vec<BlockId>,
    /// For each block, the positions in `order` of those that it dominates.
    spans: Vec<(usize, usize)>,
}

impl Graph {
    pub(crate) fn of(code: &Code) -> Self {
        let count = code.blocks.len();
        let (mut finished, mut incoming) = (Vec::new(), vec![Vec::new(); count]);
        let mut path = vec![(0, 0)];
        while let Some((block, next)) = path.last_mut() {
            let (from, edges) = (*block, &code.blocks[*block].edges);
            let Some(index) = edges.len().checked_sub(*next + 1) else {
                finished.push(from);
                path.pop();
                continue;
            };
            *next += 1;
            let to = edges[index].to;
            if incoming[to].is_empty() && to != 0 {
                path.push((to, 0));
            }
            incoming[to].push((from, index));
        }

        // Rust's loops have one way in, so the back edges change no dominator.
        let (mut rank, mut dominator) = (vec![usize::MAX; count], vec![0; count]);
        let mut children = vec![Vec::new(); count];
        for (position, block) in finished.into_iter().rev().enumerate() {
            let earlier = incoming[block]
                .iter()
                .map(|it| it.0)
                .filter(|it| rank[*it] < position);
            let common = |mut a: BlockId, mut b: BlockId| {
                while a != b {
                    let later = if rank[a] > rank[b] { &mut a } else { &mut b };
                    *later = dominator[*later];
                }
                a
            };
            if let Some(own) = earlier.reduce(common) {
                dominator[block] = own;
                children[own].push(block);
            }
            rank[block] = position;
        }

        let (mut order, mut spans, mut open) = (Vec::new(), vec![(0, 0); count], vec![0]);
        while let Some(block) = open.pop() {
            spans[block] = (order.len(), order.len() + 1);
            order.push(block);
            open.extend(children[block].iter().rev());
        }
        for block in order.iter().rev() {
            spans[dominator[*block]].1 = spans[*block].1.max(spans[dominator[*block]].1);
        }
        Self {
            order,
            incoming,
            dominator,
            spans,
        }
    }

    /// Whether every path to `block` goes through `by`, or ends there.
    pub(crate) fn dominates(&self, by: BlockId, block: BlockId) -> bool {
        (self.spans[by].0..self.spans[by].1).contains(&self.spans[block].0)
    }

    pub(crate) fn starts_loop(&self, block: BlockId) -> bool {
        self.incoming[block]
            .iter()
            .any(|(from, _)| self.dominates(block, *from))
    }

    /// For each block, those at which its paths first meet others.
    pub(crate) fn frontiers(&self) -> Vec<Vec<BlockId>> {
        let mut frontiers = vec![Vec::new(); self.incoming.len()];
        for join in self.order.iter().copied() {
            for (mut block, _) in self.incoming[join].iter().copied() {
                while block != self.dominator[join] && frontiers[block].last() != Some(&join) {
                    frontiers[block].push(join);
                    block = self.dominator[block];
                }
            }
        }
        frontiers
    }
}
