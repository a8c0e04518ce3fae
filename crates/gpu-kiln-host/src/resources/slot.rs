//! One buffer, image, sampler or constant, with its value.

use super::names::Part;
use crate::data::{Format, Size, Target, type_name};
use anyhow::{Context, Result, bail, ensure};
use gpu_kiln::interface::{
    Access, Binding, Block, Count, Dimension, Image, Resource, SpecConstant, Type,
};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot {
    /// The parameter's name in Rust.
    pub name: String,
    pub place: Place,
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// An image's size, or that of a buffer whose source had one.
    pub size: Option<Size>,
    /// The bytes that have a value.
    pub given: Vec<Range<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// A set, and a binding in it.
    Binding(u32, u32),
    PushConstants,
    /// A specialisation constant's id.
    Constant(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// A uniform buffer, push constants or a specialisation constant.
    Uniform(Type),
    Storage(Type, Access),
    Image {
        format: Format,
        /// Whether the shader leaves the format to the host.
        is_any_format: bool,
        /// The number of dimensions.
        rank: usize,
        /// A sampled image has none.
        access: Option<Access>,
    },
    Sampler {
        is_nearest: bool,
        is_clamped: bool,
    },
}

impl Slot {
    fn new(name: &str, place: Place, kind: Kind) -> Self {
        let mut slot = Self {
            name: match (name, place) {
                ("", Place::Binding(set, binding)) => format!("binding_{set}_{binding}"),
                ("", _) => "constants".to_owned(),
                _ => name.to_owned(),
            },
            place,
            kind,
            bytes: Vec::new(),
            size: None,
            given: Vec::new(),
        };
        slot.bytes = vec![0; slot.ty().map_or(0, Type::size) as usize];
        slot
    }

    pub(super) fn of_binding(binding: &Binding) -> Result<Self> {
        let kind = || {
            ensure!(
                binding.count == Count::Single,
                "it is an array of descriptors"
            );
            Ok(match &binding.resource {
                Resource::UniformBuffer { ty } => Kind::Uniform(ty.clone()),
                Resource::StorageBuffer { ty, access } => Kind::Storage(ty.clone(), *access),
                Resource::SampledImage { image } => image_kind(image, None)?,
                Resource::StorageImage { image, access } => image_kind(image, Some(*access))?,
                Resource::Sampler => Kind::Sampler {
                    is_nearest: false,
                    is_clamped: false,
                },
                other => bail!("it is a {}", other.kind()),
            })
        };
        let kind = kind().with_context(|| {
            format!(
                "`cargo gpu` cannot supply `{}`, so this shader needs a host of its own",
                binding.name
            )
        })?;
        Ok(Self::new(
            &binding.name,
            Place::Binding(binding.set, binding.binding),
            kind,
        ))
    }

    pub(super) fn of_push_constants(block: &Block) -> Self {
        Self::new(
            &block.name,
            Place::PushConstants,
            Kind::Uniform(block.ty.clone()),
        )
    }

    pub(super) fn of_constant(constant: &SpecConstant) -> Self {
        let (size, ty) = (
            constant.ty.size() as usize,
            Type::Scalar {
                scalar: constant.ty,
            },
        );
        let mut slot = Self::new(
            &constant.name,
            Place::Constant(constant.id),
            Kind::Uniform(ty),
        );
        slot.set(0, &constant.default.to_le_bytes()[..size]);
        slot
    }

    /// An image that holds `bytes`.
    pub(crate) fn of_picture(name: &str, format: Format, size: Size, bytes: Vec<u8>) -> Self {
        let kind = Kind::Image {
            format,
            is_any_format: false,
            rank: 2,
            access: Some(Access::Write),
        };
        Self {
            bytes,
            size: Some(size),
            ..Self::new(name, Place::PushConstants, kind)
        }
    }

    pub(crate) fn ty(&self) -> Option<&Type> {
        match &self.kind {
            Kind::Uniform(ty) | Kind::Storage(ty, _) => Some(ty),
            _ => None,
        }
    }

    pub(crate) fn format(&self) -> Option<&Format> {
        match &self.kind {
            Kind::Image { format, .. } => Some(format),
            _ => None,
        }
    }

    pub(crate) fn target(&self) -> Option<Target<'_>> {
        match &self.kind {
            Kind::Image { format, rank, .. } => Some(Target::Image(format, *rank)),
            _ => self.ty().map(Target::Value),
        }
    }

    /// Whether the shader may write it.
    pub(crate) fn is_written(&self) -> bool {
        matches!(self.kind, Kind::Storage(_, access) | Kind::Image { access: Some(access), .. } if access != Access::Read)
    }

    /// Gives the bytes from `offset` on their value.
    pub(crate) fn set(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        self.given.push(offset..offset + bytes.len());
    }

    pub(crate) fn is_given(&self, offset: usize) -> bool {
        self.given.iter().any(|it| it.contains(&offset))
    }

    /// Fills an output with zeros, if its type or else `size` says how large it is.
    pub(super) fn zero_output(&mut self, size: Option<Size>) -> Result<()> {
        if let (true, Kind::Image { format, rank, .. }, Some(size)) =
            (self.is_written() && self.size.is_none(), &self.kind, size)
            && size.dimensions().len() <= *rank
        {
            (self.bytes, self.size) = (format.rows().zeros(size.count())?, Some(size));
        }
        if self.is_written() && !self.bytes.is_empty() {
            self.given.push(0..self.bytes.len());
        }
        Ok(())
    }

    /// The largest first part that has no value at all.
    pub(super) fn missing_part(&self) -> Option<Part> {
        let whole = Part::whole(self);
        match &self.kind {
            Kind::Sampler { .. } => None,
            _ if self.given.is_empty() => Some(whole),
            _ => self.missing_in(whole),
        }
    }

    fn missing_in(&self, part: Part) -> Option<Part> {
        let range = part.offset..part.offset + part.ty.as_ref()?.size() as usize;
        if self
            .given
            .iter()
            .any(|it| it.start <= range.start && range.end <= it.end)
        {
            return None;
        }
        if self
            .given
            .iter()
            .all(|it| it.end <= range.start || range.end <= it.start)
        {
            return Some(part);
        }
        part.children()
            .into_iter()
            .find_map(|it| self.missing_in(it))
    }

    /// Such as ``a storage buffer of `[f32]`, at set 0, binding 1``.
    pub(crate) fn description(&self) -> String {
        let ty = self.ty().map(type_name).unwrap_or_default();
        let what = match (&self.kind, self.place) {
            (Kind::Uniform(_), Place::PushConstants) => {
                return format!("the push constants, of the type `{ty}`");
            }
            (_, Place::Constant(_)) => {
                return format!("a specialisation constant of the type `{ty}`");
            }
            (Kind::Uniform(_), _) => format!("a uniform buffer of `{ty}`"),
            (Kind::Storage(..), _) => format!("a storage buffer of `{ty}`"),
            (
                Kind::Image {
                    rank,
                    is_any_format: true,
                    format,
                    ..
                },
                _,
            ) => format!("a {rank}D image of `{}`", format.wgsl_scalar()),
            (Kind::Image { rank, format, .. }, _) => {
                format!("a {rank}D image of `{}`", format.name.to_lowercase())
            }
            (Kind::Sampler { .. }, _) => "a sampler".to_owned(),
        };
        match self.place {
            Place::Binding(set, binding) => format!("{what}, at set {set}, binding {binding}"),
            _ => what,
        }
    }
}

fn image_kind(image: &Image, access: Option<Access>) -> Result<Kind> {
    let rank = [Dimension::D1, Dimension::D2, Dimension::D3]
        .iter()
        .position(|it| *it == image.dimension);
    let rank = rank.filter(|_| !image.arrayed && !image.multisampled && !image.depth);
    let format = match &image.format {
        Some(name) => Format::named(name),
        None => Format::holding(image.scalar, 4),
    };
    let (Some(rank), Some(format)) = (rank, format) else {
        bail!(
            "it is an image ({image}), and only plain ones with channels of whole bytes can be made"
        );
    };
    Ok(Kind::Image {
        format,
        is_any_format: image.format.is_none(),
        rank: rank + 1,
        access,
    })
}
