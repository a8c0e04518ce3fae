//! Splits a module into instructions without copying it.
//!
//! rspirv's parser is not used, because it panics on some malformed modules, and decodes every
//! function body where an unlinked module needs only a few read.

use gpu_kiln_grammar::{Operand, operands};
use spirv::{MAGIC_NUMBER, Op};

use crate::{Error, limits};

/// A run of words in either byte order.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    words: &'a [[u8; 4]],
    big_endian: bool,
}

/// One instruction.
#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    /// `Nop` stands for an opcode that is not known.
    pub op: Op,
    pub operands: Words<'a>,
}

impl<'a> Words<'a> {
    /// Checks a module's header, and gives what follows it.
    pub fn of_module(bytes: &'a [u8]) -> Result<Self, Error> {
        let what = "the module's size in bytes";
        limits::check(what, bytes.len(), limits::MODULE_BYTES)?;
        let (words, rest) = bytes.as_chunks();
        let big_endian = match words.first() {
            Some(word) if *word == MAGIC_NUMBER.to_le_bytes() => false,
            Some(word) if *word == MAGIC_NUMBER.to_be_bytes() => true,
            _ => return Err(Error::spirv("it does not start with the magic number")),
        };
        match words.get(5..) {
            Some(words) if rest.is_empty() => Ok(Self { words, big_endian }),
            _ => Err(Error::spirv("it is cut short")),
        }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn get(&self, index: usize) -> Result<u32, Error> {
        match self.words.get(index) {
            Some(word) if self.big_endian => Ok(u32::from_be_bytes(*word)),
            Some(word) => Ok(u32::from_le_bytes(*word)),
            None => Err(Error::spirv("an instruction lacks an operand")),
        }
    }

    /// The words from `index` on.
    pub fn after(&self, index: usize) -> Self {
        let words = self.words.get(index..).unwrap_or_default();
        Self { words, ..*self }
    }

    pub fn values(self) -> impl Iterator<Item = u32> {
        (0..self.len()).filter_map(move |index| self.get(index).ok())
    }

    /// The string at the start, and the words after it.
    pub fn string(&self) -> Result<(String, Self), Error> {
        let bytes = self.values().flat_map(u32::to_le_bytes);
        let bytes: Vec<u8> = bytes
            .take_while(|&byte| byte != 0)
            .take(limits::NAME_BYTES + 1)
            .collect();
        limits::check("the length of a name", bytes.len(), limits::NAME_BYTES)?;
        let rest = self.after(bytes.len() / 4 + 1);
        Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
    }

    /// Removes the first instruction.
    pub fn next_instruction(&mut self) -> Result<Option<Instruction<'a>>, Error> {
        if self.words.is_empty() {
            return Ok(None);
        }
        let head = self.get(0)?;
        let count = (head >> 16) as usize;
        let Some(words) = self.words.get(1..count) else {
            return Err(Error::spirv("an instruction is empty or cut short"));
        };
        let operands = Self { words, ..*self };
        *self = self.after(count);
        let op = Op::from_u32(head & 0xffff).unwrap_or(Op::Nop);
        Ok(Some(Instruction { op, operands }))
    }
}

impl Instruction<'_> {
    /// The id that the instruction defines.
    pub fn result_id(&self) -> Result<Option<u32>, Error> {
        let mut first = operands(self.op).iter().take(2);
        let index = first.position(|operand| *operand == Operand::ResultId);
        index.map(|index| self.operands.get(index)).transpose()
    }

    /// Adds the ids of the values and functions that the instruction uses.
    pub fn uses(&self, ids: &mut Vec<u32>) {
        for (index, operand) in operands(self.op).iter().enumerate() {
            let rest = || self.operands.after(index).values();
            match operand {
                Operand::Ids | Operand::IdPairs => ids.extend(rest()),
                Operand::Id => ids.extend(self.operands.get(index)),
                Operand::LiteralAndIds | Operand::Opcode => return ids.extend(rest().skip(1)),
                // These are of varying length, and nothing of the interface can follow them.
                Operand::Text | Operand::MemoryAccess => return,
                _ => {}
            }
        }
    }
}
