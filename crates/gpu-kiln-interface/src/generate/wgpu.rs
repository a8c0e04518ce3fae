//! Writes the part of a pipeline's module that the runtime's `wgpu` feature turns on.

use std::collections::BTreeMap;

use super::Generator;
use super::grouping::{Pipeline, Shared};
use super::pipeline::Declared;
use super::text::{Case, Scope, code, emit};
use super::vertices::VertexBuffer;
use crate::{Count, Error, Resource, Stage};

const RAW: &str = "rt::wgpu::raw";

/// The compiler shows this line, with its comment, when it is given another wgpu's device.
const DEVICE: &str =
    "device: &rt::wgpu::raw::Device, // For wgpu N, give gpu-kiln-runtime the feature `wgpu-N`.";

/// The compiler shows this comment when it is given another pipeline's buffer.
const SHARED: &str = " // Another pipeline's buffer of the same inputs fits after `.cast()`.";

impl Generator<'_> {
    pub fn wgpu(&mut self, pipeline: &Pipeline, declared: &Declared) -> Result<(), Error> {
        self.out.lines("rt::if_wgpu! {");
        for (index, (set, bindings)) in pipeline.sets.iter().enumerate() {
            self.set(*set, index, bindings)?;
        }
        if declared.push_constants {
            self.out.lines(
                "/// Sets the push constants, which wgpu calls immediates. Set the pipeline first.
                pub fn set_push_constants(pass: &mut impl rt::wgpu::Pass, value: &PushConstants) {
                rt::wgpu::set_push_constants(pass, &LAYOUT, value);
                }
                ",
            );
        }
        if !declared.vertex_buffers.is_empty() {
            self.set_vertex_buffers(&declared.vertex_buffers);
        }
        self.create(pipeline, declared);
        self.out.lines("}");
        Ok(())
    }

    fn set(&mut self, set: u32, index: usize, all: &BTreeMap<u32, Shared>) -> Result<(), Error> {
        let mut scope = Scope::default();
        let (mut fields, mut resources) = (String::new(), String::new());
        let (mut dynamic_offsets, mut expressible) = (0, true);
        for (number, shared) in all {
            let fallback = format!("binding_{number}");
            let name = scope.name(Case::Snake, &shared.binding.name, &fallback);
            let resource = &shared.binding.resource;
            let element = match resource {
                Resource::UniformBuffer { ty } | Resource::StorageBuffer { ty, .. } => {
                    let mut contents = self.types.contents(ty)?.path();
                    if shared.is_in(&self.options.dynamic_offsets) {
                        dynamic_offsets += 1;
                        contents = format!("rt::wgpu::Slots<{contents}>");
                    }
                    format!("rt::wgpu::Buffer<{contents}>")
                }
                Resource::SampledImage { .. } | Resource::StorageImage { .. } => {
                    format!("{RAW}::TextureView")
                }
                Resource::Sampler => format!("{RAW}::Sampler"),
                Resource::AccelerationStructure => format!("{RAW}::Tlas"),
                Resource::CombinedImageSampler { .. } | Resource::InputAttachment { .. } => {
                    expressible = false;
                    continue;
                }
            };
            let (ty, bind) = match self.count(shared) {
                Count::Single => (format!("&'a {element}"), "one"),
                Count::Array(length) => (format!("&'a [&'a {element}; {length}]"), "many"),
                Count::Unbounded => (format!("&'a [&'a {element}]"), "many"),
            };
            let what = code(&resource.to_string());
            fields += &format!("/// Binding {number}: {what}.\npub {name}: {ty},\n");
            resources += &format!("rt::wgpu::Bound::{bind}(self.{name}),\n");
        }
        if !expressible {
            emit!(
                self.out,
                "// Set {set} has a kind of descriptor that wgpu lacks.\n"
            );
            return Ok(());
        }
        emit!(
            self.out,
            "/// The resources of set {set}.
            #[derive(Clone, Copy)]
            pub struct Set{set}<'a> {{
            {fields}}}

            impl Set{set}<'_> {{
            /// Creates the bind group.
            pub fn bind_group(
            &self,
            {DEVICE}
            ) -> Result<rt::wgpu::BindGroup<{dynamic_offsets}>, rt::Error> {{
            rt::wgpu::BindGroup::in_layout(device, &LAYOUT, {index}, &[
            {resources}])
            }}
            }}
            "
        );
        Ok(())
    }

    fn set_vertex_buffers(&mut self, buffers: &[VertexBuffer]) {
        let (mut parameters, mut body) = (String::new(), String::new());
        for (slot, VertexBuffer { alias, is_shared }) in buffers.iter().enumerate() {
            let name = if *alias == "Vertex" {
                "vertices"
            } else {
                "instances"
            };
            // A generic parameter would leave the type of a buffer that is made in place unknown.
            let hint = if *is_shared { SHARED } else { "" };
            parameters += &format!("{name}: &rt::wgpu::Buffer<[{alias}]>,{hint}\n");
            body += &format!("pass.set_vertex_buffer({slot}, {name}.slice());\n");
        }
        emit!(
            self.out,
            "/// Sets the vertex buffers.
            pub fn set_vertex_buffers(
            pass: &mut {RAW}::RenderPass<'_>,
            {parameters}) {{
            {body}}}
            "
        );
    }

    /// Functions that create the pipeline, if it is of a kind that wgpu has on every backend.
    fn create(&mut self, pipeline: &Pipeline, declared: &Declared) {
        let (parameter, values) = match declared.constants {
            true => ("constants: Constants,\n", "&constants.values()"),
            false => ("", "&[]"),
        };
        let mut function = |name: &str, what: &str, options: &str, kind: &str, call: &str| {
            emit!(
                self.out,
                "/// Creates the pipeline{what}.
                pub fn {name}(
                {DEVICE}
                shader: &rt::Shader,
                {options}{parameter}) -> Result<rt::wgpu::{kind}, rt::Error> {{
                rt::wgpu::{kind}::new(device, shader, &LAYOUT, {call}, {values})
                }}
                "
            );
        };
        let stages = Vec::from_iter(pipeline.entries.iter().map(|entry| entry.stage));
        match &stages[..] {
            [Stage::Vertex] | [Stage::Vertex, Stage::Fragment] => {
                let targets = declared.color_targets;
                let options = format!("options: rt::wgpu::RenderOptions<{targets}>,\n");
                function("create", "", &options, "RenderPipeline", "options");
            }
            [Stage::Compute] => function("create", "", "", "ComputePipeline", "0"),
            stages if stages.iter().all(|stage| *stage == Stage::Compute) => {
                let mut scope = Scope::default();
                for (index, entry) in pipeline.entries.iter().enumerate() {
                    let name = scope.name(Case::Snake, &format!("create {}", entry.name), "");
                    let what = format!(" of {}", code(&entry.name));
                    function(&name, &what, "", "ComputePipeline", &index.to_string());
                }
            }
            _ => {}
        }
    }
}
