//! The shader's structs in Bevy's uniform buffers.

use bevy::prelude::{Deref, DerefMut};
use bevy::render::render_resource::encase::internal::{BufferMut, WriteInto, Writer};
use bevy::render::render_resource::encase::private::Metadata;
use bevy::render::render_resource::{ShaderSize, ShaderType};
use gpu_kiln_runtime::bytemuck::{self, Pod};

/// A generated struct as the `ShaderType` that a `#[uniform]` field of a `Material` needs.
///
/// It is written as the bytes that it is, which the bindings have checked against the shader's
/// layout. A struct that derives `ShaderType` gets WGSL's layout, which may differ from Rust's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deref, DerefMut)]
pub struct Uniform<T>(pub T);

impl<T: Pod> ShaderType for Uniform<T> {
    type ExtraMetadata = ();
    // wgpu wants the buffer to be padded to the struct's alignment, which in WGSL may be 16.
    const METADATA: Metadata<()> =
        Metadata::from_alignment_and_size(16, size_of::<T>().next_multiple_of(16) as u64);
}

impl<T: Pod> ShaderSize for Uniform<T> {}

impl<T: Pod> WriteInto for Uniform<T> {
    fn write_into<B: BufferMut>(&self, writer: &mut Writer<B>) {
        writer.write_slice(bytemuck::bytes_of(&self.0));
        writer.advance(Self::SHADER_SIZE.get() as usize - size_of::<T>());
    }
}
