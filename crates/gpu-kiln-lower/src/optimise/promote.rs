//! Turns each local that is accessed only at constant offsets into values, one for each word and tag.

use super::graph::Graph;
use super::pointers::Pointers;
use super::rebuild::{self, Pass, Rebuild};
use crate::code::{BASE, BlockId, Code, Edge, Inst, Op, UNDEF, Value};
use crate::roots::{Root, Roots};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

/// A root, whether it is the tag, and the index of the word.
type Cell = (u32, bool, u32);

struct Promotion<'a> {
    pointers: &'a Pointers,
    roots: &'a Roots,
    /// Whether an access with several roots becomes one for each.
    splits: bool,
    /// The index in `values` of each cell of the locals that go.
    cells: BTreeMap<Cell, usize>,
    values: Vec<Value>,
    /// For each block, the cells that are its parameters.
    params: Vec<Vec<usize>>,
    /// The blocks that dominate the current one, each with the values that it has replaced.
    scopes: Vec<(BlockId, Vec<(usize, Value)>)>,
    has_changed: bool,
}

/// Also folds the loads from constants. Returns the new code, and whether it did any of this.
pub(crate) fn run(code: &Code, graph: &Graph, roots: &Roots, splits: bool) -> (Code, bool) {
    let pointers = &Pointers::of(code, graph, roots);
    let is_live = super::live::values(code, graph, pointers, roots);
    let mut pass = Promotion {
        pointers,
        roots,
        splits,
        cells: BTreeMap::new(),
        values: Vec::new(),
        params: vec![Vec::new(); code.blocks.len()],
        scopes: Vec::new(),
        has_changed: false,
    };
    pass.choose(code, graph, &is_live);
    let new = rebuild::run(code, graph, &is_live, &mut pass);
    (new, pass.has_changed || !pass.cells.is_empty())
}

/// Whether an access is of a tag, and how many bytes it has.
fn extent(op: &Op) -> Option<(bool, u32)> {
    match op {
        Op::Load(bytes) | Op::Store(bytes) => Some((false, *bytes)),
        Op::LoadHandle(_) => Some((false, 4)),
        Op::LoadTag | Op::StoreTag => Some((true, 1)),
        _ => None,
    }
}

fn words(offset: u32, bytes: u32) -> Range<u32> {
    offset / 4..offset.saturating_add(bytes).div_ceil(4)
}

