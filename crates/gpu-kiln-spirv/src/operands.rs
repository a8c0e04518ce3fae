//! Finds the words of an instruction that are ids, by SPIR-V's grammar.

use crate::module::Instruction;
use crate::{Error, Result};
use gpu_kiln_grammar::Operand;
use spirv::{MemoryAccess, Op};

fn grammar(opcode: u32) -> Option<&'static [Operand]> {
    Op::from_u32(opcode).map(gpu_kiln_grammar::operands)
}

/// The id that the instruction defines, and that of its type. Either is 0 if it has none.
pub(crate) fn result(instruction: Instruction<'_>) -> (u32, u32) {
    match grammar(instruction.opcode()) {
        Some([Operand::ResultType, ..]) => (instruction.word(2), instruction.word(1)),
        Some([Operand::ResultId, ..]) => (instruction.word(1), 0),
        _ => (0, 0),
    }
}

/// Appends to `found` the index of each word that is an id, the result included. `case_words` is
/// the length of a literal in an `OpSwitch`, which depends on the selector's type.
pub(crate) fn find_ids(
    instruction: Instruction<'_>,
    case_words: usize,
    found: &mut Vec<usize>,
) -> Result<()> {
    const UNKNOWN: Error = Error::Unsupported("an unknown instruction or operand");
    let words = instruction.0;
    let (mut operands, mut index) = (grammar(instruction.opcode()).ok_or(UNKNOWN)?, 1);
    while index < words.len() {
        let (operand, rest) = operands.split_first().ok_or(UNKNOWN)?;
        if !matches!(operand, Operand::IdPairs | Operand::Cases) {
            operands = rest;
        }
        let remaining = words.len() - index;
        // How many literal words come first, and how many ids follow them.
        let (literals, ids) = match operand {
            Operand::ResultType | Operand::ResultId | Operand::Id => (0, 1),
            Operand::Ids => (0, remaining),
            Operand::IdPairs => (0, 2),
            Operand::Literal => (1, 0),
            Operand::Literals => (remaining, 0),
            Operand::LiteralAndIds => (1, remaining - 1),
            Operand::Cases => (case_words, 1),
            Operand::Text => {
                let last = words[index..].iter().position(|word| word >> 24 == 0);
                (last.ok_or(Error::Malformed("a string has no end"))? + 1, 0)
            }
            Operand::MemoryAccess => {
                let mask = MemoryAccess::from_bits(words[index])
                    .filter(|mask| mask.bits() >> 16 == 0)
                    .ok_or(UNKNOWN)?;
                let scopes = mask
                    & (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE);
                (
                    1 + usize::from(mask.contains(MemoryAccess::ALIGNED)),
                    scopes.bits().count_ones() as usize,
                )
            }
            Operand::Opcode => {
                operands = grammar(words[index])
                    .and_then(|all| all.get(2..))
                    .ok_or(UNKNOWN)?;
                (1, 0)
            }
            Operand::Unsupported => return Err(UNKNOWN),
        };
        if literals + ids > remaining {
            return Err(Error::Malformed("an operand is cut short"));
        }
        index += literals;
        for _ in 0..ids {
            found.push(index);
            index += 1;
        }
    }
    Ok(())
}
