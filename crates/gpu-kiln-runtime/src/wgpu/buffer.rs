//! Buffers that know what they hold.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::raw::util::DeviceExt;
use super::raw::{self, BufferUsages, Device, Queue};
use super::readback::Readback;
use crate::{Error, Tail, VertexInputs};

/// WGSL rounds a struct's size up to its alignment, and none has more than this.
pub(super) const LARGEST_ALIGNMENT: usize = 32;

/// A buffer, or a range of one, that holds a `T`: a value, a slice, a [`Tail`] or [`Slots`].
///
/// The constructors add `COPY_SRC` and `COPY_DST` to the usage. The `read` methods wait for the
/// GPU, which a browser does not allow: use `read_async` there.
///
/// ```
/// # use gpu_kiln_runtime::{Error, wgpu::{Buffer, raw::{BufferUsages, Device, Queue}}};
/// # fn round_trip(device: &Device, queue: &Queue) -> Result<Vec<f32>, Error> {
/// let heights = Buffer::from_slice(device, BufferUsages::STORAGE, &[1.0, 2.0, 3.0]);
/// heights.write(queue, 1, &[2.5]);
/// heights.read(device, queue)
/// # }
/// ```
pub struct Buffer<T: ?Sized> {
    raw: raw::Buffer,
    offset: u64,
    /// The bytes that a binding covers.
    size: u64,
    /// The bytes that hold data. wgpu rounds sizes up, so they can be fewer than `size`.
    filled: usize,
    /// Bytes from one slot to the next.
    stride: u64,
    contents: PhantomData<fn(&T)>,
}

/// Names the contents of a buffer that holds several `T`s, of which a dynamic offset picks one.
#[derive(Debug)]
pub struct Slots<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Buffer<T> {
    /// Takes `size` bytes at `offset` to hold a `T`, which nothing checks. For [`Slots`], they are
    /// the first slot, and the others follow without gaps.
    pub fn from_raw(raw: raw::Buffer, offset: u64, size: u64) -> Self {
        Self {
            raw,
            offset,
            size,
            filled: size as usize,
            stride: size,
            contents: PhantomData,
        }
    }

    /// The untyped buffer.
    pub fn raw(&self) -> &raw::Buffer {
        &self.raw
    }

    /// The bytes that it covers, for use as vertices or indices.
    pub fn slice(&self) -> raw::BufferSlice<'_> {
        self.raw.slice(self.offset..self.offset + self.size)
    }

    pub(super) fn binding(&self) -> raw::BufferBinding<'_> {
        raw::BufferBinding {
            buffer: &self.raw,
            offset: self.offset,
            size: raw::BufferSize::new(self.size),
        }
    }

    fn create(device: &Device, usage: BufferUsages, bytes: &[u8]) -> Self {
        let raw = device.create_buffer_init(&raw::util::BufferInitDescriptor {
            label: Some(std::any::type_name::<T>()),
            contents: bytes,
            usage: usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        });
        let size = raw.size();
        Self {
            filled: bytes.len(),
            ..Self::from_raw(raw, 0, size)
        }
    }

    /// Writes data that the end of the buffer, or padding, follows.
    fn write_padded(&self, queue: &Queue, at: u64, bytes: &[u8]) {
        match bytes.len() % 4 {
            0 => queue.write_buffer(&self.raw, self.offset + at, bytes),
            _ => queue.write_buffer(&self.raw, self.offset + at, &padded(bytes, 4)),
        }
    }

    fn write_range(&self, queue: &Queue, at: usize, bytes: &[u8]) {
        let end = at + bytes.len();
        assert!(end <= self.filled, "the data does not fit in the buffer");
        match end == self.filled {
            true => self.write_padded(queue, at as u64, bytes),
            false => queue.write_buffer(&self.raw, self.offset + at as u64, bytes),
        }
    }

    /// Starts to copy `count` values from byte `at` on.
    fn read_values<V: Pod>(
        &self,
        device: &Device,
        queue: &Queue,
        at: u64,
        count: usize,
    ) -> Result<Readback<V>, Error> {
        Readback::start(device, queue, &self.raw, self.offset + at, count)
    }
}

impl<T: Pod> Buffer<T> {
    /// A buffer that holds one value.
    pub fn new(device: &Device, usage: BufferUsages, value: &T) -> Self {
        let bytes = padded(bytemuck::bytes_of(value), LARGEST_ALIGNMENT);
        Self::create(device, usage, &bytes)
    }

    /// Replaces the value at the next submission.
    pub fn write(&self, queue: &Queue, value: &T) {
        self.write_padded(queue, 0, bytemuck::bytes_of(value));
    }

    /// The value, once all submitted work is done.
    pub fn read(&self, device: &Device, queue: &Queue) -> Result<T, Error> {
        Ok(self.read_values(device, queue, 0, 1)?.wait()?[0])
    }

    /// The same as [`read`](Self::read), in a way that also works in a browser.
    pub async fn read_async(&self, device: &Device, queue: &Queue) -> Result<T, Error> {
        Ok(self.read_values(device, queue, 0, 1)?.arrived().await?[0])
    }
}

impl<T: Pod> Buffer<[T]> {
    /// A buffer that holds these elements.
    pub fn from_slice(device: &Device, usage: BufferUsages, elements: &[T]) -> Self {
        Self::create(device, usage, bytemuck::cast_slice(elements))
    }

