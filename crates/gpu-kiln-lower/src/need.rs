//! Tells the entry points that the backend's linker is sure to refuse.

use crate::source::marks;
use gpu_kiln_ir::words::Instruction;
use gpu_kiln_ir::{Binary, Function, Id, Module, reachable};
use spirv::{Decoration, Op};
use std::collections::{HashMap, HashSet};

/// Whether anything in an unlinked module is marked as something that the linker refuses. This is much
/// quicker than reading its functions.
pub fn has_marks(module: &Binary<'_>) -> bool {
    let is_mark = |it: Instruction<'_>| {
        it.is(Op::DecorateString)
            && it.word(2) == Decoration::UserTypeGOOGLE as u32
            && it.word(3) & 0xff == u32::from(b'Z')
    };
    module.declarations().any(is_mark)
}

/// The functions in which a marked instruction is used for something that the linker cannot remove.
pub(crate) fn refused_functions(module: &Module) -> HashSet<Id> {
    let marks = marks(module);
    let is_refused = |function: &&Function| {
        if !function.insts().any(|it| marks.contains_key(&it.id)) {
            return false;
        }
        let blocks = HashMap::<Id, _>::from_iter(function.blocks.iter().map(|it| (it.label, it)));
        let first = function.blocks.first().map(|it| it.label);
        let reached = reachable(first, |label| {
            blocks
                .get(&label)
                .map(|it| it.successors())
                .unwrap_or_default()
        });
        let insts = Vec::from_iter(
            reached
                .filter_map(|label| blocks.get(&label))
                .flat_map(|it| &it.insts),
        );
        let values = HashMap::<Id, _>::from_iter(insts.iter().map(|it| (it.id, it)));
        let kept = insts
            .iter()
            .filter(|it| it.id == 0)
            .flat_map(|it| it.operands());
        let operands = |id: Id| {
            values
                .get(&id)
                .filter(|it| it.op != Op::FunctionCall)
                .into_iter()
                .flat_map(|it| it.operands())
        };
        reachable(kept, operands).any(|id| marks.contains_key(&id) && values.contains_key(&id))
    };
    module
        .functions
        .iter()
        .filter(is_refused)
        .map(|it| it.def.id)
        .collect()
}
