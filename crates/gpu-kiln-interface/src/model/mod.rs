//! The interface as plain data. Its serde form is the JSON format, so renaming a field breaks
//! stored files.

mod resource;
mod types;
mod usage;
mod validate;

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

pub use resource::{Access, Binding, Count, Dimension, Image, Resource};
pub use types::{Field, Scalar, Type};
pub use usage::Usage;

/// Everything that a shader asks of its host.
///
/// A name that the module does not record is the empty string.
///
/// ```
/// # use gpu_kiln_interface::{Error, Interface};
/// fn can_replace(committed_json: &str, spirv: &[u8]) -> Result<bool, Error> {
///     let (old, new) = (Interface::from_json(committed_json)?, Interface::reflect(spirv)?);
///     Ok(old.incompatibilities(&new).is_empty())
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// The SPIR-V capabilities that the shipped modules need.
    #[serde(default)]
    pub capabilities: BTreeSet<String>,
    /// Further capabilities that the shader was allowed, and does not need.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub configured_capabilities: BTreeSet<String>,
    /// The SPIR-V extensions that the shipped modules need.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub extensions: BTreeSet<String>,
    /// The entry points, by name and then stage.
    pub entry_points: Vec<EntryPoint>,
}

impl Interface {
    /// The entry point of this stage and name.
    pub fn entry_point(&self, stage: Stage, name: &str) -> Option<&EntryPoint> {
        self.entry_points
            .iter()
            .find(|entry| entry.stage == stage && entry.name == name)
    }

    /// Makes each unused storage image write-only, which every format allows. This completes
    /// the pass `narrow-images`, which sees only what is shipped.
    #[doc(hidden)]
    pub fn narrow_unused_images(&mut self) {
        for entry in &mut self.entry_points {
            for binding in &mut entry.bindings {
                let is_unused = entry.usage.unused.contains(&binding.slot());
                if let (true, Resource::StorageImage { access, .. }) =
                    (is_unused, &mut binding.resource)
                {
                    *access = Access::Write;
                }
            }
        }
    }

    /// Each distinct struct, inner ones first.
    pub(crate) fn structs(&self) -> Vec<&Type> {
        let mut seen = HashSet::new();
        let mut structs = Vec::new();
        self.visit_types(&mut |ty| {
            if matches!(ty, Type::Struct { .. }) && seen.insert(ty) {
                structs.push(ty);
            }
        });
        structs
    }

    /// Calls `visit` for each use of a type, inner ones first.
    pub(crate) fn visit_types<'a>(&'a self, visit: &mut dyn FnMut(&'a Type)) {
        for entry in &self.entry_points {
            let buffers = entry.bindings.iter().flat_map(|b| b.resource.buffer_type());
            let blocks = entry.push_constants.iter().chain(&entry.shader_record);
            let varyings = entry.inputs.iter().chain(&entry.outputs);
            buffers
                .chain(blocks.map(|block| &block.ty))
                .chain(varyings.map(|varying| &varying.ty))
                .chain(entry.payloads.iter().map(|payload| &payload.ty))
                .for_each(|ty| ty.visit(visit));
        }
    }
}

/// One entry point, with all that it declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name in the SPIR-V module.
    pub name: String,
    /// The stage that it runs in.
    pub stage: Stage,
    /// Threads in a workgroup, for compute, task and mesh shaders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workgroup_size: Option<[u32; 3]>,
    /// Other execution modes with their operands, such as `Triangles` or `OutputVertices 3`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub modes: BTreeSet<String>,
    /// Descriptors, by set and then binding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bindings: Vec<Binding>,
    /// The push constant block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub push_constants: Option<Block>,
    /// Specialisation constants, by id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spec_constants: Vec<SpecConstant>,
    /// Inputs other than built-ins, by location. A vertex shader's are its vertex attributes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Varying>,
    /// Outputs other than built-ins, by location. A fragment shader's are its colour outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Varying>,
    /// Data that task, mesh and ray tracing shaders pass to one another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub payloads: Vec<Payload>,
    /// What a ray tracing shader reads from its record in the shader binding table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shader_record: Option<Block>,
    /// What its code does.
    #[serde(default, skip_serializing_if = "usage::is_default")]
    pub usage: Usage,
}

impl EntryPoint {
    /// The widest access that it declares for a set and binding, if it declares any.
    pub(crate) fn access_at(&self, slot: [u32; 2]) -> Option<Access> {
        let there = self.bindings.iter().filter(|it| it.slot() == slot);
        there.map(|it| it.resource.access()).reduce(Access::union)
    }
}

/// A pipeline stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

impl Stage {
    /// Whether this is one of the six ray tracing stages.
    pub fn is_ray_tracing(self) -> bool {
        (Self::RayGeneration..=Self::Callable).contains(&self)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The same name as in the JSON.
        self.serialize(f)
    }
}

/// Data that the host supplies without a descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Block {
    /// The variable's name.
    pub name: String,
    /// Its layout.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// A constant that the host may set when it creates a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpecConstant {
    /// The number by which the host sets it.
    pub id: u32,
    /// Its name. The elements of an array are `name[0]`, `name[1]` and so on.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Scalar,
    /// The bits of its default value.
    pub default: u64,
}

/// An input or output of a stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// The first location that it takes.
    pub location: u32,
    /// The variable's name.
    pub name: String,
    /// Decorations that affect matching, such as `Flat`, `Patch` or `Component 2`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub decorations: BTreeSet<String>,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// Data passed between task, mesh or ray tracing shaders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Payload {
    /// How it is passed.
    pub kind: PayloadKind,
    /// The variable's name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// The route that a [`Payload`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PayloadKind {
    /// From a task shader to a mesh shader.
    Task,
    /// Sent with a ray.
    Ray,
    /// Received with a ray.
    IncomingRay,
    /// From an intersection shader to a hit shader.
    HitAttribute,
    /// Sent to a callable shader.
    Callable,
    /// Received by a callable shader.
    IncomingCallable,
}

impl fmt::Display for PayloadKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Task => "task payload",
            Self::Ray => "ray payload",
            Self::IncomingRay => "incoming ray payload",
            Self::HitAttribute => "hit attribute",
            Self::Callable => "callable data",
            Self::IncomingCallable => "incoming callable data",
        })
    }
}
