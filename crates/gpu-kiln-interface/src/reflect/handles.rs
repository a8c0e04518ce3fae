//! Follows images and samplers from their variables to the instructions that use them.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, MAGIC_NUMBER, Op};

use super::module::Module;
use super::words::{Instruction, Words};
use crate::Error;

/// The ids of the images and samplers that are used in each way, with their variables.
#[derive(Default)]
pub(super) struct HandleUses {
    pub compared: HashSet<u32>,
    read: HashSet<u32>,
    written: HashSet<u32>,
}

impl HandleUses {
    pub fn of(module: &Module) -> Self {
        let mut uses = Self::default();
        let types = handle_types(module);
        if types.is_empty() {
            return uses;
        }
        // For each handle, or pointer to one, the ids that it can come from.
        let mut sources = HashMap::<u32, Vec<u32>>::new();
        let mut parameters = HashMap::<u32, Vec<u32>>::new();
        let mut calls = Vec::new();
        for function in module.functions() {
            for instruction @ Instruction { op, operands } in module.body(function) {
                let operand = |index| operands.get(index).unwrap_or(0);
                match op {
                    Op::FunctionParameter => {
                        parameters.entry(function).or_default().push(operand(1))
                    }
                    Op::FunctionCall => calls.push((operand(2), operands.after(3))),
                    Op::ImageWrite => uses.written.extend([operand(0)]),
                    Op::ImageRead | Op::ImageSparseRead => uses.read.extend([operand(2)]),
                    Op::ImageTexelPointer => {
                        uses.read.insert(operand(2));
                        uses.written.insert(operand(2));
                    }
                    Op::ImageSampleDrefImplicitLod
                    | Op::ImageSampleDrefExplicitLod
                    | Op::ImageSampleProjDrefImplicitLod
                    | Op::ImageSampleProjDrefExplicitLod
                    | Op::ImageDrefGather => uses.compared.extend([operand(2)]),
                    Op::Store if sources.contains_key(&operand(1)) => {
                        sources.entry(operand(0)).or_default().push(operand(1));
                    }
                    _ if types.contains(&operand(0)) => {
                        instruction.uses(sources.entry(operand(1)).or_default());
                    }
                    _ => {}
                }
            }
        }
        for (callee, arguments) in calls {
            let parameters = parameters.get(&callee).into_iter().flatten();
            for (parameter, argument) in parameters.zip(arguments.values()) {
                sources.entry(*parameter).or_default().push(argument);
            }
        }
        for ids in [&mut uses.compared, &mut uses.read, &mut uses.written] {
            let mut pending = Vec::from_iter(ids.iter().copied());
            while let Some(id) = pending.pop() {
                let from = sources.get(&id).into_iter().flatten();
                pending.extend(from.filter(|source| ids.insert(**source)));
            }
        }
        uses
    }
}

/// The types of images and samplers, of arrays of them, and of pointers to either.
fn handle_types(module: &Module) -> HashSet<u32> {
    let mut types = HashSet::new();
    for (&id, global) in &module.globals {
        let is_handle = matches!(
            global.op,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage
        );
        types.extend(is_handle.then_some(id));
    }
    let wrappers = [
        (Op::TypeArray, 1),
        (Op::TypeRuntimeArray, 1),
        (Op::TypePointer, 2),
    ];
    for (op, inner) in wrappers {
        for (&id, global) in module.globals.iter().filter(|(_, global)| global.op == op) {
            if global
                .operands
                .get(inner)
                .is_ok_and(|inner| types.contains(&inner))
            {
                types.insert(id);
            }
        }
    }
    types
}

/// Declares each storage image write-only if the module never reads it, and else read-only if it
/// never writes it. rust-gpu declares them all read-write, which WebGPU allows for three formats.
#[doc(hidden)]
pub fn narrow_image_access(spirv: &[u8]) -> Result<Vec<u8>, Error> {
    let module = Module::parse(spirv)?;
    let uses = HandleUses::of(&module);
    let mut decorations = Vec::new();
    for &id in module
        .globals
        .keys()
        .filter(|id| is_storage_image(&module, **id))
    {
        let decoration = match (uses.read.contains(&id), uses.written.contains(&id)) {
            (false, _) => Decoration::NonReadable,
            (true, false) => Decoration::NonWritable,
            (true, true) => continue,
        };
        if !module.has(id, Decoration::NonReadable) && !module.has(id, Decoration::NonWritable) {
            decorations.push([3 << 16 | Op::Decorate as u32, id, decoration as u32]);
        }
    }
    decorations.sort_unstable();

    // An image has a binding, so a module with one has a decoration to put these before.
    let mut words = Words::of_module(spirv)?;
    let mut rest = words.len();
    while words
        .next_instruction()?
        .is_some_and(|next| next.op != Op::Decorate)
    {
        rest = words.len();
    }
    let (before, after) = spirv.split_at(spirv.len() - rest * 4);
    let to_bytes = match spirv.starts_with(&MAGIC_NUMBER.to_le_bytes()) {
        true => u32::to_le_bytes,
        false => u32::to_be_bytes,
    };
    let added: Vec<u8> = decorations
        .into_iter()
        .flatten()
        .flat_map(to_bytes)
        .collect();
    Ok([before, &added, after].concat())
}

/// Whether `id` is the variable of a storage image, or of an array of them.
fn is_storage_image(module: &Module, id: u32) -> bool {
    let steps = [
        (Op::Variable, 0),
        (Op::TypePointer, 2),
        (Op::TypeArray, 1),
        (Op::TypeRuntimeArray, 1),
    ];
    let inner = |id, (op, index)| match module.globals.get(&id) {
        Some(global) if global.op == op => global.operands.get(index).unwrap_or(0),
        _ => id,
    };
    let image = module.globals.get(&steps.into_iter().fold(id, inner));
    module.has(id, Decoration::Binding)
        && !module.has(id, Decoration::InputAttachmentIndex)
        && image.is_some_and(|image| image.op == Op::TypeImage && image.operands.get(6) == Ok(2))
}
