//! Decides what each deferred panic becomes.
//!
//! It returns, as the backend's own would, if all threads panic there together or if no collective
//! operation follows. Otherwise it sets a flag, and [`Guards`] keeps the thread from having any effect.

use super::guards::Guards;
use super::watchdog::{self, Watch};
use crate::flow::{Causes, Structure, Uniformity};
use crate::markers::{Markers, PANIC};
use crate::{Passes, Result};
use gpu_kiln_ir::ops::needs_all_threads;
use gpu_kiln_ir::{Function, Id, Inst, Module};
use std::collections::{BTreeMap, HashSet};

pub(super) struct Decisions {
    pub structure: Structure,
    /// The markers that set the flag.
    pub flagging: HashSet<Id>,
    /// The blocks at whose start the flag may be set.
    pub may_have_panicked: HashSet<usize>,
    /// The values and blocks that must not depend on the flag, because they decide whether a
    /// collective operation runs.
    pub stays_uniform: HashSet<Id>,
    /// The headers of the loops that a panic could keep from ending.
    pub watched: BTreeMap<usize, Watch>,
}

pub(crate) fn run(module: &mut Module, _: &Passes) -> Result<()> {
    let markers = Markers::of(module);
    let is_panic = |inst: &Inst| markers.text(inst, PANIC).is_some();
    if !module.insts().any(is_panic) {
        return Ok(());
    }
    let (causes, types) = (Causes::of(module), module.value_types());
    module.edit_functions(|module, function| {
        if function.insts().any(is_panic) {
            let decisions = decide(function, &causes, is_panic);
            Guards::new(module, &markers, &types, decisions).rewrite(function);
        }
    });
    module.remove_dangling_attachments();
    Ok(())
}

fn decide(function: &Function, causes: &Causes, is_panic: impl Fn(&Inst) -> bool) -> Decisions {
    let (blocks, structure) = (&function.blocks, Structure::of(function));
    let uniformity = Uniformity::of(function, &structure, causes);
    let is_uniform = |block: usize| uniformity.is_uniform(blocks[block].label);
    let placed = || {
        let indexed = blocks.iter().enumerate();
        indexed.flat_map(|(index, block)| block.insts.iter().map(move |inst| (index, inst)))
    };
    // An operation that is not uniform even without panics gains nothing from deferring them.
    let is_kept = |(block, inst): &(usize, &Inst)| needs_all_threads(inst.op) && is_uniform(*block);
    let mut roots: Vec<usize> = placed().filter(is_kept).map(|(block, _)| block).collect();
    let leads_to_kept = Structure::spread(&structure.predecessors, &roots);

    // WGSL's analysis follows the text, so an operation in a later branch counts as following too.
    let (mut kept_after, mut flagging, mut flagged) = (roots.len(), HashSet::new(), Vec::new());
    for (block, inst) in placed() {
        kept_after -= usize::from(is_kept(&(block, inst)));
        let is_followed = kept_after > 0 || leads_to_kept.contains(&block);
        if !is_panic(inst) {
            continue;
        }
        if structure.is_continuing[block] || is_followed && !is_uniform(block) {
            flagging.insert(inst.id);
            flagged.push(block);
        } else if is_followed {
            roots.push(block);
        }
    }
    let roots = roots.into_iter().map(|block| blocks[block].label);
    let mut decisions = Decisions {
        watched: BTreeMap::new(),
        may_have_panicked: Structure::spread(&structure.successors, &flagged),
        stays_uniform: uniformity.closure(roots).collect(),
        flagging,
        structure,
    };
    decisions.watched = watchdog::choose(function, &decisions, &uniformity, causes);
    decisions
}
