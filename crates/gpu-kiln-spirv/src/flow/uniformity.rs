//! Finds the values and blocks that may differ between threads, by the rules of WGSL's uniformity
//! analysis. A block is *uniform* if either all threads run it or none does.

use super::Structure;
use crate::VOTE_VARIABLE;
use gpu_kiln_ir::ops::{is_access_chain, is_atomic, is_subgroup_operation, takes_derivative};
use gpu_kiln_ir::{Function, Id, Module, Section, reachable};
use spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// Why a value may differ between threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Input,
    WritableBuffer,
    WritableImage,
    WorkgroupMemory,
    PrivateVariable,
    OtherThreads,
}

/// The module's variables from which threads may read different values.
pub(crate) struct Causes {
    by_variable: HashMap<Id, Cause>,
    /// Those among them that are read only between two barriers, and so give all threads one value.
    votes: HashSet<Id>,
}

impl Causes {
    pub(crate) fn of(module: &Module) -> Self {
        const SHARED_INPUTS: [BuiltIn; 4] = [
            BuiltIn::WorkgroupId,
            BuiltIn::NumWorkgroups,
            BuiltIn::SubgroupSize,
            BuiltIn::NumSubgroups,
        ];
        let built_ins = module.decorated(Decoration::BuiltIn);
        let read_only = module.decorated(Decoration::NonWritable);
        let is_shared = |id: Id| {
            (SHARED_INPUTS.iter()).any(|it| built_ins.get(&id) == Some(&&[*it as u32][..]))
        };
        let is_storage_image = |ty: Id| {
            (module.pointee(ty)).is_some_and(|it| it.op == Op::TypeImage && it.arg(5) == 2)
        };
        let names = module.section(Section::Names).iter();
        let votes = names.filter(|it| it.op == Op::Name && it.string(1) == VOTE_VARIABLE);
        let votes = HashSet::<Id>::from_iter(votes.map(|it| it.arg(0)));
        let causes = module.variables().filter_map(|it| {
            let cause = match StorageClass::from_u32(it.arg(0))? {
                _ if read_only.contains_key(&it.id) || is_shared(it.id) => return None,
                StorageClass::Input => Cause::Input,
                StorageClass::StorageBuffer => Cause::WritableBuffer,
                StorageClass::UniformConstant if is_storage_image(it.ty) => Cause::WritableImage,
                StorageClass::Workgroup => Cause::WorkgroupMemory,
                StorageClass::Private | StorageClass::Output => Cause::PrivateVariable,
                _ => return None,
            };
            Some((it.id, cause))
        });
        Self {
            by_variable: causes.collect(),
            votes,
        }
    }

    pub(crate) fn of_variable(&self, variable: Id) -> Option<Cause> {
        self.by_variable.get(&variable).copied()
    }
}

/// What each value, variable and block of a function depends on. A block goes by its label.
pub(crate) struct Uniformity {
    dependencies: HashMap<Id, Vec<Id>>,
    sources: HashMap<Id, Cause>,
    varying: HashSet<Id>,
}

impl Uniformity {
    pub(crate) fn of(function: &Function, structure: &Structure, causes: &Causes) -> Self {
        let blocks = &function.blocks;
        let branch = |from: &usize| [Some(blocks[*from].label), blocks[*from].condition()];
        let mut dependencies: HashMap<Id, Vec<Id>> = HashMap::new();
        let (mut sources, mut variables) = (HashMap::new(), HashMap::new());
        for (index, block) in blocks.iter().enumerate() {
            let entered_by = |to: usize| structure.predecessors[to].iter();
            // Threads meet again after a construct that has only one way out.
            let header = structure.header_of[index].filter(|it| !structure.has_early_exit[*it]);
            let control: Vec<Id> = match header {
                Some(header) if blocks[header].is_loop_header() => entered_by(header)
                    .filter(|from| !structure.is_back_edge(**from, header))
                    .flat_map(branch)
                    .flatten()
                    .collect(),
                Some(header) => vec![blocks[header].label],
                None => entered_by(index).flat_map(branch).flatten().collect(),
            };
            dependencies.insert(block.label, control);

            for inst in &block.insts {
                let variable = variables.get(&inst.arg(0)).copied().unwrap_or(inst.arg(0));
                let mut own: Vec<Id> = inst.operands().chain([block.label]).collect();
                let cause = match inst.op {
                    op if is_access_chain(op) || op == Op::CopyObject => {
                        variables.insert(inst.id, variable);
                        None
                    }
                    Op::Phi => {
                        own.extend(entered_by(index).flat_map(branch).flatten());
                        None
                    }
                    Op::Load => {
                        variables.insert(inst.id, variable);
                        // An image's handle is the same for all threads, whatever its texels are.
                        let cause = causes.of_variable(variable);
                        let is_vote = causes.votes.contains(&variable);
                        cause.filter(|cause| *cause != Cause::WritableImage && !is_vote)
                    }
                    Op::ImageRead => causes.of_variable(variable),
                    op if is_atomic(op) || is_subgroup_operation(op) || takes_derivative(op) => {
                        Some(Cause::OtherThreads)
                    }
                    _ => None,
                };
                sources.extend(cause.map(|cause| (inst.id, cause)));
                let is_store = matches!(inst.op, Op::Store | Op::CopyMemory);
                let target = if is_store { variable } else { inst.id };
                // The address and length of a shared variable do not depend on its contents.
                if target != 0 && causes.of_variable(target).is_none() {
                    dependencies.entry(target).or_default().extend(own);
                }
            }
        }

        let mut dependents: HashMap<Id, Vec<Id>> = HashMap::new();
        for (id, own) in &dependencies {
            (own.iter()).for_each(|on| dependents.entry(*on).or_default().push(*id));
        }
        Self {
            varying: reach(&dependents, sources.keys().copied()).collect(),
            dependencies,
            sources,
        }
    }

    pub(crate) fn is_uniform(&self, id: Id) -> bool {
        !self.varying.contains(&id)
    }

    /// `ids` and all that they depend on, the nearest first.
    pub(crate) fn closure(&self, ids: impl Iterator<Item = Id>) -> impl Iterator<Item = Id> {
        reach(&self.dependencies, ids)
    }

    /// The nearest reason why `id` is not uniform.
    pub(crate) fn cause(&self, id: Id) -> Option<Cause> {
        (self.closure([id].into_iter())).find_map(|id| self.sources.get(&id).copied())
    }
}

fn reach(edges: &HashMap<Id, Vec<Id>>, from: impl Iterator<Item = Id>) -> impl Iterator<Item = Id> {
    reachable(from, |id| edges.get(&id).into_iter().flatten().copied())
}
