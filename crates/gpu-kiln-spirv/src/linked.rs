//! Makes a linked module independent of what else was linked with it, and merges such modules.

use crate::query::declared_capabilities;
use crate::slice::Walk;
use crate::{Error, Lines, Object, Passes, Program, Result, index};
use gpu_kiln_ir::{Binary, Function, Inst, Module, Section};
use spirv::Op;
use std::collections::HashMap;

/// Puts the ids and declarations in an order that follows from the code alone. Modules that differ
/// only in those have the same canonical form.
pub(crate) fn canonical(module: &mut Module, _: &Passes) -> Result<()> {
    // A global's `OpLine` also covers the globals after it, so reordering would change its meaning.
    let has_lines = |it: &Module| it.insts().any(|it| matches!(it.op, Op::Line | Op::Source));
    if !has_lines(module) {
        module.read_functions(|_| true)?;
    }
    if has_lines(module) {
        return Ok(());
    }
    // With `name-variables`, the backend removes each `OpLine` but leaves its `OpNoLine`.
    module.remove(Section::Globals, |it| it.op == Op::NoLine);
    for function in &mut module.functions {
        (function.blocks.iter_mut()).for_each(|it| it.insts.retain(|it| it.op != Op::NoLine));
        sort_variables(function);
    }
    match renumber(&module.to_bytes()?) {
        // What cannot be sliced, such as a recursive type, keeps the backend's order.
        Err(Error::Unsupported(_)) => return Ok(()),
        bytes => *module = Module::of_declarations(&Binary::head(&bytes?)?)?,
    }
    module.edit(Section::EntryPoints, |all| {
        for entry in all {
            let first = entry.args.len() - entry.interface().len();
            entry.args[first..].sort_unstable();
        }
    });
    Ok(())
}

/// Puts a function's variables in the order of their first use.
fn sort_variables(function: &mut Function) {
    let is_variable = |inst: &Inst| inst.op == Op::Variable;
    let mut first_uses = HashMap::new();
    if function.insts().filter(|it| is_variable(it)).count() > 1 {
        let others = function.insts().filter(|it| !is_variable(it));
        for (position, id) in others.flat_map(Inst::operands).enumerate() {
            first_uses.entry(id).or_insert(position);
        }
    }
    for block in function.blocks.iter_mut().take(1) {
        for variables in (block.insts).chunk_by_mut(|a, b| is_variable(a) && is_variable(b)) {
            variables.sort_by_key(|variable| first_uses.get(&variable.id));
        }
    }
}

/// The module as a slice of itself that leaves nothing out.
fn renumber(spirv: &[u8]) -> Result<Vec<u8>> {
    let indexed = index(spirv)?;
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
    Ok(program.assemble(&walk.finish(&program)))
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
    // naga gives a variable its type by how it is used, so an atomic or an image could change another
    // entry point's.
    let has_plain_variables = |spirv: &&[u8]| -> Result<bool> {
        let is_special =
            |op| gpu_kiln_ir::ops::is_atomic(op) || matches!(op, Op::TypeImage | Op::TypeSampler);
        Ok(!(Binary::parse(spirv)?.instructions()).any(|it| it.op().is_none_or(is_special)))
    };
    program.share_variables(
        modules
            .iter()
            .map(has_plain_variables)
            .collect::<Result<_>>()?,
    );
    let slice = program.slice(0..program.entry_points().len())?;
    Ok(program.assemble(&slice))
}

pub(crate) fn capabilities_differ(options: &Passes, binary: &Binary<'_>) -> bool {
    let wanted = options.capabilities.iter().copied();
    wanted.len() > 0 && !wanted.eq(declared_capabilities(binary))
}

/// The linker keeps a capability such as `Int64` only if something needs it, and decides that before
/// it splits a program into modules. Declaring those of all modules in each gives the same result for
/// modules that were linked apart.
pub(crate) fn declare_capabilities(module: &mut Module, options: &Passes) -> Result<()> {
    let wanted = (options.capabilities.iter()).map(|it| Inst::new(Op::Capability, &[*it]));
    module.edit(Section::Capabilities, |all| *all = wanted.collect());
    Ok(())
}
