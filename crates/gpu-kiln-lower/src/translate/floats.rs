//! Conversions between floats and the integers that a device may lack, and `hypot`.

use super::Translator;
use super::integers::Integer;
use crate::code::Binary::{Add, And, Eq, Or, Shl, Sub, ULess, UShr};
use crate::code::{Native, Operand, Value};
use crate::source::layout::Shape;
use crate::{Result, reasons};
use gpu_kiln_ir::ops::MATH_SET;
use gpu_kiln_ir::{Id, Inst};
use spirv::{Capability, GlslStd450Op as Math, Op};

/// A value's type and words.
type Typed<'a> = (Id, &'a [Value]);

impl Translator<'_> {
    /// Adds an operation whose result has the type `ty`. The `fixed` operands come first.
    fn apply(&mut self, op: Op, ty: Id, fixed: &[u32], values: &[Typed<'_>]) -> Vec<Value> {
        let data = values
            .iter()
            .map(|(ty, words)| Operand::Data(*ty, words.len()));
        let native = Native {
            op,
            ty,
            operands: fixed
                .iter()
                .map(|it| Operand::Fixed(*it))
                .chain(data)
                .collect(),
            parts: self.source.layouts.word_bits(ty),
            is_pure: true,
            original: 0,
        };
        let args = Vec::from_iter(values.iter().flat_map(|(_, words)| *words).copied());
        self.code.native(native, &args)
    }

    fn math(&mut self, function: Math, value: Typed<'_>) -> Vec<Value> {
        let set = self.module.add_import(MATH_SET);
        self.apply(Op::ExtInst, value.0, &[set, function as u32], &[value])
    }

    fn arithmetic(&mut self, op: Op, ty: Id, a: &[Value], b: &[Value]) -> Vec<Value> {
        self.apply(op, ty, &[], &[(ty, a), (ty, b)])
    }

    /// Two to the power of `exponent`, as a float of 32 or 64 bits.
    fn power_of_two(&mut self, ty: Id, exponent: Value) -> Result<Vec<Value>> {
        let (bias, shift, low) = match self.source.layouts.shape(ty) {
            Shape::Float { bits: 32 } => (127_u32, 23_u32, None),
            Shape::Float { bits: 64 } => (1023, 20, Some(self.code.constant(0))),
            _ => return Err(reasons::INSTRUCTION),
        };
        let biased = self.code.binary(Add, exponent, bias);
        Ok(low
            .into_iter()
            .chain([self.code.binary(Shl, biased, shift)])
            .collect())
    }

    fn scale(&mut self, (ty, value): Typed<'_>, exponent: Value) -> Result<Vec<Value>> {
        let factor = self.power_of_two(ty, exponent)?;
        Ok(self.arithmetic(Op::FMul, ty, value, &factor))
    }

    /// Whether the device converts integers of this width itself, or none can.
    fn is_native(&self, bits: u32) -> bool {
        bits == 32 || bits > 64 || (bits == 64 && self.source.has(Capability::Int64))
    }

    pub(super) fn integer_to_float(&mut self, inst: &Inst) -> Result<Option<Vec<Value>>> {
        let (a, is_signed) = (self.integer(inst.arg(0))?, inst.op == Op::ConvertSToF);
        let (ty, word) = (inst.ty, self.module.u32_type());
        if self.is_native(a.bits) {
            return Ok(None);
        } else if a.bits < 32 {
            let words = self.resize(&a, 32, is_signed).words;
            return Ok(Some(self.apply(inst.op, ty, &[], &[(word, &words)])));
        }
        let sign = self.is_negative(&a);
        let is_negative = self.code.binary(And, sign, u32::from(is_signed));
        let size = self.negate_if(is_negative, &a);
        let mut result = if self.source.layouts.size(ty) == 8 {
            // Each half is exact, so only their sum rounds.
            let [low, high] =
                [0, 1].map(|it| self.apply(Op::ConvertUToF, ty, &[], &[(word, &[size.words[it]])]));
            let thirty_two = self.code.constant(32);
            let high = self.scale((ty, &high), thirty_two)?;
            self.arithmetic(Op::FAdd, ty, &high, &low)
        } else {
            // The top 32 bits round as the whole does, if their last says whether any follow.
            let highest = self.math(Math::FindUMsb, (word, &size.words[1..]))[0];
            let shift = size.with([self.code.binary(Add, highest, 1_u32), self.code.constant(0)]);
            let top = self.compute(UShr, &size, &shift);
            let back = self.compute(Shl, &top, &shift);
            let is_exact = self.compare(Eq, &back, &size);
            let has_more = self.code.not(is_exact);
            let top = self.code.binary(Or, top.words[0], has_more);
            let top = self.apply(Op::ConvertUToF, ty, &[], &[(word, &[top])]);
            self.scale((ty, &top), shift.words[0])?
        };
        let (last, sign) = (result.len() - 1, self.code.binary(Shl, is_negative, 31_u32));
        result[last] = self.code.binary(Or, result[last], sign);
        Ok(Some(result))
    }

    /// The backend uses the result only where the float is in the integer's range.
    pub(super) fn float_to_integer(&mut self, inst: &Inst) -> Result<Option<Vec<Value>>> {
        let (bits, is_signed) = self.integer_type(inst.ty).ok_or(reasons::INSTRUCTION)?;
        let (ty, x, word) = (
            self.source.type_of(inst.arg(0)),
            self.bits(inst.arg(0))?,
            self.module.u32_type(),
        );
        if self.is_native(bits) {
            return Ok(None);
        } else if bits < 32 {
            let signed = self.module.intern(Op::TypeInt, 0, &[32, 1]);
            let whole = self.apply(Op::ConvertFToS, signed, &[], &[(ty, &x)])[0];
            return Ok(Some(vec![self.code.binary(
                And,
                whole,
                crate::code::mask(bits),
            )]));
        }
        let (size, [down, up]) = (
            self.math(Math::FAbs, (ty, &x)),
            [-32, 32].map(|it: i32| self.code.constant(it.cast_unsigned())),
        );
        let high = self.scale((ty, &size), down)?;
        let high = self.math(Math::Trunc, (ty, &high));
        let taken = self.scale((ty, &high), up)?;
        let low = self.arithmetic(Op::FSub, ty, &size, &taken);
        let words = [low, high]
            .map(|it| self.apply(Op::ConvertFToU, word, &[], &[(ty, &it)])[0])
            .into();
        let sign = self.code.binary(UShr, x[x.len() - 1], 31_u32);
        let is_negative = self.code.binary(And, sign, u32::from(is_signed));
        Ok(Some(
            self.negate_if(
                is_negative,
                &Integer {
                    words,
                    bits,
                    is_signed,
                },
            )
            .words,
        ))
    }

    /// The length of `(x, y)`, for an `f32`. The squares are scaled so that they neither overflow nor vanish.
    pub(super) fn hypot(&mut self, ty: Id, sides: [Id; 2]) -> Result<Vec<Value>> {
        const INFINITY: u32 = f32::INFINITY.to_bits();
        let (&[x], &[y]) = (&self.bits(sides[0])?[..], &self.bits(sides[1])?[..]) else {
            return Err(reasons::INSTRUCTION);
        };
        let code = &mut self.code;
        let [x, y] = [x, y].map(|it| code.binary(And, it, u32::MAX >> 1));
        let is_steep = code.binary(ULess, x, y);
        let (long, short) = (code.select(is_steep, y, x), code.select(is_steep, x, y));
        // Their exponents move by the same amount, which leaves the long side between 1 and 2.
        let exponent = code.binary(And, long, INFINITY);
        let shift = code.binary(Sub, exponent, 1_f32.to_bits());
        let (gap, zero) = (code.binary(Sub, long, short), code.constant(0));
        let counts = code.binary(ULess, gap, 30_u32 << 23);
        let is_normal = code.binary(ULess, short, f32::MIN_POSITIVE.to_bits());
        let is_normal = code.not(is_normal);
        let counts = code.binary(And, counts, is_normal);
        let [first, second] = [long, short].map(|it| code.binary(Sub, it, shift));
        let second = code.select(counts, second, zero);
        let [first, second] = [first, second].map(|it| self.arithmetic(Op::FMul, ty, &[it], &[it]));
        let sum = self.arithmetic(Op::FAdd, ty, &first, &second);
        let root = self.math(Math::Sqrt, (ty, &sum))[0];

        let code = &mut self.code;
        let (length, infinity) = (code.binary(Add, root, shift), code.constant(INFINITY));
        let (fits, is_finite) = (
            code.binary(ULess, length, infinity),
            code.binary(ULess, long, infinity),
        );
        let length = code.select(fits, length, infinity);
        let is_computed = code.binary(And, is_finite, counts);
        // An infinity wins over a NaN.
        let (length, has_infinity) = (
            code.select(is_computed, length, long),
            code.binary(Eq, short, infinity),
        );
        Ok(vec![code.select(has_infinity, infinity, length)])
    }
}
