//! SPIR-V to [`Interface`].

mod entry;
mod module;
mod types;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use gpu_kiln_ir::{Inst, Section};
use spirv::Capability;

use self::module::Indexed;
use self::types::Reader;
use self::usage::Code;
use crate::limits::{self, Budget};
use crate::{EntryPoint, Error, Interface, Resource, Scalar, Stage, Type};

impl Interface {
    /// Reflects a finished module from any compiler.
    ///
    /// It reports what the module holds. For a rust-gpu shader that is less than
    /// [`declared`](Self::declared) knows.
    pub fn reflect(spirv: &[u8]) -> Result<Interface, Error> {
        let mut interface = read(spirv, Form::Foreign, &mut Budget::default())?;
        interface.sort();
        interface.validate()?;
        Ok(interface)
    }

    /// Reflects what a rust-gpu shader declares, whether it uses it or not.
    ///
    /// `unlinked` are the `*.rcgu.o` modules that hold the entry points. They are needed because
    /// the linker drops what is unused and gives one struct's names to another of equal layout.
    /// `linked` are the modules that are shipped, if they are SPIR-V. They give the capabilities
    /// and anything that was declared in `asm!`, and must agree with the rest.
    pub fn declared(unlinked: &[&[u8]], linked: &[&[u8]]) -> Result<Interface, Error> {
        let mut interface = Interface::default();
        let mut declared = BTreeMap::new();
        let mut budget = Budget::default();
        for spirv in unlinked {
            let module = read(spirv, Form::Unlinked, &mut budget)?;
            interface.capabilities.extend(module.capabilities);
            interface.extensions.extend(module.extensions);
            for entry in module.entry_points {
                let key = (entry.stage, entry.name.clone());
                declared.entry(key).or_insert(entry);
            }
        }
        interface.capabilities.remove("Linkage");

        if linked.is_empty() {
            interface.entry_points.extend(declared.into_values());
        } else {
            interface.configured_capabilities = std::mem::take(&mut interface.capabilities);
            interface.extensions.clear();
            let mut budget = Budget::default();
            for spirv in linked {
                interface.add_linked(read(spirv, Form::Linked, &mut budget)?, &mut declared)?;
            }
            let needed = &interface.capabilities;
            let configured = &mut interface.configured_capabilities;
            configured.retain(|capability| !needed.contains(capability));
        }
        interface.sort();
        interface.validate()?;
        Ok(interface)
    }

    /// Gives the entry points of a shipped module the usage that a stored interface may
    /// lack. A module that cannot be read gives none.
    #[doc(hidden)]
    pub fn add_usage(&mut self, linked: &[u8]) {
        let module = read(linked, Form::Linked, &mut Budget::default()).unwrap_or_default();
        for shipped in module.entry_points {
            let mut entries = self.entry_points.iter_mut();
            if let Some(entry) =
                entries.find(|e| (e.stage, &e.name) == (shipped.stage, &shipped.name))
            {
                take_usage(entry, &shipped);
            }
        }
    }

    fn add_linked(
        &mut self,
        module: Interface,
        declared: &mut BTreeMap<(Stage, String), EntryPoint>,
    ) -> Result<(), Error> {
        self.capabilities.extend(module.capabilities);
        self.extensions.extend(module.extensions);
        for shipped in module.entry_points {
            let Some(mut entry) = declared.remove(&(shipped.stage, shipped.name.clone())) else {
                return Err(Error::LinkMismatch(format!(
                    "no unlinked module has the {} entry point `{}`",
                    shipped.stage, shipped.name
                )));
            };
            cross_check(&mut entry, shipped)?;
            self.entry_points.push(entry);
        }
        Ok(())
    }

    fn sort(&mut self) {
        self.entry_points
            .sort_by(|a, b| (&a.name, a.stage).cmp(&(&b.name, b.stage)));
    }
}

/// The stage and name of each entry point, in the module's order. Only the head of the module is
/// read, so this is cheap.
pub fn entry_points(spirv: &[u8]) -> Result<Vec<(Stage, String)>, Error> {
    let entries = module::open(spirv)?.1.into_iter();
    Ok(entries.map(|entry| (entry.stage, entry.name)).collect())
}

/// Where a module comes from, which decides whose each variable is.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Each entry function is a stub that passes all of its variables to the user's function.
    Unlinked,
    /// An entry point has what it or its callees use.
    Linked,
    /// As `Linked`, and the only entry point of a module has everything.
    Foreign,
}

