//! Checks each constant index into a constant slice, as in `TABLE[2]`.
//!
//! The backend drops the offset of a slice that is part of another constant, and for such an index rustc
//! drops the length that would give that away. So the source must show that the slice is a whole literal.

use crate::reasons::DOUBTFUL_SLICE;
use gpu_kiln_ir::ops::{PRIVATE_SET, SET_LOCATION};
use gpu_kiln_ir::{Binary, Id, Inst, Module, Section};
use spirv::Op;
use std::collections::HashMap;

pub(super) fn applies(object: &Binary<'_>) -> bool {
    // The types of slices, their constants, and the variables that hold those.
    let mut is_slice = vec![false; object.bound().unwrap_or_default()];
    object.instructions().any(|it| {
        let has = |index: usize| is_slice.get(it.word(index) as usize) == Some(&true);
        if it.is(Op::InBoundsAccessChain) {
            return has(3);
        } else if it.is(Op::TypeRuntimeArray)
            || it.is(Op::ConstantComposite) && has(1)
            || it.is(Op::Variable) && has(4)
        {
            is_slice
                .get_mut(it.result().0 as usize)
                .into_iter()
                .for_each(|it| *it = true);
        }
        false
    })
}

/// Whether `inst` points to an element of a constant slice, by a constant index.
pub(crate) fn is_constant_element(module: &Module, inst: &Inst) -> bool {
    let variable = module.global_of(Op::Variable, inst.arg(0));
    inst.op == Op::InBoundsAccessChain
        && module.global_of(Op::Constant, inst.arg(1)).is_some()
        && variable
            .and_then(|it| module.pointee(it.ty))
            .is_some_and(|it| it.op == Op::TypeRuntimeArray)
}

/// A mark for each such pointer whose slice may be part of another.
pub(super) fn new_marks(module: &Module) -> Vec<(Id, String)> {
    let (files, private_set) = (files(module), module.import(PRIVATE_SET));
    let is_whole = |location: &Inst| {
        let number =
            |index| Some(module.global_of(Op::Constant, location.arg(index))?.arg(0) as usize);
        let line = files
            .get(&location.arg(2))?
            .lines()
            .nth(number(3)?.checked_sub(1)?)?;
        let code = String::from_iter(line.chars().skip(number(5)?));
        let name = code
            .trim_start_matches('&')
            .split_once('[')?
            .0
            .rsplit("::")
            .next()?;
        let mut values = files
            .values()
            .flat_map(|it| definitions(it, name))
            .peekable();
        (values.peek().is_some() && values.all(is_literal)).then_some(())
    };
    let (mut marks, mut location) = (Vec::new(), None);
    for inst in module.functions.iter().flat_map(|it| it.insts()) {
        if inst.is_extended(private_set, SET_LOCATION) {
            location = Some(inst);
        } else if is_constant_element(module, inst) && location.and_then(is_whole).is_none() {
            marks.push((inst.id, DOUBTFUL_SLICE.to_owned()));
        }
    }
    marks
}

/// The text of each file that has code in the object.
fn files(module: &Module) -> HashMap<Id, String> {
    let (mut files, mut last) = (HashMap::<Id, String>::new(), 0);
    for inst in module.section(Section::Sources) {
        match inst.op {
            Op::Source => {
                last = inst.arg(2);
                files.insert(last, inst.string(3));
            }
            Op::SourceContinued => files.entry(last).or_default().push_str(&inst.string(0)),
            _ => {}
        }
    }
    files
}

/// The text from the value on, of each constant in `file` that has this `name`.
fn definitions<'a>(file: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    file.split("const ").skip(1).filter_map(move |rest| {
        let typed = rest.strip_prefix(name)?.trim_start().strip_prefix(':')?;
        Some(typed.split_once('=').map_or("", |it| it.1.trim_start()))
    })
}

/// Whether a constant's value is one array or byte string, with nothing after it.
fn is_literal(value: &str) -> bool {
    let mut depth = 0;
    let closes = |c: char| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    };
    let rest = match (
        value.strip_prefix('&').filter(|it| it.starts_with('[')),
        value.strip_prefix("b\""),
    ) {
        (Some(array), _) => array.split_once(closes),
        (_, string) => string.and_then(|it| it.split_once('"')),
    };
    rest.is_some_and(|it| it.1.trim_start().starts_with(';'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_literal_is_trusted() {
        let file = r#"const A: &[[u8; 1]] = &[[1], [2]]; const AB: &[u8] = &[[1], [2]][1];
                      pub const B : &[u8] =
                          b"hi"; const C: &[u8] = B.split_at(1).1; const D: &[u8] = b"hi".split_at(1).1;"#;
        let found = |name| Vec::from_iter(definitions(file, name).map(is_literal));
        assert_eq!(
            ["A", "AB", "B", "C", "D"].map(found),
            [[true], [false], [true], [false], [false]]
        );
    }
}
