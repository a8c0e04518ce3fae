//! Finds the sizes of enums, which SPIR-V does not give.
//!
//! An enum's struct lacks each field that overlaps an earlier variant's, yet a copy of the enum must keep
//! it. A field matters only if the code writes or reads it, and for that it casts a pointer to the enum.
//! So an enum is as long as the furthest of those accesses.

use super::Source;
use super::layout::{Layouts, Shape};
use gpu_kiln_ir::{Function, Id, Module};
use spirv::Op;
use std::collections::HashMap;

/// How many bytes something takes.
#[derive(Clone, Copy)]
enum Extent {
    Of(Id),
    Bytes(u32),
}

pub(super) fn find_sizes(module: &Module, source: &mut Source) {
    if source.layouts.enums.is_empty() {
        return;
    }
    let uses = Vec::from_iter((module.functions.iter()).flat_map(|it| uses_in(module, source, it)));
    let layouts = &mut source.layouts;
    // An enum ends before the member that follows it in any struct.
    let mut limits = HashMap::<Id, u32>::new();
    for ty in layouts
        .types()
        .iter()
        .filter(|it| !layouts.enums.contains(it))
    {
        if let Shape::Struct(members) = layouts.shape(*ty) {
            for pair in members.windows(2).filter(|it| it[0].0 < it[1].0) {
                let limit = limits.entry(pair[0].1).or_insert(u32::MAX);
                *limit = (pair[1].0 - pair[0].0).min(*limit);
            }
        }
    }
    // A field may be an enum in turn, but none holds itself.
    for _ in 0..=layouts.enums.len() {
        let before = layouts.hidden.clone();
        for (ty, offset, extent) in &uses {
            let size = match extent {
                Extent::Of(field) if layouts.has(*field, &|it| it == *ty) => continue,
                Extent::Of(field) => layouts.size(*field),
                Extent::Bytes(size) => *size,
            };
            if let Some((ty, end)) = hidden_field(layouts, *ty, *offset, size)
                && !matches!(extent, Extent::Of(field) if layouts.has(*field, &|it| it == ty))
                && limits.get(&ty).is_none_or(|limit| end <= *limit)
            {
                let known = layouts.hidden.entry(ty).or_default();
                *known = end.max(*known);
            }
        }
        layouts.measure_all();
        if layouts.hidden == before {
            break;
        }
    }
}

/// The outermost enum in `ty` that has these bytes but no member for them, and where in it they end.
fn hidden_field(layouts: &Layouts, ty: Id, offset: u32, size: u32) -> Option<(Id, u32)> {
    let end = offset.checked_add(size)?;
    match layouts.shape(ty) {
        Shape::Struct(members) if layouts.enums.contains(&ty) => {
            let covers = |(start, member): &(u32, Id)| {
                *start <= offset && end <= start.saturating_add(layouts.size(*member))
            };
            (size > 0 && !members.iter().any(covers)).then_some((ty, end))
        }
        Shape::Struct(members) => {
            let is_empty = |ty: Id| layouts.size(ty) == 0 && layouts.count(ty) == Some(0);
            let (start, member) = members
                .iter()
                .rfind(|it| it.0 <= offset && !is_empty(it.1))?;
            let crosses = members.iter().any(|it| (offset + 1..end).contains(&it.0));
            (!crosses).then(|| hidden_field(layouts, *member, offset - start, size))?
        }
        Shape::Array {
            element, stride, ..
        } => {
            let inside = offset.checked_rem(*stride)?;
            (inside.checked_add(size)? <= *stride)
                .then(|| hidden_field(layouts, *element, inside, size))?
        }
        _ => None,
    }
}

/// Each use of a pointer: the type that it came from, its offset in that, and what it points to.
fn uses_in(module: &Module, source: &Source, function: &Function) -> Vec<(Id, u32, Extent)> {
    let (mut origins, mut uses) = (HashMap::<Id, (Id, u32)>::new(), Vec::new());
    let pointer = |id: Id| matches!(source.layouts.shape(source.type_of(id)), Shape::Pointer(_));
    // The blocks are in no order, so a pointer's origin may come later.
    for _ in 0..3 {
        for inst in function
            .insts()
            .filter(|it| pointer(it.id) && pointer(it.arg(0)))
        {
            let base =
                (origins.get(&inst.arg(0)).copied()).unwrap_or((source.pointee(inst.arg(0)), 0));
            let added = match source.chains.get(&inst.id) {
                // Any element of an array stands for all.
                Some(chain) if !chain.leaves_value => chain.bytes,
                None if inst.op == Op::Bitcast => 0,
                _ => continue,
            };
            origins.insert(inst.id, (base.0, base.1.wrapping_add(added)));
        }
    }
    for inst in function.insts() {
        let size = module.global_of(Op::Constant, inst.arg(2));
        for id in inst.operands().filter(|id| pointer(*id)) {
            let extent = match (inst.op, size) {
                (Op::CopyMemorySized, Some(size)) => Extent::Bytes(size.arg(0)),
                _ if inst.op == Op::Bitcast || source.chains.contains_key(&inst.id) => continue,
                _ => Extent::Of(source.pointee(id)),
            };
            let (ty, offset) = origins.get(&id).copied().unwrap_or((source.pointee(id), 0));
            uses.push((ty, offset, extent));
        }
    }
    uses.retain(|(ty, ..)| source.layouts.count(*ty).is_some());
    uses
}
