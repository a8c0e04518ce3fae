//! Descriptors.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Scalar, Type};

/// A descriptor, or an array of them, as one entry point declares it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The descriptor set, which wgpu calls a bind group.
    pub set: u32,
    /// Its number within the set.
    pub binding: u32,
    /// The variable's name.
    pub name: String,
    /// How many descriptors it holds.
    #[serde(default, skip_serializing_if = "super::usage::is_default")]
    pub count: Count,
    /// What is bound.
    pub resource: Resource,
}

impl Binding {
    /// Its set and number.
    pub(crate) fn slot(&self) -> [u32; 2] {
        [self.set, self.binding]
    }
}

/// How many descriptors a [`Binding`] holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Count {
    /// One, and not as an array.
    #[default]
    Single,
    /// An array of this length.
    Array(u32),
    /// An array whose length the host chooses.
    Unbounded,
}

/// The kind of a descriptor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resource {
    /// A uniform buffer.
    UniformBuffer {
        /// Its contents.
        #[serde(rename = "type")]
        ty: Type,
    },
    /// A storage buffer.
    StorageBuffer {
        /// What the shader may do with it.
        access: Access,
        /// Its contents.
        #[serde(rename = "type")]
        ty: Type,
    },
    /// An image that is sampled or fetched from.
    SampledImage {
        /// Its shape.
        image: Image,
    },
    /// An image that is read or written without a sampler.
    StorageImage {
        /// What the shader may do with it.
        access: Access,
        /// Its shape.
        image: Image,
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
        /// Its shape.
        image: Image,
    },
    /// A sampler.
    Sampler,
    /// A ray tracing acceleration structure.
    AccelerationStructure,
}

impl Resource {
    /// The kind in words, such as `uniform buffer`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::UniformBuffer { .. } => "uniform buffer",
            Self::StorageBuffer { .. } => "storage buffer",
            Self::SampledImage { .. } => "sampled image",
            Self::StorageImage { .. } => "storage image",
            Self::CombinedImageSampler { .. } => "combined image sampler",
            Self::InputAttachment { .. } => "input attachment",
            Self::Sampler => "sampler",
            Self::AccelerationStructure => "acceleration structure",
        }
    }

    /// What the shader may do with the resource.
    pub fn access(&self) -> Access {
        match self {
            Self::StorageBuffer { access, .. } | Self::StorageImage { access, .. } => *access,
            _ => Access::Read,
        }
    }

    /// A buffer's contents.
    pub fn buffer_type(&self) -> Option<&Type> {
        match self {
            Self::UniformBuffer { ty } | Self::StorageBuffer { ty, .. } => Some(ty),
            _ => None,
        }
    }

    /// An image's shape.
    pub fn image(&self) -> Option<&Image> {
        match self {
            Self::SampledImage { image }
            | Self::StorageImage { image, .. }
            | Self::CombinedImageSampler { image }
            | Self::InputAttachment { image, .. } => Some(image),
            _ => None,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())?;
        if let Self::InputAttachment { index, .. } = self {
            write!(f, " {index}")?;
        }
        match (self.buffer_type(), self.image()) {
            (Some(ty), _) => write!(f, " of {ty}"),
            (_, Some(image)) => write!(f, " ({image})"),
            _ => Ok(()),
        }
    }
}

/// What a shader may do with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Only read it.
    Read,
    /// Only write it.
    Write,
    /// Both.
    ReadWrite,
}

impl Access {
    /// The narrowest access that allows both.
    pub(crate) fn union(self, other: Self) -> Self {
        if self == other { self } else { Self::ReadWrite }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read-only",
            Self::Write => "write-only",
            Self::ReadWrite => "read-write",
        })
    }
}

/// The shape of an image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Image {
    /// Its dimensionality.
    pub dimension: Dimension,
    /// The type of a component, as the shader sees it.
    pub scalar: Scalar,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has several samples in a texel.
    pub multisampled: bool,
    /// Whether it is declared as a depth image.
    pub depth: bool,
    /// SPIR-V's name for its format, such as `Rgba8`, if the shader gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dimension = match self.dimension {
            Dimension::D1 => "1D",
            Dimension::D2 => "2D",
            Dimension::D3 => "3D",
            Dimension::Cube => "cube",
            Dimension::Rect => "rect",
            Dimension::Buffer => "buffer",
            Dimension::Subpass => "subpass",
        };
        write!(f, "{dimension}, {}", self.scalar)?;
        let words = [
            self.arrayed.then_some("arrayed"),
            self.multisampled.then_some("multisampled"),
            self.depth.then_some("depth"),
            self.format.as_deref(),
        ];
        words
            .into_iter()
            .flatten()
            .try_for_each(|word| write!(f, ", {word}"))
    }
}

/// The dimensionality of an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are SPIR-V's `Dim`")]
pub enum Dimension {
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "3d")]
    D3,
    Cube,
    Rect,
    Buffer,
    Subpass,
}
