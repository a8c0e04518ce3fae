//! Typed buffers, bind groups and pipelines for wgpu.

mod bind_group;
mod buffer;
mod features;
mod layout;
mod module;
mod pipeline;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// The wgpu that these helpers are built on.
pub use ::wgpu as raw;
pub use bind_group::BindGroup;
#[doc(hidden)]
pub use bind_group::{Bindable, Bound};
pub use buffer::{Buffer, Slots};
pub use pipeline::{ComputePipeline, Pipeline, RenderOptions, RenderPipeline};

use crate::{Error, PipelineLayout};

/// A compute pass, render pass or render bundle encoder.
pub trait Pass {
    #[doc(hidden)]
    fn bind(&mut self, index: u32, group: &raw::BindGroup, offsets: &[u32]);
    #[doc(hidden)]
    fn immediates(&mut self, bytes: &[u8]);
}

macro_rules! pass {
    ($($pass:ident),*) => {$(
        impl Pass for raw::$pass<'_> {
            fn bind(&mut self, index: u32, group: &raw::BindGroup, offsets: &[u32]) {
                self.set_bind_group(index, group, offsets);
            }

            fn immediates(&mut self, bytes: &[u8]) {
                self.set_immediates(0, bytes);
            }
        }
    )*};
}
pass!(ComputePass, RenderPass, RenderBundleEncoder);

#[doc(hidden)]
pub fn set_push_constants<T: bytemuck::Pod>(
    pass: &mut impl Pass,
    layout: &PipelineLayout,
    value: &T,
) {
    let bytes = bytemuck::bytes_of(value);
    let size = layout.push_constants.map_or(0, |range| range.size as usize);
    match bytes.get(..size) {
        Some(bytes) => pass.immediates(bytes),
        None => pass.immediates(&[bytes, &vec![0; size - bytes.len()]].concat()),
    }
}

/// Runs `create`, and gives the error that wgpu would otherwise panic with.
///
/// A browser reports errors only later, so there they go unseen.
fn checked<T>(device: &raw::Device, create: impl FnOnce() -> T) -> Result<T, Error> {
    let internal = device.push_error_scope(raw::ErrorFilter::Internal);
    let validation = device.push_error_scope(raw::ErrorFilter::Validation);
    let value = create();
    let errors = [ready(validation.pop()), ready(internal.pop())];
    match errors.into_iter().flatten().flatten().next() {
        Some(error) => Err(Error::Device(error.to_string())),
        None => Ok(value),
    }
}

fn ready<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}
