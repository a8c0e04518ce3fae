//! Splits each struct, array or matrix that a stage takes or gives into a variable for each of its
//! locations. wgpu and WGSL have only scalars and vectors there, and glam's `Mat4` is a struct.
//!
//! The original becomes a private variable. The entry function fills it from the new inputs when it
//! starts, and copies it to the new outputs before it returns.

use crate::{Error, Passes, Result};
use gpu_kiln_ir::ops::is_access_chain;
use gpu_kiln_ir::{Function, Id, Inst, Module, Section};
use spirv::{Decoration, ExecutionModel, Op, StorageClass};
use std::collections::{HashMap, HashSet};

const PRIVATE: u32 = StorageClass::Private as u32;
const TOO_LARGE: Error =
    Error::Unsupported("an input or output that is larger than any device takes");
/// More parts than any device has locations for.
const MAX_PARTS: u32 = 512;

/// A variable that is split, or a part of it.
struct Part {
    ty: Id,
    /// For a scalar or vector, its new variable and the number of its locations.
    leaf: Option<(Id, u32)>,
    parts: Vec<Part>,
}

/// Each variable that is split, with whether it is an input.
type Split = HashMap<Id, (bool, Part)>;

/// Splits the aggregate inputs and outputs of vertex and fragment shaders. Their locations stay.
pub(crate) fn split(module: &mut Module, _: &Passes) -> Result<()> {
    let located: HashSet<Id> = module.decorated(Decoration::Location).into_keys().collect();
    let stages = [ExecutionModel::Vertex, ExecutionModel::Fragment].map(|it| it as u32);
    let (mut split, mut pointers) = (Split::new(), Pointers::default());
    // The split variables of each entry function.
    let mut of_function = HashMap::<Id, Vec<Id>>::new();
    let entries = module.section(Section::EntryPoints).to_vec();
    for entry in entries.iter().filter(|it| stages.contains(&it.arg(0))) {
        for &id in entry.interface().iter().filter(|id| located.contains(id)) {
            if !split.contains_key(&id) {
                split.extend(declare(module, &mut pointers, id)?.map(|found| (id, found)));
            }
            let own = of_function.entry(entry.arg(1)).or_default();
            own.extend(split.contains_key(&id).then_some(id));
        }
    }
    if !split.is_empty() {
        module.edit_functions(|module, function| {
            let own = of_function.remove(&function.def.id).unwrap_or_default();
            rewrite(module, &mut pointers, &split, &own, function);
        });
        replace_declarations(module, &split);
    }
    Ok(())
}

/// The new pointer types, by storage class and pointee. They come after all that the module had, so
/// the new variables can too.
#[derive(Default)]
struct Pointers(HashMap<[u32; 2], Id>);

impl Pointers {
    fn to(&mut self, module: &mut Module, class: u32, pointee: Id) -> Id {
        let known = self.0.entry([class, pointee]);
        *known.or_insert_with_key(|args| module.add_global(Op::TypePointer, 0, args))
    }
}

fn global(module: &Module, id: Id) -> Result<Inst> {
    (module.global(id).cloned()).ok_or(Error::Malformed("an id is not defined"))
}

/// Declares an aggregate variable's parts, and declares it again as private.
fn declare(module: &mut Module, pointers: &mut Pointers, id: Id) -> Result<Option<(bool, Part)>> {
    let mut variable = global(module, id)?;
    let (class, ty) = (variable.get(0)?, global(module, variable.ty)?.arg(1));
    if ![Op::TypeStruct, Op::TypeArray, Op::TypeMatrix].contains(&global(module, ty)?.op) {
        return Ok(None);
    }
    let part = Part::declare(module, pointers, class, ty, &mut { MAX_PARTS })?;
    (variable.ty, variable.args[0]) = (pointers.to(module, PRIVATE, ty), PRIVATE);
    module.push(Section::Globals, variable);
    Ok(Some((class == StorageClass::Input as u32, part)))
}

