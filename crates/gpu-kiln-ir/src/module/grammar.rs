//! The operands of SPIR-V's instructions, and where each belongs in a module.
//!
//! rspirv has the same facts, but compiling it would add an eighth to the first build of every user's
//! build script, and its parser panics on some malformed modules. So `tests/tables.rs` generates the
//! table from it, and fails if they differ.

use super::tables::operands;
use super::{Error, Id, Result};
use crate::words::Instruction;
use spirv::{MemoryAccess, Op};

const UNKNOWN: Error = Error::Unsupported("an unknown instruction or operand");

/// The words of one operand. An instruction may end before its last operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The id of the result's type.
    ResultType,
    /// The id that the instruction defines.
    ResultId,
    /// An id that the instruction uses.
    Id,
    /// Such ids, up to the instruction's end.
    Ids,
    /// One word that is no id.
    Literal,
    /// Such words, up to the instruction's end.
    Literals,
    /// One such word, and then ids up to the instruction's end.
    LiteralAndIds,
    /// Words up to one that ends in a zero byte.
    Text,
    /// The literals and labels of `OpSwitch`. The length of a literal is that of the selector's type.
    Cases,
    /// A mask of memory operands, and the words that its bits call for.
    MemoryAccess,
    /// The opcode of `OpSpecConstantOp`. Its operands follow, without a type and a result.
    Opcode,
    /// An operand that gpu-kiln cannot read.
    Unsupported,
}

impl Instruction<'_> {
    /// Its operation, unless that is unknown.
    pub fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode())
    }

    /// Whether its operation is `op`.
    pub fn is(self, op: Op) -> bool {
        self.0[0] & 0xffff == op as u32
    }

    /// The id that it defines, and that of its type. Either is 0 if it has none.
    pub fn result(self) -> (Id, Id) {
        match self.op().map(operands) {
            Some([Operand::ResultType, ..]) => (self.word(2), self.word(1)),
            Some([Operand::ResultId, ..]) => (self.word(1), 0),
            _ => (0, 0),
        }
    }

    /// Appends to `found` the index of each word that is an id, the result included. `case_words` is
    /// the length of a literal in an `OpSwitch`, which depends on the selector's type.
    pub fn find_ids(self, case_words: usize, found: &mut Vec<usize>) -> Result<()> {
        let grammar = operands(self.op().ok_or(UNKNOWN)?);
        find_ids(self.0, 1, grammar, case_words, found)
    }
}

/// Reads `words` from `index` on as the operands in `grammar`.
pub(super) fn find_ids(
    words: &[u32],
    mut index: usize,
    mut grammar: &[Operand],
    case_words: usize,
    found: &mut Vec<usize>,
) -> Result<()> {
    while index < words.len() {
        let (operand, rest) = grammar.split_first().ok_or(UNKNOWN)?;
        if !matches!(operand, Operand::Cases) {
            grammar = rest;
        }
        let remaining = words.len() - index;
        // How many literal words come first, and how many ids follow them.
        let (literals, ids) = match operand {
            Operand::ResultType | Operand::ResultId | Operand::Id => (0, 1),
            Operand::Ids => (0, remaining),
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
                let op = Op::from_u32(words[index]).ok_or(UNKNOWN)?;
                grammar = operands(op).get(2..).ok_or(UNKNOWN)?;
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

/// Where an instruction outside a function belongs. The variants are in the order of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
#[allow(missing_docs, reason = "`Section::of` lists the instructions of each")]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Decorations,
    Globals,
    Functions,
}

impl Section {
    /// How many there are.
    pub const COUNT: usize = Self::Functions as usize + 1;

    /// The section of `instruction`.
    pub fn of(instruction: Instruction<'_>) -> Self {
        use Op::*;
        match instruction.op().unwrap_or(Nop) {
            Capability => Self::Capabilities,
            Extension => Self::Extensions,
            ExtInstImport => Self::Imports,
            MemoryModel => Self::MemoryModel,
            EntryPoint => Self::EntryPoints,
            ExecutionMode | ExecutionModeId => Self::ExecutionModes,
            String | Source | SourceContinued | SourceExtension => Self::Sources,
            Name | MemberName => Self::Names,
            ModuleProcessed => Self::Processes,
            Decorate | DecorateId | DecorateString => Self::Decorations,
            MemberDecorate | MemberDecorateString => Self::Decorations,
            Function => Self::Functions,
            _ => Self::Globals,
        }
    }
}
