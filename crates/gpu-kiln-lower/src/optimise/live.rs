//! Finds the values that matter.

use super::graph::Graph;
use super::pointers::Pointers;
use crate::code::{Code, Op, Value};
use crate::roots::{Root, Roots};
use std::collections::{HashMap, HashSet};

/// Whether each value has an effect, or is needed for one. A store to a local has none unless it is read.
pub(crate) fn values(code: &Code, graph: &Graph, pointers: &Pointers, roots: &Roots) -> Vec<bool> {
    // The stores that wait for a load, by their root and whether they are of tags.
    let (mut open, mut waiting) = (Vec::new(), HashMap::<(u32, bool), Vec<Value>>::new());
    for block in graph.order.iter().map(|it| &code.blocks[*it]) {
        open.extend(block.selector);
        for value in block.insts.iter().copied() {
            let inst = &code.insts[value];
            match &inst.op {
                Op::Clear(root) => waiting.entry((*root, false)).or_default().push(value),
                Op::Store(_) | Op::StoreTag => {
                    let is_tag = matches!(inst.op, Op::StoreTag);
                    for root in pointers.targets(inst, roots) {
                        match roots.get(root) {
                            Root::Local(_) => {
                                waiting.entry((root, is_tag)).or_default().push(value)
                            }
                            _ => open.extend((!is_tag).then_some(value)),
                        }
                    }
                }
                Op::Native(native) if !native.is_pure => open.push(value),
                Op::Refused {
                    is_effect: true, ..
                } => open.push(value),
                _ => {}
            }
        }
    }

    let (sources, mut is_live) = (super::sources(code, graph), vec![false; code.insts.len()]);
    let mut read = HashSet::new();
    while let Some(value) = open.pop() {
        if std::mem::replace(&mut is_live[value], true) {
            continue;
        }
        let inst = &code.insts[value];
        open.extend(&sources[value]);
        if !inst.is_access() {
            open.extend(
                inst.args
                    .iter()
                    .filter(|_| super::decided(inst, pointers).is_none()),
            );
            continue;
        }
        // A tag is not needed where there is only one root.
        let targets = pointers.targets(inst, roots);
        open.extend(&inst.args[usize::from(targets.len() == 1)..]);
        if !matches!(inst.op, Op::Store(_) | Op::StoreTag) {
            let cells = targets
                .iter()
                .map(|root| (*root, matches!(inst.op, Op::LoadTag)));
            open.extend(
                cells
                    .filter(|it| read.insert(*it))
                    .filter_map(|it| waiting.get(&it))
                    .flatten(),
            );
        }
    }
    is_live
}
