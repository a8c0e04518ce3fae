//! Removes and edits the debug information of a linked module.

use crate::{Passes, Result, Strip};
use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Binary, Id, Inst, Module, Section};
use gpu_kiln_report::Site;
use spirv::Op;
use std::collections::HashSet;

/// Removes sources and line numbers, and for [`Strip::All`] names. The format strings of
/// `debug_printf!` stay, and so does the table of reporting sites.
pub(crate) fn strip(module: &mut Module, options: &Passes) -> Result<()> {
    module.read_functions(|_| true)?;
    let extended = module.insts().filter(|inst| inst.op == Op::ExtInst);
    let used: HashSet<Id> = extended.flat_map(|it| it.args_from(2)).copied().collect();
    module.remove(Section::Sources, |it| {
        it.op != Op::String || !used.contains(&it.id) && !it.string(0).starts_with(Site::MARK)
    });
    module.remove(Section::Names, |_| options.strip == Strip::All);
    module.remove(Section::Processes, |_| true);
    let is_line = |inst: &Inst| matches!(inst.op, Op::Line | Op::NoLine);
    module.remove(Section::Globals, is_line);
    for block in module.functions.iter_mut().flat_map(|it| &mut it.blocks) {
        block.insts.retain(|inst| !is_line(inst));
    }
    Ok(())
}

pub(crate) fn has_paths(options: &Passes, binary: &Binary<'_>) -> bool {
    let has_one = |text: String| (options.path_prefixes.iter()).any(|(old, _)| text.contains(old));
    binary.strings().any(has_one)
}

/// Replaces the prefixes of paths in each `OpString`.
pub(crate) fn replace_paths(module: &mut Module, options: &Passes) -> Result<()> {
    module.edit(Section::Sources, |all| {
        for string in all.iter_mut().filter(|it| it.op == Op::String) {
            let prefixes = options.path_prefixes.iter();
            let text = prefixes.fold(string.string(0), |text, (old, new)| text.replace(old, new));
            string.args = string_words(&text);
        }
    });
    Ok(())
}
