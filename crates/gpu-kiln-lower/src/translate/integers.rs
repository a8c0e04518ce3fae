//! Integers and `bool`. One of 8 or 16 bits is a word whose other bits are zero, and a wider one is several.

use super::{Data, Translator, Word};
use crate::code::Binary::{self, *};
use crate::code::{self, Value, mask};
use crate::source::layout::Shape;
use crate::{Result, reasons};
use gpu_kiln_ir::{Id, Inst};
use spirv::{Capability, Op};

#[derive(Clone)]
pub(super) struct Integer {
    /// The lowest first.
    pub words: Vec<Value>,
    pub bits: u32,
    pub is_signed: bool,
}

impl Integer {
    pub(super) fn with(&self, words: impl Into<Vec<Value>>) -> Self {
        let words = words.into();
        Self { words, ..*self }
    }
}

impl Translator<'_> {
    /// The width and sign of a scalar integer type, or of `bool`.
    pub(super) fn integer_type(&self, ty: Id) -> Option<(u32, bool)> {
        match self.source.layouts.shape(ty) {
            Shape::Bool => Some((1, false)),
            Shape::Integer { bits, is_signed } => Some((*bits, *is_signed)),
            _ => None,
        }
    }

    pub(super) fn integer(&mut self, id: Id) -> Result<Integer> {
        let (bits, is_signed) = self
            .integer_type(self.source.type_of(id))
            .ok_or(reasons::INSTRUCTION)?;
        let words = self.bits(id)?;
        if words.len() != bits.div_ceil(32) as usize {
            return Err(reasons::INSTRUCTION);
        }
        Ok(Integer {
            words,
            bits,
            is_signed,
        })
    }

    /// The result of `inst`, if it is an operation on scalar integers that words can do.
    pub(super) fn on_integers(&mut self, inst: &Inst) -> Result<Option<Data>> {
        let is_integer = |id: &Id| self.integer_type(self.source.type_of(*id)).is_some();
        let words = match (inst.op, &inst.args[..]) {
            (Op::ConvertUToF | Op::ConvertSToF, [a]) if is_integer(a) => {
                self.integer_to_float(inst)?
            }
            (Op::ConvertFToU | Op::ConvertFToS, _) if is_integer(&inst.id) => {
                self.float_to_integer(inst)?
            }
            (_, [a]) if is_integer(a) && is_integer(&inst.id) => self.unary(inst)?,
            (_, [a, b]) if is_integer(a) && is_integer(b) && is_integer(&inst.id) => {
                return self.binary(inst);
            }
            _ => None,
        };
        Ok(words.map(|it| self.numbers(it)))
    }

    fn unary(&mut self, inst: &Inst) -> Result<Option<Vec<Value>>> {
        let (a, (bits, _)) = (
            self.integer(inst.arg(0))?,
            self.integer_type(inst.ty).ok_or(reasons::INSTRUCTION)?,
        );
        let result = match inst.op {
            Op::UConvert | Op::SConvert => self.resize(&a, bits, inst.op == Op::SConvert),
            Op::SNegate => self.negate(&a),
            Op::Not | Op::LogicalNot => a.with(Vec::from_iter(
                a.words
                    .iter()
                    .map(|it| self.code.binary(Xor, *it, mask(a.bits))),
            )),
            _ => return Ok(None),
        };
        Ok(Some(result.words))
    }

    fn binary(&mut self, inst: &Inst) -> Result<Option<Data>> {
        let (a, b) = (self.integer(inst.arg(0))?, self.integer(inst.arg(1))?);
        let [left, right] = [self.words(inst.arg(0))?[0], self.words(inst.arg(1))?[0]];
        let has_int64 = a.bits == 64 && self.source.has(Capability::Int64);
        let op = match inst.op {
            Op::IMul | Op::UDiv | Op::SDiv | Op::UMod | Op::SRem if has_int64 => return Ok(None),
            Op::IAdd => Add,
            Op::ISub => Sub,
            Op::IMul => Mul,
            Op::UDiv => UDiv,
            Op::SDiv => SDiv,
            Op::UMod => URem,
            Op::SRem => SRem,
            Op::BitwiseAnd | Op::LogicalAnd => And,
            Op::BitwiseOr | Op::LogicalOr => Or,
            Op::BitwiseXor => Xor,
            Op::ShiftLeftLogical => Shl,
            Op::ShiftRightLogical => UShr,
            Op::ShiftRightArithmetic => SShr,
            op => {
                let has_address = inst
                    .args
                    .iter()
                    .any(|it| self.source.addresses.contains(it));
                let result = self.comparison(op, [&a, &b], has_address.then_some([left, right]));
                return Ok(result.map(|it| self.numbers([it])));
            }
        };
        let mut result = self.compute(op, &a, &b);
        if self.source.mark(inst.id).starts_with("saturating_") {
            result = self.saturate(op, &a, &b, &result);
        }
        // The distance between two pointers is a plain number.
        if op == Sub
            && inst
                .args
                .iter()
                .all(|it| self.source.addresses.contains(it))
        {
            return Ok(Some(self.numbers(result.words)));
        }
        let tag = self.code.push(code::Op::Mixed, &[left.tag, right.tag]);
        Ok(Some(Data::Words(
            result
                .words
                .iter()
                .map(|&bits| Word { bits, tag })
                .collect(),
        )))
    }

    fn comparison(
        &mut self,
        op: Op,
        [a, b]: [&Integer; 2],
        pointers: Option<[Word; 2]>,
    ) -> Option<Value> {
        let (is_opposite, test, a, b) = match op {
            Op::IEqual | Op::LogicalEqual => (false, Eq, a, b),
            Op::INotEqual | Op::LogicalNotEqual => (true, Eq, a, b),
            Op::ULessThan => (false, ULess, a, b),
            Op::UGreaterThan => (false, ULess, b, a),
            Op::UGreaterThanEqual => (true, ULess, a, b),
            Op::ULessThanEqual => (true, ULess, b, a),
            Op::SLessThan => (false, SLess, a, b),
            Op::SGreaterThan => (false, SLess, b, a),
            Op::SGreaterThanEqual => (true, SLess, a, b),
            Op::SLessThanEqual => (true, SLess, b, a),
            _ => return None,
        };
        let result = match (test, pointers) {
            (Eq, Some([a, b])) => self.same_pointer(a, b),
            _ => self.compare(test, a, b),
        };
        Some(self.code.binary(Xor, result, u32::from(is_opposite)))
    }

    /// `Eq`, `ULess` or `SLess`.
    pub(super) fn compare(&mut self, test: Binary, a: &Integer, b: &Integer) -> Value {
        if a.bits > 32 {
            return self.compare_wide(test, a, b);
        }
        let [a, b] = [a, b].map(|it| self.resize(it, 32, test == SLess).words[0]);
        self.code.binary(test, a, b)
    }

    /// An operation that is no comparison. It wraps.
    pub(super) fn compute(&mut self, op: Binary, a: &Integer, b: &Integer) -> Integer {
        if a.bits > 32 {
            return self.compute_wide(op, a, b);
        }
        let left = self.resize(a, 32, matches!(op, SDiv | SRem | SShr)).words[0];
        let right = self.resize(b, 32, matches!(op, SDiv | SRem)).words[0];
        let result = self.code.binary(op, left, right);
        a.with([self.code.binary(And, result, mask(a.bits))])
    }

    pub(super) fn resize(&mut self, a: &Integer, bits: u32, keeps_sign: bool) -> Integer {
        let mut words = a.words.clone();
        if keeps_sign && a.bits < bits.min(32) {
            let high = self.code.binary(Shl, words[0], 32 - a.bits);
            words[0] = self.code.binary(SShr, high, 32 - a.bits);
        }
        let filler = match keeps_sign && bits > 32 {
            true => self.code.binary(SShr, words[words.len() - 1], 31_u32),
            false => self.code.constant(0),
        };
        words.resize(bits.div_ceil(32) as usize, filler);
        words[0] = self.code.binary(And, words[0], mask(bits));
        Integer { words, bits, ..*a }
    }

    /// A constant with the type of `like`.
    pub(super) fn literal(&mut self, like: &Integer, value: u128) -> Integer {
        let word = |index: usize| {
            self.code
                .constant((value >> (index * 32)) as u32 & mask(like.bits))
        };
        like.with(Vec::from_iter((0..like.words.len()).map(word)))
    }

    pub(super) fn choose(&mut self, condition: Value, a: &Integer, b: &Integer) -> Integer {
        let pairs = a.words.iter().zip(&b.words);
        a.with(Vec::from_iter(
            pairs.map(|(a, b)| self.code.select(condition, *a, *b)),
        ))
    }

    pub(super) fn negate(&mut self, a: &Integer) -> Integer {
        let zero = self.literal(a, 0);
        self.compute(Sub, &zero, a)
    }

    pub(super) fn is_negative(&mut self, a: &Integer) -> Value {
        self.code
            .binary(UShr, a.words[a.words.len() - 1], (a.bits - 1) % 32)
    }

    pub(super) fn negate_if(&mut self, condition: Value, a: &Integer) -> Integer {
        let negated = self.negate(a);
        self.choose(condition, &negated, a)
    }

    /// The limit of the type in place of a sum or difference that has `wrapped`.
    fn saturate(&mut self, op: Binary, a: &Integer, b: &Integer, wrapped: &Integer) -> Integer {
        let (has_wrapped, limit) = if a.is_signed {
            let goes_down = self.is_negative(b);
            let has_fallen = match op {
                Add => self.compare(SLess, wrapped, a),
                _ => self.compare(SLess, a, wrapped),
            };
            let lowest = 1 << (a.bits - 1);
            let (is_low, low, high) = (
                self.is_negative(a),
                self.literal(a, lowest),
                self.literal(a, lowest - 1),
            );
            (
                self.code.binary(Xor, has_fallen, goes_down),
                self.choose(is_low, &low, &high),
            )
        } else if op == Add {
            (self.compare(ULess, wrapped, a), self.literal(a, u128::MAX))
        } else {
            (self.compare(ULess, a, b), self.literal(a, 0))
        };
        self.choose(has_wrapped, &limit, wrapped)
    }

    pub(super) fn product_overflows(&mut self, a: &Integer, b: &Integer) -> Value {
        if !a.is_signed {
            return self.unsigned_product_overflows(a, b);
        }
        let signs = [a, b].map(|it| self.is_negative(it));
        let (a, b) = (self.negate_if(signs[0], a), self.negate_if(signs[1], b));
        let (lowest, is_negative) = (1 << (a.bits - 1), self.code.binary(Xor, signs[0], signs[1]));
        let (low, high) = (self.literal(&a, lowest), self.literal(&a, lowest - 1));
        let (limit, size) = (
            self.choose(is_negative, &low, &high),
            self.compute(Mul, &a, &b),
        );
        let (has_wrapped, is_beyond) = (
            self.unsigned_product_overflows(&a, &b),
            self.compare(ULess, &limit, &size),
        );
        self.code.binary(Or, has_wrapped, is_beyond)
    }

    fn unsigned_product_overflows(&mut self, a: &Integer, b: &Integer) -> Value {
        let [a_long, b_long] = [a, b].map(|it| self.resize(it, it.bits * 2, false));
        let product = self.compute(Mul, &a_long, &b_long);
        let low = self.resize(&product, a.bits, false);
        let low = self.resize(&low, a.bits * 2, false);
        let fits = self.compare(Eq, &product, &low);
        self.code.not(fits)
    }
}
