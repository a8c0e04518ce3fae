//! Finds the values that are constants or copies of another, on the paths that can be taken.

use super::graph::Graph;
use crate::code::{BlockId, Code, Op, UNDEF, Value};
use crate::fold::{evaluate, possible_bits};

/// What a value is known to be so far.
#[derive(Clone, Copy, PartialEq)]
enum Fact {
    Undefined,
    Constant(u32),
    /// It may be itself.
    Same(Value),
}

/// Uses each such constant or original instead, and removes the edges that are never taken.
pub(crate) fn run(code: &mut Code) {
    let graph = Graph::of(code);
    let fact = |value: Value| {
        code.as_constant(value)
            .map_or(Fact::Undefined, Fact::Constant)
    };
    let mut facts = Vec::from_iter((0..code.insts.len()).map(fact));
    let mut bits =
        Vec::from_iter((0..code.insts.len()).map(|it| code.as_constant(it).unwrap_or(0)));
    let mut is_taken = Vec::from_iter(code.blocks.iter().map(|it| vec![false; it.edges.len()]));
    let known = |fact: Fact| match fact {
        Fact::Undefined => Some(0),
        Fact::Constant(value) => Some(value),
        Fact::Same(_) => None,
    };
    let (mut has_changed, mut arguments, mut argument_bits) = (true, Vec::new(), Vec::new());
    while std::mem::take(&mut has_changed) {
        for id in graph.order.iter().copied() {
            let (block, edges) = (&code.blocks[id], graph.incoming[id].iter());
            let edges = edges.filter(|(from, index)| is_taken[*from][*index]);
            let edges = Vec::from_iter(edges.map(|(from, index)| {
                (
                    &code.blocks[*from].edges[*index],
                    graph.dominates(id, *from),
                )
            }));
            if id != 0 && edges.is_empty() {
                continue;
            }
            for (index, param) in block.params.iter().copied().enumerate() {
                let args = edges
                    .iter()
                    .map(|(edge, is_back)| (edge.args[index], *is_back));
                let all = args
                    .clone()
                    .fold(bits[param], |all, (arg, _)| all | bits[arg]);
                let fact = match facts[param] {
                    own if own == Fact::Same(param) => own,
                    // A back edge still has the last round's facts, so it may only be handing that back.
                    own => {
                        let news = args.filter(|(arg, is_back)| !is_back || facts[*arg] != own);
                        match common(news.map(|(arg, _)| facts[arg]), param) {
                            Fact::Undefined => own,
                            new => new,
                        }
                    }
                };
                has_changed |= (facts[param], bits[param]) != (fact, all);
                (facts[param], bits[param]) = (fact, all);
            }
            for value in block.insts.iter().copied() {
                let inst = &code.insts[value];
                arguments.splice(.., inst.args.iter().map(|it| known(facts[*it])));
                argument_bits.splice(.., inst.args.iter().map(|it| bits[*it]));
                (facts[value], bits[value]) = match evaluate(&inst.op, &arguments) {
                    Some(result) => (Fact::Constant(result), result),
                    None => {
                        let right = arguments.get(1).copied().flatten();
                        (
                            Fact::Same(value),
                            possible_bits(&inst.op, &argument_bits, right),
                        )
                    }
                };
            }
            let only = block
                .selector
                .and_then(|it| known(facts[it]))
                .map(|it| block.edge_for(it));
            for (index, own) in is_taken[id].iter_mut().enumerate() {
                has_changed |= only.is_none_or(|it| it == index) && !std::mem::replace(own, true);
            }
        }
    }

    let replacement = |fact: Fact| match fact {
        Fact::Undefined => UNDEF,
        Fact::Constant(value) => code.constant(value),
        Fact::Same(value) => value,
    };
    let replacements = Vec::from_iter(facts.iter().copied().map(replacement));
    let replace = |value: &mut Value| *value = replacements[*value];
    (code.insts.iter_mut().flat_map(|it| &mut it.args)).for_each(replace);
    for (id, is_taken) in is_taken.iter().enumerate() {
        let block = &mut code.blocks[id];
        (block.params.iter()).for_each(|it| code.insts[*it].bits = bits[*it]);
        (block
            .edges
            .iter_mut()
            .flat_map(|it| &mut it.args)
            .chain(&mut block.selector))
        .for_each(replace);
        if let Some(selector) = block.selector.filter(|_| is_taken.contains(&false)) {
            let (cases, edges) = (
                std::mem::take(&mut block.cases),
                std::mem::take(&mut block.edges),
            );
            code.current = id;
            code.switch(selector, cases, edges);
        }
    }
}

/// What a `param` is, whose arguments are `facts`.
fn common(facts: impl Iterator<Item = Fact>, param: Value) -> Fact {
    let meet = |a: Fact, b: Fact| match (a, b) {
        _ if a == b => a,
        // Only a constant exists on the path that gives nothing.
        (Fact::Undefined, constant @ Fact::Constant(_))
        | (constant @ Fact::Constant(_), Fact::Undefined) => constant,
        _ => Fact::Same(param),
    };
    facts.reduce(meet).unwrap_or(Fact::Undefined)
}

/// Decides each test for null where the pointer's paths meet, if every path decides it.
///
/// An iterator's `Option<&T>` is such a pointer, and a driver cannot know that an address is not null.
pub(crate) fn decide_null_tests(code: &mut Code, graph: &Graph) {
    let mut owners = vec![None; code.insts.len()];
    for block in graph.order.iter().copied() {
        (code.blocks[block].params.iter().enumerate())
            .for_each(|(index, it)| owners[*it] = Some((block, index)));
    }
    for value in 0..owners.len() {
        if let (Op::IsNull, &[tag, address]) = (&code.insts[value].op, &code.insts[value].args[..])
            && let Some(result) = is_null(code, graph, &owners, [tag, address], 4)
        {
            let zero = code.constant(0);
            let inst = &mut code.insts[value];
            (inst.op, inst.args) = (Op::Binary(crate::code::Binary::Or), vec![result, zero]);
        }
    }
}

fn is_null(
    code: &mut Code,
    graph: &Graph,
    owners: &[Option<(BlockId, usize)>],
    pointer: [Value; 2],
    depth: u32,
) -> Option<Value> {
    if let Some(result) = evaluate(&Op::IsNull, &pointer.map(|it| code.known(it))) {
        return Some(code.constant(result));
    }
    let [(block, tag), (other, address)] =
        [(*owners.get(pointer[0])?)?, (*owners.get(pointer[1])?)?];
    (block == other && depth > 0).then_some(())?;
    let mut results = Vec::new();
    for (from, index) in graph.incoming[block].iter().copied() {
        let args = &code.blocks[from].edges[index].args;
        results.push(is_null(
            code,
            graph,
            owners,
            [args[tag], args[address]],
            depth - 1,
        )?);
    }
    for ((from, index), result) in graph.incoming[block].iter().zip(results) {
        code.blocks[*from].edges[*index].args.push(result);
    }
    Some(code.add_param(block, 1))
}
