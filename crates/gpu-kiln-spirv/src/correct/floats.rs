//! Gives float functions Rust's results over their whole domain.
//!
//! The backend turns each into a function of `GLSL.std.450`, which is often undefined where Rust's
//! has a result: for a negative base, a zero, an infinity or a NaN.
//!
//! An infinity or NaN is always chosen among integers and then cast, because naga refuses such a
//! constant, and a driver may assume that no float is one.

use crate::expression::{Code, INFINITY, Kind, Operand, SIGN, Value};
use gpu_kiln_ir::Inst;
use spirv::{GlslStd450Op as Math, Op};
use std::f64::consts::{FRAC_PI_2, LN_2, PI};

const ONE: u32 = 1.0_f32.to_bits();
const NAN: u32 = 0x7fc0_0000;

pub(super) fn correct<'c>(code: &'c Code<'c>, inst: &Inst) -> Option<Value<'c>> {
    let function = match inst.op {
        Op::FRem | Op::FSub => None,
        _ => Some(code.math(inst)?),
    };
    let bits = code.value(inst.id)?.ty.bits;
    // An `f16` is computed as an `f32`.
    let widened = |it: Value<'c>| it.resize(it.ty.bits.max(32));
    let operand = |index| code.value(inst.arg(index)).map(widened);
    let result = match function {
        None if inst.op == Op::FRem => remainder(operand(0)?, operand(1)?),
        Some(Math::Round) => round(operand(2)?),
        Some(Math::FMin) => min_or_max(operand(2)?, operand(3)?, Value::lt),
        Some(Math::FMax) => min_or_max(operand(2)?, operand(3)?, Value::gt),
        // Vulkan has none of the others for an `f64`.
        _ if bits == 64 => return None,
        Some(Math::Pow)
            if code
                .value(inst.arg(3))?
                .is_constant((1.0_f32 / 3.0).to_bits()) =>
        {
            cube_root(operand(2)?)
        }
        Some(Math::Pow) => power(operand(2)?, operand(3)?),
        Some(Math::Atan2) => atan2(operand(2)?, operand(3)?),
        Some(Math::Tanh) => tanh(operand(2)?),
        Some(Math::Asinh) => asinh(operand(2)?),
        Some(Math::Acosh) => acosh(operand(2)?),
        Some(Math::Atanh) => atanh(operand(2)?),
        Some(Math::Ldexp) => scale(operand(2)?, code.value(inst.arg(3))?.resize(32)),
        Some(function @ (Math::Exp | Math::Exp2 | Math::Sinh | Math::Cosh | Math::Atan)) => {
            let x = operand(2)?;
            x.call(function, &[]).unless(x.is_nan(), x)
        }
        Some(function @ (Math::Log | Math::Log2)) => {
            let x = operand(2)?;
            match x.operands_of(Op::FAdd) {
                Some([small, one]) if function == Math::Log && one.is_constant(ONE) => {
                    ln_1p(small, x)
                }
                _ => logarithm(x, function),
            }
        }
        None => {
            let [power, one] = code.operands(inst, 0)?;
            let [x] = power.arguments_of(Math::Exp)?;
            one.is_constant(ONE).then(|| exp_m1(x, power))?
        }
        Some(_) => return None,
    };
    Some(result.resize(bits))
}

