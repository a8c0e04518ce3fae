//! Layouts and device features for ash.

mod features;
mod layout;

pub use features::VkFeatures;
