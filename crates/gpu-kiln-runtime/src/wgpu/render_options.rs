//! The fixed-function state of a render pipeline.

use super::raw;

/// The parts of a render pipeline that the shader does not decide. Start from [`new`](Self::new),
/// and set the fields that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderOptions<const TARGETS: usize> {
    /// A target for each colour output, in the order of their locations.
    pub targets: [raw::ColorTargetState; TARGETS],
    /// Topology and culling.
    pub primitive: raw::PrimitiveState,
    /// Depth and stencil tests. The pass must then have a depth attachment of the same format.
    pub depth_stencil: Option<raw::DepthStencilState>,
    /// Multisampling.
    pub multisample: raw::MultisampleState,
}

impl<const TARGETS: usize> RenderOptions<TARGETS> {
    /// Triangle lists drawn to targets of these formats, with no blending and no depth test.
    pub fn new(formats: [raw::TextureFormat; TARGETS]) -> Self {
        Self {
            targets: formats.map(Into::into),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
        }
    }

    /// Adds the usual depth test, against an attachment of this format: a fragment is drawn, and
    /// writes its depth, if that is less than the depth there. Clear the attachment to 1.
    #[must_use]
    pub fn with_depth(mut self, format: raw::TextureFormat) -> Self {
        let less = raw::CompareFunction::Less;
        self.depth_stencil = Some(raw::DepthStencilState {
            format,
            depth_write_enabled: since!(29 { Some(true) } else { true }),
            depth_compare: since!(29 { Some(less) } else { less }),
            stencil: Default::default(),
            bias: Default::default(),
        });
        self
    }
}
