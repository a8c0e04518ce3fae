//! Makes the user's lines survive inlining and optimisation.

use super::private::Private;
use crate::{Passes, Result, markers};
use gpu_kiln_ir::{Block, Module};
use spirv::Op;
use std::collections::BTreeSet;

/// Marks each line of the [chosen files](Passes::marked_files), in a slice that has its lines.
pub(crate) fn mark_lines(module: &mut Module, options: &Passes) -> Result<()> {
    let private = Private::of(module);
    if let Some(files) = &options.marked_files {
        module.edit_functions(|module, function| {
            (function.blocks.iter_mut()).for_each(|block| mark(module, &private, files, block));
        });
    }
    Ok(())
}

fn mark(module: &mut Module, private: &Private, files: &BTreeSet<String>, block: &mut Block) {
    let insts = std::mem::take(&mut block.insts);
    // Variables and phis start a block, and nothing may follow an abort.
    let start = (insts.iter()).rposition(|it| matches!(it.op, Op::Variable | Op::Phi));
    let end = insts.iter().position(|it| private.is_abort(it));
    let mut location = None;
    for (index, inst) in insts.into_iter().enumerate() {
        if let Some(set) = private.location(module, &inst) {
            location = files
                .contains(set.file)
                .then(|| set.to_string())
                .or(location);
        } else if Some(index) > start
            && end.is_none_or(|end| index <= end)
            && let Some(location) = location.take()
        {
            let text = location.replace('%', "%%");
            (block.insts).push(markers::new(module, markers::LINE, &text, &[]));
        }
        block.insts.push(inst);
    }
}
