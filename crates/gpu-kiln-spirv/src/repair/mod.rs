//! Passes that rewrite what wgpu or a browser would refuse in a linked module, and keep its meaning.
//! They leave a module that needs no repair as it is.

pub(crate) mod capabilities;
pub(crate) mod constants;
mod guards;
pub(crate) mod indices;
pub(crate) mod kills;
pub(crate) mod operations;
pub(crate) mod panics;
pub(crate) mod watchdog;
