//! Finds each entry point's [`Usage`].

use std::collections::{BTreeSet, HashMap, HashSet};

use gpu_kiln_ir::ops::{is_access_chain, is_atomic, is_subgroup_operation};
use gpu_kiln_ir::{Function, HandleUses, Id, reachable};
use spirv::{BuiltIn, Decoration, MemorySemantics, Op, Scope, StorageClass};

use super::module::{Entry, Target};
use super::types::Reader;
use crate::{Error, Scalar, Stage, Usage, limits};

/// What a module's function bodies do.
pub(super) struct Code {
    /// For each function, what its own instructions do, and its callees.
    functions: HashMap<Id, (Usage, BTreeSet<Id>)>,
    handles: HandleUses,
}

impl Code {
    pub fn read(reader: &Reader, capabilities: &BTreeSet<String>) -> Self {
        let module = reader.module.ir;
        let has_atomics = capabilities.iter().any(|name| name.contains("Atomic"));
        let printf = module.import("NonSemantic.DebugPrintf");
        let functions = module.functions.iter().map(|function| {
            let usage = reader.function(function, printf, has_atomics);
            (function.def.id, (usage, function.callees().collect()))
        });
        Self {
            functions: functions.collect(),
            handles: HandleUses::of(module),
        }
    }
}

