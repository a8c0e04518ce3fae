//! Makes the user's lines survive inlining and optimisation.

use super::private::Private;
use crate::edit::Editor;
use crate::{Result, markers};
use spirv::Op;
use std::collections::HashMap;

/// Marks each line of the files that `is_wanted`, in a slice that has its lines. Once that is linked
/// and repaired, a [`Refusal`](crate::Refusal) has the last such line before the refused code.
pub fn mark_lines(slice: &[u8], is_wanted: impl Fn(&str) -> bool) -> Result<Vec<u8>> {
    let mut module = Editor::parse(slice)?;
    let private = Private::of(&module);
    let mut wanted: HashMap<&str, bool> = HashMap::new();
    let mut functions = std::mem::take(&mut module.functions);
    for block in functions.iter_mut().flat_map(|it| &mut it.blocks) {
        let insts = std::mem::take(&mut block.insts);
        // Variables and phis start a block, and nothing may follow an abort.
        let start = (insts.iter()).rposition(|it| matches!(it.op, Op::Variable | Op::Phi));
        let end = insts.iter().position(|it| private.is_abort(it));
        let mut location = None;
        for (index, inst) in insts.into_iter().enumerate() {
            if let Some(set) = private.location(&module, &inst) {
                let is_wanted = wanted
                    .entry(set.file)
                    .or_insert_with(|| is_wanted(set.file));
                location = is_wanted.then(|| set.to_string());
            } else if Some(index) > start
                && end.is_none_or(|end| index <= end)
                && let Some(location) = location.take()
            {
                let text = location.replace('%', "%%");
                (block.insts).push(markers::new(&mut module, markers::LINE, &text, &[]));
            }
            block.insts.push(inst);
        }
    }
    module.functions = functions;
    module.to_bytes()
}
