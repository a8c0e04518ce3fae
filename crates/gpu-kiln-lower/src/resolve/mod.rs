//! Writes each access that is left as one to a part of a variable.
//!
//! An address whose offsets are multiples of a number is also kept as a count of those. So a pointer that
//! walks a slice becomes an index again.

mod access;
mod parts;
mod variables;

pub(crate) use variables::pointer_to;

use crate::code::Binary::{Add, Eq, Mul, Sub, UDiv};
use crate::code::{BASE, BlockId, Code, Edge, Op, UNDEF, Value};
use crate::optimise::graph::Graph;
use crate::optimise::pointers::{Offsets, Pointers, gcd};
use crate::optimise::rebuild::{self, Pass, Rebuild};
use crate::optimise::{self, live};
use crate::roots::{LOST, Roots};
use crate::source::Source;
use gpu_kiln_ir::{Inst, Module};
use parts::{At, TERMS};
use std::collections::HashMap;
use variables::Variables;

struct Resolver<'a> {
    module: &'a mut Module,
    source: &'a Source,
    roots: &'a Roots,
    pointers: &'a Pointers,
    variables: &'a Variables,
    /// For each old address that is not constant, how many times its modulus it is beyond its residue.
    counts: HashMap<Value, Value>,
    /// Whether an old value is always an address, and so never null or a number.
    is_address: Vec<bool>,
}

/// Returns code without pointers, and the variables that its function must declare.
pub(crate) fn run(
    module: &mut Module,
    source: &mut Source,
    code: &Code,
    roots: &Roots,
) -> (Code, Vec<Inst>) {
    let graph = &Graph::of(code);
    let pointers = &Pointers::of(code, graph, roots);
    let is_live = live::values(code, graph, pointers, roots);
    let accesses =
        (code.insts.iter().zip(&is_live)).filter(|(inst, is_live)| **is_live && inst.is_access());
    let variables = Variables::declare(module, source, roots, pointers, accesses.map(|it| it.0));
    let mut pass = Resolver {
        module,
        source,
        roots,
        pointers,
        variables: &variables,
        counts: HashMap::new(),
        is_address: addresses(code, graph, pointers),
    };
    let code = rebuild::run(code, graph, &is_live, &mut pass);
    (code, variables.locals)
}

fn addresses(code: &Code, graph: &Graph, pointers: &Pointers) -> Vec<bool> {
    let sources = optimise::sources(code, graph);
    let mut all = Vec::from_iter((0..code.insts.len()).map(|it| pointers.offsets(it).is_some()));
    loop {
        let holds = |value: usize| match &code.insts[value] {
            it if matches!(it.op, Op::Offset) => all[it.args[0]],
            it if matches!(it.op, Op::Select) => all[it.args[1]] && all[it.args[2]],
            it => {
                matches!(it.op, Op::Const(_) | Op::Param)
                    && sources[value].iter().all(|it| all[*it])
            }
        };
        let failing = Vec::from_iter((0..all.len()).filter(|it| all[*it] && !holds(*it)));
        if failing.is_empty() {
            return all;
        }
        failing.into_iter().for_each(|it| all[it] = false);
    }
}

