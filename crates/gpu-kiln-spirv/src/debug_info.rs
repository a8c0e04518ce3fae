//! Finds, removes and edits the debug information of a linked module.

use crate::module::{self, Instruction, Module};
use crate::{Result, Strip};
use gpu_kiln_report::Site;
use spirv::Op;
use std::collections::BTreeSet;

/// Whether the module holds the text of a source file.
pub fn embeds_source(spirv: &[u8]) -> Result<bool> {
    // The operands are the language, its version, the file and the text.
    let has_text =
        |instruction: Instruction<'_>| instruction.is(Op::Source) && instruction.word(4) != 0;
    Ok(Module::parse(spirv)?.instructions().any(has_text))
}

/// The module without sources, names and line numbers. The format strings of `debug_printf!` stay,
/// and so does the table of reporting sites.
pub fn strip_debug_info(spirv: &[u8]) -> Result<Vec<u8>> {
    strip(spirv, Strip::All)
}

pub(crate) fn strip(spirv: &[u8], strip: Strip) -> Result<Vec<u8>> {
    let module = Module::parse(spirv)?;
    let extended = module
        .instructions()
        .filter(|instruction| instruction.is(Op::ExtInst));
    let used: BTreeSet<u32> = extended
        .flat_map(|instruction| instruction.from(5))
        .copied()
        .collect();
    let mut words = module.header().to_vec();
    for instruction in module.instructions() {
        match instruction.op() {
            Some(Op::String)
                if !used.contains(&instruction.word(1))
                    && !instruction.string(2).starts_with(Site::MARK) => {}
            Some(
                Op::Source
                | Op::SourceContinued
                | Op::SourceExtension
                | Op::ModuleProcessed
                | Op::Line
                | Op::NoLine,
            ) => {}
            Some(Op::Name | Op::MemberName) if strip == Strip::All => {}
            _ => words.extend(instruction.0),
        }
    }
    Ok(module::to_bytes(&words))
}

/// The module with every `OpString` passed through `change`.
pub fn replace_strings(spirv: &[u8], change: impl Fn(&str) -> String) -> Result<Vec<u8>> {
    let module = Module::parse(spirv)?;
    let mut words = module.header().to_vec();
    for instruction in module.instructions() {
        if instruction.is(Op::String) {
            let text = module::string_words(&change(&instruction.string(2)));
            module::push(
                &mut words,
                Op::String,
                &[&[instruction.word(1)], &text[..]].concat(),
            )?;
        } else {
            words.extend(instruction.0);
        }
    }
    Ok(module::to_bytes(&words))
}
