//! Reads and writes SPIR-V as a flat list of words.

use crate::{Error, Result};
use spirv::{MAGIC_NUMBER, Op};

pub(crate) const HEADER_WORDS: usize = 5;

/// A module whose header is valid, and whose instructions all lie inside it.
pub(crate) struct Module {
    pub words: Vec<u32>,
}

/// One instruction, with the word that holds its length and opcode.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a>(pub &'a [u32]);

impl Module {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let words = to_words(bytes);
        if !bytes.len().is_multiple_of(4) || words.len() < HEADER_WORDS || words[0] != MAGIC_NUMBER
        {
            return Err(Error::Malformed("it has no valid header"));
        }
        let mut offset = HEADER_WORDS;
        while offset < words.len() {
            let length = (words[offset] >> 16) as usize;
            offset += length;
            if length == 0 || offset > words.len() {
                return Err(Error::Malformed("an instruction has a wrong length"));
            }
        }
        Ok(Self { words })
    }

    pub(crate) fn header(&self) -> &[u32] {
        &self.words[..HEADER_WORDS]
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        instructions(&self.words[HEADER_WORDS..])
    }
}

/// The instructions in `words`, up to the first that does not fit.
pub(crate) fn instructions(mut words: &[u32]) -> impl Iterator<Item = Instruction<'_>> {
    std::iter::from_fn(move || {
        let (first, rest) = words.split_at_checked((*words.first()? >> 16).max(1) as usize)?;
        words = rest;
        Some(Instruction(first))
    })
}

impl<'a> Instruction<'a> {
    pub(crate) fn opcode(self) -> u32 {
        self.0[0] & 0xffff
    }

    pub(crate) fn op(self) -> Option<Op> {
        Op::from_u32(self.opcode())
    }

    pub(crate) fn is(self, op: Op) -> bool {
        self.0[0] & 0xffff == op as u32
    }

    /// The words from `index` on. The first operand has index 1.
    pub(crate) fn from(self, index: usize) -> &'a [u32] {
        self.0.get(index..).unwrap_or_default()
    }

    /// The word at `index`, or 0, which is no id, if the instruction is shorter.
    pub(crate) fn word(self, index: usize) -> u32 {
        self.0.get(index).copied().unwrap_or_default()
    }

    /// The string that starts at `index`.
    pub(crate) fn string(self, index: usize) -> String {
        let bytes = self.from(index).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<u8>>())
            .into_owned()
    }
}

/// Where an instruction outside a function belongs. The variants are in the order of a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Decorations,
    Globals,
    Functions,
}

impl Section {
    pub(crate) const COUNT: usize = Self::Functions as usize + 1;

    pub(crate) fn of(instruction: Instruction<'_>) -> Self {
        match instruction.op() {
            Some(Op::Capability) => Self::Capabilities,
            Some(Op::Extension) => Self::Extensions,
            Some(Op::ExtInstImport) => Self::Imports,
            Some(Op::MemoryModel) => Self::MemoryModel,
            Some(Op::EntryPoint) => Self::EntryPoints,
            Some(Op::ExecutionMode | Op::ExecutionModeId) => Self::ExecutionModes,
            Some(Op::String | Op::Source | Op::SourceContinued) => Self::Sources,
            Some(Op::Name | Op::MemberName) => Self::Names,
            Some(
                Op::Decorate
                | Op::DecorateId
                | Op::DecorateString
                | Op::MemberDecorate
                | Op::MemberDecorateString,
            ) => Self::Decorations,
            Some(Op::Function) => Self::Functions,
            _ => Self::Globals,
        }
    }
}

/// Appends an instruction.
pub(crate) fn push(words: &mut Vec<u32>, op: Op, operands: &[u32]) -> Result<()> {
    let length = u16::try_from(operands.len() + 1)
        .map_err(|_| Error::Malformed("an instruction is too long"))?;
    words.push(u32::from(length) << 16 | op as u32);
    words.extend(operands);
    Ok(())
}

/// A string as an operand.
pub(crate) fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_le_bytes(*word))
        .collect()
}

// These two are a plain copy, which matters in a build script: cargo does not optimise it. On a
// big-endian machine the backend writes its own byte order too.

pub(crate) fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&bytes[..bytes.len() / 4 * 4])
}

pub(crate) fn to_bytes(words: &[u32]) -> Vec<u8> {
    bytemuck::cast_slice(words).to_vec()
}
