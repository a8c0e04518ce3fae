//! Passes over modules that the backend has linked.

use crate::module::{self, HEADER_WORDS, Instruction, Module, Section};
use crate::slice::Walk;
use crate::{Error, Lines, Object, Program, Result, index, operands};
use spirv::{Op, StorageClass};
use std::collections::{BTreeSet, HashMap};

/// The module with its ids and declarations in an order that follows from its code alone. Modules
/// that differ only in those have the same canonical form. One with line information has none.
pub fn canonical(spirv: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(spirv)?;
    refuse_lines(&module)?;
    let indexed = index(&sort_local_variables(&module)?)?;
    let object = Object::from_bytes(&indexed)?;
    let mut program = Program::new(&[&object], Lines::Keep)?;
    program.keep_duplicates();

    let mut walk = Walk::default();
    let entries = (0..program.entry_points().len())
        .map(|index| program.entry(index))
        .collect::<Result<Vec<_>>>()?;
    let functions = entries
        .iter()
        .filter_map(|entry| program.nodes[*entry].references.first().copied());
    for function in functions.collect::<Vec<_>>() {
        walk.add(&mut program, function)?;
    }
    // What no code uses, such as a preserved binding, is ordered by its content.
    let mut rest = object
        .ids()
        .map(|id| program.node(0, id, 0))
        .collect::<Result<Vec<_>>>()?;
    rest.sort_by_key(|node| program.nodes[*node].digest);
    for node in rest.into_iter().chain(entries) {
        walk.add(&mut program, node)?;
    }
    sort_interfaces(&program.assemble(&walk.finish(&program)))
}

/// A global's `OpLine` also covers the globals after it, so reordering would change its meaning.
fn refuse_lines(module: &Module) -> Result<()> {
    if module
        .instructions()
        .any(|it| it.is(Op::Line) || it.is(Op::Source))
    {
        return Err(Error::Unsupported("line information"));
    }
    Ok(())
}

/// Puts the variables of each function in the order of their first use.
fn sort_local_variables(module: &Module) -> Result<Vec<u8>> {
    // With `name-variables`, the backend removes each `OpLine` but leaves its `OpNoLine`.
    let mut instructions: Vec<Instruction<'_>> = module
        .instructions()
        .filter(|it| !it.is(Op::NoLine))
        .collect();
    let (mut first_uses, mut ids) = (HashMap::new(), Vec::new());
    // A switch uses no variable, and its operands cannot be read without their type.
    for instruction in instructions
        .iter()
        .filter(|it| !it.is(Op::Variable) && !it.is(Op::Switch))
    {
        // Names and decorations are no uses.
        if Section::of(*instruction) == Section::Globals {
            ids.clear();
            operands::find_ids(*instruction, 1, &mut ids)?;
            for position in &ids {
                let next = first_uses.len();
                first_uses.entry(instruction.0[*position]).or_insert(next);
            }
        }
    }
    let is_local =
        |it: &Instruction<'_>| it.is(Op::Variable) && it.word(3) == StorageClass::Function as u32;
    for variables in instructions.chunk_by_mut(|a, b| is_local(a) && is_local(b)) {
        variables.sort_by_key(|variable| first_uses.get(&variable.word(2)).copied());
    }
    let mut words = module.header().to_vec();
    instructions
        .iter()
        .for_each(|instruction| words.extend_from_slice(instruction.0));
    Ok(module::to_bytes(&words))
}

/// Sorts the variables that each `OpEntryPoint` lists.
fn sort_interfaces(spirv: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(spirv)?;
    let mut words = module.header().to_vec();
    for instruction in module.instructions() {
        let start = words.len();
        words.extend(instruction.0);
        if instruction.is(Op::EntryPoint) {
            let mut ids = Vec::new();
            operands::find_ids(instruction, 1, &mut ids)?;
            if let Some(first_variable) = ids.get(1) {
                words[start + first_variable..].sort_unstable();
            }
        }
    }
    Ok(module::to_bytes(&words))
}

/// One module with the entry points of all `modules`, which have no debug information.
pub fn merge(modules: &[&[u8]]) -> Result<Vec<u8>> {
    let indexed = modules
        .iter()
        .map(|spirv| index(spirv))
        .collect::<Result<Vec<_>>>()?;
    let objects = indexed
        .iter()
        .map(|bytes| Object::from_bytes(bytes))
        .collect::<Result<Vec<_>>>()?;
    let mut program = Program::new(&objects.iter().collect::<Vec<_>>(), Lines::Strip)?;
    let slice = program.slice(0..program.entry_points().len())?;
    Ok(program.assemble(&slice))
}

/// Gives each module the capabilities of all, in sorted order.
///
/// The linker keeps a capability such as `Int64` only if something needs it, and decides that before
/// it splits a program into modules. This gives the same result for modules that were linked apart.
pub fn unite_capabilities(modules: &mut [Vec<u8>]) -> Result<()> {
    const HEADER_BYTES: usize = HEADER_WORDS * 4;
    let own = |spirv: &[u8]| -> Vec<u32> {
        let pairs = spirv
            .get(HEADER_BYTES..)
            .unwrap_or_default()
            .chunks_exact(8)
            .map(module::to_words);
        let is_capability =
            |pair: &Vec<u32>| Instruction(pair).is(Op::Capability) && pair[0] >> 16 == 2;
        pairs
            .take_while(is_capability)
            .map(|pair| pair[1])
            .collect()
    };
    let mut united = Vec::new();
    for capability in modules
        .iter()
        .flat_map(|spirv| own(spirv))
        .collect::<BTreeSet<u32>>()
    {
        module::push(&mut united, Op::Capability, &[capability])?;
    }
    for spirv in modules {
        let end = HEADER_BYTES + own(spirv).len() * 8;
        if spirv.len() < end {
            return Err(Error::Malformed("it has no valid header"));
        }
        spirv.splice(HEADER_BYTES..end, module::to_bytes(&united));
    }
    Ok(())
}
