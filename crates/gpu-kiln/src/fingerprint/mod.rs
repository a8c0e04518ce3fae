//! Decides what a build read, and whether any of it has changed. No other module does.
//!
//! Each package has one [`InputSet`]:
//!
//! | Source | Input |
//! |---|---|
//! | the dep-info of its library, proc macro and build script | each file, and each variable of `env!` |
//! | `rerun-if-changed` | the file, the whole folder, or the fact that it is absent |
//! | `rerun-if-env-changed` | the variable |
//! | a path package's build script that declares nothing | the package's files |
//! | a path package that may call a proc macro which reads files | the package's files |
//! | `extra-inputs` | the file or whole folder, for every path package |
//! | a dep-info or script output that cannot be found | [`Input::Unknown`], which has always changed |
//!
//! Files that cargo generated are left out, because they follow from the rest. So are the files of
//! registry and git packages, which the lockfile pins.
//!
//! Every consumer takes that set:
//!
//! | Consumer | Through |
//! |---|---|
//! | cargo's rebuild | [`Generations`] |
//! | the stamp | a [`Snapshot`] |
//! | the bundle, the watcher and `rerun-if-changed` | [`Inputs`] |
//!
//! Content decides, not times. A file that changes during a compile counts as changed.

pub(crate) mod dep_info;
pub(crate) mod folders;
pub(crate) mod generated;
mod generations;
mod input;
mod inputs;
mod memo;
pub(crate) mod reads;
mod snapshot;
#[cfg(test)]
mod tests;

pub(crate) use generations::{Generations, TrackedPackage};
pub(crate) use input::{Input, InputSet, says_no_std};
pub use inputs::{Inputs, LockedPackage};
pub(crate) use memo::remember;
pub(crate) use snapshot::{Digests, Snapshot};
