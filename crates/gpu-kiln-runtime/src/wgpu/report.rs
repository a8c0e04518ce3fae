//! The report buffer of each device, which all of its pipelines write to.
//!
//! Bind groups and pipelines are made from a device and nothing else, so the buffers are kept here.

use super::raw::{self, BufferUsages, Device, Queue};
use super::readback::Readback;
use super::{BindGroup, Pass};
use crate::report::{BUFFER_BYTES, Reports, Sites};
use crate::{Error, Module, PipelineLayout, Resource};

/// The panics and prints of all shaders on this device since the last call. It waits for all submitted
/// work, which a browser does not allow: use [`take_reports_async`] there.
///
/// If no shader was built with `shader-panic-strategy = "report"`, it returns nothing, at once.
pub fn take_reports(device: &Device, queue: &Queue) -> Result<Reports, Error> {
    match start_reading(device, queue)? {
        Some(readback) => Ok(decode(device, &readback.wait()?)),
        None => Ok(Reports::default()),
    }
}

/// The same as [`take_reports`], in a way that also works in a browser.
pub async fn take_reports_async(device: &Device, queue: &Queue) -> Result<Reports, Error> {
    match start_reading(device, queue)? {
        Some(readback) => Ok(decode(device, &readback.arrived().await?)),
        None => Ok(Reports::default()),
    }
}

/// Frees the device's report buffer, which would otherwise keep the device alive until the app ends.
/// Call it when you are done with the device.
pub fn release_reports(device: &Device) {
    with_all(|all| all.retain(|state| !is_same(&state.device, device)));
}

struct State {
    device: Device,
    buffer: raw::Buffer,
    /// Those of every module so far, since work that is in flight may be of an older version.
    sites: Sites,
    /// The [`OwnGroups`] of each layout that has push constants.
    groups: Vec<(PipelineLayout, OwnGroups)>,
}

#[cfg(not(target_family = "wasm"))]
fn with_all<T>(action: impl FnOnce(&mut Vec<State>) -> T) -> T {
    use std::sync::{Mutex, PoisonError};
    static ALL: Mutex<Vec<State>> = Mutex::new(Vec::new());
    action(&mut ALL.lock().unwrap_or_else(PoisonError::into_inner))
}

/// In a browser, a device cannot leave its thread.
#[cfg(target_family = "wasm")]
fn with_all<T>(action: impl FnOnce(&mut Vec<State>) -> T) -> T {
    thread_local!(static ALL: std::cell::RefCell<Vec<State>> = Default::default());
    ALL.with_borrow_mut(action)
}

