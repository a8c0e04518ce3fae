//! Modules as SPIR-V.

use super::ReadWrite;
use crate::{EntryPoint, Stage};
use gpu_kiln_ir::words::{HEADER_WORDS, Instruction, of_module};

const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_DECORATE: u32 = 71;
const SPEC_ID: u32 = 1;
const BUILT_IN: u32 = 11;
const NON_WRITABLE: u32 = 24;
const NON_READABLE: u32 = 25;
const BINDING: u32 = 33;
const DESCRIPTOR_SET: u32 = 34;
const NUM_WORKGROUPS: u32 = 24;

/// Makes the variables in these slots readable and writable.
pub(super) fn widen(spirv: &[u32], slots: &[ReadWrite]) -> Vec<u32> {
    let mut variables = Vec::new();
    for slot in slots {
        let in_set: Vec<_> = decorated(spirv, DESCRIPTOR_SET, slot.set).collect();
        variables.extend(decorated(spirv, BINDING, slot.binding).filter(|id| in_set.contains(id)));
    }
    without(spirv, |it| {
        it.opcode() == OP_DECORATE
            && matches!(it.word(2), NON_WRITABLE | NON_READABLE)
            && variables.contains(&it.word(1))
    })
}

pub(super) fn has_constant(spirv: &[u32], id: u32) -> bool {
    decorated(spirv, SPEC_ID, id).next().is_some()
}

pub(super) fn reads_num_workgroups(spirv: &[u32], entry_point: &str) -> bool {
    let built_ins: Vec<_> = decorated(spirv, BUILT_IN, NUM_WORKGROUPS).collect();
    let mut variables = entry_points(spirv, entry_point).flat_map(|it| it.after_string(3));
    variables.any(|id| built_ins.contains(id))
}

/// Removes the declarations of all other entry points. Their functions stay, and are never called.
pub(super) fn with_only(spirv: &[u32], entry: &EntryPoint) -> Vec<u32> {
    // Entry points of different stages may share a name. These are the stages that wgpu takes as SPIR-V.
    let model = match entry.stage {
        Stage::Vertex => Some(0),
        Stage::Fragment => Some(4),
        Stage::Compute => Some(5),
        _ => None,
    };
    let own = entry_points(spirv, entry.name).find(|it| model.is_none_or(|own| own == it.word(1)));
    let function = own.map(|it| it.word(2));
    without(spirv, |it| match it.opcode() {
        OP_ENTRY_POINT => Some(it.word(2)) != function,
        OP_EXECUTION_MODE => Some(it.word(1)) != function,
        _ => false,
    })
}

fn entry_points<'a>(spirv: &'a [u32], name: &str) -> impl Iterator<Item = Instruction<'a>> {
    of_module(spirv).filter(move |it| it.opcode() == OP_ENTRY_POINT && it.string(3) == name)
}

/// The ids that have a decoration with this operand.
fn decorated(spirv: &[u32], decoration: u32, operand: u32) -> impl Iterator<Item = u32> {
    of_module(spirv)
        .filter(move |it| it.opcode() == OP_DECORATE && it.from(2) == [decoration, operand])
        .map(|it| it.word(1))
}

fn without(spirv: &[u32], is_unwanted: impl Fn(Instruction<'_>) -> bool) -> Vec<u32> {
    let kept = of_module(spirv).filter(|it| !is_unwanted(*it));
    let header = spirv.iter().take(HEADER_WORDS);
    header.chain(kept.flat_map(|it| it.0)).copied().collect()
}
