//! Removes as many pointers as it can.

pub(crate) mod graph;
pub(crate) mod interpret;
pub(crate) mod live;
pub(crate) mod pointers;
mod promote;
pub(crate) mod propagate;
pub(crate) mod rebuild;

use crate::code::{Code, Inst, Op, Value};
use crate::roots::{NO_ROOT, Roots};
use gpu_kiln_ir::reachable;
use graph::Graph;
use pointers::Pointers;
use std::collections::HashSet;

/// A local that holds a pointer may have to go before its target can. Few programs need five rounds.
const MAX_ROUNDS: usize = 32;

pub(crate) fn run(mut code: Code, roots: &Roots) -> Code {
    let mut stalls = 0;
    for _ in 0..MAX_ROUNDS {
        propagate::run(&mut code);
        let has_changed;
        // An access with several roots is split only once no more of them can be ruled out.
        (code, has_changed) = promote::run(&code, &Graph::of(&code), roots, stalls > 0);
        stalls += u32::from(!has_changed);
        match stalls {
            1 if !has_changed => trust_stored_numbers(&mut code),
            2 => break,
            _ => {}
        }
    }
    let graph = Graph::of(&code);
    propagate::decide_null_tests(&mut code, &graph);
    propagate::run(&mut code);
    code
}

/// Takes a number that is read from the memory that is left, and then computed with, for no address.
///
/// It cannot be told from a pointer in the same local, such as the length of a stack of references.
fn trust_stored_numbers(code: &mut Code) {
    let mut users = vec![Vec::new(); code.insts.len()];
    for (value, own) in sources(code, &Graph::of(code)).iter().enumerate() {
        let inst = &code.insts[value];
        let chosen = inst
            .args
            .iter()
            .skip(1)
            .filter(|_| matches!(inst.op, Op::Select));
        own.iter()
            .chain(chosen)
            .for_each(|it| users[*it].push(value));
    }
    let loads = (0..users.len()).filter(|it| matches!(code.insts[*it].op, Op::LoadTag));
    let stored = HashSet::<Value>::from_iter(reachable(loads, |it| users[it].iter().copied()));
    let number = code.constant(NO_ROOT);
    // One with the same tag twice is a piece of a word.
    for inst in code
        .insts
        .iter_mut()
        .filter(|it| matches!(it.op, Op::Mixed) && it.args[0] != it.args[1])
    {
        inst.args
            .iter_mut()
            .filter(|it| stored.contains(it))
            .for_each(|it| *it = number);
    }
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
