//! Gives copied code ids of its own.

use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::Op;
use std::collections::HashMap;

/// The names and decorations of each id, with their positions and sections. The backend notes
/// unsupported code in decorations, so a copy needs them too.
pub(crate) struct Attachments(HashMap<Id, Vec<(usize, Section, Inst)>>);

impl Attachments {
    pub(crate) fn of(module: &Module) -> Self {
        let mut by_target: HashMap<Id, Vec<_>> = HashMap::new();
        for section in [Section::Names, Section::Decorations] {
            for (position, inst) in module.section(section).iter().enumerate() {
                let own = by_target.entry(inst.arg(0)).or_default();
                own.extend((inst.arg(0) != 0).then(|| (position, section, inst.clone())));
            }
        }
        Self(by_target)
    }

    pub(crate) fn name(&self, id: Id) -> String {
        let mut own = self.0.get(&id).into_iter().flatten();
        let name = own.find(|(.., inst)| inst.op == Op::Name);
        name.map_or_else(String::new, |(.., inst)| inst.string(1))
    }

    /// Replaces each of `results` by a new id with the same attachments. Returns the new id of each
    /// old one, with which to [rename](Inst::rename) their uses.
    pub(crate) fn renumber<'a>(
        &mut self,
        module: &mut Module,
        results: impl Iterator<Item = &'a mut Id>,
    ) -> HashMap<Id, Id> {
        let (mut new_ids, mut added) = (HashMap::new(), Vec::new());
        for id in results {
            let new = module.new_id();
            if let Some(mut own) = self.0.get(id).cloned() {
                own.iter_mut().for_each(|(.., inst)| inst.args[0] = new);
                added.extend_from_slice(&own);
                self.0.insert(new, own);
            }
            new_ids.insert(std::mem::replace(id, new), new);
        }
        added.sort_by_key(|(position, ..)| *position);
        (added.into_iter()).for_each(|(_, section, inst)| module.push(section, inst));
        new_ids
    }
}
