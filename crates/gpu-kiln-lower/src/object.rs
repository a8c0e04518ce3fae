//! Notes the values of `u128` tags in an object's marks. A slice could no longer tell those constants apart.

use crate::source::{PRIVATE_SET, SET_LOCATION, marks, reason};
use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Binary, Error, Id, Inst, Module, Section};
use spirv::{Decoration, Op};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The backend's mark on a `u128` constant, which it leaves undefined.
const WIDE_MARK: &str = "unsupported constant of type `u128`";
/// What follows that mark if the value is known.
const VALUE: &str = " with the value ";

/// The value of a constant with this mark.
pub(crate) fn recovered(mark: &str) -> Option<u64> {
    mark.strip_prefix(WIDE_MARK)?
        .strip_prefix(VALUE)?
        .parse()
        .ok()
}

/// An unlinked module, with more exact marks on some of its constants. It is borrowed if it needs none.
pub fn annotate(object: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    let binary = Binary::head(object)?;
    let mut texts = binary
        .declarations()
        .filter(|it| it.is(Op::DecorateString) && it.word(3) & 0xff == u32::from(b'Z'));
    if !texts.any(|it| it.string(3)[1..] == *WIDE_MARK) {
        return Ok(Cow::Borrowed(object));
    }
    let mut module = Module::parse(object)?;
    let old = marks(&module);
    let new = BTreeMap::from_iter(tags(&module, &old));
    module.remove(Section::Decorations, |it| {
        new.contains_key(&it.arg(0)) && reason(it).is_some()
    });
    for (id, value) in new {
        let args = [
            vec![id, Decoration::UserTypeGOOGLE as u32],
            string_words(&format!("Z{WIDE_MARK}{VALUE}{value}")),
        ]
        .concat();
        module.push(Section::Decorations, Inst::new(Op::DecorateString, &args));
    }
    module.to_bytes().map(Cow::Owned)
}

/// The `u128` constants that are the tag of an `Option` whose value is aligned to 16 bytes, such as a `Mat4`.
///
/// The statement that makes a `Some` writes its value and then its tag, 1. That of a `None` writes only 0.
fn tags(module: &Module, marks: &HashMap<Id, String>) -> impl Iterator<Item = (Id, u64)> {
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
        BTreeMap::<Id, BTreeSet<u64>>::new(),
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
            if marks.get(&last.arg(1)).is_some_and(|it| it == WIDE_MARK)
                && statement.iter().any(is_tag)
            {
                values
                    .entry(last.arg(1))
                    .or_default()
                    .insert(u64::from(!others.is_empty()));
            }
        }
    }
    (values.into_iter())
        .filter_map(|(id, mut all)| Some((id, all.pop_first().filter(|_| all.is_empty())?)))
}
