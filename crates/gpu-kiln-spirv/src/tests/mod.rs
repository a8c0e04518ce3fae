mod debug_info;
mod handles;
mod linked;
mod random;
mod repairs;
mod slices;
mod varyings;

use crate::module::{self, Module};
use spirv::MAGIC_NUMBER;

/// Assembles one instruction a line: an opcode, then numbers, `%` ids and `"` strings without spaces.
fn assemble(text: &str) -> Vec<u8> {
    let mut words = vec![MAGIC_NUMBER, 0x1_0500, 27 << 16, 1000, 0];
    let text = text.replace(
        "PRIVATE",
        "\"Rust.rustc_codegen_spirv.0_11_0.27bf7c44931bdc5f7dac04afcc1229f2\"",
    );
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let mut parts = line.split(' ');
        let name = parts.next().unwrap();
        let op = rspirv::grammar::INSTRUCTION_TABLE
            .iter()
            .find(|op| op.opname == name)
            .map(|op| op.opcode);
        let operand = |part: &str| match part.strip_prefix('"') {
            Some(text) => module::string_words(text.trim_end_matches('"')),
            None => vec![part.trim_start_matches('%').parse().unwrap()],
        };
        module::push(
            &mut words,
            op.expect(name),
            &parts.flat_map(operand).collect::<Vec<_>>(),
        )
        .unwrap();
    }
    module::to_bytes(&words)
}

#[track_caller]
fn assert_is(spirv: &[u8], expected: &str) {
    let list = |spirv: &[u8]| -> Vec<String> {
        let module = Module::parse(spirv).unwrap();
        module
            .instructions()
            .map(|it| format!("{:?} {:?}", it.op().unwrap(), it.from(1)))
            .collect()
    };
    assert_eq!(list(spirv), list(&assemble(expected)));
}
