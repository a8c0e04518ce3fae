//! Reads each access chain as bytes to add to its pointer.
//!
//! To offset a pointer that a chain gave it, the backend adds to that chain's last index. That is right
//! for an array, but for a struct it names another member, or none.

use super::Source;
use super::layout::Shape;
use gpu_kiln_ir::{Function, Id, Inst, Module};
use spirv::Op;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Chain {
    pub bytes: u32,
    /// Each index that is not constant, with its stride.
    pub steps: Vec<(Id, u32)>,
    /// Whether it moves by whole values of its pointer's type, and so leaves the one that it was in.
    pub leaves_value: bool,
}

impl Chain {
    fn step(&mut self, module: &Module, index: Id, stride: u32) {
        match module.global_of(Op::Constant, index) {
            Some(it) => self.bytes = self.bytes.wrapping_add(it.arg(0).wrapping_mul(stride)),
            None => self.steps.push((index, stride)),
        }
    }
}

pub(super) fn of(module: &Module, source: &Source, function: &Function) -> HashMap<Id, Chain> {
    let mut reader = Reader {
        module,
        source,
        sums: (function
            .insts()
            .filter(|it| it.op == Op::IAdd)
            .map(|it| (it.id, it)))
        .collect(),
        earlier: HashMap::new(),
    };
    let (mut chains, mut previous) = (HashMap::new(), None::<&Inst>);
    let mut used = None;
    for inst in function.insts().filter(|it| !source.is_debug(it)) {
        let chain = match inst.op {
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => reader.offset(inst),
            Op::AccessChain | Op::InBoundsAccessChain => {
                // A cast to bytes that the offset replaced at once.
                let is_replaced = previous
                    .filter(|it| key(it) == key(inst))
                    .is_some_and(|it| {
                        let all =
                            || HashSet::<Id>::from_iter(function.insts().flat_map(Inst::operands));
                        !used.get_or_insert_with(all).contains(&it.id)
                    });
                reader.chain(inst, is_replaced)
            }
            _ => None,
        };
        chains.extend(chain.map(|chain| (inst.id, chain)));
        previous = Some(inst);
    }
    chains
}

/// A chain's type, and its operands but the last.
fn key(chain: &Inst) -> (Id, &[Id]) {
    (
        chain.ty,
        chain.args.split_last().map_or(&[], |(_, rest)| rest),
    )
}

/// The index of a field, and its offset in its struct.
type Field = (u32, u32);

struct Reader<'a> {
    module: &'a Module,
    source: &'a Source,
    sums: HashMap<Id, &'a Inst>,
    /// For the earlier chains that end in a struct: the field that each one chose.
    earlier: HashMap<(Id, &'a [Id]), Vec<Field>>,
}

impl<'a> Reader<'a> {
    fn offset(&self, inst: &Inst) -> Option<Chain> {
        let stride = self
            .source
            .layouts
            .stride(self.source.pointee(inst.arg(0)))?;
        let mut chain = Chain {
            leaves_value: stride != 1,
            ..Chain::default()
        };
        chain.step(self.module, inst.arg(1), stride);
        (inst.args.len() == 2).then_some(chain)
    }

    fn chain(&mut self, inst: &'a Inst, is_replaced: bool) -> Option<Chain> {
        let (mut chain, mut ty) = (Chain::default(), self.source.pointee(inst.arg(0)));
        for (position, index) in inst.args.iter().enumerate().skip(1) {
            match self.source.layouts.shape(ty) {
                Shape::Array {
                    element, stride, ..
                } => {
                    chain.step(self.module, *index, *stride);
                    ty = *element;
                }
                _ if position + 1 == inst.args.len() => {
                    let stride = self
                        .source
                        .layouts
                        .stride(self.source.layouts.pointee(inst.ty));
                    // The sums are the offsets that are not constant.
                    let mut first = *index;
                    while let Some(sum) = self.sums.get(&first).filter(|_| chain.steps.len() < 64) {
                        chain.step(self.module, sum.arg(1), stride?);
                        first = sum.arg(0);
                    }
                    let number = self.module.global_of(Op::Constant, first)?.arg(0);
                    let offset = self.member(inst, ty, number, is_replaced && first == *index)?;
                    chain.bytes = chain.bytes.wrapping_add(offset);
                }
                _ => {
                    let number = self.module.global_of(Op::Constant, *index)?.arg(0);
                    let (offset, member) = self.source.layouts.part(ty, number)?;
                    (chain.bytes, ty) = (chain.bytes.wrapping_add(offset), member);
                }
            }
        }
        Some(chain)
    }

    /// The offset in the struct `ty` that a chain's last index means.
    fn member(&mut self, inst: &'a Inst, ty: Id, index: u32, is_replaced: bool) -> Option<u32> {
        let layouts = &self.source.layouts;
        let (wanted, earlier) = (
            layouts.pointee(inst.ty),
            self.earlier.entry(key(inst)).or_default(),
        );
        let stride = layouts.stride(wanted);
        let from = |(first, offset): &(u32, u32)| {
            Some(offset.wrapping_add(index.wrapping_sub(*first).wrapping_mul(stride?)))
        };
        let is_alike = |own: Id| own == wanted || layouts.shape(own) == layouts.shape(wanted);
        let offset = match layouts.part(ty, index).filter(|(_, own)| is_alike(*own)) {
            _ if is_replaced
                && stride == Some(1)
                && layouts.has(ty, &|it| layouts.enums.contains_key(&it)) =>
            {
                from(earlier.last()?)?
            }
            Some((offset, _)) => offset,
            None if is_replaced => from(earlier.last()?)?,
            None => {
                // The backend may have removed the chain that it added to. That named a member of this type.
                let alike = |index: u32| {
                    let (offset, own) = layouts.part(ty, index)?;
                    is_alike(own).then_some((index, offset))
                };
                let members = Vec::from_iter((0..layouts.count(ty)?).filter_map(alike));
                let mut all = (if earlier.is_empty() {
                    &members
                } else {
                    &*earlier
                })
                .iter()
                .filter(|(first, _)| *first <= index)
                .map(from);
                let first = all.next()??;
                all.all(|it| it == Some(first)).then_some(first)?
            }
        };
        earlier.push((index, offset));
        Some(offset)
    }
}
