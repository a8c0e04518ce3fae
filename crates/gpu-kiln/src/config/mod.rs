//! What the user asks for: the request, and the settings of flags, variables and manifests.

pub(crate) mod location;
mod request;
pub(crate) mod settings;

pub(crate) use location::{Location, hide_secrets};
pub use request::Request;
