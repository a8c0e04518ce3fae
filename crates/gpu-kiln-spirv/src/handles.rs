//! Fits the variables of images and samplers to wgpu and WGSL, which fix each one's access, and
//! whether it compares depths.

use crate::{Passes, Result};
use gpu_kiln_ir::{HandleUses, Id, Inst, Module, Section};
use spirv::{Decoration, Op, StorageClass};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Gives each entry point its own variables. The linker merges those that have one type, set and
/// binding, although entry points may use them in different ways. One that any other function names
/// stays shared.
pub(crate) fn separate(module: &mut Module, _: &Passes) -> Result<()> {
    let entries = module.section(Section::EntryPoints).iter();
    let entries: HashSet<Id> = entries.map(|entry| entry.arg(1)).collect();
    // The functions that name each variable.
    let mut users: BTreeMap<Id, BTreeSet<Id>> = (module.variables())
        .filter(|it| it.arg(0) == StorageClass::UniformConstant as u32)
        .map(|it| (it.id, BTreeSet::new()))
        .collect();
    if entries.len() < 2 || users.is_empty() {
        return Ok(());
    }
    for function in &module.functions {
        for id in function.insts().flat_map(Inst::operands) {
            users
                .entry(id)
                .and_modify(|it| it.extend([function.def.id]));
        }
    }
    users.retain(|_, users| users.iter().all(|user| entries.contains(user)));
    // For a variable and each of its users but the first, the copy.
    let mut copies = BTreeMap::new();
    for (variable, users) in users {
        copies.extend((users.iter().skip(1)).map(|user| ((variable, *user), module.new_id())));
    }

    let redirect = |inst: &mut Inst, function: Id| {
        inst.map_operands(|id| copies.get(&(id, function)).copied().unwrap_or(id));
    };
    module.edit(Section::EntryPoints, |all| {
        all.iter_mut().for_each(|it| redirect(it, it.arg(1)));
    });
    for function in &mut module.functions {
        let id = function.def.id;
        function.insts_mut().for_each(|inst| redirect(inst, id));
    }
    for section in [Section::Names, Section::Decorations, Section::Globals] {
        module.edit(section, |all| {
            for mut inst in std::mem::take(all) {
                all.push(inst.clone());
                let is_global = section == Section::Globals;
                let subject = if is_global { inst.id } else { inst.arg(0) };
                for (_, copy) in copies.range((subject, 0)..=(subject, Id::MAX)) {
                    *(if is_global {
                        &mut inst.id
                    } else {
                        &mut inst.args[0]
                    }) = *copy;
                    all.push(inst.clone());
                }
            }
        });
    }
    Ok(())
}

/// Declares each storage image write-only if the module never reads it, and else read-only if it
/// never writes it. rust-gpu declares them all read-write, which WebGPU allows for three formats.
pub(crate) fn narrow_images(module: &mut Module, _: &Passes) -> Result<()> {
    use Decoration::{Binding, InputAttachmentIndex, NonReadable, NonWritable};
    let uses = HandleUses::of(module);
    let mut bound = BTreeSet::from_iter(module.decorated(Binding).into_keys());
    for decoration in [InputAttachmentIndex, NonReadable, NonWritable] {
        let decorated = module.decorated(decoration);
        bound.retain(|id| !decorated.contains_key(id));
    }
    bound.retain(|id| is_storage_image(module, *id));
    let decorations = bound.into_iter().filter_map(|id| {
        let decoration = match (uses.read.contains(&id), uses.written.contains(&id)) {
            (false, _) => NonReadable,
            (true, false) => NonWritable,
            (true, true) => return None,
        };
        Some(Inst::new(Op::Decorate, &[id, decoration as u32]))
    });
    module.edit(Section::Decorations, |all| {
        let first = all.iter().take_while(|it| it.op != Op::Decorate).count();
        all.splice(first..first, decorations);
    });
    Ok(())
}

/// Whether `id` is the variable of a storage image, or of an array of them.
fn is_storage_image(module: &Module, id: Id) -> bool {
    let mut ty = module.global(id).and_then(|it| module.pointee(it.ty));
    if let Some(array) = ty.filter(|it| matches!(it.op, Op::TypeArray | Op::TypeRuntimeArray)) {
        ty = module.global(array.arg(0));
    }
    ty.is_some_and(|it| it.op == Op::TypeImage && it.arg(5) == 2)
}
