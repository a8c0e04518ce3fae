//! Pipelines that can build themselves again from a newer shader.

use std::ops::Deref;

use super::RenderOptions;
use super::raw::{self, Device};
use super::report::OwnGroups;
use crate::{EntryPoint, Error, Module, PipelineLayout, Shader, Stage};

/// A compute pipeline, made by a generated `create` function.
pub type ComputePipeline = Pipeline<raw::ComputePipeline>;
/// A render pipeline, made by a generated `create` function.
pub type RenderPipeline = Pipeline<raw::RenderPipeline>;

/// A pipeline that remembers how it was made. It dereferences to wgpu's.
///
/// ```
/// # use gpu_kiln_runtime::wgpu::{BindGroup, ComputePipeline, raw::ComputePass};
/// fn run(pipeline: &ComputePipeline, set: &BindGroup, pass: &mut ComputePass<'_>) {
///     pipeline.set(pass);
///     set.set(pass);
///     pipeline.dispatch(pass, [1000, 1, 1]); // threads, not workgroups
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Pipeline<Raw> {
    raw: Raw,
    /// The last version that was tried, whether the device took it or not.
    version: u64,
    recipe: Recipe,
    build: fn(&Recipe, &Shader) -> Result<Raw, Error>,
    /// The device's `max_compute_workgroups_per_dimension`.
    pub(super) max_workgroups: u32,
    /// Whether it is a kernel that reads the built-in `num_workgroups`.
    pub(super) reads_num_workgroups: bool,
}

impl<Raw> Pipeline<Raw> {
    /// Rebuilds the pipeline if `shader` is another version than last time, and says whether it
    /// did. Otherwise this only compares two numbers, so call it for each frame.
    ///
    /// If the device rejects the new version, the error is given once and the old pipeline stays.
    pub fn update(&mut self, shader: &Shader) -> Result<bool, Error> {
        if shader.version() == self.version {
            return Ok(false);
        }
        self.version = shader.version();
        self.raw = (self.build)(&self.recipe, shader)?;
        self.reads_num_workgroups = self.recipe.reads_num_workgroups(shader);
        Ok(true)
    }

    fn start(
        recipe: Recipe,
        shader: &Shader,
        build: fn(&Recipe, &Shader) -> Result<Raw, Error>,
    ) -> Result<Self, Error> {
        Ok(Self {
            raw: build(&recipe, shader)?,
            version: shader.version(),
            max_workgroups: recipe.device.limits().max_compute_workgroups_per_dimension,
            reads_num_workgroups: recipe.reads_num_workgroups(shader),
            recipe,
            build,
        })
    }
}

impl<Raw> Deref for Pipeline<Raw> {
    type Target = Raw;

    fn deref(&self) -> &Raw {
        &self.raw
    }
}

impl ComputePipeline {
    #[doc(hidden)]
    pub fn new(
        device: &Device,
        shader: &Shader,
        layout: &PipelineLayout,
        entry: usize,
        constants: &[(u32, Option<u32>)],
    ) -> Result<Self, Error> {
        let mut recipe = Recipe::new(device, layout, constants)?;
        recipe.plain.entry_points = &layout.entry_points[entry..=entry];
        Self::start(recipe, shader, Recipe::compute)
    }

    /// Sets it as the pass's pipeline. Unlike `set_pipeline`, this also binds the report buffer of a
    /// shader that has no resources.
    pub fn set(&self, pass: &mut raw::ComputePass<'_>) {
        pass.set_pipeline(self);
        self.set_own_groups(pass);
    }

    pub(super) fn set_own_groups(&self, pass: &mut raw::ComputePass<'_>) {
        self.recipe.own_groups.set(pass);
    }

    /// Its one entry point.
    pub(super) fn entry_point(&self) -> &EntryPoint {
        &self.recipe.plain.entry_points[0]
    }
}

impl RenderPipeline {
    #[doc(hidden)]
    pub fn new<const TARGETS: usize>(
        device: &Device,
        shader: &Shader,
        layout: &PipelineLayout,
        options: RenderOptions<TARGETS>,
        constants: &[(u32, Option<u32>)],
    ) -> Result<Self, Error> {
        let mut recipe = Recipe::new(device, layout, constants)?;
        let limit = device.limits().max_color_attachments;
        for (&location, target) in layout.color_outputs.iter().zip(options.targets) {
            // One past the limit is enough for the device to refuse it.
            recipe.targets.resize(location.min(limit) as usize, None);
            recipe.targets.push(Some(target));
        }
        recipe.primitive = options.primitive;
        recipe.depth_stencil = options.depth_stencil;
        recipe.multisample = options.multisample;
        Self::start(recipe, shader, Recipe::render)
    }

    /// Sets it as the pass's pipeline. Unlike `set_pipeline`, this also binds the report buffer of a
    /// shader that has no resources.
    pub fn set(&self, pass: &mut raw::RenderPass<'_>) {
        pass.set_pipeline(self);
        self.recipe.own_groups.set(pass);
    }
}

