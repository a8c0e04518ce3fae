//! Markers carry facts through the backend's link, from a pass before it to a pass after it.
//!
//! A marker is a `DebugPrintf` whose text has a known prefix. That is the one instruction that the
//! linker and spirv-opt neither move nor remove, and that does not end the invocation.

use crate::{Passes, Result};
use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::Op;
use std::collections::HashMap;

/// A panic that lets the thread go on. What it is to print follows.
pub(crate) const PANIC: &str = "gpu-kiln:panic:";
/// The start of a line of the user's. Its `file:line:column` follows.
pub(crate) const LINE: &str = "gpu-kiln:line:";

pub(crate) const PRINTF_SET: &str = "NonSemantic.DebugPrintf";
pub(crate) const PRINTF: u32 = 1;
const EXTENSION: &str = "SPV_KHR_non_semantic_info";

/// A new marker, whose text may format `values`.
pub(crate) fn new(module: &mut Module, prefix: &str, text: &str, values: &[Id]) -> Inst {
    module.add_extension(EXTENSION);
    let set = module.add_import(PRINTF_SET);
    let void = module.intern(Op::TypeVoid, 0, &[]);
    let text = module.add_string(&format!("{prefix}{text}"));
    let args = [&[set, PRINTF, text], values].concat();
    Inst::with_result(Op::ExtInst, void, module.new_id(), &args)
}

/// Recognises the markers of a module.
pub(crate) struct Markers {
    set: Option<Id>,
    strings: HashMap<Id, String>,
}

impl Markers {
    pub(crate) fn of(module: &Module) -> Self {
        Self {
            set: module.import(PRINTF_SET),
            strings: module.strings(),
        }
    }

    /// Whether `inst` is a marker or a `debug_printf!`.
    pub(crate) fn is_print(&self, inst: &Inst) -> bool {
        inst.is_extended(self.set, PRINTF)
    }

    pub(crate) fn is_user_print(&self, inst: &Inst) -> bool {
        self.is_print(inst) && [PANIC, LINE].iter().all(|it| self.text(inst, it).is_none())
    }

    /// The text of a marker with this prefix, or of the `OpLine` that a marker has become.
    pub(crate) fn text(&self, inst: &Inst, prefix: &str) -> Option<&str> {
        let string = match inst.op {
            Op::Line => inst.arg(0),
            _ if self.is_print(inst) => inst.arg(2),
            _ => return None,
        };
        self.strings.get(&string)?.strip_prefix(prefix)
    }
}

/// Turns each [`LINE`] marker into an `OpLine`, and removes what only markers needed.
pub(crate) fn remove(module: &mut Module, _: &Passes) -> Result<()> {
    let markers = Markers::of(module);
    for inst in module.functions.iter_mut().flat_map(|it| it.insts_mut()) {
        if markers.is_print(inst) && markers.text(inst, LINE).is_some() {
            *inst = Inst::new(Op::Line, &[inst.arg(2), 1, 0]);
        }
    }
    module.remove(Section::Sources, |it| {
        it.op == Op::String && it.string(0).starts_with(PANIC)
    });
    remove_unused_import(module);
    Ok(())
}

/// Removes the instruction set of prints, and its extension, if nothing uses them.
pub(crate) fn remove_unused_import(module: &mut Module) {
    let set = module.import(PRINTF_SET);
    if set.is_some() && !module.insts().any(|inst| inst.is_extended(set, PRINTF)) {
        module.remove(Section::Imports, |it| Some(it.id) == set);
    }
    if module.import("NonSemantic.").is_none() {
        module.remove(Section::Extensions, |it| it.string(0) == EXTENSION);
    }
}
