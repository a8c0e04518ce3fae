//! The variable that holds each root.
//!
//! A local or a constant becomes an array of words. So does a buffer or workgroup variable whose type a
//! device could not hold as Rust lays it out.

use crate::code::{self, Inst as Access};
use crate::optimise::pointers::{Offsets, Pointers};
use crate::roots::{Root, Roots};
use crate::source::Source;
use crate::source::layout::{Layouts, Shape};
use crate::{Result, reasons};
use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::{Capability, Decoration, Op, Scope, StorageClass};
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Variable {
    pub id: Id,
    pub class: StorageClass,
    /// The type that it points to.
    pub ty: Id,
    pub size: u32,
    pub is_words: bool,
}

pub(super) struct Variables {
    /// By root, and by whether it holds the tags.
    all: BTreeMap<(u32, bool), Result<Variable>>,
    pub locals: Vec<Inst>,
    /// The scope that has all threads which may share a buffer.
    pub widest_scope: Scope,
}

impl Variables {
    pub(super) fn get(&self, root: u32, is_tag: bool) -> Option<&Result<Variable>> {
        self.all.get(&(root, is_tag))
    }

    pub(super) fn declare<'a>(
        module: &mut Module,
        source: &mut Source,
        roots: &Roots,
        pointers: &Pointers,
        accesses: impl Iterator<Item = &'a Access>,
    ) -> Self {
        // The end of the furthest constant access to each, and the roots in which parts of words are written.
        let (mut used, mut patched) = (BTreeMap::<(u32, bool), u32>::new(), BTreeSet::new());
        for access in accesses {
            let offsets = pointers.offsets(access.args[1]).unwrap_or(Offsets::ANY);
            let is_aligned = offsets.modulus.is_multiple_of(4) && offsets.residue % 4 == 0;
            for root in pointers.targets(access, roots) {
                let is_tag = matches!(access.op, code::Op::LoadTag | code::Op::StoreTag);
                let end = used.entry((root, is_tag)).or_default();
                *end = offsets
                    .only()
                    .map_or(0, |it| it.saturating_add(4))
                    .max(*end);
                patched.extend(
                    matches!(access.op, code::Op::Store(size) if size < 4 || !is_aligned)
                        .then_some(root),
                );
            }
        }
        let has_model = source.has(Capability::VulkanMemoryModel);
        let mut it = Self {
            all: BTreeMap::new(),
            locals: Vec::new(),
            widest_scope: if has_model {
                Scope::QueueFamily
            } else {
                Scope::Device
            },
        };
        for ((root, is_tag), end) in used {
            let variable = match roots.get(root) {
                Root::Local(size) => {
                    // An offset far outside is in code that never runs.
                    let size = if end <= size.saturating_add(MAX_UNSEEN_BYTES) {
                        end.max(*size)
                    } else {
                        *size
                    };
                    let ty = words(module, &mut source.layouts, Some(size.div_ceil(4).max(1)));
                    Ok(it.local(module, source, ty, true))
                }
                Root::RayQuery(ty) => Ok(it.local(module, source, *ty, false)),
                Root::Constant(image) if !image.lost.is_empty() => Err(reasons::LOST_DATA),
                Root::Constant(image) => {
                    let word = |index| match is_tag {
                        true => image.tags.get(&index).copied().unwrap_or_default(),
                        false => image.words.get(index).copied().unwrap_or_default(),
                    };
                    let all = Vec::from_iter(
                        (0..image.words.len().max(1)).map(|it| module.u32_constant(word(it))),
                    );
                    let (ty, class) = (
                        words(module, &mut source.layouts, Some(all.len() as u32)),
                        StorageClass::Private,
                    );
                    let (contents, pointer) = (
                        module.add_global(Op::ConstantComposite, ty, &all),
                        pointer_to(module, ty),
                    );
                    let id = module.add_global(Op::Variable, pointer, &[class as u32, contents]);
                    Ok(Variable::new(id, class, ty, source, true))
                }
                Root::Declared { id, .. } if !is_tag => {
                    declared(module, source, *id, patched.contains(&root))
                }
                Root::Declared { .. } | Root::Refused(_) => continue,
            };
            it.all.insert((root, is_tag), variable);
        }
        it
    }

    fn local(&mut self, module: &mut Module, source: &Source, ty: Id, is_words: bool) -> Variable {
        let (class, id, pointer) = (
            StorageClass::Function,
            module.new_id(),
            pointer_to(module, ty),
        );
        self.locals.push(Inst::with_result(
            Op::Variable,
            pointer,
            id,
            &[class as u32],
        ));
        Variable::new(id, class, ty, source, is_words)
    }
}

/// How far an enum in a local may reach beyond what is known of its size.
const MAX_UNSEEN_BYTES: u32 = 4096;

impl Variable {
    fn new(id: Id, class: StorageClass, ty: Id, source: &Source, is_words: bool) -> Self {
        let layouts = &source.layouts;
        let size = if layouts.is_unsized(ty) {
            u32::MAX
        } else {
            layouts.size(ty)
        };
        Self {
            id,
            class,
            ty,
            size,
            is_words,
        }
    }
}

/// The linker works out the storage class.
pub(crate) fn pointer_to(module: &mut Module, ty: Id) -> Id {
    module.intern(Op::TypePointer, 0, &[StorageClass::Generic as u32, ty])
}

