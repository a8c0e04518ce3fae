//! Modules as SPIR-V.

use super::ReadWrite;
use crate::{EntryPoint, Stage};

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
const HEADER_WORDS: usize = 5;

/// Makes the variables in these slots readable and writable.
pub(super) fn widen(spirv: &[u32], slots: &[ReadWrite]) -> Vec<u32> {
    let mut variables = Vec::new();
    for slot in slots {
        let in_set: Vec<_> = decorated(spirv, DESCRIPTOR_SET, slot.set).collect();
        variables.extend(decorated(spirv, BINDING, slot.binding).filter(|id| in_set.contains(id)));
    }
    let mut widened: Vec<_> = spirv.iter().copied().take(HEADER_WORDS).collect();
    for instruction in instructions(spirv) {
        match *instruction {
            [head, id, NON_WRITABLE | NON_READABLE]
                if head & 0xffff == OP_DECORATE && variables.contains(&id) => {}
            _ => widened.extend_from_slice(instruction),
        }
    }
    widened
}

pub(super) fn has_constant(spirv: &[u32], id: u32) -> bool {
    decorated(spirv, SPEC_ID, id).next().is_some()
}

pub(super) fn reads_num_workgroups(spirv: &[u32], entry_point: &str) -> bool {
    let name = literal(entry_point);
    let built_ins: Vec<_> = decorated(spirv, BUILT_IN, NUM_WORKGROUPS).collect();
    instructions(spirv)
        .filter(|instruction| instruction[0] & 0xffff == OP_ENTRY_POINT)
        .filter_map(|instruction| instruction.get(3..)?.strip_prefix(&name[..]))
        .any(|variables| variables.iter().any(|id| built_ins.contains(id)))
}

/// Removes the declarations of all other entry points. Their functions stay, and are never called.
pub(super) fn with_only(spirv: &[u32], entry: &EntryPoint) -> Vec<u32> {
    let name = literal(entry.name);
    // Entry points of different stages may share a name. These are the stages that wgpu takes as SPIR-V.
    let model = match entry.stage {
        Stage::Vertex => Some(0),
        Stage::Fragment => Some(4),
        Stage::Compute => Some(5),
        _ => None,
    };
    let function = instructions(spirv).find_map(|instruction| match instruction {
        [head, own_model, function, rest @ ..] if head & 0xffff == OP_ENTRY_POINT => {
            let is_wanted =
                rest.starts_with(&name) && model.is_none_or(|model| model == *own_model);
            is_wanted.then_some(function)
        }
        _ => None,
    });
    let kept = instructions(spirv).filter(|instruction| match instruction[0] & 0xffff {
        OP_ENTRY_POINT => instruction.get(2) == function,
        OP_EXECUTION_MODE => instruction.get(1) == function,
        _ => true,
    });
    let header = spirv.iter().take(HEADER_WORDS);
    header.chain(kept.flatten()).copied().collect()
}

/// The words of a string operand.
fn literal(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    Vec::from_iter(
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| u32::from_le_bytes(*word)),
    )
}

/// The ids that have a decoration with this operand.
fn decorated(spirv: &[u32], decoration: u32, operand: u32) -> impl Iterator<Item = u32> {
    instructions(spirv).filter_map(move |instruction| match *instruction {
        [head, id, kind, value] => {
            ((head & 0xffff, kind, value) == (OP_DECORATE, decoration, operand)).then_some(id)
        }
        _ => None,
    })
}

fn instructions(spirv: &[u32]) -> impl Iterator<Item = &[u32]> {
    let mut rest = spirv.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = (*rest.first()? as usize >> 16).max(1);
        rest.split_off(..length)
    })
}
