//! Gives libm's `fmod` the sign of its dividend.
//!
//! The backend writes `OpFMod` for it, whose result has the sign of the divisor. So may a user's `asm!`,
//! and a slice cannot tell the two apart. An object can, because it holds the text of its source files.

use crate::Result;
use gpu_kiln_ir::words::HEADER_WORDS;
use gpu_kiln_ir::{Binary, to_bytes};
use spirv::Op;
use std::borrow::Cow;

/// An unlinked module in which each call of `fmod` is a `%`.
pub(crate) fn as_remainder(object: &[u8]) -> Result<Cow<'_, [u8]>> {
    let module = Binary::head(object)?;
    let mentions = |word: &str| {
        let mut sources = module.declarations().filter_map(|it| match it.op()? {
            Op::Source => Some(it.string(4)),
            Op::SourceContinued => Some(it.string(1)),
            _ => None,
        });
        sources.any(|text| text.contains(word))
    };
    let has_call = module.instructions().any(|it| it.is(Op::FMod));
    if !has_call || !mentions("fmod") || mentions("OpFMod") {
        return Ok(Cow::Borrowed(object));
    }
    let (mut words, mut start) = (module.words().to_vec(), HEADER_WORDS);
    for instruction in module.instructions() {
        if instruction.is(Op::FMod) {
            words[start] = words[start] & !0xffff | Op::FRem as u32;
        }
        start += instruction.0.len();
    }
    Ok(Cow::Owned(to_bytes(&words)))
}