fn read(spirv: &[u8], form: Form, budget: &mut Budget) -> Result<Interface, Error> {
    let (ir, entries) = module::parse(spirv, form != Form::Unlinked)?;
    let module = Indexed::new(&ir)?;
    let capability = |it: &Inst| match Capability::from_u32(it.arg(0)) {
        Some(known) => format!("{known:?}"),
        None => it.arg(0).to_string(),
    };
    let capabilities =
        BTreeSet::from_iter(ir.section(Section::Capabilities).iter().map(capability));
    let extensions =
        (ir.section(Section::Extensions).iter()).map(|it| module::checked(it.string(0)));
    let mut reached = module.reach(&entries, form != Form::Unlinked)?;
    if let (Form::Foreign, [only]) = (form, &mut reached[..]) {
        let ids = ir.section(Section::Globals).iter().map(|it| it.id);
        only.extend(ids.filter(|id| module.is_interface(*id)));
    }
    let mut reader = Reader {
        module: &module,
        budget,
    };
    let workgroup_size = reader.workgroup_size_constant()?;
    let code = (form != Form::Unlinked).then(|| Code::read(&reader, &capabilities));
    let mut entry_points = Vec::new();
    for (entry, ids) in entries.iter().zip(&reached) {
        let mut entry_point = reader.entry_point(entry, ids)?;
        match &code {
            Some(code) => entry_point.usage = reader.usage(code, entry, ids)?,
            None => reader.name_constant_arrays(entry, &mut entry_point)?,
        }
        if matches!(entry.stage, Stage::Compute | Stage::Task | Stage::Mesh) {
            entry_point.workgroup_size = workgroup_size.or(entry_point.workgroup_size);
        }
        entry_points.push(entry_point);
    }
    Ok(Interface {
        capabilities,
        configured_capabilities: BTreeSet::new(),
        extensions: extensions.collect::<Result<_, _>>()?,
        entry_points,
    })
}

/// Checks a declared entry point against the shipped one, and adds what only the latter has.
fn cross_check(entry: &mut EntryPoint, shipped: EntryPoint) -> Result<(), Error> {
    let mismatch = |what| Error::LinkMismatch(format!("{what} of `{}`", shipped.name));
    let count = entry.bindings.len().max(shipped.bindings.len());
    limits::check("the number of bindings", count, limits::VARIABLES)?;
    if entry.workgroup_size != shipped.workgroup_size {
        return Err(mismatch("the workgroup size".into()));
    }
    take_usage(entry, &shipped);
    for binding in shipped.bindings {
        let slot = (binding.set, binding.binding);
        let same_slot = entry.bindings.iter().filter(|b| (b.set, b.binding) == slot);
        let kinds: Vec<_> = same_slot.map(|b| (b.resource.kind(), b.count)).collect();
        if kinds.is_empty() {
            entry.bindings.push(binding);
        } else if !kinds.contains(&(binding.resource.kind(), binding.count)) {
            return Err(mismatch(format!("set {}, binding {}", slot.0, slot.1)));
        }
    }
    let ids: BTreeSet<_> = entry.spec_constants.iter().map(|c| c.id).collect();
    let constants = shipped.spec_constants.into_iter();
    entry
        .spec_constants
        .extend(constants.filter(|c| !ids.contains(&c.id)));
    entry.push_constants = entry.push_constants.take().or(shipped.push_constants);
    entry.sort();
    Ok(())
}

/// Gives a declared entry point the usage and image access of the shipped one.
fn take_usage(entry: &mut EntryPoint, shipped: &EntryPoint) {
    entry.usage = shipped.usage.clone();
    let blocks = (entry.push_constants.as_ref()).zip(shipped.push_constants.as_ref());
    entry.usage.word_push_constants = blocks.is_some_and(|(a, b)| has_become_words(&a.ty, &b.ty));
    for declared in &mut entry.bindings {
        let slot = declared.slot();
        let mut same_slot = shipped.bindings.iter().filter(|it| it.slot() == slot);
        let shipped_type = same_slot.find_map(|it| it.resource.buffer_type());
        let types = declared.resource.buffer_type().zip(shipped_type);
        if types.is_some_and(|(a, b)| has_become_words(a, b)) {
            entry.usage.word_buffers.insert(slot);
        }
        match (&mut declared.resource, shipped.access_at(slot)) {
            (Resource::StorageImage { access, .. }, Some(used)) => *access = used,
            (Resource::StorageImage { .. } | Resource::Sampler, None) => {
                entry.usage.unused.insert(slot);
            }
            _ => {}
        }
    }
}

/// Whether the module has only `u32` where the source has other numbers.
fn has_become_words(declared: &Type, shipped: &Type) -> bool {
    let is_words = |ty: &Type| {
        let mut is_words = true;
        ty.visit(&mut |part| {
            is_words &= match part {
                Type::Scalar { scalar } => *scalar == Scalar::U32,
                Type::Vector { .. } | Type::Matrix { .. } => false,
                Type::Array { .. } | Type::Struct { .. } => true,
            };
        });
        is_words
    };
    is_words(shipped) && !is_words(declared)
}
