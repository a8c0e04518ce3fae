//! The largest input that is accepted. Each limit is far above what real shaders need.

use crate::Error;

/// Bytes in one SPIR-V module.
pub const MODULE_BYTES: usize = 256 << 20;
/// Bytes in one interface JSON.
pub const JSON_BYTES: usize = 64 << 20;
/// Entry points in one interface.
pub const ENTRY_POINTS: usize = 4096;
/// Bytes in one name.
pub const NAME_BYTES: usize = 4096;
/// Levels of structs and arrays inside one another.
pub const TYPE_DEPTH: usize = 32;
/// Variables, fields and types in one interface, counted again at each use.
/// Each 64 bytes of a name count as one more.
pub const ITEMS: usize = 200_000;
/// Variables and constants of one entry point.
pub const VARIABLES: usize = 4096;
/// Bytes in one type, not counting a runtime-sized tail.
pub const TYPE_BYTES: usize = 1 << 30;
/// Types, constants, variables, functions, names and decorations in one module.
pub const DECLARATIONS: usize = 4_000_000;
/// References followed from all entry points of a module to their functions and variables.
pub const REFERENCES: usize = 20_000_000;

pub(crate) fn check(what: &'static str, count: usize, limit: usize) -> Result<(), Error> {
    if count > limit {
        return Err(Error::Limit { what, limit });
    }
    Ok(())
}

/// Counts against [`ITEMS`], so that a small module cannot unfold into a huge interface.
#[derive(Default)]
pub(crate) struct Budget(usize);

impl Budget {
    pub(crate) fn spend(&mut self, name: &str) -> Result<(), Error> {
        check("the length of a name", name.len(), NAME_BYTES)?;
        self.0 += 1 + name.len() / 64;
        check("the number of variables and fields", self.0, ITEMS)
    }
}
