//! The functions of [`crate::wgpu`] as methods. A type can have these for only one wgpu, so they
//! are for the newest that is on.

use crate::wgpu::{self, raw};
use crate::{Error, Module, PipelineLayout, SetLayout, Shader, VertexLayout};

impl Shader {
    /// The same as [`wgpu::device_descriptor`].
    pub fn wgpu_device_descriptor(&self) -> raw::DeviceDescriptor<'static> {
        wgpu::device_descriptor(self)
    }

    /// The same as [`wgpu::features()`].
    pub fn wgpu_features(&self) -> raw::Features {
        wgpu::features(self)
    }

    /// The same as [`wgpu::limits()`].
    pub fn wgpu_limits(&self, limits: raw::Limits) -> raw::Limits {
        wgpu::limits(self, limits)
    }
}

impl Module<'_> {
    /// The same as [`wgpu::create_module`].
    pub fn create_wgpu_module(
        &self,
        device: &raw::Device,
        layout: &PipelineLayout,
    ) -> Result<raw::ShaderModule, Error> {
        wgpu::create_module(device, self, layout)
    }
}

impl PipelineLayout {
    /// The same as [`wgpu::create_pipeline_layout`].
    pub fn create_wgpu_layout(&self, device: &raw::Device) -> Result<raw::PipelineLayout, Error> {
        wgpu::create_pipeline_layout(device, self)
    }
}

impl SetLayout {
    /// The same as [`wgpu::create_bind_group_layout`].
    pub fn create_wgpu_layout(&self, device: &raw::Device) -> Result<raw::BindGroupLayout, Error> {
        wgpu::create_bind_group_layout(device, self)
    }

    /// The same as [`wgpu::layout_entries`].
    pub fn wgpu_entries(&self) -> Result<Vec<raw::BindGroupLayoutEntry>, Error> {
        wgpu::layout_entries(self)
    }
}

impl VertexLayout {
    /// The same as [`wgpu::vertex_attributes`].
    pub fn wgpu_attributes(&self) -> Result<Vec<raw::VertexAttribute>, Error> {
        wgpu::vertex_attributes(self)
    }

    /// The same as [`wgpu::step_mode`].
    pub fn wgpu_step_mode(&self) -> raw::VertexStepMode {
        wgpu::step_mode(self)
    }
}
