//! Removes as many pointers as it can.

pub(crate) mod graph;
pub(crate) mod interpret;
pub(crate) mod live;
pub(crate) mod pointers;
mod promote;
pub(crate) mod propagate;
pub(crate) mod rebuild;

use crate::code::{Code, Inst, Op, Value};
use crate::roots::Roots;
use graph::Graph;
use pointers::Pointers;

/// A local that holds a pointer may have to go before its target can. Few programs need five rounds.
const MAX_ROUNDS: usize = 32;

pub(crate) fn run(mut code: Code, roots: &Roots) -> Code {
    // An access with several roots is split only once no more of them can be ruled out.
    let mut splits = false;
    for _ in 0..MAX_ROUNDS {
        propagate::run(&mut code);
        let has_changed;
        (code, has_changed) = promote::run(&code, &Graph::of(&code), roots, splits);
        if !has_changed && std::mem::replace(&mut splits, true) {
            break;
        }
    }
    let graph = Graph::of(&code);
    propagate::decide_null_tests(&mut code, &graph);
    propagate::run(&mut code);
    code
}

/// For each parameter, its arguments.
pub(crate) fn sources(code: &Code, graph: &Graph) -> Vec<Vec<Value>> {
    let mut sources = vec![Vec::new(); code.insts.len()];
    for edge in graph.order.iter().flat_map(|it| &code.blocks[*it].edges) {
        (code.blocks[edge.to].params.iter().zip(&edge.args))
            .for_each(|(param, arg)| sources[*param].push(*arg));
    }
    sources
}

/// The result of a comparison of tags, if they can name only one root.
pub(crate) fn decided(inst: &Inst, pointers: &Pointers) -> Option<u32> {
    let (Op::SameRoot, &[a, b]) = (&inst.op, &inst.args[..]) else {
        return None;
    };
    let real = pointers
        .roots(a)
        .union(pointers.roots(b))
        .filter(|it| **it != crate::roots::LOST);
    (real.count() < 2).then_some(1)
}
