//! Copies a buffer's contents to the host.

use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::task::{Poll, Waker};

use bytemuck::Pod;

use super::raw::{self, BufferUsages, Device, Queue};
use crate::Error;

type Mapped = Result<(), raw::BufferAsyncError>;

/// Values on their way from the GPU.
pub(super) struct Readback<V> {
    values: Vec<V>,
    staging: raw::Buffer,
    /// The bytes in `staging` before the values. A copy starts at a multiple of 4.
    skip: usize,
    mapped: mpsc::Receiver<Mapped>,
    waker: Arc<Mutex<Option<Waker>>>,
}

impl<V: Pod> Readback<V> {
    /// Submits the copy of `count` values from byte `at` on. Outside a browser, it waits for it too.
    pub fn start(
        device: &Device,
        queue: &Queue,
        source: &raw::Buffer,
        at: u64,
        count: usize,
    ) -> Result<Self, Error> {
        let values = vec![V::zeroed(); count];
        let (skip, length) = (at % 4, size_of_val(&values[..]) as u64);
        let size = (skip + length).next_multiple_of(4);
        let (sender, mapped) = mpsc::channel();
        let waker = Arc::new(Mutex::new(None::<Waker>));
        let waiting = Arc::clone(&waker);
        let staging = super::checked(device, || {
            let staging = device.create_buffer(&raw::BufferDescriptor {
                label: Some("read back"),
                // An empty buffer cannot be mapped.
                size: size.max(4),
                usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            });
            if length > 0 {
                let mut encoder = device.create_command_encoder(&Default::default());
                encoder.copy_buffer_to_buffer(source, at - skip, &staging, 0, size);
                queue.submit([encoder.finish()]);
            }
            staging.map_async(raw::MapMode::Read, .., move |result| {
                drop(sender.send(result));
                let waker = waiting
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .take();
                waker.into_iter().for_each(Waker::wake);
            });
            staging
        })?;
        let waited = device.poll(raw::PollType::wait_indefinitely());
        // WebGPU refuses to wait, and calls back from the browser's event loop instead.
        if !cfg!(target_family = "wasm") {
            waited.map_err(failed)?;
        }
        Ok(Self {
            values,
            staging,
            skip: skip as usize,
            mapped,
            waker,
        })
    }

    pub fn wait(self) -> Result<Vec<V>, Error> {
        let mapped = match cfg!(target_family = "wasm") {
            true => self.mapped.try_recv().map_err(|_| Error::Unsupported {
                name: "read",
                reason: "a browser cannot wait for the GPU, so use `read_async`",
            })?,
            false => self.mapped.recv().map_err(failed)?,
        };
        self.finish(mapped)
    }

    pub async fn arrived(mut self) -> Result<Vec<V>, Error> {
        // A mutable borrow keeps the future `Send`, because the receiver is not `Sync`.
        let (receiver, waker) = (&mut self.mapped, &self.waker);
        let mapped = std::future::poll_fn(move |context| {
            *waker.lock().unwrap_or_else(PoisonError::into_inner) = Some(context.waker().clone());
            match receiver.try_recv() {
                Err(mpsc::TryRecvError::Empty) => Poll::Pending,
                result => Poll::Ready(result.map_err(failed)),
            }
        });
        let mapped = mapped.await?;
        self.finish(mapped)
    }

    fn finish(mut self, mapped: Mapped) -> Result<Vec<V>, Error> {
        mapped.map_err(failed)?;
        let bytes = self.staging.get_mapped_range(..);
        let bytes = since!(30 { bytes.map_err(failed)? } else { bytes });
        let length = size_of_val(&self.values[..]);
        if length > 0 {
            bytemuck::cast_slice_mut(&mut self.values)
                .copy_from_slice(&bytes[self.skip..][..length]);
        }
        Ok(self.values)
    }
}

fn failed(error: impl Display) -> Error {
    Error::Device(error.to_string())
}
