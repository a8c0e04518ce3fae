//! Analyses of the control flow of a linked function.

mod structure;
mod uniformity;

pub(crate) use structure::Structure;
pub(crate) use uniformity::{Cause, Causes, Uniformity};