/// Adds the copying of a function's `own` variables, and makes private each pointer into any.
fn rewrite(
    module: &mut Module,
    pointers: &mut Pointers,
    split: &Split,
    own: &[Id],
    function: &mut Function,
) {
    let (mut derived, mut has_started) = (HashSet::new(), false);
    for block in &mut function.blocks {
        for mut inst in std::mem::take(&mut block.insts) {
            let out = &mut block.insts;
            let starts = !matches!(inst.op, Op::Variable | Op::Line | Op::NoLine)
                && !std::mem::replace(&mut has_started, true);
            for (id, (is_input, part)) in own.iter().map(|id| (*id, &split[id])) {
                if *is_input && starts {
                    let value = part.gather(module, out);
                    out.push(Inst::new(Op::Store, &[id, value]));
                } else if !is_input && inst.op == Op::Return {
                    let value = module.emit(out, Op::Load, part.ty, &[id]);
                    part.scatter(module, value, out);
                }
            }
            if (is_access_chain(inst.op) || inst.op == Op::CopyObject)
                && (split.contains_key(&inst.arg(0)) || derived.contains(&inst.arg(0)))
                && let Some(pointee) = module.pointee(inst.ty).map(|it| it.id)
            {
                derived.insert(inst.id);
                inst.ty = pointers.to(module, PRIVATE, pointee);
            }
            out.push(inst);
        }
    }
}

/// Puts the parts in place of the original variables, in entry points and decorations.
fn replace_declarations(module: &mut Module, split: &Split) {
    // From this version on, an entry point lists its private variables too.
    let lists_private = module.version() >= (1, 4);
    module.edit(Section::EntryPoints, |all| {
        for entry in all {
            for id in (entry.args).split_off(entry.args.len() - entry.interface().len()) {
                let leaves = split.get(&id).map(|(_, part)| part.leaves());
                entry.args.extend(leaves.iter().flatten().map(|it| it.0));
                (entry.args).extend((leaves.is_none() || lists_private).then_some(id));
            }
        }
    });
    module.edit(Section::Decorations, |all| {
        for mut inst in std::mem::take(all) {
            let Some((_, part)) = split.get(&inst.arg(0)) else {
                all.push(inst);
                continue;
            };
            let is_location = inst.op == Op::Decorate && inst.arg(1) == Decoration::Location as u32;
            for (variable, locations) in part.leaves() {
                inst.args[0] = variable;
                all.push(inst.clone());
                if let Some(location) = inst.args.get_mut(2).filter(|_| is_location) {
                    *location = location.saturating_add(locations);
                }
            }
        }
    });
    module.remove(Section::Globals, |it| {
        split.contains_key(&it.id) && it.arg(0) != PRIVATE
    });
}

impl Part {
    fn declare(
        module: &mut Module,
        pointers: &mut Pointers,
        class: u32,
        ty: Id,
        budget: &mut u32,
    ) -> Result<Self> {
        *budget = budget.checked_sub(1).ok_or(TOO_LARGE)?;
        let (it, mut leaf) = (global(module, ty)?, None);
        let repeated = |count: u32| vec![it.arg(0); count.min(MAX_PARTS) as usize];
        let members = match it.op {
            Op::TypeStruct => it.args.clone(),
            Op::TypeArray => repeated(global(module, it.arg(1))?.arg(0)),
            Op::TypeMatrix => repeated(it.arg(1)),
            op => {
                // Three or four numbers of 64 bits take two locations.
                let is_long = op == Op::TypeVector && it.arg(1) > 2;
                let is_wide = is_long && global(module, it.arg(0))?.arg(0) == 64;
                let pointer = pointers.to(module, class, ty);
                let variable = module.add_global(Op::Variable, pointer, &[class]);
                leaf = Some((variable, 1 + u32::from(is_wide)));
                Vec::new()
            }
        };
        let declare = |member| Self::declare(module, pointers, class, member, budget);
        let parts = members.into_iter().map(declare).collect::<Result<_>>()?;
        Ok(Self { ty, leaf, parts })
    }

    fn leaves(&self) -> Vec<(Id, u32)> {
        let inner = self.parts.iter().flat_map(Self::leaves);
        self.leaf.into_iter().chain(inner).collect()
    }

    /// Loads the leaves, and returns the value that they make up.
    fn gather(&self, module: &mut Module, out: &mut Vec<Inst>) -> Id {
        if let Some((variable, _)) = self.leaf {
            return module.emit(out, Op::Load, self.ty, &[variable]);
        }
        let id = module.new_id();
        let parts = Vec::from_iter(self.parts.iter().map(|part| part.gather(module, out)));
        out.push(Inst::with_result(
            Op::CompositeConstruct,
            self.ty,
            id,
            &parts,
        ));
        id
    }

    /// Stores the pieces of `value` in the leaves.
    fn scatter(&self, module: &mut Module, value: Id, out: &mut Vec<Inst>) {
        out.extend((self.leaf).map(|(variable, _)| Inst::new(Op::Store, &[variable, value])));
        for (index, part) in (0..).zip(&self.parts) {
            let piece = module.emit(out, Op::CompositeExtract, part.ty, &[value, index]);
            part.scatter(module, piece, out);
        }
    }
}
