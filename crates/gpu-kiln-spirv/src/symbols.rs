//! Lists what an unlinked module exports.

use crate::Result;
use crate::module::{Instruction, Module};
use crate::object::linkage;

/// The symbols that the module defines, and that start with `prefix`.
pub fn exported_symbols(spirv: &[u8], prefix: &str) -> Result<Vec<String>> {
    let module = Module::parse(spirv)?;
    let exports = (module.instructions().filter_map(linkage)).filter(|(_, is_import)| !is_import);
    let names = exports.map(|(name, _)| Instruction(name).string(0));
    Ok(names.filter(|name| name.starts_with(prefix)).collect())
}
