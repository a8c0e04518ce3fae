//! What the branches on the way to the current block say about values.

use crate::code::Binary::{Add, Mul, UDiv, ULess, URem, Xor};
use crate::code::{Code, Op, Value};
use std::collections::HashMap;

/// How many operations are followed to find a bound.
const DEPTH: u32 = 4;

#[derive(Default)]
pub(crate) struct Bounds {
    /// The least and the most that a value can be.
    ranges: HashMap<Value, [u32; 2]>,
    /// What each assumption has replaced, the latest last.
    replaced: Vec<(Value, Option<[u32; 2]>)>,
}

impl Bounds {
    /// How many assumptions hold.
    pub(crate) fn count(&self) -> usize {
        self.replaced.len()
    }

    /// Forgets all but the first `count` assumptions.
    pub(crate) fn truncate(&mut self, count: usize) {
        for (value, old) in self.replaced.drain(count..).rev() {
            match old {
                Some(range) => self.ranges.insert(value, range),
                None => self.ranges.remove(&value),
            };
        }
    }

    pub(crate) fn assume(&mut self, value: Value, range: [u32; 2]) {
        self.replaced
            .push((value, self.ranges.insert(value, range)));
    }
}

impl Code {
    /// Notes whether `condition` is other than zero.
    pub(crate) fn assume(&mut self, condition: Value, holds: bool) {
        let inst = &self.insts[condition];
        if inst.bits == 1 {
            self.bounds.assume(condition, [holds.into(); 2]);
        }
        let (low, most) = match (&inst.op, &inst.args[..]) {
            (Op::Binary(Xor), &[a, b]) if inst.bits == 1 && self.known(b) == Some(1) => {
                return self.assume(a, !holds);
            }
            (Op::Binary(ULess), &[a, b]) if holds => (a, self.most(b).saturating_sub(1)),
            (Op::Binary(ULess), &[a, b]) => (b, self.most(a)),
            _ => return,
        };
        if most < self.most(low) && self.known(low).is_none() {
            self.bounds.assume(low, [0, most]);
        }
    }

    /// The value of a condition that a branch has tested.
    pub(crate) fn assumed(&self, condition: Value) -> Option<u32> {
        let [least, most] = *self.bounds.ranges.get(&condition)?;
        (least == most && self.insts[condition].bits == 1).then_some(most)
    }

    /// The most that `value` can be here.
    pub(crate) fn most(&self, value: Value) -> u32 {
        self.most_within(value, DEPTH)
    }

    fn most_within(&self, value: Value, depth: u32) -> u32 {
        let (inst, most) = (&self.insts[value], |it| self.most_within(it, depth - 1));
        let computed = match (&inst.op, &inst.args[..]) {
            _ if depth == 0 => None,
            (Op::Binary(Add), &[a, b]) => most(a).checked_add(most(b)),
            (Op::Binary(Mul), &[a, b]) => most(a).checked_mul(most(b)),
            (Op::Binary(UDiv), &[a, b]) => self.known(b).and_then(|b| most(a).checked_div(b)),
            (Op::Binary(URem), &[_, b]) => self.known(b).and_then(|b| b.checked_sub(1)),
            (Op::Select, &[_, a, b]) => Some(most(a).max(most(b))),
            _ => None,
        };
        let assumed = self.bounds.ranges.get(&value).map(|it| it[1]);
        computed
            .into_iter()
            .chain(assumed)
            .fold(inst.bits, u32::min)
    }
}
