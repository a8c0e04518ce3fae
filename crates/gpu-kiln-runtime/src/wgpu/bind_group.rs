//! Bind groups that know their index.

use super::raw::{self, BindingResource};
use super::{Buffer, Pass};
use crate::{Error, SetLayout};

/// A bind group, made from a generated `SetN` struct. `OFFSETS` is its number of dynamic offsets.
#[derive(Clone, Debug)]
pub struct BindGroup<const OFFSETS: usize = 0> {
    raw: raw::BindGroup,
    index: u32,
}

impl<const OFFSETS: usize> BindGroup<OFFSETS> {
    #[doc(hidden)]
    pub fn new(device: &raw::Device, set: &SetLayout, bound: &[Bound]) -> Result<Self, Error> {
        let entries = set.bindings.iter().zip(bound);
        let entries = entries.map(|(binding, bound)| raw::BindGroupEntry {
            binding: binding.binding,
            resource: bound.resource(),
        });
        let descriptor = raw::BindGroupDescriptor {
            label: set.bindings.first().map(|binding| binding.name),
            layout: &set.create_wgpu_layout(device)?,
            entries: &entries.collect::<Vec<_>>(),
        };
        Ok(Self {
            raw: super::checked(device, || device.create_bind_group(&descriptor))?,
            index: set.set,
        })
    }

    /// Binds it at its index, with an offset for each dynamic buffer in the order of their bindings.
    pub fn set_with_offsets(&self, pass: &mut impl Pass, offsets: [u32; OFFSETS]) {
        pass.bind(self.index, &self.raw, &offsets);
    }

    /// The untyped bind group.
    pub fn raw(&self) -> &raw::BindGroup {
        &self.raw
    }
}

impl BindGroup {
    /// Binds it at its index.
    pub fn set(&self, pass: &mut impl Pass) {
        self.set_with_offsets(pass, []);
    }
}

/// The resource of one binding, owning what wgpu would borrow.
#[doc(hidden)]
pub enum Bound<'a> {
    Borrowed(BindingResource<'a>),
    Buffers(Vec<raw::BufferBinding<'a>>),
}

impl<'a> Bound<'a> {
    pub fn one<T: Bindable>(resource: &'a T) -> Self {
        Self::Borrowed(resource.one())
    }

    pub fn many<T: Bindable>(resources: &'a [&'a T]) -> Self {
        T::many(resources)
    }

    fn resource(&self) -> BindingResource<'_> {
        match self {
            Self::Borrowed(resource) => resource.clone(),
            Self::Buffers(buffers) => BindingResource::BufferArray(buffers),
        }
    }
}

#[doc(hidden)]
pub trait Bindable {
    fn one(&self) -> BindingResource<'_>;
    fn many<'a>(all: &'a [&'a Self]) -> Bound<'a>;
}

impl<T: ?Sized> Bindable for Buffer<T> {
    fn one(&self) -> BindingResource<'_> {
        BindingResource::Buffer(self.binding())
    }

    fn many<'a>(all: &'a [&'a Self]) -> Bound<'a> {
        Bound::Buffers(all.iter().map(|buffer| buffer.binding()).collect())
    }
}

macro_rules! bindable {
    ($($ty:ident => $one:ident, $many:ident;)*) => {$(
        impl Bindable for raw::$ty {
            fn one(&self) -> BindingResource<'_> {
                BindingResource::$one(self)
            }

            fn many<'a>(all: &'a [&'a Self]) -> Bound<'a> {
                Bound::Borrowed(BindingResource::$many(all))
            }
        }
    )*};
}

bindable! {
    TextureView => TextureView, TextureViewArray;
    Sampler => Sampler, SamplerArray;
    Tlas => AccelerationStructure, AccelerationStructureArray;
}
