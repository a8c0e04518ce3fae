//! Arithmetic on integers of several words.

use super::Translator;
use super::integers::Integer;
use crate::code::Binary::{self, *};
use crate::code::Value;

impl Translator<'_> {
    /// `Eq`, `ULess` or `SLess`.
    pub(super) fn compare_wide(&mut self, test: Binary, a: &Integer, b: &Integer) -> Value {
        let (code, mut result) = (&mut self.code, None);
        for (index, (x, y)) in a.words.iter().zip(&b.words).enumerate() {
            let is_unsigned = test == SLess && index + 1 < a.words.len();
            let own = code.binary(if is_unsigned { ULess } else { test }, *x, *y);
            result = Some(match result {
                None => own,
                Some(lower) if test == Eq => code.binary(And, lower, own),
                Some(lower) => {
                    let is_tie = code.binary(Eq, *x, *y);
                    code.select(is_tie, lower, own)
                }
            });
        }
        result.unwrap_or_default()
    }

    pub(super) fn compute_wide(&mut self, op: Binary, a: &Integer, b: &Integer) -> Integer {
        a.with(match op {
            Add | Sub => self.add(op, &a.words, &b.words),
            Mul => self.multiply(&a.words, &b.words),
            Shl | UShr | SShr => self.shift(op, a.words.clone(), b.words[0]),
            UDiv | URem => return self.divide(a, b)[usize::from(op == URem)].clone(),
            SDiv | SRem => {
                let signs = [a, b].map(|it| self.is_negative(it));
                let (a, b) = (self.negate_if(signs[0], a), self.negate_if(signs[1], b));
                let ([quotient, rest], differ) = (
                    self.divide(&a, &b),
                    self.code.binary(Xor, signs[0], signs[1]),
                );
                return match op {
                    SDiv => self.negate_if(differ, &quotient),
                    _ => self.negate_if(signs[0], &rest),
                };
            }
            _ => Vec::from_iter(
                a.words
                    .iter()
                    .zip(&b.words)
                    .map(|(a, b)| self.code.binary(op, *a, *b)),
            ),
        })
    }

    /// `Add` or `Sub`.
    fn add(&mut self, op: Binary, a: &[Value], b: &[Value]) -> Vec<Value> {
        let mut carry = self.code.constant(0);
        let word = |(a, b): (&Value, &Value)| {
            let mut step = |a: Value, b: Value| {
                let result = self.code.binary(op, a, b);
                (
                    result,
                    self.code
                        .binary(ULess, if op == Add { result } else { a }, b),
                )
            };
            let (first, has_wrapped) = step(*a, *b);
            let (second, wraps_again) = step(first, carry);
            carry = self.code.binary(Or, has_wrapped, wraps_again);
            second
        };
        a.iter().zip(b).map(word).collect()
    }

    fn multiply(&mut self, a: &[Value], b: &[Value]) -> Vec<Value> {
        let zero = self.code.constant(0);
        let mut sum = vec![zero; a.len()];
        for (i, j) in (0..a.len()).flat_map(|i| (0..a.len() - i).map(move |j| (i, j))) {
            let mut term = vec![
                self.code.binary(Mul, a[i], b[j]),
                self.high_product(a[i], b[j]),
            ];
            term.resize(a.len(), zero);
            let upper = self.add(Add, &sum[i + j..], &term);
            sum.splice(i + j.., upper);
        }
        sum
    }

    fn shift(&mut self, op: Binary, mut words: Vec<Value>, amount: Value) -> Vec<Value> {
        let code = &mut self.code;
        let filler = match op {
            SShr => code.binary(SShr, words[words.len() - 1], 31_u32),
            _ => code.constant(0),
        };
        // The bits move towards the first word.
        let (there, back) = if op == Shl { (Shl, UShr) } else { (UShr, Shl) };
        if op == Shl {
            words.reverse();
        }
        for distance in (0..words.len().ilog2()).map(|it| 1_usize << it) {
            let own = code.binary(And, amount, distance as u32 * 32);
            let moves = code.is_not_zero(own);
            for index in 0..words.len() {
                words[index] = code.select(
                    moves,
                    *words.get(index + distance).unwrap_or(&filler),
                    words[index],
                );
            }
        }
        let small = code.binary(And, amount, 31_u32);
        for index in 0..words.len() {
            let Some(next) = words.get(index + 1).copied() else {
                words[index] = code.binary(op, words[index], small);
                break;
            };
            let crossing = match code.known(small) {
                Some(0) => code.constant(0),
                Some(small) => code.binary(back, next, 32 - small),
                // A shift by 32 is undefined, so they cross in two.
                None => {
                    let (once, rest) = (
                        code.binary(back, next, 1_u32),
                        code.binary(Xor, small, 31_u32),
                    );
                    code.binary(back, once, rest)
                }
            };
            let kept = code.binary(there, words[index], small);
            words[index] = code.binary(Or, kept, crossing);
        }
        if op == Shl {
            words.reverse();
        }
        words
    }

    /// The quotient and the remainder of unsigned numbers, one bit in each round.
    fn divide(&mut self, a: &Integer, b: &Integer) -> [Integer; 2] {
        let count = a.words.len();
        let (header, zero) = (self.code.add_block(count * 2 + 1), self.code.constant(0));
        self.code
            .jump(header, [a.words.clone(), vec![zero; count + 1]].concat());
        // The dividend leaves `digits` at the top as the quotient enters it at the bottom.
        let state = self.code.enter(header);
        let (digits, rest, one) = (
            a.with(&state[..count]),
            a.with(&state[count..count * 2]),
            self.literal(a, 1),
        );
        let (next_bit, lost_bit) = (self.is_negative(&digits), self.is_negative(&rest));
        let (mut digits, mut rest) = (
            self.compute(Shl, &digits, &one),
            self.compute(Shl, &rest, &one),
        );
        rest.words[0] = self.code.binary(Or, rest.words[0], next_bit);
        let is_less = self.compare(ULess, &rest, b);
        let fits = self.code.not(is_less);
        let (fits, smaller) = (
            self.code.binary(Or, fits, lost_bit),
            self.compute(Sub, &rest, b),
        );
        let rest = self.choose(fits, &smaller, &rest);
        digits.words[0] = self.code.binary(Or, digits.words[0], fits);

        let round = self.code.binary(Add, state[count * 2], 1_u32);
        let goes_on = self.code.binary(ULess, round, a.bits);
        let after = self.code.enter_if(goes_on);
        self.code
            .jump(header, [&digits.words[..], &rest.words, &[round]].concat());
        self.code.enter(after);
        [digits, rest]
    }

    /// The upper word of the product of two words. WGSL has no instruction for it.
    fn high_product(&mut self, a: Value, b: Value) -> Value {
        let code = &mut self.code;
        let [[a_low, a_high], [b_low, b_high]] = [a, b].map(|it| {
            [
                code.binary(And, it, 0xffff_u32),
                code.binary(UShr, it, 16_u32),
            ]
        });
        let mut multiply_add = |x, y, more| {
            let product = code.binary(Mul, x, y);
            let sum = code.binary(Add, product, more);
            [
                sum,
                code.binary(And, sum, 0xffff_u32),
                code.binary(UShr, sum, 16_u32),
            ]
        };
        let [_, _, carry] = multiply_add(a_low, b_low, crate::code::UNDEF);
        let [_, middle, first_carry] = multiply_add(a_high, b_low, carry);
        let [_, _, second_carry] = multiply_add(a_low, b_high, middle);
        let [high, ..] = multiply_add(a_high, b_high, first_carry);
        code.binary(Add, high, second_carry)
    }
}
