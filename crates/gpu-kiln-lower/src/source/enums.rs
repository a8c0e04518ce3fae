//! Finds the sizes of enums, which SPIR-V does not give.
//!
//! An enum's struct lacks each field that overlaps an earlier variant's, yet a copy of the enum must keep
//! it. A field matters only if the code writes or reads it, and for that it casts a pointer to the enum.
//! So an enum is as long as the furthest of those accesses.

use super::Source;
use super::layout::{Layouts, Shape};
use gpu_kiln_ir::{Function, Id, Inst, Module};
use spirv::Op;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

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
    let (layouts, mut has_niche) = (&mut source.layouts, HashSet::new());
    // An enum ends before the member that follows it in any struct.
    let mut limits = HashMap::<Id, u32>::new();
    for ty in layouts
        .types()
        .iter()
        .filter(|it| !layouts.enums.contains_key(it))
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
                let tag = layouts
                    .part(ty, layouts.enums[&ty])
                    .filter(|_| matches!(extent, Extent::Of(_)));
                has_niche.extend(
                    tag.filter(|it| (end - size..end).contains(&it.0))
                        .map(|_| ty),
                );
            }
        }
        layouts.measure_all();
        if layouts.hidden == before {
            break;
        }
    }
    source.niches = has_niche.into_iter().map(|it| (it, Vec::new())).collect();
    for function in &module.functions {
        for (ty, tags) in niches_in(module, source, function) {
            source.niches.entry(ty).or_default().push(tags);
        }
    }
}

/// Each enum whose variant the function reads from a niche, and the tags in that, if they are clear.
///
/// rustc writes `if tag - start <= count { first + tag - start } else { other }` as a choice between two `isize`s,
/// or a simpler form of that test.
fn niches_in(
    module: &Module,
    source: &Source,
    function: &Function,
) -> Vec<(Id, Option<RangeInclusive<u32>>)> {
    let insts = HashMap::<Id, _>::from_iter(function.insts().map(|it| (it.id, it)));
    let constant = |id: Id| Some(module.global_of(Op::Constant, id)?.arg(0));
    let made_by = |op: Op, id: Id| insts.get(&id).filter(|it| it.op == op);
    let read = |choice: &Inst| {
        let is_isize = *source.layouts.shape(choice.ty)
            == Shape::Integer {
                bits: 32,
                is_signed: true,
            };
        let (test, other) = (
            insts.get(&choice.arg(0)).filter(|_| is_isize)?,
            constant(choice.arg(2))?,
        );
        let (limit, difference) = (constant(test.arg(1))?, made_by(Op::ISub, test.arg(0)));
        let start = difference.and_then(|it| constant(it.arg(1)));
        let tag = difference.unwrap_or(test).arg(0);
        let tags = match (test.op, start) {
            // A cast of a `bool` looks the same.
            _ if (constant(choice.arg(1)), other) == (Some(1), 0) => None,
            (Op::ULessThanEqual, _) => {
                Some(start.unwrap_or(0)..=start.unwrap_or(0).saturating_add(limit))
            }
            (Op::UGreaterThanEqual, None) => Some(limit..=u32::MAX),
            (Op::IEqual, None) => Some(limit..=limit),
            _ => None,
        };
        // The chain may start at what holds the enum.
        let chain = made_by(Op::InBoundsAccessChain, made_by(Op::Load, tag)?.arg(0))?;
        let (last, path) = chain.args_from(1).split_last()?;
        let step = |ty, index: &Id| Some(source.layouts.part(ty, constant(*index).unwrap_or(0))?.1);
        let ty = path.iter().try_fold(source.pointee(chain.arg(0)), step)?;
        (source.layouts.enums.get(&ty).copied() == constant(*last)).then_some((ty, tags))
    };
    function
        .insts()
        .filter(|it| it.op == Op::Select)
        .filter_map(read)
        .collect()
}

/// The outermost enum in `ty` that has these bytes but no member for them, and where in it they end.
fn hidden_field(layouts: &Layouts, ty: Id, offset: u32, size: u32) -> Option<(Id, u32)> {
    let end = offset.checked_add(size)?;
    match layouts.shape(ty) {
        Shape::Struct(members) if layouts.enums.contains_key(&ty) => {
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
