//! Copies [`Code`] through a pass. The copy is simplified as it is made, and lacks what is dead.

use super::graph::Graph;
use crate::code::{BlockId, Code, Edge, Inst, Op, UNDEF, Value};
use std::collections::HashMap;

pub(crate) trait Pass {
    /// Adds to `rebuild.new` what replaces the instruction `old`, whose arguments are now `args`. Returns
    /// the words of its result.
    fn instruction(
        &mut self,
        rebuild: &mut Rebuild<'_>,
        old: Value,
        args: Vec<Value>,
    ) -> Vec<Value>;

    /// The pass's own arguments for an old edge. They follow the others.
    fn leave(&mut self, rebuild: &mut Rebuild<'_>, edge: &Edge) -> Vec<Value>;

    /// Starts an old block, with the `values` of the pass's own parameters.
    fn enter(&mut self, rebuild: &mut Rebuild<'_>, block: BlockId, values: &[Value]);
}

pub(crate) struct Rebuild<'a> {
    pub old: &'a Code,
    pub graph: &'a Graph,
    pub new: Code,
    values: Vec<Value>,
    /// The words of the result of each old `Native`.
    parts: HashMap<Value, Vec<Value>>,
}

pub(crate) fn run(old: &Code, graph: &Graph, is_live: &[bool], pass: &mut impl Pass) -> Code {
    let mut it = Rebuild {
        old,
        graph,
        new: Code::new(),
        values: vec![UNDEF; old.insts.len()],
        parts: HashMap::new(),
    };
    // For each old block that has been branched to: the new one, and the values of its parameters.
    let mut starts = vec![None; old.blocks.len()];
    starts[0] = Some((0, Vec::new()));
    // For each old block: the condition that leads to it, and the most that each of its parameters gets.
    let (mut conditions, mut limits) = (
        vec![None; old.blocks.len()],
        vec![Vec::new(); old.blocks.len()],
    );
    // The blocks that dominate the current one, each with the number of assumptions before it.
    let mut scopes = Vec::new();
    let live = |block: BlockId| {
        old.blocks[block]
            .params
            .iter()
            .enumerate()
            .filter(|it| is_live[*it.1])
    };
    for id in graph.order.iter().copied() {
        let (Some((start, params)), block) = (starts[id].clone(), &old.blocks[id]) else {
            continue;
        };
        it.new.current = start;
        while let Some((_, count)) = scopes.pop_if(|(own, _)| !graph.dominates(*own, id)) {
            it.new.bounds.truncate(count);
        }
        scopes.push((id, it.new.bounds.count()));
        if let Some((condition, holds)) = conditions[id] {
            it.new.assume(condition, holds);
        }
        if !graph.starts_loop(id) {
            for (param, most) in params.iter().zip(&limits[id]).filter(|it| *it.1 < u32::MAX) {
                it.new.bounds.assume(*param, [0, *most]);
            }
        }
        (live(id).zip(&params)).for_each(|((_, old), new)| it.values[*old] = *new);
        pass.enter(&mut it, id, &params[live(id).count()..]);
        for value in block.insts.iter().copied().filter(|it| is_live[*it]) {
            it.instruction(value, pass);
        }

        let selector = block.selector.map_or(UNDEF, |old| it.value(old));
        let (cases, taken) = match it.new.known(selector) {
            Some(known) if block.edges.len() > 1 => {
                (&[][..], &block.edges[block.edge_for(known)..][..1])
            }
            _ => (&block.cases[..], &block.edges[..]),
        };
        let mut edges = Vec::new();
        for (index, edge) in taken.iter().enumerate() {
            let mut args =
                Vec::from_iter(live(edge.to).map(|(index, _)| it.value(edge.args[index])));
            args.extend(pass.leave(&mut it, edge));
            if graph.incoming[edge.to].len() == 1 {
                // It needs no parameters. After a jump, it needs no block of its own.
                let to = if taken.len() == 1 {
                    it.new.current
                } else {
                    it.new.add_block(0)
                };
                edges.extend((taken.len() > 1).then(|| Edge::to(to)));
                starts[edge.to] = Some((to, args));
                conditions[edge.to] = (cases == [0]).then_some((selector, index == 0));
                continue;
            }
            limits[edge.to].resize(args.len(), 0);
            for (most, arg) in limits[edge.to].iter_mut().zip(&args) {
                *most = it.new.most(*arg).max(*most);
            }
            let (to, _) = starts[edge.to].get_or_insert_with(|| {
                let to = it.new.add_block(0);
                let bits = live(edge.to).map(|(_, param)| old.insts[*param].bits);
                let bits = bits.chain(std::iter::repeat(u32::MAX)).take(args.len());
                (to, bits.map(|bits| it.new.add_param(to, bits)).collect())
            });
            edges.push(Edge { to: *to, args });
        }
        if !edges.is_empty() {
            it.new.switch(selector, cases.to_vec(), edges);
        }
    }
    it.new.bounds.truncate(0);
    it.new
}

impl Rebuild<'_> {
    /// What an old value has become.
    pub(crate) fn value(&mut self, old: Value) -> Value {
        match self
            .old
            .as_constant(old)
            .or_else(|| self.new.assumed(self.values[old]))
        {
            Some(constant) => self.new.constant(constant),
            None => self.values[old],
        }
    }

    fn instruction(&mut self, old: Value, pass: &mut impl Pass) {
        let Inst {
            op, args, place, ..
        } = &self.old.insts[old];
        self.new.place = *place;
        if let Op::Part(index, _) = op {
            let parts = self.parts.get(&args[0]);
            self.values[old] = parts
                .and_then(|it| it.get(*index).copied())
                .unwrap_or(UNDEF);
            return;
        }
        let args = args.iter().map(|it| self.value(*it)).collect();
        match pass.instruction(self, old, args) {
            words if matches!(op, Op::Native(_)) => drop(self.parts.insert(old, words)),
            words => self.values[old] = words.first().copied().unwrap_or(UNDEF),
        }
    }

    /// Adds the instruction `old` as it is, with new arguments.
    pub(crate) fn copy(&mut self, old: Value, args: &[Value]) -> Vec<Value> {
        match &self.old.insts[old].op {
            Op::Native(native) => self.new.native(native.clone(), args),
            op => vec![self.new.push(op.clone(), args)],
        }
    }

    /// Runs `access` for whichever of the `roots` the `tag` names. It gives the same number of words for each.
    pub(crate) fn for_each_root(
        &mut self,
        tag: Value,
        roots: &[u32],
        mut access: impl FnMut(&mut Self, u32) -> Vec<Value>,
    ) -> Vec<Value> {
        if let [only] = roots {
            return access(self, *only);
        }
        let (mut ends, mut rest) = (Vec::new(), None);
        for (index, root) in roots.iter().enumerate() {
            rest.into_iter().for_each(|block| self.new.current = block);
            if index + 1 < roots.len() {
                let is_it = self.new.binary(crate::code::Binary::Eq, tag, *root);
                rest = Some(self.new.enter_if(is_it));
            }
            let words = access(self, *root);
            ends.push((self.new.current, words));
        }
        self.new.join(ends)
    }
}
