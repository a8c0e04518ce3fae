//! Fills gaps in the structs of buffers with `u32` members, for two reasons:
//!
//! - naga's WGSL has no offsets or strides, so it would close each gap that `align` makes.
//! - An enum's struct lists only the fields that overlap no earlier variant's, so a copy of the enum
//!   would lose the rest.
//!
//! The interface is read from the unlinked modules, and so does not show these members.

mod plan;

use crate::{Passes, Result};
use gpu_kiln_ir::ops::is_access_chain;
use gpu_kiln_ir::{Binary, Id, Inst, Module, Section};
use plan::Slot;
use spirv::{Decoration, Op};
use std::collections::BTreeMap;

/// Whether padding is wanted, and the module has a struct that could lie inside a buffer's block.
pub(crate) fn applies(options: &Passes, module: &Binary<'_>) -> bool {
    let count = |is_counted: fn(gpu_kiln_ir::words::Instruction<'_>) -> bool| {
        module.declarations().filter(|it| is_counted(*it)).count()
    };
    let blocks = count(|it| it.is(Op::Decorate) && it.word(2) == Decoration::Block as u32);
    options.pad_structs && blocks > 0 && count(|it| it.is(Op::TypeStruct)) > blocks
}

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let padded = Padded(plan::slots(module));
    // That instruction needs two structs to have the same members.
    let has_copy = |inst: &Inst| inst.op == Op::CopyLogical || inst.is_unknown();
    if padded.0.is_empty() || module.insts().any(has_copy) {
        return Ok(());
    }
    let (word, zero) = (module.u32_type(), module.u32_constant(0));
    let types = module.value_types();
    module.edit_insts(|module, inst, _| {
        let base = types.get(&inst.arg(0)).copied().unwrap_or_default();
        match inst.op {
            Op::CompositeConstruct => padded.spread(inst.ty, &mut inst.args, zero),
            Op::CompositeExtract => padded.follow(module, base, inst.args.get_mut(1..)),
            Op::CompositeInsert => padded.follow(module, inst.ty, inst.args.get_mut(2..)),
            Op::ArrayLength => {
                let block = module.pointee(base).map_or(0, |it| it.id);
                padded.follow(module, block, inst.args.get_mut(1..));
            }
            op if is_access_chain(op) => padded.follow_chain(module, base, inst),
            _ => {}
        }
    });

    module.edit(Section::Globals, |all| {
        all.sort_by_key(|it| it.id != word && it.id != zero);
        for inst in all {
            match inst.op {
                Op::TypeStruct => padded.spread(inst.id, &mut inst.args, word),
                Op::ConstantComposite => padded.spread(inst.ty, &mut inst.args, zero),
                _ => {}
            }
        }
    });
    for section in [Section::Names, Section::Decorations] {
        module.edit(section, |all| {
            use Op::{MemberDecorate, MemberDecorateString, MemberName};
            for inst in all.iter_mut().filter(|it| it.args.len() > 1) {
                if matches!(inst.op, MemberName | MemberDecorate | MemberDecorateString) {
                    inst.args[1] = padded.index(inst.arg(0), inst.arg(1));
                }
            }
        });
    }
    for (ty, slots) in &padded.0 {
        for (index, slot) in (0..).zip(slots) {
            if let Slot::Padding { offset } = slot {
                let args = [*ty, index, Decoration::Offset as u32, *offset];
                module.push(Section::Decorations, Inst::new(Op::MemberDecorate, &args));
            }
        }
    }
    Ok(())
}

/// The new members of each struct that changes.
struct Padded(BTreeMap<Id, Vec<Slot>>);

impl Padded {
    /// The new index of a part of `ty`.
    fn index(&self, ty: Id, old: u32) -> u32 {
        let slots = self.0.get(&ty).into_iter().flatten();
        let mut members = (0..).zip(slots).filter(|(_, slot)| **slot == Slot::Member);
        members.nth(old as usize).map_or(old, |(index, _)| index)
    }

    /// Puts `filler` among `parts`, which has one id for each old member of `ty`.
    fn spread(&self, ty: Id, parts: &mut Vec<Id>, filler: Id) {
        if let Some(slots) = self.0.get(&ty) {
            let mut old = std::mem::take(parts).into_iter();
            parts.extend(slots.iter().filter_map(|slot| match slot {
                Slot::Member => old.next(),
                Slot::Padding { .. } => Some(filler),
            }));
        }
    }

    /// Renews a `path` of literal indices into a value of the type `ty`.
    fn follow(&self, module: &Module, mut ty: Id, path: Option<&mut [u32]>) {
        for index in path.into_iter().flatten() {
            (ty, *index) = (part(module, ty, *index), self.index(ty, *index));
        }
    }

    /// Renews the indices of an access chain whose base has the type `pointer`.
    fn follow_chain(&self, module: &mut Module, pointer: Id, chain: &mut Inst) {
        let mut ty = module.pointee(pointer).map_or(0, |it| it.id);
        for index in chain.args.iter_mut().skip(1) {
            let old = (module.global_of(Op::Constant, *index)).map_or(0, |it| it.arg(0));
            if self.0.contains_key(&ty) {
                *index = module.u32_constant(self.index(ty, old));
            }
            ty = part(module, ty, old);
        }
    }
}

/// The type of a member or an element.
fn part(module: &Module, ty: Id, index: u32) -> Id {
    module.global(ty).map_or(0, |ty| match ty.op {
        Op::TypeStruct => ty.arg(index as usize),
        _ => ty.arg(0),
    })
}
