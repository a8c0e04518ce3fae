//! Source keys, bundles, and the check that a bundle was made from this source.

pub(crate) mod commit;
mod discovered;
mod file;
mod lookup;
mod remote;
mod serve;
mod shipped;
mod source;
#[cfg(test)]
mod tests;
mod verify;

pub(crate) use discovered::Discovered;
pub use file::Bundle;
pub(crate) use file::Labels;
#[cfg(fuzzing)]
pub(crate) use file::fuzz;
pub use lookup::Fetched;
pub(crate) use lookup::{Lookup, fetch, find};
pub(crate) use serve::RENEW;
pub(crate) use shipped::{PortableRequest, Shipped};
pub(crate) use source::Local;
pub(crate) use verify::{compare_with_rebuilt, verify};
