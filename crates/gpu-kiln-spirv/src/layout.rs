//! The layouts that a module declares for its buffers, and those that WGSL would give the same types.

use crate::expression::Type;
use gpu_kiln_ir::{Id, Inst, Module, Section, reachable};
use spirv::{Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};

/// The storage classes whose layout the host sees.
pub(crate) const BUFFERS: [StorageClass; 3] = [
    StorageClass::StorageBuffer,
    StorageClass::Uniform,
    StorageClass::PushConstant,
];

/// A type's size and alignment by WGSL's rules, if its parts are where the module declares them.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub size: u32,
    pub align: u32,
}

impl Extent {
    /// Where WGSL puts the type, if what comes before it stops at `end`.
    pub(crate) fn after(self, end: u32) -> u32 {
        (end.checked_next_multiple_of(self.align)).unwrap_or(u32::MAX)
    }
}

/// A member of a struct.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub ty: Id,
    pub offset: u32,
    pub extent: Extent,
}

/// A type that is not in these tables has no layout.
pub(crate) struct Layouts {
    pub extents: HashMap<Id, Extent>,
    pub members: HashMap<Id, Vec<Member>>,
    pub strides: HashMap<Id, u32>,
}

impl Layouts {
    pub(crate) fn of(module: &Module) -> Self {
        let is_offset =
            |it: &&Inst| it.op == Op::MemberDecorate && it.arg(2) == Decoration::Offset as u32;
        let offsets = module
            .section(Section::Decorations)
            .iter()
            .filter(is_offset);
        let offsets = HashMap::from_iter(offsets.map(|it| ((it.arg(0), it.arg(1)), it.arg(3))));
        let strides = module.decorated(Decoration::ArrayStride).into_iter();
        let mut layouts = Self {
            extents: HashMap::new(),
            members: HashMap::new(),
            strides: HashMap::from_iter(
                strides.filter_map(|(id, args)| Some((id, *args.first()?))),
            ),
        };
        for ty in module.section(Section::Globals) {
            if let Some(extent) = layouts.read(module, ty, &offsets) {
                layouts.extents.insert(ty.id, extent);
            }
        }
        layouts
    }

    fn read(
        &mut self,
        module: &Module,
        ty: &Inst,
        offsets: &HashMap<(Id, u32), u32>,
    ) -> Option<Extent> {
        let repeated = |stride: Option<u32>, count: u32| {
            let element = *self.extents.get(&ty.arg(0))?;
            let size = stride.unwrap_or(element.after(element.size));
            Some(Extent {
                size: size.saturating_mul(count),
                ..element
            })
        };
        match ty.op {
            Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                let Type { bits, lanes, .. } = Type::of(module, ty.id).filter(|it| it.bits >= 8)?;
                let (size, align) = (bits / 8 * lanes, bits / 8 * lanes.next_power_of_two());
                Some(Extent { size, align })
            }
            Op::TypeMatrix => repeated(None, ty.arg(1)),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let count = module.global(ty.arg(1)).map_or(1, |it| it.arg(0));
                repeated(Some(*self.strides.get(&ty.id)?), count)
            }
            Op::TypeStruct => {
                let member = |(index, member): (u32, &Id)| {
                    Some(Member {
                        ty: *member,
                        offset: *offsets.get(&(ty.id, index))?,
                        extent: *self.extents.get(member)?,
                    })
                };
                let members: Vec<Member> =
                    (0..).zip(&ty.args).map(member).collect::<Option<_>>()?;
                members.is_sorted_by_key(|it| it.offset).then_some(())?;
                let align = members.iter().map(|it| it.extent.align).max().unwrap_or(1);
                let ends = (members.iter()).map(|it| it.offset.saturating_add(it.extent.size));
                let size = Extent { size: 0, align }.after(ends.max().unwrap_or_default());
                self.members.insert(ty.id, members);
                Some(Extent { size, align })
            }
            _ => None,
        }
    }

    /// The members of `ty` before which it has a gap that WGSL would close, by index.
    pub(crate) fn gaps(&self, ty: Id) -> impl Iterator<Item = usize> {
        let (members, mut end) = (self.members.get(&ty).into_iter().flatten(), 0);
        members.enumerate().filter_map(move |(index, member)| {
            let has_gap = member.extent.after(end) < member.offset;
            end = member.offset.saturating_add(member.extent.size);
            has_gap.then_some(index)
        })
    }

    /// Whether the array `ty` has its elements further apart than WGSL would.
    pub(crate) fn is_spread(&self, ty: &Inst) -> bool {
        let both = self.strides.get(&ty.id).zip(self.extents.get(&ty.arg(0)));
        both.is_some_and(|(stride, element)| element.after(element.size) < *stride)
    }
}

/// The types of the variables whose storage class is `wanted`, and all their parts.
pub(crate) fn types_in(module: &Module, wanted: impl Fn(StorageClass) -> bool) -> HashSet<Id> {
    let variables = (module.variables())
        .filter(|it| StorageClass::from_u32(it.arg(0)).is_some_and(&wanted))
        .filter_map(|it| Some(module.pointee(it.ty)?.id));
    with_parts(module, variables)
}

/// `types`, and the members and elements that they have at any depth.
pub(crate) fn with_parts(module: &Module, types: impl Iterator<Item = Id>) -> HashSet<Id> {
    let parts = |id: Id| match module.global(id) {
        Some(ty) if ty.op == Op::TypeStruct => ty.args.clone(),
        Some(ty) if matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray) => vec![ty.arg(0)],
        _ => Vec::new(),
    };
    reachable(types, parts).collect()
}
