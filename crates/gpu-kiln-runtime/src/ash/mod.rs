//! Layouts, device features and the report buffer for ash.

mod features;
mod layout;
mod report;

pub use features::VkFeatures;
pub use report::VkReportBuffer;
