//! What an app needs to use the shader bindings that gpu-kiln generates.
//!
//! [`include_shader!`] brings in what the build script wrote. With no features the bindings are
//! plain data: [`Module`]s, [`EntryPoint`]s, [`PipelineLayout`]s and structs.
//!
//! | Feature | Adds |
//! |---|---|
//! | `wgpu-27` to `wgpu-31` | typed buffers, bind groups and pipelines for that wgpu; `wgpu` is `wgpu-31` |
//! | `ash` | descriptor set layouts, push constant ranges and device features |
//! | `glam-0-30` to `glam-0-34` | the types that the setting `glam = true` asks for; `glam` is `glam-0-34` |
//! | `hot-reload` | a [`LiveShader`] that follows edits; without it, one never changes |

#[cfg(feature = "ash")]
mod ash;
#[doc(hidden)]
pub mod check;
#[cfg(feature = "__wgpu")]
mod code;
mod error;
mod layout;
mod live;
mod macros;
#[cfg(feature = "hot-reload")]
mod reload;
pub mod report;
mod shader;
mod versions;
mod vulkan;
#[cfg(feature = "__wgpu")]
mod wgpu_methods;

#[cfg(feature = "ash")]
pub use self::ash::{VkFeatures, VkReportBuffer};
pub use bytemuck;
pub use error::Error;
pub use layout::*;
pub use live::{LiveShader, Reload};
#[doc(hidden)]
pub use shader::Need;
pub use shader::{EntryPoint, Module, Shader, Stage};
#[allow(unused_imports, reason = "it is empty without wgpu and glam")]
pub use versions::*;
pub use vulkan::VulkanRequirements;
