//! Finds each entry point's [`Usage`].

use std::collections::{BTreeSet, HashMap, HashSet};

use spirv::{BuiltIn, Decoration, MemorySemantics, Op, Scope, StorageClass};

use super::handles::HandleUses;
use super::module::{Entry, Module, Target};
use super::types::Reader;
use super::words::Instruction;
use crate::{Error, Scalar, Stage, Usage, limits};

/// What the instructions of one function do, without those of its callees.
#[derive(Default)]
struct Function {
    usage: Usage,
    callees: BTreeSet<u32>,
}

/// What a module's function bodies do.
pub(super) struct Code {
    functions: HashMap<u32, Function>,
    handles: HandleUses,
}

impl Code {
    pub fn read(reader: &Reader) -> Self {
        let module = reader.module;
        let has_atomics = module
            .capabilities
            .iter()
            .any(|name| name.contains("Atomic"));
        let functions = module
            .functions()
            .map(|id| (id, reader.function(id, has_atomics)));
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
        let (mut pending, mut seen) = (vec![entry.function], HashSet::new());
        while let Some(id) = pending.pop() {
            let Some(function) = code.functions.get(&id) else {
                continue;
            };
            usage.debug_printf |= function.usage.debug_printf;
            usage.subgroups |= function.usage.subgroups;
            usage.subgroup_barriers |= function.usage.subgroup_barriers;
            usage.subgroup_extended_types |= function.usage.subgroup_extended_types;
            usage.extended_workgroup_atomics |= function.usage.extended_workgroup_atomics;
            pending.extend(
                function
                    .callees
                    .iter()
                    .filter(|callee| seen.insert(**callee)),
            );
        }

        for &id in ids {
            let Instruction {
                op: Op::Variable,
                operands,
            } = module.global(id)?
            else {
                continue;
            };
            let ty = module.global(operands.get(0)?)?.operands.get(2)?;
            let class = StorageClass::from_u32(operands.get(2)?);
            if class == Some(StorageClass::Workgroup) {
                let size = self
                    .wgsl_layout(ty, 0, &mut HashMap::new())?
                    .0
                    .next_multiple_of(16);
                let total = u64::from(usage.workgroup_memory) + size;
                usage.workgroup_memory = total.try_into().unwrap_or(u32::MAX);
            }
            if code.handles.compared.contains(&id) {
                let slot = [Decoration::DescriptorSet, Decoration::Binding];
                usage
                    .comparison
                    .insert(slot.map(|part| module.number(id, part).unwrap_or(0)));
            }
            let Some(built_in) = module
                .number(id, Decoration::BuiltIn)
                .and_then(BuiltIn::from_u32)
            else {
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

    /// `has_atomics` says whether the module has a capability for float or 64-bit atomics.
    fn function(&self, id: u32, has_atomics: bool) -> Function {
        const SUBGROUP_OPERATIONS: std::ops::RangeInclusive<u32> =
            Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32;
        let module = self.module;
        let mut function = Function::default();
        let usage = &mut function.usage;
        let mut workgroup_pointers = HashSet::new();
        for Instruction { op, operands } in module.body(id) {
            let operand = |index| operands.get(index).unwrap_or(0);
            match op {
                Op::FunctionCall => function.callees.extend([operand(2)]),
                Op::ExtInst => usage.debug_printf |= module.debug_printf == Some(operand(2)),
                Op::ControlBarrier | Op::MemoryBarrier => {
                    let semantics = module.constant(operand(operands.len().saturating_sub(1)));
                    let subgroup = MemorySemantics::SUBGROUP_MEMORY.bits();
                    usage.subgroup_barriers |= semantics.is_ok_and(|bits| bits & subgroup != 0);
                    // naga ignores the scopes of a control barrier.
                    usage.subgroup_barriers |= op == Op::MemoryBarrier
                        && module.constant(operand(0)) == Ok(Scope::Subgroup as u32);
                }
                _ if SUBGROUP_OPERATIONS.contains(&(op as u32)) => {
                    use Scalar as S;
                    usage.subgroups = true;
                    usage.subgroup_extended_types |= !matches!(
                        self.component(operand(0)),
                        None | Some(S::Bool | S::U32 | S::I32 | S::F32 | S::F64)
                    );
                }
                _ if !has_atomics => {}
                Op::AccessChain | Op::InBoundsAccessChain | Op::FunctionParameter
                    if is_workgroup_pointer(module, operand(0)) =>
                {
                    workgroup_pointers.insert(operand(1));
                }
                _ if is_atomic(op) => {
                    let variable = module.globals.get(&operand(2));
                    let ty = variable.and_then(|variable| variable.operands.get(0).ok());
                    let in_workgroup = workgroup_pointers.contains(&operand(2))
                        || ty.is_some_and(|ty| is_workgroup_pointer(module, ty));
                    usage.extended_workgroup_atomics |= in_workgroup
                        && !matches!(self.component(operand(0)), Some(Scalar::U32 | Scalar::I32));
                }
                _ => {}
            }
        }
        function
    }

    /// The number type of a scalar or vector type.
    fn component(&self, ty: u32) -> Option<Scalar> {
        let Instruction { op, operands } = self.module.global(ty).ok()?;
        let scalar = if op == Op::TypeVector {
            operands.get(1).ok()?
        } else {
            ty
        };
        self.scalar(scalar).ok()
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
        let Instruction { op, operands } = module.global(id)?;
        let mut inner = |id| self.wgsl_layout(id, depth + 1, known);
        let (size, align) = match op {
            Op::TypeVector => {
                let (size, length) = (inner(operands.get(1)?)?.0, operands.get(2)?.clamp(1, 16));
                (
                    size * u64::from(length),
                    size * u64::from(length.next_power_of_two()),
                )
            }
            Op::TypeMatrix | Op::TypeArray => {
                let (size, align) = inner(operands.get(1)?)?;
                let stride = module.number(id, Decoration::ArrayStride).unwrap_or(0);
                let stride = size.next_multiple_of(align).max(stride.into());
                let length = match op {
                    Op::TypeMatrix => operands.get(2)?,
                    // A length that specialisation constants compute is not known.
                    _ => module.constant(operands.get(2)?).unwrap_or(1),
                };
                (stride.saturating_mul(length.into()), align)
            }
            Op::TypeStruct => {
                let (mut end, mut most) = (0_u64, 1);
                for (index, member) in (0..).zip(operands.after(1).values()) {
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

fn is_workgroup_pointer(module: &Module, ty: u32) -> bool {
    module.globals.get(&ty).is_some_and(|ty| {
        ty.op == Op::TypePointer && ty.operands.get(1) == Ok(StorageClass::Workgroup as u32)
    })
}

/// Whether this is an atomic that has a result.
fn is_atomic(op: Op) -> bool {
    (Op::AtomicExchange as u32..=Op::AtomicXor as u32).contains(&(op as u32))
        || matches!(
            op,
            Op::AtomicLoad | Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}