    /// A buffer of `length` elements that are all zero.
    pub fn zeroed(device: &Device, usage: BufferUsages, length: usize) -> Self {
        let filled = size_of::<T>().saturating_mul(length);
        let size = (filled as u64).saturating_add(3) & !3;
        let raw = device.create_buffer(&raw::BufferDescriptor {
            label: Some(std::any::type_name::<[T]>()),
            size,
            usage: usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self {
            filled,
            ..Self::from_raw(raw, 0, size)
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.filled / size_of::<T>().max(1)
    }

    /// Whether it has no elements. wgpu cannot bind such a buffer.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the elements from index `first` on, at the next submission.
    ///
    /// # Panics
    ///
    /// If they do not fit. wgpu also requires that they start, and end unless they are the last,
    /// at a multiple of 4 bytes.
    pub fn write(&self, queue: &Queue, first: usize, elements: &[T]) {
        let bytes = bytemuck::cast_slice(elements);
        self.write_range(queue, first * size_of::<T>(), bytes);
    }

    /// The elements, once all submitted work is done.
    pub fn read(&self, device: &Device, queue: &Queue) -> Result<Vec<T>, Error> {
        self.read_values(device, queue, 0, self.len())?.wait()
    }

    /// The same as [`read`](Self::read), in a way that also works in a browser.
    pub async fn read_async(&self, device: &Device, queue: &Queue) -> Result<Vec<T>, Error> {
        let elements = self.read_values(device, queue, 0, self.len())?;
        elements.arrived().await
    }
}

impl<T: VertexInputs> Buffer<[T]> {
    /// The same buffer, for another pipeline whose inputs have the same types. Nothing is copied.
    pub fn cast<U: VertexInputs<Layout = T::Layout>>(&self) -> Buffer<[U]> {
        Buffer {
            filled: self.filled,
            ..Buffer::from_raw(self.raw.clone(), self.offset, self.size)
        }
    }
}

impl<H: Pod, T: Pod> Buffer<Tail<H, T>> {
    /// A buffer that holds a header and then these elements.
    pub fn with_tail(device: &Device, usage: BufferUsages, header: &H, tail: &[T]) -> Self {
        let bytes = [bytemuck::bytes_of(header), bytemuck::cast_slice(tail)].concat();
        Self::create(device, usage, &bytes)
    }

    /// Replaces the header and the first elements at the next submission.
    ///
    /// # Panics
    ///
    /// If they do not fit.
    pub fn write(&self, queue: &Queue, header: &H, tail: &[T]) {
        let bytes = [bytemuck::bytes_of(header), bytemuck::cast_slice(tail)].concat();
        self.write_range(queue, 0, &bytes);
    }

    /// The header and the elements, once all submitted work is done.
    pub fn read(&self, device: &Device, queue: &Queue) -> Result<(H, Vec<T>), Error> {
        let (header, tail) = self.read_parts(device, queue)?;
        Ok((header.wait()?[0], tail.wait()?))
    }

    /// The same as [`read`](Self::read), in a way that also works in a browser.
    pub async fn read_async(&self, device: &Device, queue: &Queue) -> Result<(H, Vec<T>), Error> {
        let (header, tail) = self.read_parts(device, queue)?;
        Ok((header.arrived().await?[0], tail.arrived().await?))
    }

    fn read_parts(
        &self,
        device: &Device,
        queue: &Queue,
    ) -> Result<(Readback<H>, Readback<T>), Error> {
        let length = self.filled.saturating_sub(size_of::<H>()) / size_of::<T>().max(1);
        let header = self.read_values(device, queue, 0, 1)?;
        let tail = self.read_values(device, queue, size_of::<H>() as u64, length)?;
        Ok((header, tail))
    }
}

impl<T: Pod> Buffer<Slots<T>> {
    /// A buffer with a slot for each value, as far apart as the device requires.
    pub fn with_slots(device: &Device, usage: BufferUsages, values: &[T]) -> Self {
        let limits = device.limits();
        let align = limits.min_uniform_buffer_offset_alignment;
        let align = align.max(limits.min_storage_buffer_offset_alignment) as usize;
        let slots = values
            .iter()
            .map(|value| padded(bytemuck::bytes_of(value), align));
        Self {
            size: size_of::<T>().next_multiple_of(LARGEST_ALIGNMENT) as u64,
            stride: size_of::<T>().next_multiple_of(align) as u64,
            ..Self::create(device, usage, &slots.collect::<Vec<_>>().concat())
        }
    }

    /// Replaces the value in a slot at the next submission.
    pub fn write(&self, queue: &Queue, slot: u32, value: &T) {
        self.write_padded(queue, self.offset(slot).into(), bytemuck::bytes_of(value));
    }

    /// The value in a slot, once all submitted work is done.
    pub fn read(&self, device: &Device, queue: &Queue, slot: u32) -> Result<T, Error> {
        let value = self.read_values(device, queue, self.offset(slot).into(), 1)?;
        Ok(value.wait()?[0])
    }

    /// The same as [`read`](Self::read), in a way that also works in a browser.
    pub async fn read_async(&self, device: &Device, queue: &Queue, slot: u32) -> Result<T, Error> {
        let value = self.read_values(device, queue, self.offset(slot).into(), 1)?;
        Ok(value.arrived().await?[0])
    }
}

impl<T: ?Sized> Buffer<Slots<T>> {
    /// The dynamic offset that picks a slot.
    pub fn offset(&self, slot: u32) -> u32 {
        // An offset that is too great stays so, for wgpu to refuse.
        u32::try_from(self.stride.saturating_mul(slot.into())).unwrap_or(u32::MAX)
    }
}

impl<T: ?Sized> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            ..*self
        }
    }
}

impl<T: ?Sized> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contents = std::any::type_name::<T>();
        write!(f, "Buffer<{contents}> of {} bytes", self.size)
    }
}

fn padded(bytes: &[u8], multiple: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(multiple), 0);
    bytes
}
