//! Decides where padding goes.
//!
//! SPIR-V does not give a struct's size. An array's stride does, and the next member's offset bounds it.

use crate::layout::{BUFFERS, Layouts, Member, types_in, with_parts};
use gpu_kiln_ir::{Id, Module, Section};
use spirv::{Decoration, Op, StorageClass};
use std::collections::{BTreeMap, HashMap, HashSet};

/// SPIR-V allows no more in one struct.
const MAX_MEMBERS: usize = 16_383;

/// A member of a padded struct.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    /// The next of its own.
    Member,
    Padding {
        offset: u32,
    },
}

/// The members of each struct that needs padding.
pub(super) fn slots(module: &Module) -> BTreeMap<Id, Vec<Slot>> {
    use StorageClass::{Function, Generic, Private, Uniform, Workgroup};
    // Another member in an input or output would take a location.
    let is_between_stages = |class| {
        !BUFFERS.contains(&class) && ![Function, Generic, Private, Workgroup].contains(&class)
    };
    let open =
        &types_in(module, |class| BUFFERS.contains(&class)) - &types_in(module, is_between_stages);
    let tags = (module.section(Section::Names).iter())
        .filter(|it| it.op == Op::MemberName && open.contains(&it.arg(0)))
        .filter(|it| it.string(2) == "discriminant");
    let mut plan = Plan {
        module,
        layouts: Layouts::of(module),
        in_enums: with_parts(module, tags.map(|it| it.arg(0))),
        in_uniforms: types_in(module, |class| class == Uniform),
        open,
        sizes: HashMap::new(),
    };
    plan.choose_sizes();
    let structs = plan
        .open
        .iter()
        .filter_map(|ty| Some((*ty, plan.slots(*ty)?)));
    structs.collect()
}

struct Plan<'a> {
    module: &'a Module,
    layouts: Layouts,
    /// The types that may change.
    open: HashSet<Id>,
    /// Those in which any gap may hold data.
    in_enums: HashSet<Id>,
    in_uniforms: HashSet<Id>,
    /// The size to which a struct is padded at its end.
    sizes: HashMap<Id, u32>,
}

impl Plan<'_> {
    /// Goes from each type to its parts, which are declared before it.
    fn choose_sizes(&mut self) {
        let (layouts, blocks) = (&self.layouts, self.module.decorated(Decoration::Block));
        let (mut exact, mut bounds) = (HashMap::new(), HashMap::<Id, u32>::new());
        let mut too_short = self.in_enums.clone();
        for ty in self.module.section(Section::Globals).iter().rev() {
            if let Some(stride) = layouts.strides.get(&ty.id) {
                let own = exact.entry(ty.arg(0)).or_insert(*stride);
                *own = *stride.min(own);
                too_short.extend(layouts.is_spread(ty).then(|| ty.arg(0)));
            }
            let Some(members) = layouts.members.get(&ty.id) else {
                continue;
            };
            let extent = layouts.extents[&ty.id];
            // A buffer may end where its last member does.
            let room = match blocks.contains_key(&ty.id) {
                true => members.last().map(|it| end_of(it, it.extent.size)),
                false => exact.get(&ty.id).or(bounds.get(&ty.id)).copied(),
            };
            let grows = too_short.contains(&ty.id) && self.open.contains(&ty.id);
            if let Some(room) = room.filter(|_| grows && extent.align >= 4) {
                self.sizes.insert(ty.id, room / extent.align * extent.align);
                too_short.extend(members.last().map(|it| it.ty));
            }
            // A uniform buffer allows no member right after a short struct, so that struct grows.
            let before_gaps = layouts.gaps(ty.id).filter_map(|it| it.checked_sub(1));
            too_short.extend(before_gaps.map(|index| members[index].ty));
            let limits = members.iter().skip(1).map(|next| next.offset).chain(room);
            for (member, limit) in members.iter().zip(limits) {
                let own = bounds.entry(member.ty).or_insert(u32::MAX);
                *own = limit.saturating_sub(member.offset).min(*own);
            }
        }
    }

    fn slots(&self, ty: Id) -> Option<Vec<Slot>> {
        let members = self.layouts.members.get(&ty)?;
        let fills_all = self.in_enums.contains(&ty) && self.layouts.extents[&ty].align >= 4;
        let (mut slots, mut end) = (Vec::new(), 0_u32);
        let fill = |slots: &mut Vec<Slot>, from: u32, to: u32| {
            let words = (from.div_ceil(4)..to / 4).take(MAX_MEMBERS);
            slots.extend(words.map(|word| Slot::Padding { offset: word * 4 }));
        };
        for member in members {
            if fills_all || member.extent.after(end) < member.offset {
                fill(&mut slots, end, member.offset);
            }
            slots.push(Slot::Member);
            let grown = self.sizes.get(&member.ty).copied().unwrap_or_default();
            end = end_of(member, grown.max(member.extent.size));
            let part = self.module.global(member.ty)?.op;
            if self.in_uniforms.contains(&ty) && matches!(part, Op::TypeStruct | Op::TypeArray) {
                end = end.checked_next_multiple_of(16)?;
            }
        }
        let size = self.sizes.get(&ty).copied().unwrap_or_default();
        if fills_all || self.layouts.extents[&ty].after(end) < size {
            fill(&mut slots, end, size);
        }
        (members.len() + 1..=MAX_MEMBERS)
            .contains(&slots.len())
            .then_some(slots)
    }
}

fn end_of(member: &Member, size: u32) -> u32 {
    member.offset.saturating_add(size)
}