fn abs(x: Value<'_>) -> Value<'_> {
    x.call(Math::FAbs, &[])
}

fn trunc(x: Value<'_>) -> Value<'_> {
    x.call(Math::Trunc, &[])
}

/// The bits of `x` without its sign. They are in the order of the absolute values.
fn magnitude(x: Value<'_>) -> Value<'_> {
    x.bits() & !SIGN
}

fn is_negative(x: Value<'_>) -> Value<'_> {
    x.bits().ge(SIGN)
}

/// The `f32` whose magnitude has the bits `size`, with the sign of `x`.
fn with_sign_of<'c>(x: Value<'c>, size: Value<'c>) -> Value<'c> {
    ((size & !SIGN) | (x.bits() & SIGN)).cast(Kind::Float)
}

/// GLSL leaves the direction of a half to the driver, and Rust goes away from zero.
fn round(x: Value<'_>) -> Value<'_> {
    let whole = trunc(x);
    let away = whole + 1.0.like(x).unless(x.lt(0.0), -1.0);
    whole.unless(abs(x - whole).ge(0.5), away)
}

/// Rust ignores a NaN.
fn min_or_max<'c>(
    a: Value<'c>,
    b: Value<'c>,
    wins: fn(Value<'c>, Value<'c>) -> Value<'c>,
) -> Value<'c> {
    b.unless(wins(a, b) | b.is_nan(), a)
}

/// A GPU computes `x - y * trunc(x / y)` with an inexact quotient, so `6.0 % 3.0` may be 3.
fn remainder<'c>(x: Value<'c>, y: Value<'c>) -> Value<'c> {
    let (dividend, divisor) = (abs(x), abs(y));
    let rest = dividend % divisor;
    let rest = rest.unless(rest.lt(0.0), rest + divisor);
    let rest = rest.unless(rest.ge(divisor), rest - divisor);
    // Where the quotient is too large for that, no digit of the remainder is known.
    let rest = 0.0.like(x).unless(rest.gt(0.0) & rest.lt(divisor), rest);
    let rest = rest.unless(dividend.lt(divisor), dividend);
    if x.ty.bits == 32 {
        let is_number = magnitude(x).lt(INFINITY) & (magnitude(y) - 1).lt(INFINITY);
        return with_sign_of(x, rest.bits().unless(!is_number, NAN));
    }
    // The bits of an `f64` would need the capability `Int64`.
    let is_number = dividend.le(f64::MAX) & divisor.gt(0.0);
    let sign = with_sign_of(x, ONE.like(x.bits()).unless(!is_number, NAN));
    rest.unless(!is_number, 1.0) * sign.resize(x.ty.bits)
}

/// IEEE 754's `pow`. GLSL's takes only a positive base.
fn power<'c>(x: Value<'c>, y: Value<'c>) -> Value<'c> {
    let (base, exponent) = (magnitude(x), magnitude(y));
    let is_extreme = base.eq(0) | base.eq(INFINITY) | exponent.eq(INFINITY);
    let extreme = 0.like(base).unless(base.gt(ONE) ^ is_negative(y), INFINITY);
    let size = abs(x).call(Math::Pow, &[y]).bits();
    let size = size.unless(is_extreme, extreme).unless(base.eq(ONE), ONE);

    let (is_whole, half) = (trunc(y).eq(y), y * 0.5);
    let is_odd = is_whole & !trunc(half).eq(half);
    let result = size.unless(is_negative(x) & is_odd, size | SIGN);
    let has_no_root = is_negative(x) & !(is_whole | is_extreme);
    let result = result.unless(base.gt(INFINITY) | exponent.gt(INFINITY) | has_no_root, NAN);
    let is_one = exponent.eq(0) | x.bits().eq(ONE);
    result.unless(is_one, ONE).cast(Kind::Float)
}

/// The backend raises to the constant 1/3. A call of `powf` has a variable there until it is inlined.
fn cube_root(x: Value<'_>) -> Value<'_> {
    let root = abs(x).call(Math::Pow, &[(1.0 / 3.0).like(x)]).bits();
    let is_own_root = (magnitude(x) - 1).ge(INFINITY - 1);
    with_sign_of(x, root.unless(is_own_root, x.bits()))
}

/// GLSL's is undefined for two zeros and for infinities, and may ignore the sign of a zero.
fn atan2<'c>(y: Value<'c>, x: Value<'c>) -> Value<'c> {
    let (rise, run) = (magnitude(y), magnitude(x));
    let is_steep = rise.gt(run);
    let (small, large) = (rise.unless(is_steep, run), run.unless(is_steep, rise));
    // A GPU divides precisely only by numbers whose reciprocal is normal.
    let scale = 1.0.like(x).unless(large.gt(1e30_f32.to_bits()), 0.25);
    let slope = (small.cast(Kind::Float) * scale) / (large.cast(Kind::Float) * scale);
    let slope = slope.unless(small.eq(large), 1.0).unless(small.eq(0), 0.0);
    let angle = slope.call(Math::Atan, &[]);
    let angle = angle.unless(is_steep, FRAC_PI_2.like(x) - angle);
    let angle = angle.unless(is_negative(x), PI.like(x) - angle);
    with_sign_of(y, angle.bits().unless(large.gt(INFINITY), NAN))
}

/// GLSL's takes only a positive number.
fn logarithm(x: Value<'_>, function: Math) -> Value<'_> {
    let bits = x.bits();
    let extreme = NAN.like(bits).unless(bits.eq(INFINITY), INFINITY);
    let extreme = extreme.unless(magnitude(x).eq(0), INFINITY | SIGN);
    let result = x.call(function, &[]).bits();
    (result.unless((bits - 1).ge(INFINITY - 1), extreme)).cast(Kind::Float)
}

/// A driver may divide `sinh` by `cosh`, which both overflow.
fn tanh(x: Value<'_>) -> Value<'_> {
    let size = x.call(Math::Tanh, &[]).bits();
    let size = size.unless(magnitude(x).gt(10.0_f32.to_bits()), ONE);
    with_sign_of(x, size.unless(x.is_nan(), NAN))
}

/// A driver may take `ln(x + sqrt(x * x + 1))`, which cancels for a negative `x`.
fn asinh(x: Value<'_>) -> Value<'_> {
    with_sign_of(x, area(abs(x), Math::Asinh).bits())
}

fn acosh(x: Value<'_>) -> Value<'_> {
    let result = area(x, Math::Acosh).bits();
    result.unless(!x.ge(1.0), NAN).cast(Kind::Float)
}

/// GLSL's is undefined from 1 on.
fn atanh(x: Value<'_>) -> Value<'_> {
    let size = x.call(Math::Atanh, &[]).bits();
    let size = size.unless(magnitude(x).eq(ONE), INFINITY);
    with_sign_of(x, size.unless(magnitude(x).gt(ONE), NAN))
}

/// `asinh` or `acosh` of a positive number. Both are `ln(2 * x)` long before `x * x` overflows.
fn area(x: Value<'_>, function: Math) -> Value<'_> {
    let result = (x.call(function, &[])).unless(x.gt(4096.0), x.call(Math::Log, &[]) + LN_2);
    result.unless(magnitude(x).ge(INFINITY), x)
}

/// `x * 2^exponent`. GLSL's is undefined for an exponent that no float has.
fn scale<'c>(x: Value<'c>, exponent: Value<'c>) -> Value<'c> {
    let limits = [-300, 300].map(|limit: i32| limit.cast_unsigned());
    let exponent = exponent.cast(Kind::Signed);
    let exponent = exponent.call(Math::SClamp, &limits.map(|it| it.like(exponent)));
    let old = magnitude(x) >> 23;
    let new = old.cast(Kind::Signed) + exponent;
    let size = x.bits() + (exponent.cast(Kind::Unsigned) << 23);
    let size = size.unless(new.le(0), 0).unless(new.ge(255), INFINITY);
    with_sign_of(x, size.unless((old - 1).ge(254), x.bits()))
}

/// The backend takes `ln(x + 1)`, in which a small `x` is lost.
fn ln_1p<'c>(x: Value<'c>, sum: Value<'c>) -> Value<'c> {
    let near_zero = series(x, [-1.0 / 2.0, 1.0 / 3.0, -1.0 / 4.0, 1.0 / 5.0]);
    logarithm(sum, Math::Log).unless(abs(x).lt(SERIES_BELOW), near_zero)
}

/// The backend takes `exp(x) - 1`, which cancels for a small `x`.
fn exp_m1<'c>(x: Value<'c>, power: Value<'c>) -> Value<'c> {
    let near_zero = series(x, [1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0]);
    (power - 1.0).unless(abs(x).lt(SERIES_BELOW), near_zero)
}

/// Up to here, five terms of those series are as precise as an `f32`.
const SERIES_BELOW: f64 = 1.0 / 16.0;

/// `x + c[0] * x^2 + c[1] * x^3 + ..`
fn series(x: Value<'_>, c: [f64; 4]) -> Value<'_> {
    ((((x * c[3] + c[2]) * x + c[1]) * x + c[0]) * x + 1.0) * x
}
