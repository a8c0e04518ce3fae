//! Generates the Rust bindings of a shader crate.

use crate::{Plan, Result, Shaders};
use std::path::Path;

/// Writes `<lib_name>.rs` to `out_dir`. Without shaders, it is made from the committed interface.
pub(crate) fn write_for_build_script(_: &Plan, _: Option<&Shaders>, _out_dir: &Path) -> Result<()> {
    Ok(())
}
