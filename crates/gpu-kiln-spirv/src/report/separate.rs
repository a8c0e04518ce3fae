//! Gives each entry point its own copy of the functions that print.
//!
//! A site names its entry point, and entry points differ in their buffer's slot and their built-ins.

use super::PRINTF;
use crate::edit::{Editor, Function, Id};
use crate::module::Section;
use std::collections::{BTreeSet, HashMap};

/// For each entry point, its functions that print, directly or through a call. No two share one.
pub(super) fn by_entry_point(editor: &mut Editor, import: Option<Id>) -> Vec<Vec<Id>> {
    let mut printing = BTreeSet::new();
    while let found @ [_, ..] = &newly_printing(editor, import, &printing)[..] {
        printing.extend(found);
    }
    let entries = editor.section(Section::EntryPoints).iter();
    let entries: Vec<Id> = entries.map(|entry| entry.arg(1)).collect();
    let mut owned = Vec::new();
    for entry in &entries {
        let callees = editor.call_tree(*entry).into_iter().skip(1);
        let callees = callees.filter(|callee| printing.contains(&callee.def.id));
        let copies = copy(editor, callees.cloned().collect(), *entry);
        let own = printing.contains(entry).then_some(*entry);
        owned.push(own.into_iter().chain(copies).collect());
    }
    (editor.functions).retain(|it| !printing.contains(&it.def.id) || entries.contains(&it.def.id));
    owned
}

fn newly_printing(editor: &Editor, import: Option<Id>, known: &BTreeSet<Id>) -> Vec<Id> {
    let prints = |function: &&Function| {
        function.insts().any(|it| it.is_extended(import, PRINTF))
            || function.callees().any(|callee| known.contains(&callee))
    };
    let others = (editor.functions.iter()).filter(|function| !known.contains(&function.def.id));
    others.filter(prints).map(|it| it.def.id).collect()
}

/// Adds `functions` under new ids, and has `caller` call those. Returns the ids.
fn copy(editor: &mut Editor, mut functions: Vec<Function>, caller: Id) -> Vec<Id> {
    if functions.is_empty() {
        return Vec::new();
    }
    let mut renamed = HashMap::new();
    for function in &mut functions {
        let head = [&mut function.def].into_iter().chain(&mut function.params);
        let body = function.blocks.iter_mut().flat_map(|block| {
            let results = block.insts.iter_mut().map(|inst| &mut inst.id);
            [&mut block.label].into_iter().chain(results)
        });
        for id in (head.map(|inst| &mut inst.id).chain(body)).filter(|id| **id != 0) {
            *id = *renamed.entry(*id).or_insert_with(|| editor.new_id());
        }
    }
    let callers = (editor.functions.iter_mut()).filter(|function| function.def.id == caller);
    for inst in callers.chain(&mut functions).flat_map(Function::insts_mut) {
        inst.map_operands(|id| renamed.get(&id).copied().unwrap_or(id));
    }
    for section in [Section::Names, Section::Decorations] {
        editor.edit(section, |all| {
            let copies = all.iter().filter_map(|inst| {
                let (target, mut copy) = (renamed.get(&inst.arg(0))?, inst.clone());
                *copy.args.first_mut()? = *target;
                Some(copy)
            });
            all.extend(copies.collect::<Vec<_>>());
        });
    }
    let ids = functions.iter().map(|function| function.def.id).collect();
    editor.functions.extend(functions);
    ids
}
