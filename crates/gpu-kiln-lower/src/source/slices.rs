//! Finds the constant slices that may not start where their data does.
//!
//! For a constant that is part of another, such as `ALL.split_at(1).1`, the backend keeps all the data and
//! drops the offset. Only the length gives that away. So a slice is trusted if the code shows its length,
//! and that is always the length of the data.

use super::Source;
use crate::object::literals::is_constant_element;
use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::Op;
use std::collections::{HashMap, HashSet};

pub(super) fn doubtful(module: &Module, source: &Source) -> HashSet<Id> {
    let length = |variable: &Inst| {
        module
            .pointee(variable.ty)
            .filter(|it| it.op == Op::TypeRuntimeArray)?;
        Some((
            variable.id,
            module.global(variable.arg(1))?.args.len() as u32,
        ))
    };
    let lengths = HashMap::<Id, u32>::from_iter(module.variables().filter_map(length));
    // Each pointer that is used, and what goes with it as its length.
    let mut pairs = Vec::new();
    let lists = module
        .section(Section::Globals)
        .iter()
        .chain(module.functions.iter().flat_map(|it| it.insts()));
    for list in lists.filter(|it| {
        matches!(
            it.op,
            Op::ConstantComposite | Op::CompositeConstruct | Op::FunctionCall
        )
    }) {
        pairs.extend(
            list.args
                .windows(2)
                .filter(|it| lengths.contains_key(&it[0]))
                .map(|it| (it[0], it[1])),
        );
    }
    for function in &module.functions {
        let kept = |it: &Inst| match it.op {
            Op::Store => Some(it.arg(1)),
            Op::CompositeInsert => Some(it.arg(0)),
            _ => None,
        };
        let kept = Vec::from_iter(function.insts().filter_map(kept));
        pairs.extend(
            kept.windows(2)
                .filter(|it| lengths.contains_key(&it[0]))
                .map(|it| (it[0], it[1])),
        );

        // An index is checked against the length. The backend adds it to the index 0.
        let of = |op| function.insts().filter(move |it| it.op == op);
        for chain in function
            .insts()
            .filter(|it| source.chains.contains_key(&it.id) && lengths.contains_key(&it.arg(0)))
        {
            let index = of(Op::IAdd)
                .find(|it| it.id == chain.arg(1))
                .map(|it| it.arg(1));
            let check = of(Op::ULessThan).filter(|it| Some(it.arg(0)) == index);
            let limits = Vec::from_iter(check.map(|it| it.arg(1)));
            // The index may be compared with other numbers too.
            let own = limits
                .iter()
                .find(|it| constant(module, **it) == lengths.get(&chain.arg(0)).copied());
            pairs.extend(own.or(limits.first()).map(|limit| (chain.arg(0), *limit)));
        }
    }
    // These have been checked in the object.
    let elements = module.insts().filter(|it| is_constant_element(module, it));
    let indexed = HashSet::<Id>::from_iter(elements.map(|it| it.arg(0)));
    let is_trusted = |(slice, length): (&Id, &u32)| {
        let mut own = pairs.iter().filter(|it| it.0 == *slice).peekable();
        (own.peek().is_some() || indexed.contains(slice))
            && own.all(|it| constant(module, it.1) == Some(*length))
    };
    lengths
        .iter()
        .filter(|it| !is_trusted(*it))
        .map(|it| *it.0)
        .collect()
}

fn constant(module: &Module, id: Id) -> Option<u32> {
    Some(module.global_of(Op::Constant, id)?.arg(0))
}
