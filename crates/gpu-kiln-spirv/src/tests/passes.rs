//! Which passes run, and what they make of a module that they do not understand.

use super::linked::MODULE;
use super::{assemble, repairing};
use crate::{Passes, Stage, Strip, capabilities, silent_entry_points};
use std::borrow::Cow;

#[test]
fn a_stage_that_changes_nothing_borrows_its_input() {
    let module = assemble(MODULE);
    let passes = Passes {
        strip: Strip::All,
        capabilities: capabilities(&module).unwrap(),
        path_prefixes: vec![("/home/".into(), "./".into())],
        ..repairing()
    };
    for stage in [
        Stage::BeforeLink,
        Stage::AfterLink,
        Stage::Finish,
        Stage::Report,
    ] {
        assert!(
            matches!(passes.run(stage, &module), Ok(Cow::Borrowed(_))),
            "{stage:?}"
        );
    }
}

#[test]
fn an_unknown_instruction_stops_only_the_passes_that_change_code() {
    // Every `OpReturn` gets an opcode that SPIR-V does not have.
    let with_unknown = |text: &str| {
        let mut bytes = assemble(text);
        for word in bytes.as_chunks_mut().0 {
            if u32::from_ne_bytes(*word) == 1 << 16 | spirv::Op::Return as u32 {
                *word = u32::to_ne_bytes(1 << 16 | 0xfff0);
            }
        }
        bytes
    };
    let named = with_unknown(&MODULE.replace("Decorate %8", "Name %8 \"a\"\nDecorate %8"));
    let passes = Passes {
        strip: Strip::All,
        canonical: true,
        ..repairing()
    };
    assert_eq!(
        passes.run(Stage::AfterLink, &named).unwrap(),
        with_unknown(MODULE)
    );
    assert_eq!(
        passes.run(Stage::Finish, &named).unwrap_err().to_string(),
        "the pass `clamp-indices` failed: it has an unknown instruction"
    );
}

#[test]
fn only_a_stage_that_prints_and_cannot_report_is_silent() {
    let module = assemble(
        r#"ExtInstImport %9 "NonSemantic.DebugPrintf"
        EntryPoint 0 %1 "prints"
        EntryPoint 0 %3 "quiet"
        EntryPoint 4 %1 "fragment"
        Function %8 %1 0 %7
        Label %10
        FunctionCall %8 %11 %2
        FunctionEnd
        Function %8 %2 0 %7
        Label %20
        ExtInst %8 %21 %9 1 %6
        FunctionEnd
        Function %8 %3 0 %7
        FunctionEnd"#,
    );
    assert_eq!(silent_entry_points(&module).unwrap(), ["prints"]);
}
