//! Compiled code.

use std::ffi::CString;
use std::fmt;

use crate::PipelineLayout;

/// One version of a shader: the one in the binary, or one that was reloaded. Cloning is cheap.
///
/// ```
/// # fn list(shader: &gpu_kiln_runtime::Shader) {
/// for entry in shader.pipelines().iter().flat_map(|layout| layout.entry_points) {
///     let words = shader.module(entry).and_then(|module| module.spirv);
///     println!("{}: {:?} words", entry.name, words.map(<[u32]>::len));
/// }
/// # }
/// ```
#[derive(Clone)]
pub struct Shader {
    modules: &'static [Module<'static>],
    pipelines: &'static [PipelineLayout],
    capabilities: &'static [&'static str],
    extensions: &'static [&'static str],
    pub(crate) needs: &'static [Need],
    #[cfg(feature = "hot-reload")]
    pub(crate) reloaded: Option<std::sync::Arc<crate::reload::Reloaded>>,
}

impl Shader {
    #[doc(hidden)]
    pub const fn embedded(
        modules: &'static [Module<'static>],
        pipelines: &'static [PipelineLayout],
        capabilities: &'static [&'static str],
        extensions: &'static [&'static str],
    ) -> Self {
        Self {
            modules,
            pipelines,
            capabilities,
            extensions,
            needs: &[],
            #[cfg(feature = "hot-reload")]
            reloaded: None,
        }
    }

    #[doc(hidden)]
    pub const fn with_needs(mut self, needs: &'static [Need]) -> Self {
        self.needs = needs;
        self
    }

    /// All of its modules.
    pub fn modules(&self) -> Vec<Module<'_>> {
        #[cfg(feature = "hot-reload")]
        if let Some(reloaded) = &self.reloaded {
            return reloaded.modules();
        }
        self.modules.to_vec()
    }

    /// The module that holds an entry point.
    pub fn module(&self, entry: &EntryPoint) -> Option<Module<'_>> {
        #[cfg(feature = "hot-reload")]
        if let Some(reloaded) = &self.reloaded {
            return Some(reloaded.find(entry)?.0);
        }
        let mut known = self.pipelines.iter().flat_map(|p| p.entry_points);
        let own = known.find(|own| (own.name, own.stage) == (entry.name, entry.stage))?;
        self.modules.get(own.module?).copied()
    }

    /// An entry point's name in this version's WGSL. An edit can change it.
    pub fn wgsl_name(&self, entry: &EntryPoint) -> Option<&str> {
        #[cfg(feature = "hot-reload")]
        if let Some(reloaded) = &self.reloaded {
            return reloaded.find(entry)?.1;
        }
        entry.wgsl_name
    }

    /// A number that is 0 for the embedded shader, and greater after each reload.
    pub fn version(&self) -> u64 {
        #[cfg(feature = "hot-reload")]
        if let Some(reloaded) = &self.reloaded {
            return reloaded.version;
        }
        0
    }

    /// The pipeline layouts that the app was built with. They hold for every version.
    pub fn pipelines(&self) -> &'static [PipelineLayout] {
        self.pipelines
    }

    /// The SPIR-V capabilities that the embedded shader needs, such as `Int64`.
    pub fn capabilities(&self) -> &'static [&'static str] {
        self.capabilities
    }

    /// The SPIR-V extensions that the embedded shader needs.
    pub fn extensions(&self) -> &'static [&'static str] {
        self.extensions
    }
}

impl fmt::Debug for Shader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let modules: Vec<_> = self.modules().iter().map(|module| module.name).collect();
        f.debug_struct("Shader")
            .field("version", &self.version())
            .field("modules", &modules)
            .finish_non_exhaustive()
    }
}

/// What some entry point needs of a device, beyond what the capabilities and layouts show.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// This many bytes.
    WorkgroupMemory(u32),
    /// This many, with those that built-ins take.
    InterStageVariables(u32),
    DebugPrintf,
    SubgroupBarriers,
    VertexSubgroups,
    SubgroupExtendedTypes,
    ExtendedWorkgroupAtomics,
    EarlyDepthTest,
    ScalarBlockLayout,
    UniformBufferStandardLayout,
    /// The feature of this name.
    VulkanFeature(&'static str),
}

/// A compiled module, in the forms that the `emit` setting asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its SPIR-V.
    pub spirv: Option<&'a [u32]>,
    /// Its WGSL.
    pub wgsl: Option<&'a str>,
}

/// An entry point of the embedded shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    /// Its name in the SPIR-V.
    pub name: &'static str,
    /// Its name in the WGSL, if there is any.
    pub wgsl_name: Option<&'static str>,
    /// The stage that it runs in.
    pub stage: Stage,
    /// Threads in a workgroup, for compute, task and mesh shaders.
    pub workgroup_size: Option<[u32; 3]>,
    /// Its module's index in the generated `MODULES`; `None` if the build was skipped.
    pub module: Option<usize>,
}

impl EntryPoint {
    /// The fewest workgroups that have at least these numbers of threads.
    pub fn workgroups(&self, threads: [u32; 3]) -> [u32; 3] {
        let size = self.workgroup_size.unwrap_or([1; 3]);
        [0, 1, 2].map(|axis| threads[axis].div_ceil(size[axis].max(1)))
    }

    /// Its name as Vulkan takes it.
    pub fn c_name(&self) -> CString {
        CString::new(self.name).unwrap_or_default()
    }
}

/// A pipeline stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are Vulkan's stages")]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}
