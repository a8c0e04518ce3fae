//! Adds instructions to [`Code`], in the simplest form that their arguments allow.

use crate::code::Binary::{self, *};
use crate::code::{Code, Op, UNDEF, Value, mask};
use crate::roots::{LOST, NO_ROOT};

/// The result of `op`, if the arguments that are `known` decide it.
pub(crate) fn evaluate(op: &Op, known: &[Option<u32>]) -> Option<u32> {
    Some(match (op, known) {
        (Op::Binary(op), &[Some(a), Some(b)]) => compute(*op, a, b),
        (Op::Binary(And | Mul), [Some(0), _] | [_, Some(0)])
        | (Op::Binary(ULess), [_, Some(0)]) => 0,
        (Op::Select, &[Some(condition), a, b]) => return if condition != 0 { a } else { b },
        (Op::Scale { stride, .. }, &[Some(count)]) => count.wrapping_mul(*stride),
        (Op::Scale { stride: 0, .. }, _) => 0,
        (Op::Offset, &[Some(a), Some(b)]) => a.wrapping_add(b),
        (Op::IsNull, &[_, Some(address)]) => u32::from(address == 0),
        (Op::IsNull, &[Some(tag), _]) if tag > LOST => 0,
        (Op::SameRoot, &[Some(a), Some(b)]) => u32::from(a == b || a.min(b) <= LOST),
        (Op::Mixed, [Some(NO_ROOT), Some(NO_ROOT)]) => NO_ROOT,
        (Op::Mixed, [Some(LOST..), _] | [_, Some(LOST..)]) => LOST,
        _ => return None,
    })
}

fn compute(op: Binary, a: u32, b: u32) -> u32 {
    let (x, y) = (a.cast_signed(), b.cast_signed());
    match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UDiv => a.checked_div(b).unwrap_or(0),
        URem => a.checked_rem(b).unwrap_or(0),
        SDiv => x.checked_div(y).unwrap_or(0).cast_unsigned(),
        SRem => x.checked_rem(y).unwrap_or(0).cast_unsigned(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a.wrapping_shl(b),
        UShr => a.wrapping_shr(b),
        SShr => x.wrapping_shr(b).cast_unsigned(),
        Eq => (a == b).into(),
        ULess => (a < b).into(),
        SLess => (x < y).into(),
    }
}

/// The bits that may be set in the result of `op`, from those of its arguments. `right` is the second
/// argument, if that is constant.
pub(crate) fn possible_bits(op: &Op, bits: &[u32], right: Option<u32>) -> u32 {
    match (op, bits, right) {
        (Op::Binary(And), [a, b], _) => a & b,
        (Op::Binary(Or | Xor), [a, b], _) | (Op::Select, [_, a, b], _) => a | b,
        (Op::Binary(op @ (Shl | UShr)), [a, _], Some(amount)) => compute(*op, *a, amount),
        (Op::Binary(Mul), [a, b], _) => !mask(a.trailing_zeros() + b.trailing_zeros()),
        (Op::Scale { stride, .. }, [a], _) => !mask(a.trailing_zeros() + stride.trailing_zeros()),
        (Op::Binary(Eq | ULess | SLess) | Op::IsNull | Op::SameRoot, ..) => 1,
        (Op::Load(bytes), ..) => mask(bytes * 8),
        (Op::Part(_, bits), ..) => *bits,
        _ => u32::MAX,
    }
}

/// The right operand of a binary operation.
pub(crate) trait Right {
    fn value(self, code: &mut Code) -> Value;
}

impl Right for Value {
    fn value(self, _: &mut Code) -> Value {
        self
    }
}

impl Right for u32 {
    fn value(self, code: &mut Code) -> Value {
        code.constant(self)
    }
}

impl Code {
    /// The value of a constant. What is undefined counts as 0.
    pub(crate) fn known(&self, value: Value) -> Option<u32> {
        self.as_constant(value).or((value == UNDEF).then_some(0))
    }

    pub(crate) fn push(&mut self, op: Op, args: &[Value]) -> Value {
        let known = Vec::from_iter(args.iter().map(|it| self.known(*it)));
        if let Some(result) = evaluate(&op, &known) {
            return self.constant(result);
        }
        if let Some(simpler) = self.simpler(&op, args, &known) {
            return simpler;
        }
        let bits = Vec::from_iter(args.iter().map(|it| self.insts[*it].bits));
        let bits = possible_bits(&op, &bits, known.get(1).copied().flatten());
        if bits == 0 && matches!(op, Op::Binary(_) | Op::Select) {
            return self.constant(0);
        }
        let value = self.define(op, args.to_vec(), bits);
        self.blocks[self.current].insts.push(value);
        value
    }

