//! Gives each entry point its own variables for images and samplers.
//!
//! The linker merges the variables that have one type, set and binding. wgpu and WGSL fix a
//! variable's access, and whether it compares depths, so entry points that differ there cannot
//! share one.

use crate::module::{Instruction, Module, Section, to_bytes};
use crate::varyings::listed;
use crate::{Error, Result};
use spirv::{Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// Copies each such variable that only entry functions name, for all of them but the first.
pub fn separate_handles(spirv: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(spirv)?;
    let mut entries = HashSet::new();
    // The functions that name each variable.
    let mut users = BTreeMap::<u32, BTreeSet<u32>>::new();
    let mut function = 0;
    for it in module.instructions() {
        match it.op() {
            Some(Op::EntryPoint) => entries.extend([it.word(2)]),
            Some(Op::Variable) if it.word(3) == StorageClass::UniformConstant as u32 => {
                users.insert(it.word(2), BTreeSet::new());
            }
            Some(Op::Function) => function = it.word(2),
            _ => {
                for index in pointers(it) {
                    users
                        .entry(it.word(index))
                        .and_modify(|users| users.extend([function]));
                }
            }
        }
    }

    let mut words = module.header().to_vec();
    // For each variable, its copy in each function.
    let mut copies = HashMap::<u32, BTreeMap<u32, u32>>::new();
    for (variable, users) in users {
        if users.iter().all(|user| entries.contains(user)) {
            for user in users.into_iter().skip(1) {
                copies.entry(variable).or_default().insert(user, words[3]);
                words[3] =
                    (words[3].checked_add(1)).ok_or(Error::Malformed("it has too many ids"))?;
            }
        }
    }

    for it in module.instructions() {
        let start = words.len();
        words.extend(it.0);
        // The words to replace, and the word that names what is to be declared again.
        let (replaced, subject) = match Section::of(it) {
            Section::EntryPoints | Section::Functions => {
                function = it.word(2);
                let count = if it.is(Op::EntryPoint) {
                    listed(it).len()
                } else {
                    0
                };
                (it.0.len() - count..it.0.len(), None)
            }
            Section::Names | Section::Decorations => (0..0, Some(1)),
            _ => (pointers(it), it.is(Op::Variable).then_some(2)),
        };
        for word in &mut words[start..][replaced] {
            if let Some(copy) = copies.get(word).and_then(|copies| copies.get(&function)) {
                *word = *copy;
            }
        }
        if let Some(index) = subject {
            for copy in copies
                .get(&it.word(index))
                .into_iter()
                .flat_map(BTreeMap::values)
            {
                let start = words.len();
                words.extend(it.0);
                words[start + index] = *copy;
            }
        }
    }
    Ok(to_bytes(&words))
}

/// The indices of the words that can point to an image or sampler.
fn pointers(it: Instruction<'_>) -> Range<usize> {
    match (it.op(), it.0.len()) {
        (
            Some(
                Op::Load
                | Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::CopyObject
                | Op::ImageTexelPointer,
            ),
            4..,
        ) => 3..4,
        (Some(Op::FunctionCall), length @ 4..) => 4..length,
        _ => 0..0,
    }
}
