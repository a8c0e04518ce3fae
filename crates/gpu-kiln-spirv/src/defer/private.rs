//! Reads the backend's private instructions in an unlinked module.

use gpu_kiln_ir::ops::{ABORT, PRIVATE_SET, SET_LOCATION};
use gpu_kiln_ir::{Id, Inst, Module};
use std::collections::HashMap;

pub(crate) struct Private {
    set: Option<Id>,
    strings: HashMap<Id, String>,
}

/// A place in a source file.
pub(crate) struct Location<'a> {
    pub file: &'a str,
    line: u32,
    column: u32,
}

impl std::fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Private {
    pub(crate) fn of(module: &Module) -> Self {
        Self {
            set: module.import(PRIVATE_SET),
            strings: module.strings(),
        }
    }

    pub(crate) fn is_abort(&self, inst: &Inst) -> bool {
        inst.is_extended(self.set, ABORT)
    }

    /// The format of an abort's message, and its values.
    pub(crate) fn message<'a>(&'a self, abort: &'a Inst) -> (&'a str, &'a [Id]) {
        let format = self.strings.get(&abort.arg(3));
        (format.map_or("", String::as_str), abort.args_from(4))
    }

    /// The location that `inst` sets for the instructions after it.
    pub(crate) fn location(&self, module: &Module, inst: &Inst) -> Option<Location<'_>> {
        let number = |index| Some(module.global(inst.arg(index))?.arg(0));
        inst.is_extended(self.set, SET_LOCATION).then_some(())?;
        Some(Location {
            file: self.strings.get(&inst.arg(2))?,
            line: number(3)?,
            column: number(5)?.saturating_add(1),
        })
    }
}
