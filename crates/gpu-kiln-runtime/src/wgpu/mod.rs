//! Typed buffers, bind groups and pipelines for wgpu.

mod bind_group;
mod buffer;
mod dispatch;
mod features;
mod layout;
mod limits;
mod module;
mod pipeline;
mod readback;
mod render_options;
mod report;

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// The wgpu that these helpers are built on.
pub use super::raw;
pub use bind_group::BindGroup;
#[doc(hidden)]
pub use bind_group::{Bindable, Bound};
pub use buffer::{Buffer, Slots};
pub use features::features;
#[doc(hidden)]
pub use layout::texture_format;
pub use layout::{
    create_bind_group_layout, create_pipeline_layout, layout_entries, step_mode, vertex_attributes,
};
pub use limits::limits;
pub use module::create_module;
pub use pipeline::{ComputePipeline, Pipeline, RenderPipeline};
pub use render_options::RenderOptions;
pub use report::{release_reports, report_buffer, take_reports, take_reports_async};

use crate::{Error, PipelineLayout, Shader};

/// A device descriptor with the shader's [`features()`], and the default limits raised to fit it.
pub fn device_descriptor(shader: &Shader) -> raw::DeviceDescriptor<'static> {
    raw::DeviceDescriptor {
        required_features: features(shader),
        required_limits: limits(shader, raw::Limits::default()),
        ..Default::default()
    }
}

/// A compute pass, render pass or render bundle encoder.
pub trait Pass {
    #[doc(hidden)]
    fn bind(&mut self, index: u32, group: &raw::BindGroup, offsets: &[u32]);
    #[doc(hidden)]
    fn immediates(&mut self, stages: raw::ShaderStages, bytes: &[u8]);
}

/// Before version 28, some passes take the stages of their push constants.
macro_rules! pass {
    ($pass:ident $(, $stages:ident)?) => {
        impl Pass for raw::$pass<'_> {
            fn bind(&mut self, index: u32, group: &raw::BindGroup, offsets: &[u32]) {
                self.set_bind_group(index, group, offsets);
            }

            fn immediates(&mut self, _stages: raw::ShaderStages, bytes: &[u8]) {
                since!(28 {
                    self.set_immediates(0, bytes);
                } else {
                    $(let $stages = _stages;)?
                    self.set_push_constants($($stages,)? 0, bytes);
                })
            }
        }
    };
}
pass!(ComputePass);
pass!(RenderPass, stages);
pass!(RenderBundleEncoder, stages);

#[doc(hidden)]
pub fn set_push_constants<T: bytemuck::Pod>(
    pass: &mut impl Pass,
    layout: &PipelineLayout,
    value: &T,
) {
    let Some(range) = layout.push_constants else {
        return;
    };
    report::OwnGroups::set_for(pass, layout);
    let (bytes, size) = (bytemuck::bytes_of(value), range.size as usize);
    let stages = layout::visibility(range.stages).unwrap_or(raw::ShaderStages::NONE);
    match bytes.get(..size) {
        Some(bytes) => pass.immediates(stages, bytes),
        None => pass.immediates(stages, &[bytes, &vec![0; size - bytes.len()]].concat()),
    }
}

/// Runs `create`, and gives the error that wgpu would otherwise panic with.
///
/// A browser reports errors only later. There they are left to the app's own error scopes and
/// handler, or else to the console.
fn checked<T>(device: &raw::Device, create: impl FnOnce() -> T) -> Result<T, Error> {
    use raw::ErrorFilter::{Internal, Validation};
    if cfg!(target_family = "wasm") && scoped(device, Validation, || ()).1.is_pending() {
        return Ok(create());
    }
    match scoped(device, Internal, || scoped(device, Validation, create)) {
        ((_, Poll::Ready(Some(error))), _) | (_, Poll::Ready(Some(error))) => {
            Err(Error::Device(error.to_string()))
        }
        ((value, _), _) => Ok(value),
    }
}

fn scoped<T>(
    device: &raw::Device,
    filter: raw::ErrorFilter,
    create: impl FnOnce() -> T,
) -> (T, Poll<Option<raw::Error>>) {
    let (value, error) = since!(28 {
        let scope = device.push_error_scope(filter);
        (create(), scope.pop())
    } else {
        device.push_error_scope(filter);
        (create(), device.pop_error_scope())
    });
    (value, ready(error).map_or(Poll::Pending, Poll::Ready))
}

fn ready<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}
