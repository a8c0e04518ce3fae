//! The panics and prints of a shader that was built with `shader-panic-strategy = "report"`.
//!
//! With wgpu, `wgpu::take_reports` is all that an app needs, and with ash there is `VkReportBuffer`.
//! Any other host binds [`BUFFER_BYTES`] zeroed bytes at [`PipelineLayout::report_slot`], and has
//! [`Shader::report_sites`] decode a copy of them.

pub use gpu_kiln_report::{
    BUFFER_BYTES, Frame, Invocation, Location, Panic, Print, Reports, Sites,
};

use crate::{Binding, Module, PipelineLayout, Resource, Shader};

impl Shader {
    /// The texts of this version's panics and prints.
    pub fn report_sites(&self) -> Sites {
        let mut sites = Sites::default();
        (self.modules().iter()).for_each(|module| module.add_sites_to(&mut sites));
        sites
    }
}

impl Module<'_> {
    pub(crate) fn add_sites_to(&self, sites: &mut Sites) {
        match self.spirv {
            Some(spirv) => sites.add_spirv(spirv),
            None => sites.add_wgsl(self.wgsl.unwrap_or_default()),
        }
    }
}

impl PipelineLayout {
    /// The set and binding of the report buffer, if it has one. Only kernels that the `pipelines`
    /// setting groups can have further ones.
    pub fn report_slot(&self) -> Option<(u32, u32)> {
        self.sets.iter().find_map(|set| {
            let binding = set.bindings.iter().find(|it| it.is_report_buffer())?;
            Some((set.set, binding.binding))
        })
    }
}

#[cfg(feature = "__wgpu")]
impl crate::SetLayout {
    pub(crate) fn is_only_for_reports(&self) -> bool {
        matches!(self.bindings, [only] if only.is_report_buffer())
    }
}

impl Binding {
    /// Whether this is the buffer that `shader-panic-strategy = "report"` adds.
    pub fn is_report_buffer(&self) -> bool {
        self.name == gpu_kiln_report::BINDING_NAME
            && matches!(self.resource, Resource::StorageBuffer { min_size, .. } if min_size as usize == BUFFER_BYTES)
    }
}
