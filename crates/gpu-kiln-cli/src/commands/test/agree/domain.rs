//! The values that one number of an input can take: which to try, and which are simpler than another.

use super::shape::{Kind, Number};
use anyhow::{Context, Result};
use fastrand::Rng;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

pub struct Domain {
    pub kind: Kind,
    /// Its lowest and highest value. Without them it has all floats, and NaN.
    ends: Option<[Number; 2]>,
    /// The values at which code most often goes wrong.
    edges: Vec<Number>,
}

impl Domain {
    /// `range` has the ends as `{:?}` writes them.
    pub fn new(kind: Kind, range: &[Bound<String>; 2]) -> Result<Self> {
        let mut domain = Self {
            kind,
            ends: None,
            edges: Vec::new(),
        };
        if kind.integers().is_some() || *range != [Unbounded, Unbounded] {
            let ends = end(kind, &range[0], true).zip(end(kind, &range[1], false));
            let ends = ends.filter(|(low, high)| low <= high);
            domain.ends = Some(ends.context("its range is empty")?.into());
        }
        let mut edges = match kind.integers() {
            Some(_) => integer_edges(),
            None => float_edges(kind),
        };
        edges.extend(domain.ends.into_iter().flatten());
        domain.edges = edges.into_iter().filter_map(|it| domain.fit(it)).collect();
        (!domain.edges.is_empty())
            .then_some(domain)
            .context("its range has only denormals")
    }

    /// `number` as this type holds it, if that is in the range. A GPU may take a denormal for zero.
    fn fit(&self, number: Number) -> Option<Number> {
        let number = match number {
            Number::Float(value) if self.kind == Kind::F32 => Number::Float((value as f32).into()),
            number => number,
        };
        let [_, lowest] = self.kind.float_limits();
        let is_denormal = matches!(number, Number::Float(it) if it != 0.0 && it.abs() < lowest);
        let is_inside = (self.ends).is_none_or(|[low, high]| (low..=high).contains(&number));
        (is_inside && !is_denormal).then_some(number)
    }

    /// An edge value, one of any size, or one from anywhere between the ends.
    pub fn pick(&self, rng: &mut Rng) -> Number {
        let edge = self.edges[rng.usize(..self.edges.len())];
        let number = match (rng.u8(..4), self.ends, edge) {
            (0 | 1, ..) => edge,
            (2, _, Number::Integer(_)) => Number::Integer((rng.i64(..) >> rng.u32(..64)).into()),
            (2, _, Number::Float(_)) => {
                Number::Float((rng.f64() * 2.0 - 1.0) * f64::from(rng.i32(-20..=20)).exp2())
            }
            (_, Some([Number::Integer(low), Number::Integer(high)]), _) => {
                Number::Integer(rng.i128(low..=high))
            }
            (_, Some([Number::Float(low), Number::Float(high)]), _) => {
                let share = rng.f64();
                Number::Float(low * (1.0 - share) + high * share)
            }
            _ => Number::Float(rng.f64() * 8.0 - 4.0),
        };
        self.fit(number).unwrap_or(edge)
    }

    /// Lower for a number that is easier to read: a small integer, or a float of few digits near 1.
    pub fn weight(&self, number: Number) -> i128 {
        let value = match number {
            Number::Integer(value) => return value.abs() * 2 + i128::from(value < 0),
            Number::Float(value) => value,
        };
        let size = match value.abs() {
            0.0 => 0,
            size if size.is_finite() => {
                let text = match self.kind {
                    Kind::F32 => format!("{:e}", size as f32),
                    _ => format!("{size:e}"),
                };
                let digits = text.find('e').unwrap_or_default() as i128;
                (digits << 32) + (size.ln().abs() * 1e6) as i128 * 2 + i128::from(size < 1.0)
            }
            size => (32 << 32) + i128::from(size.is_nan()),
        };
        size * 2 + i128::from(value.is_sign_negative())
    }

    /// Values of this domain that weigh less than `number`.
    pub fn simpler(&self, number: Number) -> Vec<Number> {
        let mut all = self.edges.clone();
        match number {
            Number::Integer(value) => {
                let steps = (0..64).map(|shift| value - value / (1 << shift));
                let halves = (0..64).map(|shift| value / (1 << shift));
                let without_a_bit = (0..64).map(|bit| value & !(1 << bit));
                let near = steps.chain(halves).chain(without_a_bit).chain([-value]);
                all.extend(near.map(Number::Integer));
            }
            Number::Float(value) => {
                let scaled =
                    [1.0, -1.0, 0.9, 0.7, 0.5, 0.1, 1.1, 1.4, 2.0, 10.0].map(|it| it * value);
                for (value, digits) in scaled.iter().flat_map(|it| (0..17).map(move |n| (it, n))) {
                    all.extend(format!("{value:.digits$e}").parse().map(Number::Float));
                }
            }
        }
        let mut all = Vec::from_iter(all.into_iter().filter_map(|it| self.fit(it)));
        all.retain(|it| self.weight(*it) < self.weight(number));
        all.sort_by_cached_key(|it| self.weight(*it));
        all.dedup_by_key(|it| self.weight(*it));
        all
    }
}

