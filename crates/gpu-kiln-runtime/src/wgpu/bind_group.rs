//! Bind groups that know their index.

use std::ops::Range;

use super::layout::EMPTY_SET;
use super::raw::{self, BindingResource};
use super::{Buffer, Pass, create_bind_group_layout};
use crate::{Error, PipelineLayout, SetLayout};

/// A bind group, made from a generated `SetN` struct. `OFFSETS` is its number of dynamic offsets.
#[derive(Clone, Debug)]
pub struct BindGroup<const OFFSETS: usize = 0> {
    raw: raw::BindGroup,
    index: u32,
    /// An empty group for the numbers just below `index` that the layout leaves out, if this wgpu
    /// needs one there.
    gap: Option<(raw::BindGroup, Range<u32>)>,
}

fn create(device: &raw::Device, set: &SetLayout, bound: &[Bound]) -> Result<raw::BindGroup, Error> {
    let reports = set.bindings.iter().find(|it| it.is_report_buffer());
    let reports = reports.map(|binding| (binding, super::report_buffer(device)));
    let declared = set.bindings.iter().filter(|it| !it.is_report_buffer());
    let entries = (declared.zip(bound.iter().map(Bound::resource)))
        .chain((reports.iter()).map(|(binding, buffer)| (*binding, buffer.as_entire_binding())));
    let entries = entries.map(|(binding, resource)| raw::BindGroupEntry {
        binding: binding.binding,
        resource,
    });
    let descriptor = raw::BindGroupDescriptor {
        label: set.bindings.first().map(|binding| binding.name),
        layout: &create_bind_group_layout(device, set)?,
        entries: &entries.collect::<Vec<_>>(),
    };
    super::checked(device, || device.create_bind_group(&descriptor))
}

impl<const OFFSETS: usize> BindGroup<OFFSETS> {
    /// The bind group at `index` among the sets that hold more than the report buffer.
    #[doc(hidden)]
    pub fn in_layout(
        device: &raw::Device,
        layout: &PipelineLayout,
        index: usize,
        bound: &[Bound],
    ) -> Result<Self, Error> {
        let mut positions =
            (0..layout.sets.len()).filter(|at| !layout.sets[*at].is_only_for_reports());
        Self::at(device, layout, positions.nth(index).unwrap_or(index), bound)
    }

    /// The bind group of `layout.sets[position]`.
    pub(super) fn at(
        device: &raw::Device,
        layout: &PipelineLayout,
        position: usize,
        bound: &[Bound],
    ) -> Result<Self, Error> {
        let (below, set) = (layout.sets[..position].last(), &layout.sets[position]);
        let (raw, index) = (create(device, set, bound)?, set.set);
        let start = below.map_or(0, |below| below.set + 1);
        let mut gap = None;
        if start < index && since!(29 { false } else { true }) {
            gap = Some((create(device, &EMPTY_SET, &[])?, start..index));
        }
        Ok(Self { raw, index, gap })
    }

    /// Binds it at its index, with an offset for each dynamic buffer in the order of their bindings.
    pub fn set_with_offsets(&self, pass: &mut impl Pass, offsets: [u32; OFFSETS]) {
        if let Some((empty, numbers)) = &self.gap {
            numbers
                .clone()
                .for_each(|number| pass.bind(number, empty, &[]));
        }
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
}

impl Bindable for raw::Tlas {
    fn one(&self) -> BindingResource<'_> {
        BindingResource::AccelerationStructure(self)
    }

    fn many<'a>(_all: &'a [&'a Self]) -> Bound<'a> {
        since!(29 {
            Bound::Borrowed(BindingResource::AccelerationStructureArray(_all))
        } else {
            // These versions refuse the layout of such an array, before they look at its resource.
            Bound::Buffers(Vec::new())
        })
    }
}
