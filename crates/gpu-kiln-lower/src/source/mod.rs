//! What is known about the module as the backend wrote it.

pub(crate) mod chains;
mod enums;
pub(crate) mod layout;
mod slices;

use gpu_kiln_ir::ops::{ABORT, PRIVATE_SET, SET_LOCATION};
use gpu_kiln_ir::words::string_words;
use gpu_kiln_ir::{Function, Id, Inst, Module, Section};
use layout::Layouts;
use spirv::{Capability, Decoration, Op, StorageClass};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

pub(crate) struct Source {
    pub functions: HashMap<Id, Function>,
    /// The phis of each block that has any. Only earlier passes write them.
    pub phis: HashMap<Id, Vec<Inst>>,
    pub types: HashMap<Id, Id>,
    pub layouts: Layouts,
    pub names: HashMap<Id, String>,
    /// Why the backend's linker would refuse an id.
    pub marks: HashMap<Id, String>,
    pub private_set: Option<Id>,
    /// What each access chain adds to its pointer. One that cannot be read is missing.
    pub chains: HashMap<Id, chains::Chain>,
    /// The results of casts from a pointer to an integer.
    pub addresses: HashSet<Id>,
    /// The variables that a shader cannot write.
    pub read_only: HashSet<Id>,
    /// Each id's decorations, other than the backend's notes.
    pub decorations: HashMap<Id, Vec<Inst>>,
    /// The constant slices that may have lost their offset.
    pub doubtful_slices: HashSet<Id>,
    /// For each enum whose tag is inside a hidden field, the ranges that the code tests that tag for.
    pub niches: HashMap<Id, Vec<Option<RangeInclusive<u32>>>>,
    capabilities: Vec<u32>,
}

impl Source {
    pub(crate) fn of(module: &mut Module) -> Self {
        // Lowering uses these types, and so must know their layouts.
        module.bool_type();
        module.u32_type();
        module.intern(Op::TypeInt, 0, &[32, 1]);
        module.intern(Op::TypeFloat, 0, &[32]);
        let module = &*module;
        let mut decorations = HashMap::<Id, Vec<Inst>>::new();
        for it in (module.section(Section::Decorations).iter()).filter(|it| it.op == Op::Decorate) {
            decorations.entry(it.arg(0)).or_default().push(it.clone());
        }
        let fixed = [
            StorageClass::Input,
            StorageClass::Uniform,
            StorageClass::UniformConstant,
            StorageClass::PushConstant,
        ];
        let read_only = module
            .variables()
            .filter(|it| fixed.iter().any(|class| *class as u32 == it.arg(0)));
        let read_only = read_only
            .map(|it| it.id)
            .chain(module.decorated(Decoration::NonWritable).into_keys());
        let addresses = module.insts().filter(|it| it.op == Op::ConvertPtrToU);
        let names = (module.section(Section::Names).iter()).filter(|it| it.op == Op::Name);
        let names = HashMap::from_iter(names.map(|it| (it.arg(0), it.string(1))));
        let capabilities = module.section(Section::Capabilities).iter();
        let mut phis = HashMap::<Id, Vec<Inst>>::new();
        for block in module.functions.iter().flat_map(|it| &it.blocks) {
            for phi in block.insts.iter().filter(|it| it.op == Op::Phi) {
                phis.entry(block.label).or_default().push(phi.clone());
            }
        }
        let mut source = Self {
            phis,
            functions: (module.functions.iter().map(|it| (it.def.id, it.clone()))).collect(),
            types: module.value_types(),
            layouts: Layouts::of(module),
            marks: marks(module),
            private_set: module.import(PRIVATE_SET),
            chains: HashMap::new(),
            doubtful_slices: HashSet::new(),
            niches: HashMap::new(),
            capabilities: capabilities.map(|it| it.arg(0)).collect(),
            addresses: addresses.map(|it| it.id).collect(),
            read_only: read_only.collect(),
            decorations,
            names,
        };
        for function in &module.functions {
            let chains = chains::of(module, &source, function);
            source.chains.extend(chains);
        }
        source.doubtful_slices = slices::doubtful(module, &source);
        enums::find_sizes(module, &mut source);
        source
    }

    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&(capability as u32))
    }

    /// Whether `ty` is a handle, in a module whose threads may choose different ones from an array.
    pub(crate) fn is_non_uniform_handle(&self, ty: Id) -> bool {
        *self.layouts.shape(ty) == layout::Shape::Handle && self.has(Capability::ShaderNonUniform)
    }

    pub(crate) fn type_of(&self, value: Id) -> Id {
        self.types.get(&value).copied().unwrap_or_default()
    }

    /// The type that the value `pointer` points to.
    pub(crate) fn pointee(&self, pointer: Id) -> Id {
        self.layouts.pointee(self.type_of(pointer))
    }

    pub(crate) fn name(&self, id: Id) -> &str {
        self.names.get(&id).map_or("", String::as_str)
    }

    pub(crate) fn mark(&self, id: Id) -> &str {
        self.marks.get(&id).map_or("", String::as_str)
    }

    /// Whether `inst` only says where the code is from.
    pub(crate) fn is_debug(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Line | Op::NoLine | Op::Nop)
            || (SET_LOCATION..ABORT).any(|number| inst.is_extended(self.private_set, number))
    }
}

/// The reason of each mark, which is a decoration whose text starts with `Z`.
pub(crate) fn marks(module: &Module) -> HashMap<Id, String> {
    let all = module.section(Section::Decorations).iter();
    all.filter_map(|it| Some((it.arg(0), reason(it)?)))
        .collect()
}

/// Marks `id` as something that the linker must refuse.
pub(crate) fn add_mark(module: &mut Module, id: Id, reason: &str) {
    let text = string_words(&format!("Z{reason}"));
    let args = [&[id, Decoration::UserTypeGOOGLE as u32], &text[..]].concat();
    module.push(Section::Decorations, Inst::new(Op::DecorateString, &args));
}

pub(crate) fn reason(decoration: &Inst) -> Option<String> {
    let is_text = decoration.op == Op::DecorateString
        && decoration.arg(1) == Decoration::UserTypeGOOGLE as u32;
    Some(
        is_text
            .then(|| decoration.string(2))?
            .strip_prefix('Z')?
            .to_owned(),
    )
}
