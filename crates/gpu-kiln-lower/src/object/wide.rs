//! The values of 128-bit constants. A slice could no longer tell those apart.

use crate::source::marks;
use gpu_kiln_ir::ops::{PRIVATE_SET, SET_LOCATION};
use gpu_kiln_ir::{Binary, Id, Inst, Module, Section};
use spirv::Op;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The backend's marks on a 128-bit constant, which it leaves undefined.
const WIDE_MARKS: [&str; 2] = [
    "unsupported constant of type `u128`",
    "unsupported constant of type `i128`",
];
/// What follows such a mark if the value is known.
const VALUE: &str = " with the value ";
/// gpu-kiln's copy of `core` calls this where `From` makes a 128-bit integer.
const LISTING_FUNCTION: &str = "core::convert::num::wide_constants";

/// The value of a constant with this mark.
pub(crate) fn recovered(mark: &str) -> Option<u128> {
    mark.split_once(VALUE)
        .filter(|it| WIDE_MARKS.contains(&it.0))?
        .1
        .parse()
        .ok()
}

pub(super) fn applies(object: &Binary<'_>) -> bool {
    let mut texts = object
        .declarations()
        .filter(|it| it.is(Op::DecorateString) && it.word(3) & 0xff == u32::from(b'Z'));
    texts.any(|it| WIDE_MARKS.contains(&&it.string(3)[1..]))
}

/// The new mark of each constant whose value the object shows.
pub(super) fn new_marks(module: &Module) -> Vec<(Id, String)> {
    let old = marks(module);
    let with_value = |(id, value): (Id, u128)| {
        let mark = old
            .get(&id)
            .filter(|it| WIDE_MARKS.contains(&it.as_str()))?;
        Some((id, format!("{mark}{VALUE}{value}")))
    };
    tags(module, &old)
        .chain(listed(module))
        .filter_map(with_value)
        .collect()
}

/// The constants in the arrays that the [`LISTING_FUNCTION`] gets.
fn listed(module: &Module) -> impl Iterator<Item = (Id, u128)> {
    let mut names = (module.section(Section::Names).iter()).filter(|it| it.op == Op::Name);
    let function = names
        .find(|it| it.string(1) == LISTING_FUNCTION)
        .map(|it| it.arg(0));
    let calls = module
        .insts()
        .filter(move |it| it.op == Op::FunctionCall && Some(it.arg(0)) == function);
    let array = |pointer: &Id| {
        module.global_of(
            Op::ConstantComposite,
            module.global_of(Op::Variable, *pointer)?.arg(1),
        )
    };
    let values = (0..=128).chain([u64::MAX.into(), u128::MAX]);
    (calls.flat_map(|it| it.args_from(1)).filter_map(array))
        .flat_map(move |it| it.args.iter().copied().zip(values.clone()))
}

/// The `u128` constants that are the tag of an `Option` whose value is aligned to 16 bytes, such as a `Mat4`.
///
/// The statement that makes a `Some` writes its value and then its tag, 1. That of a `None` writes only 0.
fn tags(module: &Module, marks: &HashMap<Id, String>) -> impl Iterator<Item = (Id, u128)> {
    let names = (module.section(Section::Names).iter()).filter(|it| it.op == Op::Name);
    let options = names.filter(|it| it.string(1).starts_with("core::option::Option<"));
    let (options, types) = (
        HashSet::<Id>::from_iter(options.map(|it| it.arg(0))),
        module.value_types(),
    );
    let is_option = |pointer: Id| {
        let pointee = types.get(&pointer).and_then(|ty| module.pointee(*ty));
        pointee.is_some_and(|it| options.contains(&it.id))
    };
    let (private_set, mut values) = (
        module.import(PRIVATE_SET),
        BTreeMap::<Id, BTreeSet<u128>>::new(),
    );
    for block in module.functions.iter().flat_map(|it| &it.blocks) {
        for statement in block
            .insts
            .split(|it| it.is_extended(private_set, SET_LOCATION))
        {
            let writes =
                |it: &&Inst| matches!(it.op, Op::Store | Op::CopyMemory | Op::CopyMemorySized);
            let [ref others @ .., last] = Vec::from_iter(statement.iter().filter(writes))[..]
            else {
                continue;
            };
            let is_tag =
                |it: &Inst| it.id == last.arg(0) && it.args.len() == 2 && is_option(it.arg(0));
            if marks
                .get(&last.arg(1))
                .is_some_and(|it| it == WIDE_MARKS[0])
                && statement.iter().any(is_tag)
            {
                values
                    .entry(last.arg(1))
                    .or_default()
                    .insert(u128::from(!others.is_empty()));
            }
        }
    }
    (values.into_iter())
        .filter_map(|(id, mut all)| Some((id, all.pop_first().filter(|_| all.is_empty())?)))
}
