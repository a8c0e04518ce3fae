//! The types of a compared function, and what the words of their values mean.

use serde::Deserialize;
use std::ops::RangeInclusive;

/// A type, as `gpu_kiln_test::Words` describes it.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Number(Kind),
    Array(Box<Shape>, usize),
    Tuple(Vec<Shape>),
    /// A `bool`, and then the value, which means nothing after `false`.
    Option(Box<Shape>),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// A number of any [`Kind`]. A `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Shape {
    /// Its numbers, in the order of their words. `None` stands for the tag of an `Option`.
    pub fn numbers(&self) -> Vec<Option<Kind>> {
        match self {
            Self::Number(kind) => vec![Some(*kind)],
            Self::Array(element, length) => element.numbers().repeat(*length),
            Self::Tuple(fields) => fields.iter().flat_map(Self::numbers).collect(),
            Self::Option(value) => [vec![None], value.numbers()].concat(),
        }
    }

    /// Takes one value from `numbers`, and writes it as `{:?}` would, with a vector as an array.
    pub fn show(&self, numbers: &mut dyn Iterator<Item = Number>) -> String {
        let mut list = |all: &mut dyn Iterator<Item = &Self>| {
            Vec::from_iter(all.map(|shape| shape.show(numbers))).join(", ")
        };
        match self {
            Self::Array(element, length) => {
                format!("[{}]", list(&mut std::iter::repeat_n(&**element, *length)))
            }
            Self::Tuple(fields) => format!("({})", list(&mut fields.iter())),
            Self::Option(value) => match (numbers.next(), value.show(numbers)) {
                (Some(Number::Integer(0)), _) => "None".to_owned(),
                (_, value) => format!("Some({value})"),
            },
            Self::Number(kind) => numbers.next().map(|it| kind.show(it)).unwrap_or_default(),
        }
    }
}

impl Kind {
    /// The values of an integer type.
    pub fn integers(self) -> Option<RangeInclusive<i128>> {
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        let signed = |bits: u32| -1 << (bits - 1)..=(1 << (bits - 1)) - 1;
        Some(match self {
            Self::Bool => unsigned(1),
            Self::U8 => unsigned(8),
            Self::U16 => unsigned(16),
            Self::U32 => unsigned(32),
            Self::U64 => unsigned(64),
            Self::I8 => signed(8),
            Self::I16 => signed(16),
            Self::I32 => signed(32),
            Self::I64 => signed(64),
            Self::F32 | Self::F64 => return None,
        })
    }

    pub fn words(self) -> usize {
        match self {
            Self::U64 | Self::I64 | Self::F64 => 2,
            _ => 1,
        }
    }

    /// The highest float of this type, and the lowest that is positive and no denormal.
    pub fn float_limits(self) -> [f64; 2] {
        match self {
            Self::F32 => [f32::MAX, f32::MIN_POSITIVE].map(f64::from),
            _ => [f64::MAX, f64::MIN_POSITIVE],
        }
    }

    pub fn write(self, number: Number, words: &mut Vec<u32>) {
        let bits = match (self, number) {
            (_, Number::Integer(value)) => value as u64,
            (Self::F32, Number::Float(value)) => (value as f32).to_bits().into(),
            (_, Number::Float(value)) => value.to_bits(),
        };
        words.extend(&[bits as u32, (bits >> 32) as u32][..self.words()]);
    }

    pub fn read(self, words: &mut dyn Iterator<Item = u32>) -> Number {
        let halves = words.take(self.words()).zip([0, 32]);
        let bits: u64 = halves.map(|(word, shift)| u64::from(word) << shift).sum();
        match self {
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
            Self::I8 | Self::I16 | Self::I32 => Number::Integer((bits as i32).into()),
            Self::I64 => Number::Integer((bits as i64).into()),
            _ => Number::Integer(bits.into()),
        }
    }

    pub fn show(self, number: Number) -> String {
        match (self, number) {
            (Self::Bool, Number::Integer(value)) => (value != 0).to_string(),
            (_, Number::Integer(value)) => value.to_string(),
            (Self::F32, Number::Float(value)) => format!("{:?}", value as f32),
            (_, Number::Float(value)) => format!("{value:?}"),
        }
    }

    /// Whether two results count as the same. All NaNs do, and so do the two zeros and the denormals.
    pub fn agree(self, cpu: Number, gpu: Number, tolerance: f64) -> bool {
        let (Number::Float(a), Number::Float(b)) = (cpu, gpu) else {
            return cpu == gpu;
        };
        let ([_, lowest], size) = (self.float_limits(), a.abs().max(b.abs()));
        match a.is_finite() && b.is_finite() {
            true => size < lowest || (a - b).abs() <= tolerance * size.max(1.0),
            false => a == b || (a.is_nan() && b.is_nan()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Number::{Float, Integer};
    use super::*;

    #[test]
    fn floats_agree_within_the_tolerance_of_their_size_or_of_one() {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        for (a, b, tolerance, agree) in [
            (1000.0, 1000.5, 1e-3, true),
            (1000.0, 1001.5, 1e-3, false),
            (0.0, 9e-4, 1e-3, true),
            (0.0, 1e-30, 0.0, false),
            (-0.0, 1e-40, 0.0, true),
            (nan, -nan, 0.0, true),
            (nan, 1.0, 1e9, false),
            (infinity, infinity, 0.0, true),
            (infinity, 1.0, 1e9, false),
        ] {
            let found = Kind::F32.agree(Float(a), Float(b), tolerance);
            assert_eq!(found, agree, "{a} and {b}");
        }
        assert!(!Kind::U32.agree(Integer(1_000_000), Integer(1_000_001), 1.0));
    }

    #[test]
    fn the_ends_of_each_integer_type_survive_the_words() {
        use Kind::*;
        for kind in [Bool, U8, U16, U32, U64, I8, I16, I32, I64] {
            for end in <[i128; 2]>::from(kind.integers().unwrap().into_inner()) {
                let mut words = Vec::new();
                kind.write(Integer(end), &mut words);
                assert_eq!(kind.read(&mut words.into_iter()), Integer(end));
            }
        }
    }
}
