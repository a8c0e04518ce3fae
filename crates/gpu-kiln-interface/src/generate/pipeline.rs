//! Writes the part of a pipeline's module that needs no graphics library.

use std::collections::{BTreeMap, BTreeSet};

use super::Generator;
use super::grouping::{Pipeline, Shared};
use super::layout::binding_size;

use super::text::{Case, Scope, code, emit};
use super::vertices::VertexBuffer;
use crate::stages::slots;
use crate::{Block, Count, Error, Image, Resource, Scalar, SpecConstant, Stage};

/// What a pipeline's module declares beside its layout.
#[derive(Default)]
pub(super) struct Declared {
    pub push_constants: bool,
    pub constants: bool,
    /// `Vertex`, `Instance` or both, in the order of their slots.
    pub vertex_buffers: Vec<VertexBuffer>,
    pub color_targets: usize,
}

impl Generator<'_> {
    pub fn pipeline(&mut self, module: &str, pipeline: &Pipeline) -> Result<(), Error> {
        let names: Vec<_> = pipeline.entries.iter().map(|e| code(&e.name)).collect();
        emit!(self.out, "/// The pipeline of {}.", names.join(", "));
        emit!(
            self.out,
            "pub mod {module} {{\nuse super::super::{{entry_points, rt, types}};\n"
        );

        let mut declared = Declared::default();
        let push_constants = self.push_constants(pipeline, &mut declared)?;
        // A shader record's struct goes into `types`, for hosts that fill a shader binding table.
        for block in pipeline.entries.iter().flat_map(|e| &e.shader_record) {
            self.types.contents(&block.ty)?;
        }
        let constants = self.constants(pipeline, &mut declared);
        let vertex_buffers = match pipeline.entry(Stage::Vertex) {
            Some(entry) => self.vertex_buffers(entry, &mut declared)?,
            None => String::new(),
        };
        let outputs = pipeline.entry(Stage::Fragment).into_iter();
        let outputs = outputs.flat_map(|entry| &entry.outputs);
        let outputs = outputs.flat_map(|output| slots(&output.ty, output.location));
        let outputs = Vec::from_iter(BTreeSet::from_iter(outputs.map(|slot| slot.location)));
        declared.color_targets = outputs.len();

        let entries = pipeline.entries.iter();
        let entries = entries.map(|e| format!("entry_points::{}", self.constant_of(e)));
        let entries = entries.collect::<Vec<_>>().join(", ");
        emit!(
            self.out,
            "/// The pipeline's layout as plain data.
            pub const LAYOUT: rt::PipelineLayout = rt::PipelineLayout {{
            name: {:?},
            entry_points: &[{entries}],
            sets: &[",
            pipeline.name
        );
        for (set, bindings) in &pipeline.sets {
            emit!(self.out, "rt::SetLayout {{\nset: {set},\nbindings: &[");
            bindings.values().for_each(|shared| self.binding(shared));
            self.out.lines("],\n},");
        }
        emit!(
            self.out,
            "],
            push_constants: {push_constants},
            spec_constants: &[{constants}],
            vertex_buffers: &[{vertex_buffers}],
            color_outputs: &{outputs:?},
            }};
            "
        );
        self.wgpu(&pipeline.without_report_buffers(), &declared)?;
        self.out.lines("}\n");
        Ok(())
    }

    fn push_constants(
        &mut self,
        pipeline: &Pipeline,
        declared: &mut Declared,
    ) -> Result<String, Error> {
        let blocks = pipeline.entries.iter();
        let blocks: Vec<(Stage, &Block)> = blocks
            .filter_map(|entry| Some((entry.stage, entry.push_constants.as_ref()?)))
            .collect();
        // The stages read the same bytes, so the longest view of them is the host's.
        let longest = blocks.iter().rev().max_by_key(|(_, block)| block.ty.size());
        let Some((_, block)) = longest.filter(|(_, block)| block.ty.size() > 0) else {
            return Ok("None".into());
        };
        if block.ty.is_unsized() {
            let problem = format!("the push constants {:?} are runtime-sized", block.name);
            return Err(Error::Generate(problem));
        }
        let host = self.types.contents(&block.ty)?;
        emit!(self.out, "/// The push constants, {}.", code(&block.name));
        emit!(self.out, "pub type PushConstants = {};\n", host.path());
        declared.push_constants = true;
        let sizes = blocks.iter().map(|(_, block)| binding_size(&block.ty));
        let size = sizes
            .fold(host.size, u32::max)
            .min(1 << 30)
            .next_multiple_of(4);
        let stages = stage_list(blocks.iter().map(|(stage, _)| *stage));
        Ok(format!(
            "Some(rt::PushConstants {{ stages: {stages}, size: {size} }})"
        ))
    }

    fn constants(&mut self, pipeline: &Pipeline, declared: &mut Declared) -> String {
        let entries = pipeline.entries.iter().rev();
        let all = entries.flat_map(|entry| &entry.spec_constants);
        // rust-gpu has constants of no other type.
        let all = all.filter(|constant| constant.ty == Scalar::U32);
        let by_id: BTreeMap<u32, &SpecConstant> = all.map(|c| (c.id, c)).collect();
        if by_id.is_empty() {
            return String::new();
        }
        declared.constants = true;
        self.out.lines(
            "/// The specialisation constants. `None` keeps the shader's default.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Constants {",
        );
        let mut scope = Scope::default();
        let (mut values, mut layout) = (Vec::new(), String::from("\n"));
        for (id, SpecConstant { name, default, .. }) in &by_id {
            let (field, default) = (scope.name(Case::Snake, name, "constant"), *default as u32);
            emit!(
                self.out,
                "/// Id {id}; the default is {default}.\npub {field}: Option<u32>,"
            );
            values.push(format!("({id}, self.{field})"));
            layout +=
                &format!("rt::SpecConstant {{ id: {id}, name: {name:?}, default: {default} }},\n");
        }
        emit!(
            self.out,
            "}}

            impl Constants {{
            /// Each constant's id and value.
            pub const fn values(&self) -> [(u32, Option<u32>); {}] {{
            [{}]
            }}
            }}
            ",
            values.len(),
            values.join(", ")
        );
        layout
    }

    /// The number of descriptors, with the `array-lengths` setting applied.
    pub fn count(&self, shared: &Shared) -> Count {
        let mut lengths = self.options.array_lengths.iter();
        let setting = lengths.find(|(key, _)| shared.is(key));
        match (shared.binding.count, setting) {
            (Count::Unbounded, Some((_, length))) => Count::Array(*length),
            (count, _) => count,
        }
    }

    fn binding(&mut self, shared: &Shared) {
        let options = self.options;
        let dynamic = shared.is_in(&options.dynamic_offsets);
        let filtering = !shared.is_in(&options.non_filtering);
        let buffer = |ty| format!("min_size: {}, dynamic_offset: {dynamic}", binding_size(ty));
        let access = format!("access: rt::Access::{:?}", shared.binding.resource.access());
        let resource = match &shared.binding.resource {
            Resource::UniformBuffer { ty } => format!("UniformBuffer {{ {} }}", buffer(ty)),
            Resource::StorageBuffer { ty, .. } => {
                format!("StorageBuffer {{ {}, {access} }}", buffer(ty))
            }
            Resource::SampledImage { image } => {
                // wgpu takes any image that depths are compared with for a depth image.
                let mut image = image.clone();
                image.depth |= shared.is_compared();
                let shape = shape(&image);
                format!("SampledImage {{\n{shape}\nfilterable: {filtering},\n}}")
            }
            Resource::StorageImage { image, .. } => {
                format!("StorageImage {{\n{}\n{access},\n}}", shape(image))
            }
            Resource::CombinedImageSampler { image } => {
                format!("CombinedImageSampler {{\n{}\n}}", shape(image))
            }
            Resource::InputAttachment { index, .. } => {
                format!("InputAttachment {{ index: {index} }}")
            }
            Resource::Sampler => {
                let comparison = shared.is_compared() || shared.is_in(&options.comparison_samplers);
                format!("Sampler {{ filtering: {filtering}, comparison: {comparison} }}")
            }
            Resource::AccelerationStructure => "AccelerationStructure".into(),
        };
        let count = self.count(shared);
        emit!(
            self.out,
            "rt::Binding {{
            binding: {},
            name: {:?},
            stages: {},
            count: rt::Count::{count:?},
            resource: rt::Resource::{resource},
            }},",
            shared.binding.binding,
            shared.binding.name,
            stage_list(shared.users.iter().map(|(entry, _)| entry.stage)),
        );
    }
}

fn stage_list(stages: impl Iterator<Item = Stage>) -> String {
    let stages = BTreeSet::from_iter(stages).into_iter();
    let stages = Vec::from_iter(stages.map(|stage| format!("rt::Stage::{stage:?}")));
    format!("&[{}]", stages.join(", "))
}

fn shape(image: &Image) -> String {
    format!(
        "image: rt::Image {{
        dimension: rt::Dimension::{:?},
        scalar: rt::Scalar::{:?},
        arrayed: {},
        multisampled: {},
        depth: {},
        format: {:?},
        }},",
        image.dimension, image.scalar, image.arrayed, image.multisampled, image.depth, image.format
    )
}
