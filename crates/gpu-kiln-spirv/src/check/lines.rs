//! Reads the user's lines back from a module with [marked lines](crate::Passes::marked_files).

use crate::markers::LINE;
use gpu_kiln_ir::Binary;
use gpu_kiln_ir::words::{HEADER_WORDS, Instruction};
use spirv::Op;
use std::collections::HashMap;

/// The `file:line:column` of the code at a byte offset.
pub fn line_at(spirv: &[u8], offset: usize) -> Option<String> {
    let module = Binary::parse(spirv).ok()?;
    let mut start = HEADER_WORDS * 4;
    let before = lines(&module).take_while(|(instruction, _)| {
        start += instruction.0.len() * 4;
        start <= offset
    });
    before.last()?.1
}

/// The `file:line:column` at which an entry point starts.
pub fn line_of_entry_point(spirv: &[u8], name: &str) -> Option<String> {
    let module = Binary::parse(spirv).ok()?;
    let is_wanted = |it: &Instruction<'_>| it.is(Op::EntryPoint) && it.string(3) == name;
    let function = module.instructions().find(is_wanted)?.word(2);
    let own = lines(&module).skip_while(|(it, _)| !it.is(Op::Function) || it.word(2) != function);
    (own.take_while(|(it, _)| !it.is(Op::FunctionEnd))).find_map(|(_, line)| line)
}

/// Each instruction, with the last line that was marked in its function.
fn lines<'a>(module: &'a Binary<'_>) -> impl Iterator<Item = (Instruction<'a>, Option<String>)> {
    let (mut strings, mut line) = (HashMap::new(), None);
    module.instructions().map(move |instruction| {
        match instruction.op() {
            Some(Op::String) => {
                let text = instruction.string(2);
                strings.extend(
                    (text.strip_prefix(LINE)).map(|it| (instruction.word(1), it.to_owned())),
                );
            }
            Some(Op::Line) => line = strings.get(&instruction.word(1)).cloned().or(line.take()),
            Some(Op::Function) => line = None,
            _ => {}
        }
        (instruction, line.clone())
    })
}
