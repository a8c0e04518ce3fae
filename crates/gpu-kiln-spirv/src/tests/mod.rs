mod debug_info;
mod linked;
mod passes;
mod random;
mod repairs;
mod slices;
mod snapshots;
mod varyings;

use crate::{Passes, Result, Stage};
use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Binary, push, to_bytes};
use spirv::MAGIC_NUMBER;

fn repairing() -> Passes {
    Passes {
        repair: true,
        ..Passes::default()
    }
}

fn repair(spirv: &[u8]) -> Result<Vec<u8>> {
    repairing().run(Stage::Finish, spirv).map(Vec::from)
}

fn canonical(spirv: &[u8]) -> Result<Vec<u8>> {
    let passes = Passes {
        canonical: true,
        ..Passes::default()
    };
    passes.run(Stage::AfterLink, spirv).map(Vec::from)
}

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
            Some(text) => string_words(text.trim_end_matches('"')),
            None => vec![part.trim_start_matches('%').parse().unwrap()],
        };
        push(
            &mut words,
            op.expect(name),
            &[&Vec::from_iter(parts.flat_map(operand))],
        )
        .unwrap();
    }
    to_bytes(&words)
}

#[track_caller]
fn assert_is(spirv: &[u8], expected: &str) {
    let list = |spirv: &[u8]| -> Vec<String> {
        let module = Binary::parse(spirv).unwrap();
        module
            .instructions()
            .map(|it| format!("{:?} {:?}", it.op().unwrap(), it.from(1)))
            .collect()
    };
    assert_eq!(list(spirv), list(&assemble(expected)));
}
