//! The branches between the blocks of one function.

use super::{Data, MAX_SMALL_BYTES, Translator, Word, operations};
use crate::code::{Edge, UNDEF, mask};
use crate::{Result, reasons};
use gpu_kiln_ir::{Function, Id, Inst};
use spirv::Op;
use std::collections::{HashMap, HashSet};

impl Translator<'_> {
    pub(super) fn branch(&mut self, inst: &Inst) -> Result<()> {
        let (selector, mut cases, mut labels) = match (inst.op, &inst.args[..]) {
            (Op::Branch, &[to]) => (UNDEF, Vec::new(), vec![to]),
            (Op::BranchConditional, &[condition, then, otherwise, ..]) => {
                let selector = match self.source.mark(condition) {
                    reason @ operations::PRODUCT_FLAG => self.code.refuse(reason, false),
                    _ => self.bits(condition)?[0],
                };
                (selector, vec![0], vec![then, otherwise])
            }
            (Op::Switch, [selector, default, cases @ ..]) if !inst.has_wide_cases() => {
                let width = mask(self.source.layouts.size(self.source.type_of(*selector)) * 8);
                let cases = cases.as_chunks().0.iter();
                let (values, labels): (Vec<u32>, Vec<Id>) =
                    cases.map(|[value, to]| (value & width, *to)).unzip();
                (
                    self.bits(*selector)?[0],
                    values,
                    [vec![*default], labels].concat(),
                )
            }
            _ => return Err(reasons::INSTRUCTION),
        };
        if let Some(known) = self.code.known(selector) {
            let taken = cases
                .iter()
                .position(|it| *it == known)
                .map_or(0, |index| index + 1);
            (cases, labels) = (Vec::new(), vec![labels[taken]]);
        }
        let edges = labels
            .into_iter()
            .map(|label| self.edge(label))
            .collect::<Result<_>>()?;
        self.code.switch(selector, cases, edges);
        Ok(())
    }

    /// An edge to the block `label`. Each word of that block's phis, and its tag, is a parameter.
    fn edge(&mut self, label: Id) -> Result<Edge> {
        let (source, from, mut args) = (self.source, self.frame().label, Vec::new());
        let phis = source.phis.get(&label).map_or(&[][..], Vec::as_slice);
        for phi in phis {
            let own = phi
                .args
                .as_chunks()
                .0
                .iter()
                .find(|[_, block]| *block == from);
            let own = own.filter(|_| source.layouts.size(phi.ty) <= MAX_SMALL_BYTES);
            let words = self.words(own.ok_or(reasons::INSTRUCTION)?[0])?;
            args.extend(words.iter().flat_map(|it| [it.bits, it.tag]));
        }
        if let Some(to) = self.frame().blocks.get(&label).copied() {
            return Ok(Edge { to, args });
        }
        let to = self.code.add_block(args.len());
        let params = self.code.blocks[to].params.clone();
        let mut words = params
            .as_chunks()
            .0
            .iter()
            .map(|&[bits, tag]| Word { bits, tag });
        for phi in phis {
            let own = words.by_ref().take(source.layouts.words(phi.ty));
            self.frame()
                .values
                .insert(phi.id, Data::Words(own.collect()));
        }
        self.frame().blocks.insert(label, to);
        Ok(Edge { to, args })
    }
}

/// The blocks of `function`, each after those that lead to it other than by a back edge.
pub(super) fn in_order(function: &Function) -> Vec<usize> {
    if function.blocks.len() < 2 {
        return vec![0];
    }
    let indices =
        HashMap::<Id, usize>::from_iter(function.blocks.iter().map(|it| it.label).zip(0..));
    let (mut order, mut seen) = (Vec::new(), HashSet::from([0]));
    let mut path = vec![(0, function.blocks[0].successors())];
    while let Some((block, next)) = path.last_mut() {
        match next.pop().map(|label| indices.get(&label)) {
            Some(Some(to)) if seen.insert(*to) => {
                path.push((*to, function.blocks[*to].successors()))
            }
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