    pub(crate) fn binary(&mut self, op: Binary, a: Value, b: impl Right) -> Value {
        let b = b.value(self);
        self.push(Op::Binary(op), &[a, b])
    }

    pub(crate) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(Op::Select, &[condition, then, otherwise])
    }

    /// The opposite of 0 or 1.
    pub(crate) fn not(&mut self, condition: Value) -> Value {
        self.binary(Xor, condition, 1_u32)
    }

    pub(crate) fn is_not_zero(&mut self, value: Value) -> Value {
        let is_zero = self.binary(Eq, value, 0_u32);
        self.not(is_zero)
    }

    pub(crate) fn offset(&mut self, address: Value, bytes: impl Right) -> Value {
        let bytes = bytes.value(self);
        self.push(Op::Offset, &[address, bytes])
    }

    /// The `bytes` of the `words` from the byte `at` on. A word that is missing is undefined.
    pub(crate) fn extract(&mut self, words: &[Value], at: u32, bytes: u32) -> Value {
        let word = |index: u32| {
            words
                .get((at / 4 + index) as usize)
                .copied()
                .unwrap_or(UNDEF)
        };
        if at.is_multiple_of(4) && (bytes == 4 || word(0) == UNDEF) {
            return word(0);
        }
        let mut value = self.binary(UShr, word(0), at % 4 * 8);
        if at % 4 + bytes > 4 {
            let rest = self.binary(Shl, word(1), 32 - at % 4 * 8);
            value = self.binary(Or, value, rest);
        }
        self.binary(And, value, mask(bytes * 8))
    }

    /// Replaces the `bytes` of the `words` from the byte `at` on.
    pub(crate) fn insert(&mut self, words: &mut [Value], at: u32, bytes: u32, value: Value) {
        let first = bytes.min(4 - at % 4);
        if let Some(word) = words.get_mut(at as usize / 4) {
            *word = match first {
                4 => value,
                _ => {
                    let place = mask(first * 8) << (at % 4 * 8);
                    let new = self.binary(Shl, value, at % 4 * 8);
                    let (new, kept) = (
                        self.binary(And, new, place),
                        self.binary(And, *word, !place),
                    );
                    self.binary(Or, kept, new)
                }
            };
        }
        if first < bytes {
            let rest = self.binary(UShr, value, first * 8);
            self.insert(words, at + first, bytes - first, rest);
        }
    }

    /// The operation that made `value`, its left operand, and its right one if that is constant.
    fn made_by(&self, value: Value) -> Option<(Binary, Value, Option<u32>)> {
        match (&self.insts[value].op, &self.insts[value].args[..]) {
            (Op::Binary(op), &[a, b]) => Some((*op, a, self.known(b))),
            _ => None,
        }
    }

    fn simpler(&mut self, op: &Op, args: &[Value], known: &[Option<u32>]) -> Option<Value> {
        match (op, args, known) {
            (Op::Binary(op @ (Add | Mul | And | Or | Xor | Eq)), &[a, b], [Some(_), None]) => {
                Some(self.binary(*op, b, a))
            }
            (Op::Binary(op), &[a, _], &[_, Some(b)]) => self.with_constant(*op, a, b),
            (Op::Binary(And | Or), &[a, b], _) if a == b => Some(a),
            (Op::Binary(Sub | Xor | ULess | SLess), &[a, b], _) if a == b => Some(self.constant(0)),
            (Op::Binary(Eq) | Op::SameRoot, &[a, b], _) if a == b => Some(self.constant(1)),
            (Op::Binary(Sub), &[end, start], _) => {
                match (&self.insts[end].op, &self.insts[end].args[..]) {
                    (Op::Offset, &[base, bytes]) if base == start => Some(bytes),
                    _ => None,
                }
            }
            (Op::Select, &[_, a, b], &[Some(condition), ..]) => {
                Some(if condition != 0 { a } else { b })
            }
            (Op::Select, &[_, a, b], _) if a == b || b == UNDEF => Some(a),
            (Op::Select, &[_, UNDEF, b], _) => Some(b),
            (Op::Select, &[condition, ..], [_, Some(1), Some(0)]) => {
                Some(self.is_not_zero(condition))
            }
            (Op::Offset, &[address, _], [_, Some(0)]) => Some(address),
            (Op::Offset, &[address, _], &[_, Some(more)]) => {
                let inner = &self.insts[address];
                let (base, bytes) =
                    matches!(inner.op, Op::Offset).then(|| (inner.args[0], inner.args[1]))?;
                Some(self.offset(base, self.known(bytes)?.wrapping_add(more)))
            }
            _ => None,
        }
    }

    fn with_constant(&mut self, op: Binary, a: Value, b: u32) -> Option<Value> {
        let bits = self.insts[a].bits;
        Some(match (op, b, self.made_by(a)) {
            (Add | Sub | Or | Xor | Shl | UShr | SShr, 0, _) | (Mul | UDiv | SDiv, 1, _) => a,
            (And, ..) if bits & !b == 0 => a,
            (And, ..) => {
                let narrow = self.only(a, b, 8);
                (narrow != a).then(|| self.binary(And, narrow, b))?
            }
            (UShr, 1..32, Some((Shl, inner, Some(amount)))) if amount == b => {
                self.binary(And, inner, u32::MAX >> b)
            }
            (UShr, 1..32, _) => {
                let narrow = self.only(a, u32::MAX << b, 8);
                (narrow != a).then(|| self.binary(UShr, narrow, b))?
            }
            (Add | Xor, _, Some((own, inner, Some(other)))) if own == op => {
                self.binary(op, inner, compute(op, b, other))
            }
            (Eq, ..) if b & !bits != 0 => self.constant(0),
            (Eq, 0, _) if bits == 1 => self.not(a),
            (Eq, 1, _) if bits == 1 => a,
            (ULess, ..) if self.most(a) < b => self.constant(1),
            (UDiv | SDiv, ..) => match self.insts[a].op {
                Op::Scale { stride, .. } if stride == b => self.insts[a].args[0],
                _ => return None,
            },
            _ => return None,
        })
    }

    /// A value that has the `wanted` bits of `value`, without the parts that give only others.
    fn only(&mut self, value: Value, wanted: u32, depth: u32) -> Value {
        let Some((op, left, constant)) = self.made_by(value).filter(|_| depth > 0) else {
            return value;
        };
        let right = self.insts[value].args[1];
        let gives = |part: Value| self.insts[part].bits & wanted != 0;
        match (op, constant) {
            (Or, _) if !gives(left) => self.only(right, wanted, depth - 1),
            (Or, _) if !gives(right) => self.only(left, wanted, depth - 1),
            (And, Some(kept)) if wanted & !kept == 0 => self.only(left, wanted, depth - 1),
            (UShr, Some(amount @ 1..32)) => match self.only(left, wanted << amount, depth - 1) {
                narrow if narrow != left => self.binary(UShr, narrow, amount),
                _ => value,
            },
            _ => value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    const OPERATIONS: &[Binary] = &[
        Add, Sub, Mul, UDiv, URem, And, And, Or, Or, Xor, Shl, UShr, SShr, Eq, ULess, SLess,
    ];
    const CONSTANTS: &[u32] = &[0, 1, 2, 8, 16, 24, 31, 0xff, 0xff00, 0xffff_00ff, u32::MAX];

    /// What the instructions give if the first parameter is `input`.
    fn run(code: &Code, input: u32) -> Vec<u32> {
        let mut values = Vec::new();
        for inst in &code.insts {
            let args = Vec::from_iter(inst.args.iter().map(|it| Some(values[*it])));
            values.push(match inst.op {
                Op::Param => input,
                Op::Const(value) => value,
                _ => evaluate(&inst.op, &args).unwrap_or(0),
            });
        }
        values
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(22),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_simpler_form_has_the_same_value_within_its_bits_and_its_bound(
            input in any::<u32>(),
            steps in prop::collection::vec((select(OPERATIONS), any::<Index>(), prop::option::weighted(0.7, select(CONSTANTS))), 1..12),
        ) {
            let mut code = Code::new();
            let mut all = vec![(code.add_param(0, u32::MAX), input)];
            for (op, other, constant) in steps {
                let (left, right) = (all[all.len() - 1], constant.map_or(*other.get(&all), |it| (code.constant(it), it)));
                let is_undefined = matches!(op, Shl | UShr | SShr) && right.1 > 31;
                if !is_undefined {
                    all.push((code.binary(op, left.0, right.0), compute(op, left.1, right.1)));
                }
            }
            let values = run(&code, input);
            for (value, expected) in all {
                prop_assert_eq!(values[value], expected);
                prop_assert!(expected & !code.insts[value].bits == 0 && expected <= code.most(value));
            }
        }
    }
}
