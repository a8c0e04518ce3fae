//! The limit on the length of an array in a local variable or a constant.
//!
//! The backend writes such an array as one instruction with an operand for each element, or as a store
//! for each. An instruction has at most 65,535 words, and the backend does not check that.

use crate::Result;
use crate::defer::private::Private;
use gpu_kiln_ir::words::{HEADER_WORDS, Instruction, instructions};
use gpu_kiln_ir::{Binary, Id, Inst, Module, Section, to_bytes, to_words};
use spirv::Op;
use std::collections::HashMap;

/// The most elements that an array outside a buffer may have.
pub const MAX_ARRAY_LENGTH: u32 = 65_532;

/// An array beyond the limit.
#[derive(Debug, PartialEq, Eq)]
pub struct LongArray {
    /// Its number of elements.
    pub length: u32,
    /// The `file:line:column` of its first use, if the slice has lines.
    pub line: Option<String>,
}

/// The lengths beyond the limit that have been declared so far, by the id of their constant and type.
#[derive(Default)]
struct Lengths {
    constants: HashMap<Id, u32>,
    arrays: HashMap<Id, u32>,
}

impl Lengths {
    fn read(&mut self, it: Instruction<'_>) {
        if it.is(Op::Constant) && it.word(3) > MAX_ARRAY_LENGTH {
            self.constants.insert(it.word(2), it.word(3));
        } else if it.is(Op::TypeArray) {
            let length = self.constants.get(&it.word(3));
            (self.arrays).extend(length.map(|length| (it.word(1), *length)));
        }
    }
}

/// An unlinked module in which each constant that overflowed its instruction is undefined, so that the
/// rest can be read. [`long_array`] finds it if an entry point uses it.
pub fn without_long_constants(spirv: Vec<u8>) -> Vec<u8> {
    let words = to_words(&spirv);
    let (mut lengths, mut kept) = (Lengths::default(), Vec::new());
    let (mut start, mut next) = (0, HEADER_WORDS);
    while let Some(rest @ [_, ty, id, ..]) = words.get(next..) {
        if Instruction(rest).is(Op::ConstantComposite)
            && let Some(length) = lengths.arrays.get(ty)
        {
            kept.extend(&words[start..next]);
            kept.extend([3 << 16 | Op::Undef as u32, *ty, *id]);
            next = words.len().min(next.saturating_add(3 + *length as usize));
            start = next;
        } else if let Some(it) = instructions(rest).next().filter(|it| !it.is(Op::Function)) {
            lengths.read(it);
            next += it.0.len();
        } else {
            break;
        }
    }
    match start {
        0 => spirv,
        _ => to_bytes(&[&kept, &words[start..]].concat()),
    }
}

/// The first array beyond the limit that a slice has as a value or in a local variable.
pub fn long_array(slice: &[u8]) -> Result<Option<LongArray>> {
    let mut lengths = Lengths::default();
    (Binary::head(slice)?.declarations()).for_each(|it| lengths.read(it));
    if lengths.arrays.is_empty() {
        return Ok(None);
    }
    let module = Module::parse(slice)?;
    // The types that hold such an array, and the constants and local variables that do.
    let (mut types, mut values) = (lengths.arrays, HashMap::new());
    let among =
        |all: &HashMap<Id, u32>, it: &Inst| it.operands().find_map(|id| all.get(&id).copied());
    for it in module.section(Section::Globals) {
        if matches!(it.op, Op::TypeStruct | Op::TypeArray) {
            types.extend(among(&types, it).map(|length| (it.id, length)));
        }
        let length = types.get(&it.ty).copied().or(among(&values, it));
        values.extend(length.map(|length| (it.id, length)));
    }
    let (private, mut line) = (Private::of(&module), None);
    for it in module
        .functions
        .iter()
        .flat_map(|function| function.insts())
    {
        line = private.location(&module, it).or(line);
        if it.op == Op::Variable {
            let length = module.pointee(it.ty).and_then(|ty| types.get(&ty.id));
            values.extend(length.map(|length| (it.id, *length)));
        } else if let Some(length) = among(&values, it).or(types.get(&it.ty).copied()) {
            let line = line.map(|it| it.to_string());
            return Ok(Some(LongArray { length, line }));
        }
    }
    Ok(None)
}
