//! Where the bytes of each type are, as Rust lays it out.

use gpu_kiln_ir::{Id, Module, Section};
use spirv::{Decoration, Op};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    Bool,
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float {
        bits: u32,
    },
    Pointer(Id),
    /// An image, a sampler or the like. Rust gives it 4 bytes.
    Handle,
    /// The offset and type of each member.
    Struct(Vec<(u32, Id)>),
    /// Also a vector or a matrix. A runtime array has no length.
    Array {
        element: Id,
        stride: u32,
        length: Option<u32>,
    },
    /// It has no values.
    Other,
}

/// A scalar inside a type.
pub(crate) struct Leaf {
    pub offset: u32,
    pub ty: Id,
    pub path: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Layouts {
    shapes: HashMap<Id, Shape>,
    /// The types, each after its parts.
    order: Vec<Id>,
    /// The end of each type's last byte of data.
    sizes: HashMap<Id, u32>,
    /// The size with padding of each type that is an array's element. It is `None` if two arrays disagree.
    strides: HashMap<Id, Option<u32>>,
    vectors: HashSet<Id>,
    /// The structs that stand for an enum, each with the index of its tag. They lack the fields that overlap
    /// the tag or an earlier variant's.
    pub enums: HashMap<Id, u32>,
    /// Those with such a field that the code uses, and its end.
    pub hidden: HashMap<Id, u32>,
}

impl Layouts {
    pub(crate) fn of(module: &Module) -> Self {
        let strides = module.decorated(Decoration::ArrayStride);
        let mut offsets = HashMap::new();
        for it in module.section(Section::Decorations) {
            if it.op == Op::MemberDecorate && it.arg(2) == Decoration::Offset as u32 {
                offsets.insert((it.arg(0), it.arg(1)), it.arg(3));
            }
        }
        let names = module.section(Section::Names).iter();
        let tags =
            (names.clone()).filter(|it| it.op == Op::MemberName && it.string(2) == "discriminant");
        let aligned = names.filter(|it| it.op == Op::Name && it.string(1).ends_with("Vec3A"));
        let mut all = Self {
            enums: tags.map(|it| (it.arg(0), it.arg(1))).collect(),
            strides: aligned.map(|it| (it.arg(0), Some(16))).collect(),
            ..Self::default()
        };
        for ty in (module.section(Section::Globals).iter()).filter(|it| it.ty == 0 && it.id != 0) {
            let (element, declared) = (
                ty.arg(0),
                strides.get(&ty.id).and_then(|it| it.first().copied()),
            );
            let array = |length| Shape::Array {
                element,
                stride: (declared.or(all.stride(element))).unwrap_or(all.size(element)),
                length,
            };
            let parts = match ty.op {
                Op::TypeStruct => &ty.args[..],
                Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                    &[element]
                }
                _ => &[],
            };
            // No type may hold itself, except behind a pointer.
            let is_known = |part: &Id| {
                all.shapes.contains_key(part) || module.global_of(Op::TypePointer, *part).is_some()
            };
            if all.shapes.contains_key(&ty.id) || !parts.iter().all(is_known) {
                continue;
            }
            let shape = match ty.op {
                Op::TypeBool => Shape::Bool,
                Op::TypeInt | Op::TypeFloat if !matches!(ty.arg(0), 8 | 16 | 32 | 64 | 128) => {
                    Shape::Other
                }
                Op::TypeInt => Shape::Integer {
                    bits: ty.arg(0),
                    is_signed: ty.arg(1) == 1,
                },
                Op::TypeFloat => Shape::Float { bits: ty.arg(0) },
                Op::TypePointer => Shape::Pointer(ty.arg(1)),
                Op::TypeVector | Op::TypeMatrix => array(Some(ty.arg(1))),
                Op::TypeArray => array(Some(module.global(ty.arg(1)).map_or(0, |it| it.arg(0)))),
                Op::TypeRuntimeArray => array(None),
                Op::TypeStruct => {
                    // Only a struct from `asm!` has no offsets.
                    let mut end = 0_u32;
                    let member = |(index, member): (u32, &Id)| {
                        let offset = offsets.get(&(ty.id, index)).copied().unwrap_or(end);
                        end = offset.saturating_add(all.size(*member)).saturating_add(3) & !3;
                        (offset, *member)
                    };
                    Shape::Struct((0..).zip(&ty.args).map(member).collect())
                }
                Op::TypeVoid | Op::TypeFunction => Shape::Other,
                _ => Shape::Handle,
            };
            if let Some(stride) = declared {
                let known = all.strides.entry(element).or_insert(Some(stride));
                known.take_if(|known| *known != stride);
            }
            all.vectors
                .extend((ty.op == Op::TypeVector).then_some(ty.id));
            all.add(ty.id, shape);
        }
        all.measure_all();
        all
    }

