//! Gives each entry point its own copy of the functions that print.
//!
//! A site names its entry point, and entry points differ in their buffer's slot and their built-ins.

use crate::copy::Attachments;
use crate::markers::PRINTF;
use gpu_kiln_ir::{Function, Id, Module, Section};
use std::collections::BTreeSet;

/// For each entry point, its functions that print, directly or through a call. No two share one.
pub(super) fn by_entry_point(module: &mut Module, import: Option<Id>) -> Vec<Vec<Id>> {
    let printing = printing(module, import);
    let entries = module.section(Section::EntryPoints).iter();
    let entries: Vec<Id> = entries.map(|entry| entry.arg(1)).collect();
    let (mut owned, mut attachments) = (Vec::new(), Attachments::of(module));
    for entry in &entries {
        let callees = module.call_tree(*entry).into_iter().skip(1);
        let callees = callees.filter(|callee| printing.contains(&callee.def.id));
        let mut copies = Vec::from_iter(callees.cloned());
        let results = copies.iter_mut().flat_map(Function::results_mut);
        let new_ids = attachments.renumber(module, results);
        let caller = module
            .functions
            .iter_mut()
            .filter(|it| it.def.id == *entry && !new_ids.is_empty());
        (caller.chain(&mut copies).flat_map(Function::insts_mut))
            .for_each(|it| it.rename(&new_ids));
        let own = printing.contains(entry).then_some(*entry).into_iter();
        owned.push(own.chain(copies.iter().map(|it| it.def.id)).collect());
        module.functions.extend(copies);
    }
    (module.functions).retain(|it| !printing.contains(&it.def.id) || entries.contains(&it.def.id));
    owned
}

/// The functions that print, directly or through a call.
pub(super) fn printing(module: &Module, import: Option<Id>) -> BTreeSet<Id> {
    let mut found = BTreeSet::new();
    loop {
        let before = found.len();
        for function in &module.functions {
            if function.insts().any(|it| it.is_extended(import, PRINTF))
                || function.callees().any(|callee| found.contains(&callee))
            {
                found.insert(function.def.id);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}