impl Reader<'_> {
    /// The usage of an entry point whose variables and constants are `ids`.
    pub fn usage(
        &mut self,
        code: &Code,
        entry: &Entry,
        ids: &BTreeSet<u32>,
    ) -> Result<Usage, Error> {
        let module = self.module;
        let mut usage = Usage::default();
        let callees =
            |id| (code.functions.get(&id).into_iter()).flat_map(|it| it.1.iter().copied());
        for (own, _) in
            reachable([entry.function], callees).filter_map(|id| code.functions.get(&id))
        {
            usage.debug_printf |= own.debug_printf;
            usage.subgroups |= own.subgroups;
            usage.subgroup_barriers |= own.subgroup_barriers;
            usage.subgroup_extended_types |= own.subgroup_extended_types;
            usage.extended_workgroup_atomics |= own.extended_workgroup_atomics;
        }

        for variable in (ids.iter()).filter_map(|id| module.ir.global_of(Op::Variable, *id)) {
            let (id, ty) = (variable.id, module.global(variable.ty)?.get(1)?);
            let class = StorageClass::from_u32(variable.get(0)?);
            if class == Some(StorageClass::Workgroup) {
                let (size, _) = self.wgsl_layout(ty, 0, &mut HashMap::new())?;
                let total = u64::from(usage.workgroup_memory) + size.next_multiple_of(16);
                usage.workgroup_memory = total.try_into().unwrap_or(u32::MAX);
            }
            if code.handles.compared.contains(&id) {
                let slot = [Decoration::DescriptorSet, Decoration::Binding];
                let slot = slot.map(|part| module.number(id, part).unwrap_or(0));
                usage.comparison.insert(slot);
            }
            let built_in = module.number(id, Decoration::BuiltIn);
            let Some(built_in) = built_in.and_then(BuiltIn::from_u32) else {
                continue;
            };
            use BuiltIn as B;
            usage.subgroups |= matches!(built_in, B::SubgroupSize | B::SubgroupLocalInvocationId);
            let variables = match (entry.stage, class, built_in) {
                (Stage::Vertex, _, B::ClipDistance) => {
                    self.wgsl_layout(ty, 0, &mut HashMap::new())?.0.div_ceil(16) as u32
                }
                (Stage::Fragment, Some(StorageClass::Input), _) => match built_in {
                    B::FragCoord | B::HelperInvocation => 0,
                    B::BaryCoordKHR | B::BaryCoordNoPerspKHR => 3,
                    _ => 1,
                },
                _ => 0,
            };
            usage.built_in_variables = usage.built_in_variables.saturating_add(variables);
        }
        Ok(usage)
    }

    /// `printf` is the instruction set of prints. `has_atomics` says whether the module has a
    /// capability for float or 64-bit atomics.
    fn function(&self, function: &Function, printf: Option<Id>, has_atomics: bool) -> Usage {
        let module = self.module;
        let is_workgroup_pointer = |ty: Id| {
            let pointer = module.ir.global_of(Op::TypePointer, ty);
            pointer.is_some_and(|it| it.arg(0) == StorageClass::Workgroup as u32)
        };
        let (mut usage, mut workgroup_pointers) = (Usage::default(), HashSet::new());
        for it in function.params.iter().chain(function.insts()) {
            match it.op {
                Op::ExtInst => usage.debug_printf |= printf == Some(it.arg(0)),
                Op::ControlBarrier | Op::MemoryBarrier => {
                    let semantics = module.constant(it.args.last().copied().unwrap_or(0));
                    let subgroup = MemorySemantics::SUBGROUP_MEMORY.bits();
                    usage.subgroup_barriers |= semantics.is_ok_and(|bits| bits & subgroup != 0);
                    // naga ignores the scopes of a control barrier.
                    usage.subgroup_barriers |= it.op == Op::MemoryBarrier
                        && module.constant(it.arg(0)) == Ok(Scope::Subgroup as u32);
                }
                op if is_subgroup_operation(op) => {
                    use Scalar as S;
                    usage.subgroups = true;
                    usage.subgroup_extended_types |= !matches!(
                        self.component(it.ty),
                        None | Some(S::Bool | S::U32 | S::I32 | S::F32 | S::F64)
                    );
                }
                _ if !has_atomics => {}
                op if is_access_chain(op) || op == Op::FunctionParameter => {
                    workgroup_pointers.extend(is_workgroup_pointer(it.ty).then_some(it.id));
                }
                op if is_atomic(op) && op != Op::AtomicStore => {
                    let in_workgroup = workgroup_pointers.contains(&it.arg(0))
                        || (module.ir.global(it.arg(0)))
                            .is_some_and(|it| is_workgroup_pointer(it.ty));
                    usage.extended_workgroup_atomics |= in_workgroup
                        && !matches!(self.component(it.ty), Some(Scalar::U32 | Scalar::I32));
                }
                _ => {}
            }
        }
        usage
    }

    /// The number type of a scalar or vector type.
    fn component(&self, ty: Id) -> Option<Scalar> {
        let vector = self.module.ir.global_of(Op::TypeVector, ty);
        self.scalar(vector.map_or(ty, |it| it.arg(0))).ok()
    }

    /// A type's size and alignment in WGSL, or the larger size that its decorations give it.
    fn wgsl_layout(
        &self,
        id: u32,
        depth: usize,
        known: &mut HashMap<u32, (u64, u64)>,
    ) -> Result<(u64, u64), Error> {
        if let Some(layout) = known.get(&id) {
            return Ok(*layout);
        }
        limits::check("the nesting of types", depth, limits::TYPE_DEPTH)?;
        let module = self.module;
        let it = module.global(id)?;
        let mut inner = |id| self.wgsl_layout(id, depth + 1, known);
        let (size, align) = match it.op {
            Op::TypeVector => {
                let (size, length) = (inner(it.get(0)?)?.0, u64::from(it.get(1)?.clamp(1, 16)));
                (size * length, size * length.next_power_of_two())
            }
            Op::TypeMatrix | Op::TypeArray => {
                let (size, align) = inner(it.get(0)?)?;
                let stride = module.number(id, Decoration::ArrayStride).unwrap_or(0);
                let stride = size.next_multiple_of(align).max(stride.into());
                let length = match it.op {
                    Op::TypeMatrix => it.get(1)?,
                    // A length that specialisation constants compute is not known.
                    _ => module.constant(it.get(1)?).unwrap_or(1),
                };
                (stride.saturating_mul(length.into()), align)
            }
            Op::TypeStruct => {
                let (mut end, mut most) = (0_u64, 1);
                for (index, &member) in (0..).zip(&it.args) {
                    let (size, align) = inner(member)?;
                    let offset = module.number(Target(id, Some(index)), Decoration::Offset);
                    end = end.next_multiple_of(align).max(offset.unwrap_or(0).into()) + size;
                    most = most.max(align);
                }
                (end.next_multiple_of(most), most)
            }
            _ => match self.scalar(id) {
                Ok(Scalar::Bool) | Err(_) => (4, 4),
                Ok(scalar) => (scalar.size().into(), scalar.size().into()),
            },
        };
        let layout = (size.min(u32::MAX.into()), align.clamp(1, 128));
        known.insert(id, layout);
        Ok(layout)
    }
}