fn with_state<T>(device: &Device, action: impl FnOnce(&mut State) -> T) -> T {
    with_all(|all| {
        let known = all.iter().position(|state| is_same(&state.device, device));
        let index = known.unwrap_or(all.len());
        all.extend(known.is_none().then(|| State {
            device: device.clone(),
            buffer: create_buffer(device, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
            sites: Sites::default(),
            groups: Vec::new(),
        }));
        action(&mut all[index])
    })
}

fn create_buffer(device: &Device, usage: BufferUsages) -> raw::Buffer {
    device.create_buffer(&raw::BufferDescriptor {
        label: Some(gpu_kiln_report::BINDING_NAME),
        size: BUFFER_BYTES as u64,
        usage: usage | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

/// Before version 31, devices of different instances can compare equal. But only the very same device
/// has the other's error scopes.
fn is_same(known: &Device, device: &Device) -> bool {
    let shares_errors = || {
        let filter = raw::ErrorFilter::Validation;
        let descriptor = raw::SamplerDescriptor {
            lod_min_clamp: -1.0,
            ..Default::default()
        };
        let invalid = || device.create_sampler(&descriptor);
        let ((_, inner), _) =
            super::scoped(device, filter, || super::scoped(known, filter, invalid));
        matches!(inner, std::task::Poll::Ready(Some(_)))
    };
    known == device
        && (since!(31 { true } else { cfg!(target_family = "wasm") }) || shares_errors())
}

/// Moves the buffer's contents to another in one submission, so that no record falls in between.
fn start_reading(device: &Device, queue: &Queue) -> Result<Option<Readback<u8>>, Error> {
    let known = with_all(|all| {
        let state = all.iter().find(|state| is_same(&state.device, device))?;
        Some(state.buffer.clone())
    });
    let Some(buffer) = known else {
        return Ok(None);
    };
    let copy = super::checked(device, || {
        let copy = create_buffer(device, BufferUsages::COPY_SRC);
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&buffer, 0, &copy, 0, BUFFER_BYTES as u64);
        encoder.clear_buffer(&buffer, 0, None);
        queue.submit([encoder.finish()]);
        copy
    })?;
    Readback::start(device, queue, &copy, 0, BUFFER_BYTES).map(Some)
}

fn decode(device: &Device, bytes: &[u8]) -> Reports {
    with_state(device, |state| state.sites.decode(bytes))
}

/// The device's buffer, for a bind group that you put together yourself.
pub fn report_buffer(device: &Device) -> raw::Buffer {
    with_state(device, |state| state.buffer.clone())
}

/// Keeps the texts of a module that is about to be used with this layout.
pub(super) fn remember_sites(device: &Device, module: &Module, layout: &PipelineLayout) {
    if layout.report_slot().is_some() {
        with_state(device, |state| module.add_sites_to(&mut state.sites));
    }
}

/// Fails if the report buffer is the one storage buffer too many for the device.
pub(super) fn check_room(device: &Device, layout: &PipelineLayout) -> Result<(), Error> {
    let bindings = layout.bindings();
    let limit = device.limits().max_storage_buffers_per_shader_stage as usize;
    let reports = bindings.clone().filter(|it| it.is_report_buffer());
    let buffers = bindings.filter(|it| matches!(it.resource, Resource::StorageBuffer { .. }));
    for stage in reports.flat_map(|it| it.stages) {
        let visible = buffers.clone().filter(|it| it.stages.contains(stage));
        if visible.count() == limit + 1 {
            return Err(Error::Unsupported {
                name: layout.name,
                reason: "it uses every storage buffer that the device allows a stage, so none is free \
                         for `shader-panic-strategy = \"report\"`. Raise the limit \
                         `max_storage_buffers_per_shader_stage`, as `device_descriptor` does, or merge two buffers",
            });
        }
    }
    Ok(())
}

/// The bind groups of the sets that hold nothing but the report buffer. The app has no `SetN` for those.
#[derive(Clone, Debug)]
pub(super) struct OwnGroups(Vec<BindGroup>);

impl OwnGroups {
    pub fn new(device: &Device, layout: &PipelineLayout) -> Result<Self, Error> {
        let sets = (layout.sets.iter().enumerate()).filter(|(_, set)| set.is_only_for_reports());
        let groups = sets.map(|(position, _)| BindGroup::at(device, layout, position, &[]));
        let groups = Self(groups.collect::<Result<_, _>>()?);
        if !groups.0.is_empty() && layout.push_constants.is_some() {
            with_state(device, |state| {
                state.groups.retain(|(known, _)| known != layout);
                state.groups.push((*layout, groups.clone()));
            });
        }
        Ok(groups)
    }

    pub fn set(&self, pass: &mut impl Pass) {
        self.0.iter().for_each(|group| group.set(pass));
    }

    /// Binds those of `layout`, if only one device has a pipeline of it. A pass does not tell its device.
    pub fn set_for(pass: &mut impl Pass, layout: &PipelineLayout) {
        if layout.report_slot().is_some() {
            with_all(|all| {
                let groups = all.iter().flat_map(|state| &state.groups);
                let mut groups = groups.filter(|(known, _)| known == layout);
                if let (Some((_, only)), None) = (groups.next(), groups.next()) {
                    only.set(pass);
                }
            });
        }
    }
}