#[derive(Clone, Debug)]
struct Recipe {
    device: Device,
    plain: PipelineLayout,
    layout: raw::PipelineLayout,
    own_groups: OwnGroups,
    constants: Vec<(u32, u32)>,
    targets: Vec<Option<raw::ColorTargetState>>,
    primitive: raw::PrimitiveState,
    depth_stencil: Option<raw::DepthStencilState>,
    multisample: raw::MultisampleState,
}

/// One entry point, compiled.
struct Compiled<'a> {
    source: Module<'a>,
    module: raw::ShaderModule,
    entry_point: &'a str,
    constants: Vec<(String, f64)>,
}

impl Compiled<'_> {
    fn constants(&self) -> Vec<(&str, f64)> {
        self.constants
            .iter()
            .map(|(id, value)| (&**id, *value))
            .collect()
    }
}

impl Recipe {
    fn new(
        device: &Device,
        layout: &PipelineLayout,
        constants: &[(u32, Option<u32>)],
    ) -> Result<Self, Error> {
        let constants = constants
            .iter()
            .filter_map(|&(id, value)| Some((id, value?)));
        Ok(Self {
            device: device.clone(),
            plain: *layout,
            layout: super::create_pipeline_layout(device, layout)?,
            own_groups: OwnGroups::new(device, layout)?,
            constants: constants.collect(),
            targets: Vec::new(),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
        })
    }

    fn reads_num_workgroups(&self, shader: &Shader) -> bool {
        matches!(self.plain.entry_points, [entry] if entry.stage == Stage::Compute && shader.reads_num_workgroups(entry))
    }

    fn compile<'a>(&self, shader: &'a Shader) -> Result<Vec<Compiled<'a>>, Error> {
        let mut stages: Vec<Compiled> = Vec::new();
        for entry in self.plain.entry_points {
            let source = shader.module(entry).ok_or(Error::NoCode(entry.name))?;
            let module = match stages.iter().find(|stage| stage.source.name == source.name) {
                Some(stage) => stage.module.clone(),
                None => super::create_module(&self.device, &source, &self.plain)?,
            };
            // wgpu refuses a constant that the module lacks, and the linker drops unused ones.
            let constants = self
                .constants
                .iter()
                .filter(|(id, _)| source.has_constant(*id));
            let constants = constants.map(|&(id, value)| (id.to_string(), value.into()));
            stages.push(Compiled {
                source,
                module,
                entry_point: shader.wgpu_name(entry),
                constants: constants.collect(),
            });
        }
        Ok(stages)
    }

    fn compute(&self, shader: &Shader) -> Result<raw::ComputePipeline, Error> {
        let stage = &self.compile(shader)?[0];
        let constants = stage.constants();
        let descriptor = raw::ComputePipelineDescriptor {
            label: Some(stage.entry_point),
            layout: Some(&self.layout),
            module: &stage.module,
            entry_point: Some(stage.entry_point),
            compilation_options: options(&constants),
            cache: None,
        };
        super::checked(&self.device, || {
            self.device.create_compute_pipeline(&descriptor)
        })
    }

    fn render(&self, shader: &Shader) -> Result<raw::RenderPipeline, Error> {
        let stages = self.compile(shader)?;
        let constants: Vec<_> = stages.iter().map(Compiled::constants).collect();
        let buffers = self.plain.vertex_buffers.iter();
        let attributes = buffers.clone().map(super::vertex_attributes);
        let attributes = attributes.collect::<Result<Vec<_>, _>>()?;
        let buffers = buffers.zip(&attributes);
        let buffers = buffers.map(|(buffer, attributes)| raw::VertexBufferLayout {
            array_stride: buffer.stride.into(),
            step_mode: super::step_mode(buffer),
            attributes,
        });
        let buffers: Vec<_> = since!(30 { buffers.map(Some) } else { buffers }).collect();
        // Version 28 renamed one field.
        macro_rules! descriptor {
            ($multiview:ident) => {
                raw::RenderPipelineDescriptor {
                    label: Some(self.plain.name),
                    layout: Some(&self.layout),
                    vertex: raw::VertexState {
                        module: &stages[0].module,
                        entry_point: Some(stages[0].entry_point),
                        compilation_options: options(&constants[0]),
                        buffers: &buffers,
                    },
                    fragment: stages.get(1).map(|stage| raw::FragmentState {
                        module: &stage.module,
                        entry_point: Some(stage.entry_point),
                        compilation_options: options(&constants[1]),
                        targets: &self.targets,
                    }),
                    primitive: self.primitive,
                    depth_stencil: self.depth_stencil.clone(),
                    multisample: self.multisample,
                    $multiview: None,
                    cache: None,
                }
            };
        }
        let descriptor = since!(28 { descriptor!(multiview_mask) } else { descriptor!(multiview) });
        super::checked(&self.device, || {
            self.device.create_render_pipeline(&descriptor)
        })
    }
}

fn options<'a>(constants: &'a [(&'a str, f64)]) -> raw::PipelineCompilationOptions<'a> {
    raw::PipelineCompilationOptions {
        constants,
        ..Default::default()
    }
}
