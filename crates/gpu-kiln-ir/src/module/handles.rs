//! Follows images and samplers from their variables to the instructions that use them.

use super::{Id, Module, Section, reachable};
use spirv::Op;
use std::collections::{HashMap, HashSet};

/// The ids of the images and samplers that are used in each way, with their variables.
#[derive(Default)]
pub struct HandleUses {
    /// Those in a depth comparison.
    pub compared: HashSet<Id>,
    /// The storage images that are read.
    pub read: HashSet<Id>,
    /// The storage images that are written.
    pub written: HashSet<Id>,
}

impl HandleUses {
    /// The uses in all functions of `module`.
    pub fn of(module: &Module) -> Self {
        let mut uses = Self::default();
        let types = handle_types(module);
        if types.is_empty() {
            return uses;
        }
        // For each handle, or pointer to one, the ids that it can come from.
        let mut sources = HashMap::<Id, Vec<Id>>::new();
        let functions = module.functions_by_id();
        for inst in module.insts() {
            match inst.op {
                Op::FunctionCall => {
                    let parameters = functions.get(&inst.arg(0)).map(|it| &it.params);
                    let pairs = parameters.into_iter().flatten().zip(inst.args_from(1));
                    for (parameter, argument) in pairs {
                        sources.entry(parameter.id).or_default().push(*argument);
                    }
                }
                Op::ImageWrite => uses.written.extend([inst.arg(0)]),
                Op::ImageRead | Op::ImageSparseRead => uses.read.extend([inst.arg(0)]),
                Op::ImageTexelPointer => {
                    uses.read.insert(inst.arg(0));
                    uses.written.insert(inst.arg(0));
                }
                Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleDrefExplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSampleProjDrefExplicitLod
                | Op::ImageDrefGather => uses.compared.extend([inst.arg(0)]),
                Op::Store if sources.contains_key(&inst.arg(1)) => {
                    sources.entry(inst.arg(0)).or_default().push(inst.arg(1));
                }
                _ if types.contains(&inst.ty) => {
                    sources.entry(inst.id).or_default().extend(inst.operands());
                }
                _ => {}
            }
        }
        for ids in [&mut uses.compared, &mut uses.read, &mut uses.written] {
            let from = |id| sources.get(&id).into_iter().flatten().copied();
            *ids = reachable(std::mem::take(ids), from).collect();
        }
        uses
    }
}

/// The types of images and samplers, of arrays of them, and of pointers to either.
fn handle_types(module: &Module) -> HashSet<Id> {
    let mut types = HashSet::new();
    for global in module.section(Section::Globals) {
        let is_handle = match global.op {
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => true,
            Op::TypeArray | Op::TypeRuntimeArray => types.contains(&global.arg(0)),
            Op::TypePointer => types.contains(&global.arg(1)),
            _ => false,
        };
        types.extend(is_handle.then_some(global.id));
    }
    types
}