    pub(crate) fn add(&mut self, ty: Id, shape: Shape) {
        if self.shapes.insert(ty, shape).is_none() {
            self.order.push(ty);
        }
        self.sizes.insert(ty, self.measure(ty));
    }

    /// Follows a change of [`hidden`](Self::hidden).
    pub(crate) fn measure_all(&mut self) {
        for index in 0..self.order.len() {
            self.sizes
                .insert(self.order[index], self.measure(self.order[index]));
        }
    }

    fn measure(&self, ty: Id) -> u32 {
        match self.shape(ty) {
            Shape::Bool => 1,
            Shape::Integer { bits, .. } | Shape::Float { bits } => bits / 8,
            Shape::Pointer(_) | Shape::Handle => 4,
            Shape::Array { stride, length, .. } => stride.saturating_mul(length.unwrap_or(0)),
            Shape::Other => 0,
            Shape::Struct(members) => {
                let ends = members
                    .iter()
                    .map(|(offset, ty)| offset.saturating_add(self.size(*ty)));
                let exact = self.strides.get(&ty).copied().flatten();
                exact
                    .or(ends.chain(self.hidden.get(&ty).copied()).max())
                    .unwrap_or(0)
            }
        }
    }

    pub(crate) fn shape(&self, ty: Id) -> &Shape {
        self.shapes.get(&ty).unwrap_or(&Shape::Other)
    }

    pub(crate) fn types(&self) -> &[Id] {
        &self.order
    }

    /// How many bytes a copy of a value must keep.
    pub(crate) fn size(&self, ty: Id) -> u32 {
        self.sizes.get(&ty).copied().unwrap_or_default()
    }

    pub(crate) fn words(&self, ty: Id) -> usize {
        self.size(ty).div_ceil(4) as usize
    }

    /// Rust's `size_of`, if the module shows it. A struct may have any padding at its end.
    pub(crate) fn stride(&self, ty: Id) -> Option<u32> {
        match (self.strides.get(&ty), self.shape(ty)) {
            (Some(known), _) => *known,
            (None, Shape::Struct(members)) if !members.is_empty() => None,
            (None, _) => Some(self.size(ty)),
        }
    }

    pub(crate) fn pointee(&self, pointer: Id) -> Id {
        match self.shape(pointer) {
            Shape::Pointer(pointee) => *pointee,
            _ => 0,
        }
    }

    pub(crate) fn is_vector(&self, ty: Id) -> bool {
        self.vectors.contains(&ty)
    }

    /// The offset and type of a member or an element.
    pub(crate) fn part(&self, ty: Id, index: u32) -> Option<(u32, Id)> {
        match self.shape(ty) {
            Shape::Struct(members) => members.get(index as usize).copied(),
            Shape::Array {
                element, stride, ..
            } => Some((index.wrapping_mul(*stride), *element)),
            _ => None,
        }
    }

    /// How many members or elements it has.
    pub(crate) fn count(&self, ty: Id) -> Option<u32> {
        match self.shape(ty) {
            Shape::Struct(members) => Some(members.len() as u32),
            Shape::Array { length, .. } => Some(length.unwrap_or(0)),
            _ => None,
        }
    }

    /// The scalars of `ty` that have a byte in the word with this `index`.
    pub(crate) fn leaves_in(&self, ty: Id, index: u32) -> Vec<Leaf> {
        let (mut found, mut open) = (Vec::new(), vec![(0, ty, Vec::new())]);
        while let Some((offset, ty, path)) = open.pop() {
            if offset >= index * 4 + 4 || offset + self.size(ty) <= index * 4 {
                continue;
            }
            let Some(count) = self.count(ty) else {
                found.push(Leaf { offset, ty, path });
                continue;
            };
            for (index, part) in (0..count).filter_map(|it| Some((it, self.part(ty, it)?))) {
                open.push((offset + part.0, part.1, [&path[..], &[index]].concat()));
            }
        }
        found
    }

    /// The bits that each word of a value can have.
    pub(crate) fn word_bits(&self, ty: Id) -> Vec<u32> {
        match self.shape(ty) {
            Shape::Bool => vec![1],
            _ if self.size(ty) < 4 => vec![crate::code::mask(self.size(ty) * 8); self.words(ty)],
            _ => vec![u32::MAX; self.words(ty)],
        }
    }

    /// Whether `ty` is or holds a runtime array.
    pub(crate) fn is_unsized(&self, ty: Id) -> bool {
        self.has(ty, &|it| {
            matches!(self.shape(it), Shape::Array { length: None, .. })
        })
    }

    /// Whether `test` holds for `ty`, or for any type inside it.
    pub(crate) fn has(&self, ty: Id, test: &dyn Fn(Id) -> bool) -> bool {
        let parts = |ty| match self.shape(ty) {
            Shape::Struct(members) => members.iter().map(|it| it.1).collect(),
            Shape::Array { element, .. } => vec![*element],
            _ => Vec::new(),
        };
        gpu_kiln_ir::reachable([ty], parts).any(test)
    }
}
