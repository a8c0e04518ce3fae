//! An entry point's variables to the model's.

use std::collections::{BTreeSet, HashMap};

use gpu_kiln_ir::Section;
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

use super::module::{Entry, Target};
use super::types::Reader;
use crate::{
    Access, Binding, Block, Count, Dimension, EntryPoint, Error, Payload, PayloadKind, Resource,
    SpecConstant, Varying,
};

impl Reader<'_> {
    /// Describes an entry point whose variables and constants are `ids`.
    pub fn entry_point(&mut self, entry: &Entry, ids: &BTreeSet<u32>) -> Result<EntryPoint, Error> {
        let mut out = EntryPoint {
            name: entry.name.clone(),
            stage: entry.stage,
            workgroup_size: None,
            modes: BTreeSet::new(),
            bindings: Vec::new(),
            push_constants: None,
            spec_constants: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            payloads: Vec::new(),
            shader_record: None,
            usage: Default::default(),
        };
        self.modes(entry, &mut out)?;
        for &id in ids {
            let name = self.module.name(id)?;
            self.budget.spend(&name)?;
            let global = self.module.global(id)?;
            match global.op {
                Op::Variable => self.variable(id, name, &mut out)?,
                _ => out.spec_constants.push(self.spec_constant(id, name)?),
            }
        }
        out.sort();
        Ok(out)
    }

    fn modes(&mut self, entry: &Entry, out: &mut EntryPoint) -> Result<(), Error> {
        let module = self.module;
        for it in module.modes.get(&entry.function).into_iter().flatten() {
            self.budget.spend("")?;
            let size = || Ok::<_, Error>([it.get(2)?, it.get(3)?, it.get(4)?]);
            match ExecutionMode::from_u32(it.get(1)?) {
                Some(ExecutionMode::LocalSize) => out.workgroup_size = Some(size()?),
                Some(ExecutionMode::LocalSizeId) => {
                    let [x, y, z] = size()?.map(|id| module.constant(id));
                    out.workgroup_size = Some([x?, y?, z?]);
                }
                Some(mode) => {
                    let operands = it.args_from(2).iter().take(4);
                    let text = operands.fold(format!("{mode:?}"), |text, n| format!("{text} {n}"));
                    out.modes.insert(text);
                }
                None => {}
            }
        }
        Ok(())
    }

    /// A constant with the `WorkgroupSize` built-in overrides the mode of every entry point.
    pub fn workgroup_size_constant(&self) -> Result<Option<[u32; 3]>, Error> {
        let module = self.module;
        let is_size =
            |id| module.number(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
        let constants = module.ir.section(Section::Globals).iter().filter(|it| {
            matches!(it.op, Op::ConstantComposite | Op::SpecConstantComposite) && is_size(it.id)
        });
        let Some(constant) = constants.min_by_key(|it| it.id) else {
            return Ok(None);
        };
        let [x, y, z] = [0, 1, 2].map(|index| module.constant(constant.get(index)?));
        Ok(Some([x?, y?, z?]))
    }

    fn spec_constant(&self, id: u32, name: String) -> Result<SpecConstant, Error> {
        let it = self.module.global(id)?;
        Ok(SpecConstant {
            id: self.module.number(id, Decoration::SpecId).unwrap_or(0),
            name,
            ty: self.scalar(it.ty)?,
            default: match it.op {
                Op::SpecConstantTrue => 1,
                _ => u64::from(it.arg(0)) | u64::from(it.arg(1)) << 32,
            },
        })
    }

    /// Names the elements of each `[u32; N]` constant. rust-gpu names only the array, which it
    /// puts together in the entry function.
    pub fn name_constant_arrays(
        &mut self,
        entry: &Entry,
        out: &mut EntryPoint,
    ) -> Result<(), Error> {
        let module = self.module;
        if out.spec_constants.iter().all(|c| !c.name.is_empty()) {
            return Ok(());
        }
        let mut names = HashMap::new();
        for it in module.body(entry.function) {
            self.budget.spend("")?;
            if it.op != Op::CompositeConstruct {
                continue;
            }
            let array = module.name(it.id)?;
            for (index, &element) in it.args.iter().enumerate() {
                self.budget.spend(&array)?;
                let id = module.number(element, Decoration::SpecId);
                if let Some(id) = id.filter(|_| !array.is_empty()) {
                    names.insert(id, format!("{array}[{index}]"));
                }
            }
        }
        for constant in &mut out.spec_constants {
            if let Some(name) = names.remove(&constant.id) {
                constant.name = name;
            }
        }
        Ok(())
    }

    fn variable(&mut self, id: u32, name: String, out: &mut EntryPoint) -> Result<(), Error> {
        use StorageClass as Class;
        let variable = self.module.global(id)?;
        let ty = self.module.global(variable.ty)?.get(1)?;
        let Some(class) = Class::from_u32(variable.get(0)?) else {
            return Ok(());
        };
        let kind = match class {
            Class::Uniform | Class::StorageBuffer | Class::UniformConstant => {
                out.bindings.push(self.binding(id, name, ty, class)?);
                return Ok(());
            }
            Class::PushConstant | Class::ShaderRecordBufferKHR => {
                let ty = self.block(ty)?;
                match class {
                    Class::PushConstant => out.push_constants = Some(Block { name, ty }),
                    _ => out.shader_record = Some(Block { name, ty }),
                }
                return Ok(());
            }
            Class::Input | Class::Output => {
                let varying = self.varying(id, name, ty)?;
                match class {
                    Class::Input => out.inputs.extend(varying),
                    _ => out.outputs.extend(varying),
                }
                return Ok(());
            }
            Class::TaskPayloadWorkgroupEXT => PayloadKind::Task,
            Class::RayPayloadKHR => PayloadKind::Ray,
            Class::IncomingRayPayloadKHR => PayloadKind::IncomingRay,
            Class::HitAttributeKHR => PayloadKind::HitAttribute,
            Class::CallableDataKHR => PayloadKind::Callable,
            Class::IncomingCallableDataKHR => PayloadKind::IncomingCallable,
            _ => return Ok(()),
        };
        let ty = self.data(ty)?;
        out.payloads.push(Payload { kind, name, ty });
        Ok(())
    }

    /// `None` for a built-in, which has no location.
    fn varying(&mut self, id: u32, name: String, ty: u32) -> Result<Option<Varying>, Error> {
        use Decoration as D;
        let module = self.module;
        let first_member = Target(self.descriptors(ty)?.0, Some(0));
        let location = module.number(id, D::Location);
        let Some(location) = location.or(module.number(first_member, D::Location)) else {
            return Ok(None);
        };
        let flags = [
            D::Flat,
            D::NoPerspective,
            D::Patch,
            D::PerPrimitiveEXT,
            D::PerVertexKHR,
        ];
        let flags = flags.into_iter().filter(|flag| module.has(id, *flag));
        let mut decorations: BTreeSet<_> = flags.map(|flag| format!("{flag:?}")).collect();
        for decoration in [D::Component, D::Index] {
            if let Some(number @ 1..) = module.number(id, decoration) {
                decorations.insert(format!("{decoration:?} {number}"));
            }
        }
        Ok(Some(Varying {
            location,
            name,
            decorations,
            ty: self.data(ty)?,
        }))
    }

    /// Splits an array of descriptors into the type of each and their number.
    fn descriptors(&self, ty: u32) -> Result<(u32, Count), Error> {
        let it = self.module.global(ty)?;
        Ok(match it.op {
            Op::TypeArray => {
                let length = self.module.constant(it.get(1)?)?;
                (it.get(0)?, Count::Array(length))
            }
            Op::TypeRuntimeArray => (it.get(0)?, Count::Unbounded),
            _ => (ty, Count::Single),
        })
    }

    fn binding(
        &mut self,
        id: u32,
        name: String,
        ty: u32,
        class: StorageClass,
    ) -> Result<Binding, Error> {
        let module = self.module;
        let (ty, count) = self.descriptors(ty)?;
        let it = module.global(ty)?;
        // GLSL compilers put a buffer's access on each of its members.
        let members = it.args.len() as u32 * u32::from(it.op == Op::TypeStruct);
        let has = |decoration| {
            let on_member = |index| module.has(Target(ty, Some(index)), decoration);
            module.has(id, decoration) || (members > 0 && (0..members).all(on_member))
        };
        let access = match (has(Decoration::NonWritable), has(Decoration::NonReadable)) {
            (true, _) => Access::Read,
            (false, true) => Access::Write,
            (false, false) => Access::ReadWrite,
        };
        let resource = match it.op {
            Op::TypeStruct => {
                let storage =
                    class == StorageClass::StorageBuffer || module.has(ty, Decoration::BufferBlock);
                let ty = self.block(ty)?;
                match storage {
                    true => Resource::StorageBuffer { access, ty },
                    false => Resource::UniformBuffer { ty },
                }
            }
            Op::TypeImage => {
                let image = self.image(ty)?;
                if image.dimension == Dimension::Subpass {
                    let index = module.number(id, Decoration::InputAttachmentIndex);
                    let index = index.unwrap_or(0);
                    Resource::InputAttachment { index, image }
                } else if it.get(5)? == 2 {
                    Resource::StorageImage { access, image }
                } else {
                    Resource::SampledImage { image }
                }
            }
            Op::TypeSampledImage => Resource::CombinedImageSampler {
                image: self.image(it.get(0)?)?,
            },
            Op::TypeSampler => Resource::Sampler,
            Op::TypeAccelerationStructureKHR => Resource::AccelerationStructure,
            op => {
                let what = format!("the descriptor {name:?}, whose type is an Op{op:?}");
                return Err(Error::Unsupported(what));
            }
        };
        Ok(Binding {
            set: module.number(id, Decoration::DescriptorSet).unwrap_or(0),
            binding: module.number(id, Decoration::Binding).unwrap_or(0),
            name,
            count,
            resource,
        })
    }
}

impl EntryPoint {
    pub(super) fn sort(&mut self) {
        self.bindings.sort_by_key(|b| (b.set, b.binding));
        self.spec_constants.sort_by_key(|constant| constant.id);
        self.inputs.sort_by_key(|input| input.location);
        self.outputs.sort_by_key(|output| output.location);
        self.payloads.sort_by_key(|payload| payload.kind);
    }
}