impl Resolver<'_> {
    /// The offsets of an old address that has several.
    fn varying(&self, address: Value) -> Option<Offsets> {
        self.pointers.offsets(address).filter(|it| it.modulus > 0)
    }

    /// The count of an old `address` in the terms of `offsets`, which include its own.
    fn count(&self, code: &mut Code, address: Value, offsets: Offsets) -> Value {
        let Some(own) = self.pointers.offsets(address) else {
            return UNDEF;
        };
        let count = self.counts.get(&address).copied().unwrap_or(UNDEF);
        let scaled = code.binary(Mul, count, own.modulus / offsets.modulus);
        code.binary(
            Add,
            scaled,
            ((own.residue - offsets.residue) / i64::from(offsets.modulus)) as u32,
        )
    }

    /// The count of the old instruction `old`, whose result is now `new`.
    fn own_count(&self, it: &mut Rebuild<'_>, old: Value, new: Value, offsets: Offsets) -> Value {
        let inst = &it.old.insts[old];
        let added = inst.args.get(1).map(|bytes| &it.old.insts[*bytes].op);
        match (&inst.op, &inst.args[..], added) {
            (Op::Select, &[condition, a, b], _) => {
                let [a, b] = [a, b].map(|own| self.count(&mut it.new, own, offsets));
                let condition = it.value(condition);
                it.new.select(condition, a, b)
            }
            (Op::Offset, &[base, _], Some(Op::Const(bytes))) => {
                let residue = offsets.residue - i64::from(bytes.cast_signed());
                self.count(&mut it.new, base, Offsets { residue, ..offsets })
            }
            (Op::Offset, &[base, bytes], Some(Op::Scale { stride, .. })) => {
                let (start, steps) = (
                    self.count(&mut it.new, base, offsets),
                    it.value(it.old.insts[bytes].args[0]),
                );
                let steps = it.new.binary(Mul, steps, stride / offsets.modulus);
                it.new.binary(Add, start, steps)
            }
            _ => {
                let bytes = it.new.binary(Sub, new, BASE + offsets.residue as u32);
                it.new.binary(UDiv, bytes, offsets.modulus)
            }
        }
    }

    /// The counts of two old addresses in common terms, and their modulus, if one of them is no constant.
    fn counts_of(&self, it: &mut Rebuild<'_>, pair: [Value; 2]) -> Option<([Value; 2], u32)> {
        let [a, b] = pair.map(|it| self.pointers.offsets(it).filter(|_| self.is_address[it]));
        let (a, b) = (a?, b?);
        let common = a.union(b);
        let is_aligned = common.modulus > 1 && common.modulus == gcd(a.modulus, b.modulus);
        is_aligned.then(|| {
            (
                pair.map(|own| self.count(&mut it.new, own, common)),
                common.modulus,
            )
        })
    }

    /// The offset of an old address. Each of its last steps is a term, so that two indices stay apart.
    fn at(&self, it: &mut Rebuild<'_>, mut address: Value) -> At {
        let Some(Offsets { lowest, .. }) = self.pointers.offsets(address) else {
            let address = it.value(address);
            return At::new(it.new.binary(Sub, address, BASE), 1, 0, 0);
        };
        let (mut at, mut count) = (At::new(UNDEF, 0, 0, lowest), 0);
        while let (Op::Offset, &[base, bytes]) =
            (&it.old.insts[address].op, &it.old.insts[address].args[..])
        {
            match it.old.insts[bytes].op {
                Op::Const(bytes) => at.constant += i64::from(bytes.cast_signed()),
                Op::Scale { stride, .. } if count + 1 < TERMS => {
                    at.terms[count] = (it.value(it.old.insts[bytes].args[0]), stride);
                    count += 1;
                }
                _ => break,
            }
            address = base;
        }
        let own = self.pointers.offsets(address).unwrap_or(Offsets::ANY);
        at.terms[count] = (
            self.counts.get(&address).copied().unwrap_or(UNDEF),
            own.modulus,
        );
        at.constant += own.residue;
        at
    }

    fn without_pointers(&mut self, it: &mut Rebuild<'_>, old: Value, args: &[Value]) -> Vec<Value> {
        let inst = &it.old.insts[old];
        if inst.is_access() {
            let (targets, at) = (
                self.pointers.targets(inst, self.roots),
                self.at(it, inst.args[1]),
            );
            return it.for_each_root(args[0], &targets, |it, root| {
                self.access(&mut it.new, &inst.op, root, at, &args[2..])
            });
        }
        if let (Op::Binary(op @ (Eq | Sub)), &[a, b]) = (&inst.op, &inst.args[..])
            && let Some(([a, b], stride)) = self.counts_of(it, [a, b])
        {
            let (result, is_signed) = (it.new.binary(*op, a, b), true);
            return vec![if *op == Eq {
                result
            } else {
                it.new.push(Op::Scale { stride, is_signed }, &[result])
            }];
        }
        let code = &mut it.new;
        vec![match (&inst.op, args) {
            (Op::Clear(_), _) => UNDEF,
            (Op::Mixed, _) => code.constant(LOST),
            (Op::IsNull, &[_, address]) => code.binary(Eq, address, 0_u32),
            (Op::SameRoot, _) if optimise::decided(inst, self.pointers).is_some() => {
                code.constant(1)
            }
            (Op::SameRoot, &[a, b]) => {
                let (is_same, lowest) = (
                    code.binary(Eq, a, b),
                    code.binary(crate::code::Binary::ULess, a, b),
                );
                let lowest = code.select(lowest, a, b);
                let has_none = code.binary(crate::code::Binary::ULess, lowest, LOST + 1);
                code.binary(crate::code::Binary::Or, is_same, has_none)
            }
            _ => return it.copy(old, args),
        }]
    }
}

impl Pass for Resolver<'_> {
    fn instruction(&mut self, it: &mut Rebuild<'_>, old: Value, args: Vec<Value>) -> Vec<Value> {
        let words = self.without_pointers(it, old, &args);
        if let (Some(offsets), Some(new)) = (self.varying(old), words.first()) {
            let count = self.own_count(it, old, *new, offsets);
            self.counts.insert(old, count);
        }
        words
    }

    fn leave(&mut self, it: &mut Rebuild<'_>, edge: &Edge) -> Vec<Value> {
        let pairs = it.old.blocks[edge.to].params.iter().zip(&edge.args);
        let varying = pairs.filter_map(|(param, arg)| Some((*arg, self.varying(*param)?)));
        varying
            .map(|(arg, offsets)| self.count(&mut it.new, arg, offsets))
            .collect()
    }

    fn enter(&mut self, it: &mut Rebuild<'_>, block: BlockId, values: &[Value]) {
        let params = it.old.blocks[block].params.iter().copied();
        let params = Vec::from_iter(params.filter(|it| self.varying(*it).is_some()));
        self.counts
            .extend(params.into_iter().zip(values.iter().copied()));
    }
}
