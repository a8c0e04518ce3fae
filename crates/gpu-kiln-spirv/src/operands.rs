//! Finds the words of an instruction that are ids, by SPIR-V's grammar.

use crate::module::Instruction;
use crate::{Error, Result};
use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{MemoryAccess, Op};
use std::sync::LazyLock;

/// The operands of each opcode. rspirv's own lookup is a linear search.
static GRAMMAR: LazyLock<Vec<Option<&'static [LogicalOperand]>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for instruction in INSTRUCTION_TABLE.iter() {
        let opcode = instruction.opcode as usize;
        table.resize(table.len().max(opcode + 1), None);
        table[opcode] = Some(instruction.operands);
    }
    table
});

fn grammar(opcode: u32) -> Option<&'static [LogicalOperand]> {
    *GRAMMAR.get(opcode as usize)?
}

/// The id that the instruction defines, and that of its type. Either is 0 if it has none.
pub(crate) fn result(instruction: Instruction<'_>) -> (u32, u32) {
    match grammar(instruction.opcode()) {
        Some(
            [
                LogicalOperand {
                    kind: OperandKind::IdResultType,
                    ..
                },
                ..,
            ],
        ) => (instruction.word(2), instruction.word(1)),
        Some(
            [
                LogicalOperand {
                    kind: OperandKind::IdResult,
                    ..
                },
                ..,
            ],
        ) => (instruction.word(1), 0),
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
        if !matches!(operand.quantifier, OperandQuantifier::ZeroOrMore) {
            operands = rest;
        }
        let remaining = words.len() - index;
        // How many literal words come first, and how many ids follow them.
        let (literals, ids) = match operand.kind {
            OperandKind::IdRef
            | OperandKind::IdResult
            | OperandKind::IdResultType
            | OperandKind::IdScope
            | OperandKind::IdMemorySemantics => (0, 1),
            OperandKind::PairIdRefIdRef => (0, 2),
            OperandKind::PairLiteralIntegerIdRef => (case_words, 1),
            OperandKind::LiteralString => {
                let last = words[index..].iter().position(|word| word >> 24 == 0);
                (last.ok_or(Error::Malformed("a string has no end"))? + 1, 0)
            }
            OperandKind::ImageOperands => (1, remaining - 1),
            OperandKind::Decoration | OperandKind::ExecutionMode
                if instruction.is(Op::DecorateId) || instruction.is(Op::ExecutionModeId) =>
            {
                (1, remaining - 1)
            }
            OperandKind::Decoration
            | OperandKind::ExecutionMode
            | OperandKind::LoopControl
            | OperandKind::LiteralContextDependentNumber => (remaining, 0),
            OperandKind::MemoryAccess => {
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
            OperandKind::LiteralSpecConstantOpInteger => {
                // The operands of that opcode follow, without its type and result.
                operands = grammar(words[index])
                    .and_then(|all| all.get(2..))
                    .ok_or(UNKNOWN)?;
                (1, 0)
            }
            OperandKind::PairIdRefLiteralInteger
            | OperandKind::TensorAddressingOperands
            | OperandKind::TensorOperands => return Err(UNKNOWN),
            _ => (1, 0),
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
