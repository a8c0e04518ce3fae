//! What an app needs to use the shader bindings that gpu-kiln generates.
//!
//! [`include_shader!`] brings in what the build script wrote. With no features the bindings are
//! plain data: [`Module`]s, [`EntryPoint`]s, [`PipelineLayout`]s and structs.
//!
//! | Feature | Adds |
//! |---|---|
//! | `wgpu` | typed buffers, bind groups and pipelines |
//! | `ash` | descriptor set layouts and push constant ranges |
//! | `glam` | the types that the setting `glam = true` asks for |
//! | `hot-reload` | a [`LiveShader`] that follows edits; without it, one never changes |

#[cfg(feature = "ash")]
mod ash;
#[doc(hidden)]
pub mod check;
mod error;
mod layout;
mod live;
mod macros;
#[cfg(feature = "hot-reload")]
mod reload;
mod shader;
#[cfg(feature = "wgpu")]
pub mod wgpu;

pub use bytemuck;
pub use error::Error;
#[cfg(feature = "glam")]
pub use glam;
pub use layout::*;
pub use live::{LiveShader, Reload};
pub use shader::{EntryPoint, Module, Shader, Stage};