/// The first value inside a range at one `bound`.
fn end(kind: Kind, bound: &Bound<String>, is_low: bool) -> Option<Number> {
    let inwards = if is_low { 1 } else { -1 };
    let (text, step) = match (bound, kind.integers()) {
        (Included(text), _) => (text, 0),
        (Excluded(text), _) => (text, inwards),
        (Unbounded, Some(all)) => {
            return Some(Number::Integer(*if is_low {
                all.start()
            } else {
                all.end()
            }));
        }
        (Unbounded, None) => return Some(Number::Float(f64::from(-inwards) * f64::INFINITY)),
    };
    // The neighbour of a float. That of zero would be a denormal.
    let [_, lowest] = kind.float_limits();
    Some(match kind {
        Kind::F32 | Kind::F64 if step != 0 && text.parse() == Ok(0.0) => {
            Number::Float(f64::from(step) * lowest)
        }
        Kind::F32 => {
            let value: f32 = text.parse().ok()?;
            Number::Float([value.next_down(), value, value.next_up()][(step + 1) as usize].into())
        }
        Kind::F64 => {
            let value: f64 = text.parse().ok()?;
            Number::Float([value.next_down(), value, value.next_up()][(step + 1) as usize])
        }
        Kind::Bool => Number::Integer(i128::from(text == "true") + i128::from(step)),
        _ => Number::Integer(text.parse::<i128>().ok()? + i128::from(step)),
    })
}

/// The small numbers, and those around the powers of two at which a width or a shift ends.
fn integer_edges() -> Vec<Number> {
    let powers = [3, 4, 5, 6, 7, 8, 15, 16, 24, 31, 32, 63, 64].map(|exponent| 1 << exponent);
    let around = powers.into_iter().flat_map(|power| power - 1..=power + 1);
    let sizes = (0..=5).chain([0, 1]).chain(around);
    (sizes
        .flat_map(|size: i128| [size, -size])
        .map(Number::Integer))
    .collect()
}

/// The special values, the halves at which rounding goes either way, and the ends of the integer types.
fn float_edges(kind: Kind) -> Vec<Number> {
    let powers = [23, 24, 31, 32, 63].map(|exponent| 2_f64.powi(exponent));
    let others = [0.5_f32.next_down().into(), 1e-10, 0.1, 1e30, f64::INFINITY];
    let halves = (0..=6).map(|count| f64::from(count) / 2.0);
    let sizes = (halves.chain(powers).chain(others)).chain(kind.float_limits());
    let all = sizes.flat_map(|size| [size, -size]).chain([f64::NAN]);
    all.map(Number::Float).collect()
}

#[cfg(test)]
mod tests {
    use super::Number::{Float, Integer};
    use super::*;

    fn picks(kind: Kind, range: [Bound<&str>; 2]) -> Result<Vec<Number>> {
        let domain = Domain::new(kind, &range.map(|it| it.map(str::to_owned)))?;
        let mut rng = Rng::with_seed(1);
        let picked = Vec::from_iter((0..2000).map(|_| domain.pick(&mut rng)));
        let simpler = picked[..50].iter().flat_map(|it| domain.simpler(*it));
        Ok([Vec::from_iter(simpler), picked].concat())
    }

    #[test]
    fn values_stay_in_their_range_and_reach_its_ends() {
        let below_one = Float(1_f32.next_down().into());
        for (kind, range, low, high) in [
            (
                Kind::I8,
                [Unbounded, Unbounded],
                Integer(-128),
                Integer(127),
            ),
            (
                Kind::U32,
                [Included("700"), Excluded("900")],
                Integer(700),
                Integer(899),
            ),
            (
                Kind::U64,
                [Included("9"), Unbounded],
                Integer(9),
                Integer(u64::MAX.into()),
            ),
            (
                Kind::F32,
                [Included("0.1"), Excluded("1.0")],
                Float(0.1_f32.into()),
                below_one,
            ),
            (
                Kind::F64,
                [Unbounded, Excluded("0.0")],
                Float(f64::NEG_INFINITY),
                Float(-f64::MIN_POSITIVE),
            ),
        ] {
            let all = picks(kind, range).unwrap();
            assert!(all.iter().all(|it| (low..=high).contains(it)), "{range:?}");
            assert!(all.contains(&low) && all.contains(&high), "{range:?}");
        }
        assert!(picks(Kind::U32, [Included("3"), Excluded("3")]).is_err());
        assert!(picks(Kind::F32, [Included("NaN"), Unbounded]).is_err());
    }

    #[test]
    fn floats_without_a_range_have_nan_and_no_denormal() {
        let all = picks(Kind::F32, [Unbounded, Unbounded]).unwrap();
        let has = |test: fn(f32) -> bool| {
            all.iter()
                .any(|it| matches!(it, Float(it) if test(*it as f32)))
        };
        assert!(has(f32::is_nan) && has(f32::is_infinite) && !has(f32::is_subnormal));
    }
}
