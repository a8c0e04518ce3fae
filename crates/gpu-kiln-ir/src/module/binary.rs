//! A module's bytes, checked and in this machine's byte order.

use super::{Error, Result};
use crate::words::{self, HEADER_WORDS, Instruction};
use spirv::{MAGIC_NUMBER, Op};
use std::borrow::Cow;

/// SPIR-V's limit on ids. An unlinked module may exceed it only by being larger.
pub const MAX_BOUND: usize = 1 << 22;

/// A module whose header is valid, and whose instructions all lie inside it.
pub struct Binary<'a> {
    words: Cow<'a, [u32]>,
    /// Where its first function starts.
    functions: usize,
}

impl<'a> Binary<'a> {
    /// Checks a module of either byte order.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let binary = Self::head(bytes)?;
        skip_to(&binary.words, binary.functions, None)?;
        Ok(binary)
    }

    /// Checks only what comes before the functions, which is all that many questions need.
    pub fn head(bytes: &'a [u8]) -> Result<Self> {
        let whole = &bytes[..bytes.len() / 4 * 4];
        let mut words = to_words(whole);
        if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
            words = words.iter().map(|word| word.swap_bytes()).collect();
        }
        if words.first() != Some(&MAGIC_NUMBER) {
            return Err(Error::Malformed("it does not start with the magic number"));
        }
        if words.len() < HEADER_WORDS || whole.len() < bytes.len() {
            return Err(Error::Malformed("it is cut short"));
        }
        let functions = skip_to(&words, HEADER_WORDS, Some(Op::Function))?;
        Ok(Self { words, functions })
    }

    /// All its words, from the header on.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// One more than its highest id.
    pub fn bound(&self) -> Result<usize> {
        match self.words[3] as usize {
            bound if bound <= MAX_BOUND.max(self.words.len()) => Ok(bound),
            _ => Err(Error::Malformed("its bound on ids is too large")),
        }
    }

    /// All its instructions.
    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> + Clone {
        words::of_module(&self.words)
    }

    /// The instructions before its first function.
    pub fn declarations(&self) -> impl Iterator<Item = Instruction<'_>> + Clone {
        words::of_module(&self.words[..self.functions])
    }

    /// The words from its first function on.
    pub(super) fn functions(&self) -> &[u32] {
        &self.words[self.functions..]
    }

    /// The text of each `OpString`.
    pub fn strings(&self) -> impl Iterator<Item = String> {
        let strings = self.declarations().filter(|it| it.is(Op::String));
        strings.map(|it| it.string(2))
    }
}

/// Where the first `op` from `start` on is, or else the end.
fn skip_to(words: &[u32], mut start: usize, op: Option<Op>) -> Result<usize> {
    for instruction in words::instructions(&words[start..]) {
        if matches!(op, Some(op) if instruction.is(op)) {
            return Ok(start);
        }
        start += instruction.0.len();
    }
    (start == words.len()).then_some(start).ok_or(CUT_SHORT)
}

pub(super) const CUT_SHORT: Error = Error::Malformed("an instruction is empty or cut short");

/// Appends an instruction, whose operands come in `parts`.
pub fn push(words: &mut Vec<u32>, op: Op, parts: &[&[u32]]) -> Result<()> {
    let start = words.len();
    words.push(op as u32);
    for part in parts {
        words.extend_from_slice(part);
    }
    match words.len() - start {
        length @ ..=0xffff => words[start] |= (length as u32) << 16,
        _ => return Err(Error::Malformed("an instruction is too long")),
    }
    Ok(())
}

/// Bytes as words, in this machine's order. They are copied only if they are not aligned.
pub fn to_words(bytes: &[u8]) -> Cow<'_, [u32]> {
    match bytemuck::try_cast_slice(bytes) {
        Ok(aligned) => Cow::Borrowed(aligned),
        Err(_) => Cow::Owned(bytemuck::pod_collect_to_vec(bytes)),
    }
}

/// Words as bytes, in this machine's order. That is how the backend writes them too.
pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    bytemuck::cast_slice(words).to_vec()
}
