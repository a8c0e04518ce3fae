//! Pipelines that can build themselves again from a newer shader.

use std::ops::Deref;

use super::raw::{self, Device};
use crate::{Error, Module, PipelineLayout, Shader};

/// A compute pipeline, made by a generated `create` function.
pub type ComputePipeline = Pipeline<raw::ComputePipeline>;
/// A render pipeline, made by a generated `create` function.
pub type RenderPipeline = Pipeline<raw::RenderPipeline>;

/// A pipeline that remembers how it was made. It dereferences to wgpu's.
#[derive(Clone, Debug)]
pub struct Pipeline<Raw> {
    raw: Raw,
    /// The last version that was tried, whether the device took it or not.
    version: u64,
    recipe: Recipe,
    build: fn(&Recipe, &Shader) -> Result<Raw, Error>,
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

    /// The fewest workgroups that have at least these numbers of threads.
    pub fn workgroups(&self, threads: [u32; 3]) -> [u32; 3] {
        self.recipe.plain.entry_points[0].workgroups(threads)
    }

    /// Dispatches workgroups enough for these numbers of threads. Set the pipeline first.
    pub fn dispatch(&self, pass: &mut raw::ComputePass<'_>, threads: [u32; 3]) {
        let [x, y, z] = self.workgroups(threads);
        pass.dispatch_workgroups(x, y, z);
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
}

/// The parts of a render pipeline that the shader does not decide.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderOptions<const TARGETS: usize> {
    /// A target for each colour output, in the order of their locations.
    pub targets: [raw::ColorTargetState; TARGETS],
    /// Topology and culling.
    pub primitive: raw::PrimitiveState,
    /// Depth and stencil tests.
    pub depth_stencil: Option<raw::DepthStencilState>,
    /// Multisampling.
    pub multisample: raw::MultisampleState,
}

impl<const TARGETS: usize> RenderOptions<TARGETS> {
    /// Triangle lists drawn to targets of these formats, with no blending and no depth test.
    pub fn new(formats: [raw::TextureFormat; TARGETS]) -> Self {
        Self {
            targets: formats.map(Into::into),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
        }
    }
}

#[derive(Clone, Debug)]
struct Recipe {
    device: Device,
    plain: PipelineLayout,
    layout: raw::PipelineLayout,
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
            layout: layout.create_wgpu_layout(device)?,
            constants: constants.collect(),
            targets: Vec::new(),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
        })
    }

    fn compile<'a>(&self, shader: &'a Shader) -> Result<Vec<Compiled<'a>>, Error> {
        let mut stages: Vec<Compiled> = Vec::new();
        for entry in self.plain.entry_points {
            let source = shader.module(entry).ok_or(Error::NoCode(entry.name))?;
            let module = match stages.iter().find(|stage| stage.source.name == source.name) {
                Some(stage) => stage.module.clone(),
                None => source.create_wgpu_module(&self.device, &self.plain)?,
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
        let attributes = buffers.clone().map(|buffer| buffer.wgpu_attributes());
        let attributes = attributes.collect::<Result<Vec<_>, _>>()?;
        let buffers = buffers.zip(&attributes).map(|(buffer, attributes)| {
            Some(raw::VertexBufferLayout {
                array_stride: buffer.stride.into(),
                step_mode: buffer.wgpu_step_mode(),
                attributes,
            })
        });
        let descriptor = raw::RenderPipelineDescriptor {
            label: Some(self.plain.name),
            layout: Some(&self.layout),
            vertex: raw::VertexState {
                module: &stages[0].module,
                entry_point: Some(stages[0].entry_point),
                compilation_options: options(&constants[0]),
                buffers: &buffers.collect::<Vec<_>>(),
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
            multiview_mask: None,
            cache: None,
        };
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