/// A new type: an array of `u32`.
fn words(module: &mut Module, layouts: &mut Layouts, length: Option<u32>) -> Id {
    let element = module.u32_type();
    array(module, layouts, element, length)
}

/// A new type: an array of a scalar.
fn array(module: &mut Module, layouts: &mut Layouts, element: Id, length: Option<u32>) -> Id {
    let stride = layouts.size(element);
    let ty = match length.map(|it| module.u32_constant(it)) {
        Some(length) => module.add_global(Op::TypeArray, 0, &[element, length]),
        None => module.add_global(Op::TypeRuntimeArray, 0, &[element]),
    };
    module.decorate(ty, Decoration::ArrayStride, &[stride]);
    layouts.add(
        ty,
        Shape::Array {
            element,
            stride,
            length,
        },
    );
    ty
}

/// A variable of the module. It keeps its type if it can.
fn declared(
    module: &mut Module,
    source: &mut Source,
    id: Id,
    is_patched: bool,
) -> Result<Variable> {
    use StorageClass::{PushConstant, StorageBuffer, Uniform, Workgroup};
    let class = module
        .global(id)
        .and_then(|it| StorageClass::from_u32(it.arg(0)))
        .ok_or(reasons::INSTRUCTION)?;
    let (layouts, ty) = (&source.layouts, source.pointee(id));
    if let Shape::Array { element, .. } = layouts.shape(ty)
        && module.decorated(Decoration::Block).contains_key(element)
    {
        return Err(reasons::BUFFER_ARRAY);
    }
    let lacks_type = layouts.has(ty, &|it| match layouts.shape(it) {
        Shape::Integer { bits: 64, .. } => !source.has(Capability::Int64),
        Shape::Integer { bits, .. } | Shape::Float { bits } => !matches!(bits, 32 | 64),
        Shape::Struct(members) => members.is_empty() || layouts.enums.contains_key(&it),
        shape => *shape == Shape::Bool,
    });
    let needs_words = match class {
        StorageBuffer => {
            lacks_type || is_patched || layouts.has(ty, &|it| is_misaligned(layouts, it))
        }
        Workgroup => lacks_type || is_patched,
        Uniform | PushConstant => lacks_type,
        _ if lacks_type && layouts.count(ty).is_some() => return Err(reasons::NARROW_INTERFACE),
        _ => false,
    };
    // An array of arrays becomes one array, in which an index needs no division.
    let levels = Vec::from_iter(std::iter::successors(Some(ty), |it| {
        match layouts.shape(*it) {
            Shape::Array { element, .. } if !layouts.is_vector(*it) => Some(*element),
            _ => None,
        }
    }));
    if let (false, Workgroup, [_, _, .., scalar]) = (needs_words, class, &levels[..])
        && layouts.count(*scalar).is_none()
        && let Some(length @ 1..) = layouts.size(ty).checked_div(layouts.size(*scalar))
    {
        let flat = array(module, &mut source.layouts, *scalar, Some(length));
        retype(module, id, flat);
        return Ok(Variable::new(id, class, flat, source, false));
    } else if !needs_words {
        return Ok(Variable::new(id, class, ty, source, false));
    }

    let length = (!layouts.is_unsized(ty)).then(|| layouts.words(ty).max(1) as u32);
    let members = match (class, length) {
        // In these, the elements of an array may have to be 16 bytes apart.
        (Uniform | PushConstant, Some(length @ ..=MAX_MEMBERS)) => {
            vec![module.u32_type(); length as usize]
        }
        (Uniform | PushConstant, _) => return Err(reasons::NARROW_INTERFACE),
        _ => vec![words(module, &mut source.layouts, length)],
    };
    let mut ty = members[0];
    if class != Workgroup {
        ty = module.add_global(Op::TypeStruct, 0, &members);
        module.decorate(ty, Decoration::Block, &[]);
        for index in 0..members.len() as u32 {
            let args = [ty, index, Decoration::Offset as u32, index * 4];
            module.push(Section::Decorations, Inst::new(Op::MemberDecorate, &args));
        }
        source
            .layouts
            .add(ty, Shape::Struct((0..).step_by(4).zip(members).collect()));
    }
    retype(module, id, ty);
    Ok(Variable::new(id, class, ty, source, true))
}

/// Makes the variable `id` one of the new type `ty`, and so moves it after that.
fn retype(module: &mut Module, id: Id, ty: Id) {
    let pointer = pointer_to(module, ty);
    module.edit(Section::Globals, |all| {
        all.sort_by_key(|it| it.id == id);
        all.last_mut().into_iter().for_each(|it| it.ty = pointer);
    });
}

/// SPIR-V allows no more in one struct.
const MAX_MEMBERS: u32 = 16_383;

/// Whether `ty` has a part of its own where WGSL, the strictest, allows none.
fn is_misaligned(layouts: &Layouts, ty: Id) -> bool {
    let fits = |offset: u32, part: Id| {
        let is_off = |it: Id| {
            let is_aligned = layouts.is_vector(it) || layouts.count(it).is_none();
            is_aligned && !offset.is_multiple_of(layouts.size(it).next_power_of_two())
        };
        !layouts.has(part, &is_off)
    };
    match layouts.shape(ty) {
        Shape::Struct(members) => !members
            .iter()
            .all(|(offset, member)| fits(*offset, *member)),
        Shape::Array {
            element, stride, ..
        } => !fits(*stride, *element),
        _ => false,
    }
}