impl Promotion<'_> {
    fn offset(&self, access: &Inst) -> Option<u32> {
        self.pointers.offsets(access.args[1])?.only()
    }

    fn choose(&mut self, code: &Code, graph: &Graph, is_live: &[bool]) {
        // The blocks that write each cell, and for each root the block that clears it.
        let (mut writers, mut starts) = (BTreeMap::<Cell, Vec<BlockId>>::new(), HashMap::new());
        let (mut staying, mut outliving) = (HashSet::new(), HashSet::new());
        for block in graph.order.iter().copied() {
            for inst in (code.blocks[block].insts.iter().filter(|it| is_live[**it]))
                .map(|it| &code.insts[*it])
            {
                if let Op::Clear(root) = inst.op {
                    starts.insert(root, block);
                }
                if !inst.is_access() {
                    continue;
                }
                let targets = self.pointers.targets(inst, self.roots);
                let (&[root], Some(offset), Some((is_tag, bytes))) =
                    (&targets[..], self.offset(inst), extent(&inst.op))
                else {
                    staying.extend(targets);
                    continue;
                };
                if !starts
                    .get(&root)
                    .is_some_and(|start| graph.dominates(*start, block))
                {
                    outliving.insert(root);
                }
                for word in
                    words(offset, bytes).filter(|_| matches!(self.roots.get(root), Root::Local(_)))
                {
                    let writes = matches!(inst.op, Op::Store(_) | Op::StoreTag);
                    writers
                        .entry((root, is_tag, word))
                        .or_default()
                        .extend(writes.then_some(block));
                }
            }
        }

        let (frontiers, mut last) = (graph.frontiers(), vec![usize::MAX; code.blocks.len()]);
        for (cell, mut open) in writers
            .into_iter()
            .filter(|((root, ..), _)| !staying.contains(root))
        {
            let (index, start) = (self.cells.len(), starts.get(&cell.0).copied());
            // A local holds nothing outside the code that its start dominates.
            let scope = start.filter(|_| !outliving.contains(&cell.0));
            let is_inside =
                |join: BlockId| scope.is_none_or(|it| it != join && graph.dominates(it, join));
            open.extend(start);
            while let Some(block) = open.pop() {
                for join in frontiers[block].iter().copied().filter(|it| is_inside(*it)) {
                    if std::mem::replace(&mut last[join], index) != index {
                        self.params[join].push(index);
                        open.push(join);
                    }
                }
            }
            self.cells.insert(cell, index);
        }
        self.values = vec![UNDEF; self.cells.len()];
    }

    fn set(&mut self, cell: usize, value: Value) {
        let old = std::mem::replace(&mut self.values[cell], value);
        self.scopes
            .last_mut()
            .into_iter()
            .for_each(|it| it.1.push((cell, old)));
    }

    /// The result of an access at a constant `offset` in `root`, unless it stays.
    fn access(
        &mut self,
        code: &mut Code,
        op: &Op,
        root: u32,
        offset: u32,
        args: &[Value],
    ) -> Option<Value> {
        let (is_tag, bytes) = extent(op)?;
        let (all, inside) = (words(offset, bytes), offset % 4);
        let (cells, mut words): (Vec<usize>, Vec<Value>) = match self.roots.get(root) {
            Root::Constant(image) if !matches!(op, Op::Store(_) | Op::StoreTag) => {
                let word = |index: u32| match is_tag {
                    true => code.constant(image.tag(index as usize)),
                    false => image.word(code, index as usize),
                };
                (Vec::new(), all.map(word).collect())
            }
            _ => {
                let cells = all.map(|word| self.cells.get(&(root, is_tag, word)).copied());
                let cells = cells.collect::<Option<Vec<_>>>()?;
                let words = cells.iter().map(|it| self.values[*it]).collect();
                (cells, words)
            }
        };
        // A pointer that is cut in two is no longer followed.
        let mut whole = |tag: Value| {
            if inside == 0 {
                tag
            } else {
                code.push(Op::Mixed, &[tag, tag])
            }
        };
        match op {
            Op::LoadTag => return Some(whole(words[0])),
            Op::StoreTag => words[0] = whole(args[2]),
            Op::Store(_) => code.insert(&mut words, inside, bytes, args[2]),
            _ => return Some(code.extract(&words, inside, bytes)),
        }
        (cells.into_iter().zip(words)).for_each(|(cell, word)| self.set(cell, word));
        Some(UNDEF)
    }
}

impl Pass for Promotion<'_> {
    fn instruction(
        &mut self,
        it: &mut Rebuild<'_>,
        old: Value,
        mut args: Vec<Value>,
    ) -> Vec<Value> {
        let inst = &it.old.insts[old];
        if let Op::Clear(root) = inst.op {
            let own = self.cells.range((root, false, 0)..(root + 1, false, 0));
            let own = Vec::from_iter(own.map(|it| *it.1));
            own.iter().for_each(|cell| self.set(*cell, UNDEF));
            return if own.is_empty() {
                it.copy(old, &args)
            } else {
                Vec::new()
            };
        } else if let Some(result) = super::decided(inst, self.pointers) {
            return vec![it.new.constant(result)];
        } else if !inst.is_access() {
            return it.copy(old, &args);
        }
        let (targets, offset) = (self.pointers.targets(inst, self.roots), self.offset(inst));
        if let Some(offset) = offset {
            args[1] = it.new.constant(offset.wrapping_add(BASE));
        }
        if let (&[root], Some(offset)) = (&targets[..], offset)
            && let Some(result) = self.access(&mut it.new, &inst.op, root, offset, &args)
        {
            self.has_changed = true;
            return vec![result];
        }
        if targets.len() > 1 && !self.splits {
            return it.copy(old, &args);
        }
        self.has_changed |= targets.len() > 1;
        it.for_each_root(args[0], &targets, |it, root| {
            args[0] = it.new.constant(root);
            it.copy(old, &args)
        })
    }

    fn leave(&mut self, _: &mut Rebuild<'_>, edge: &Edge) -> Vec<Value> {
        self.params[edge.to]
            .iter()
            .map(|it| self.values[*it])
            .collect()
    }

    fn enter(&mut self, it: &mut Rebuild<'_>, block: BlockId, values: &[Value]) {
        while let Some((_, replaced)) = self
            .scopes
            .pop_if(|(own, _)| !it.graph.dominates(*own, block))
        {
            (replaced.into_iter().rev()).for_each(|(cell, old)| self.values[cell] = old);
        }
        self.scopes.push((block, Vec::new()));
        for (index, value) in values.iter().enumerate() {
            self.set(self.params[block][index], *value);
        }
    }
}
