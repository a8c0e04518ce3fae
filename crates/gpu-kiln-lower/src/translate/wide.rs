//! Arithmetic on 64-bit integers, as pairs of words.

use super::Translator;
use super::integers::Integer;
use crate::code::Binary::{self, *};
use crate::code::Value;

impl Translator<'_> {
    pub(super) fn compute_wide(&mut self, op: Binary, a: &Integer, b: &Integer) -> Integer {
        let ([a_low, a_high], b_low) = ([a.words[0], a.words[1]], b.words[0]);
        let b_high = b.words[b.words.len() - 1];
        let code = &mut self.code;
        a.with(match op {
            Add | Sub => {
                let low = code.binary(op, a_low, b_low);
                let carry = code.binary(ULess, if op == Add { low } else { a_low }, b_low);
                let high = code.binary(op, a_high, b_high);
                [low, code.binary(op, high, carry)]
            }
            Mul => {
                let across = [
                    code.binary(Mul, a_low, b_high),
                    code.binary(Mul, a_high, b_low),
                ];
                let (across, carry) = (
                    code.binary(Add, across[0], across[1]),
                    self.high_product(a_low, b_low),
                );
                [
                    self.code.binary(Mul, a_low, b_low),
                    self.code.binary(Add, across, carry),
                ]
            }
            Shl | UShr | SShr => self.shift(op, [a_low, a_high], b_low),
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
            _ => [
                code.binary(op, a_low, b_low),
                code.binary(op, a_high, b_high),
            ],
        })
    }

    fn shift(&mut self, op: Binary, [low, high]: [Value; 2], amount: Value) -> [Value; 2] {
        let code = &mut self.code;
        let (small, large) = (
            code.binary(And, amount, 31_u32),
            code.binary(And, amount, 32_u32),
        );
        let (is_large, rest) = (code.is_not_zero(large), code.binary(Xor, small, 31_u32));
        // Bits leave `first` and enter `second`. A shift by 32 is undefined, so they cross in two.
        let (first, second, there, back) = match op {
            Shl => (low, high, Shl, UShr),
            _ => (high, low, UShr, Shl),
        };
        let crossing = match code.known(small) {
            Some(0) => code.constant(0),
            Some(small) => code.binary(back, first, 32 - small),
            None => {
                let once = code.binary(back, first, 1_u32);
                code.binary(back, once, rest)
            }
        };
        let (moved, kept) = (
            code.binary(op, first, small),
            code.binary(there, second, small),
        );
        let joined = code.binary(Or, kept, crossing);
        let filler = match op {
            SShr => code.binary(SShr, high, 31_u32),
            _ => code.constant(0),
        };
        let (first, second) = (
            code.select(is_large, filler, moved),
            code.select(is_large, moved, joined),
        );
        if op == Shl {
            [first, second]
        } else {
            [second, first]
        }
    }

    /// The quotient and the remainder of unsigned numbers, one bit in each round.
    fn divide(&mut self, a: &Integer, b: &Integer) -> [Integer; 2] {
        let (header, zero) = (self.code.add_block(5), self.code.constant(0));
        self.code
            .jump(header, vec![a.words[0], a.words[1], zero, zero, zero]);
        // The dividend leaves `digits` at the top as the quotient enters it at the bottom.
        let state = self.code.enter(header);
        let (digits, rest, one) = (
            a.with(&state[..2]),
            a.with(&state[2..4]),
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

        let round = self.code.binary(Add, state[4], 1_u32);
        let goes_on = self.code.binary(ULess, round, 64_u32);
        let after = self.code.enter_if(goes_on);
        self.code
            .jump(header, [&digits.words[..], &rest.words, &[round]].concat());
        self.code.enter(after);
        [digits, rest]
    }

    /// The upper word of the product of two words. WGSL has no instruction for it.
    pub(super) fn high_product(&mut self, a: Value, b: Value) -> Value {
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

    pub(super) fn wide_product_overflows(
        &mut self,
        [a_low, a_high]: [Value; 2],
        [b_low, b_high]: [Value; 2],
    ) -> Value {
        let [a_is_long, b_is_long] = [a_high, b_high].map(|it| self.code.is_not_zero(it));
        let are_long = self.code.binary(And, a_is_long, b_is_long);
        // Otherwise only one product of a high and a low word counts.
        let (high, low) = (
            self.code.binary(Or, a_high, b_high),
            self.code.select(a_is_long, b_low, a_low),
        );
        let (excess, carry) = (
            self.high_product(high, low),
            self.high_product(a_low, b_low),
        );
        let code = &mut self.code;
        let across = code.binary(Mul, high, low);
        let sum = code.binary(Add, across, carry);
        let (has_excess, has_carry) = (code.is_not_zero(excess), code.binary(ULess, sum, carry));
        let is_beyond = code.binary(Or, has_excess, has_carry);
        code.binary(Or, are_long, is_beyond)
    }
}
