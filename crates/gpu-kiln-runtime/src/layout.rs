//! Pipeline layouts as plain data, which generated bindings write as constants.

use std::marker::PhantomData;

use crate::{EntryPoint, Stage};

/// What some entry points that run together ask of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipelineLayout {
    /// The pipeline's name.
    pub name: &'static str,
    /// Its entry points, in the order of their stages.
    pub entry_points: &'static [EntryPoint],
    /// The descriptor sets that it has, in rising order. Numbers may be left out.
    pub sets: &'static [SetLayout],
    /// Its push constants.
    pub push_constants: Option<PushConstants>,
    /// Its specialisation constants.
    pub spec_constants: &'static [SpecConstant],
    /// Its vertex buffers, in the order of their slots.
    pub vertex_buffers: &'static [VertexLayout],
    /// The locations of its colour outputs.
    pub color_outputs: &'static [u32],
}

impl PipelineLayout {
    /// The set of each number from 0 to the highest; `None` for a number that is left out.
    pub fn sets_by_number(&self) -> impl Iterator<Item = Option<&'static SetLayout>> + use<> {
        let sets = self.sets;
        let numbers = sets.last().into_iter().flat_map(|last| 0..=last.set);
        numbers.map(move |number| sets.iter().find(|set| set.set == number))
    }

    /// The bindings of all its sets.
    pub(crate) fn bindings(&self) -> impl Iterator<Item = &'static Binding> + Clone {
        self.sets.iter().flat_map(|set| set.bindings)
    }
}

/// A descriptor set, which wgpu calls a bind group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetLayout {
    /// Its number.
    pub set: u32,
    /// Its bindings, in rising order.
    pub bindings: &'static [Binding],
}

/// A descriptor, or an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Its number within the set.
    pub binding: u32,
    /// The shader's name for it.
    pub name: &'static str,
    /// The stages that declare it.
    pub stages: &'static [Stage],
    /// How many descriptors it holds.
    pub count: Count,
    /// What is bound.
    pub resource: Resource,
}

impl Binding {
    /// The length, if the binding is an array.
    #[cfg(any(feature = "__wgpu", feature = "ash"))]
    pub(crate) fn length(&self) -> Result<Option<u32>, crate::Error> {
        match self.count {
            Count::Single => Ok(None),
            Count::Array(length) => Ok(Some(length)),
            Count::Unbounded => Err(crate::Error::Unsupported {
                name: self.name,
                reason: "give this array's length in the bindings setting `array-lengths`",
            }),
        }
    }
}

/// How many descriptors a [`Binding`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// One, and not as an array.
    Single,
    /// An array of this length.
    Array(u32),
    /// An array whose length neither the shader nor the `array-lengths` setting gives.
    Unbounded,
}

/// The kind of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// A uniform buffer.
    UniformBuffer {
        /// The fewest bytes to bind.
        min_size: u32,
        /// Whether the `dynamic-offsets` setting lists it.
        dynamic_offset: bool,
    },
    /// A storage buffer.
    StorageBuffer {
        /// The fewest bytes to bind, with one element in a runtime-sized array.
        min_size: u32,
        /// Whether the `dynamic-offsets` setting lists it.
        dynamic_offset: bool,
        /// What the shader may do with it.
        access: Access,
    },
    /// An image that is sampled or fetched from.
    SampledImage {
        /// Its shape.
        image: Image,
        /// False if the `non-filtering` setting lists it.
        filterable: bool,
    },
    /// An image that is read or written without a sampler.
    StorageImage {
        /// Its shape.
        image: Image,
        /// What the shader may do with it.
        access: Access,
    },
    /// An image and its sampler in one descriptor.
    CombinedImageSampler {
        /// Its shape.
        image: Image,
    },
    /// An attachment that an earlier subpass wrote.
    InputAttachment {
        /// Its index among the subpass's input attachments.
        index: u32,
    },
    /// A sampler.
    Sampler {
        /// False if the `non-filtering` setting lists it.
        filtering: bool,
        /// Whether the shader compares depths with it, or the `comparison-samplers` setting lists it.
        comparison: bool,
    },
    /// A ray tracing acceleration structure.
    AccelerationStructure,
}

/// What a shader may do with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Only read it.
    Read,
    /// Only write it.
    Write,
    /// Both.
    ReadWrite,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its dimensionality.
    pub dimension: Dimension,
    /// The type of a component, as the shader sees it.
    pub scalar: Scalar,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples in a texel.
    pub multisampled: bool,
    /// Whether it is a depth image.
    pub depth: bool,
    /// SPIR-V's name for its format, such as `Rgba8`, if the shader gives one.
    pub format: Option<&'static str>,
}

/// The dimensionality of an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are SPIR-V's `Dim`")]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    Rect,
    Buffer,
    Subpass,
}

/// A number type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are Rust's primitives")]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// The range of push constants, which starts at offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PushConstants {
    /// The stages that declare them.
    pub stages: &'static [Stage],
    /// Bytes in the range.
    pub size: u32,
}

/// A constant that the host may set when it creates a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// The number by which the host sets it.
    pub id: u32,
    /// The shader's name for it.
    pub name: &'static str,
    /// Its default in the embedded shader.
    pub default: u32,
}

/// The layout of a vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexLayout {
    /// Bytes from one element to the next.
    pub stride: u32,
    /// Whether it advances with each instance rather than each vertex.
    pub per_instance: bool,
    /// What each element holds.
    pub attributes: &'static [VertexAttribute],
}

/// A generated `Vertex` or `Instance` struct whose inputs several vertex shaders have.
///
/// `Buffer::cast` converts between structs of one `Layout`, so that their pipelines can share a
/// buffer.
pub trait VertexInputs {
    /// The same type for all structs whose fields have the same types in the same order.
    type Layout;
}

/// A scalar or vector in a vertex buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VertexAttribute {
    /// The input's location.
    pub location: u32,
    /// Bytes from the start of the element.
    pub offset: u32,
    /// The type of each component.
    pub scalar: Scalar,
    /// The number of components.
    pub length: u32,
}

/// Names the contents of a buffer that holds one `Header` and then any number of `Element`s.
#[derive(Debug)]
pub struct Tail<Header, Element>(PhantomData<(Header, Element)>);
