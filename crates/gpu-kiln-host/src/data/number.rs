//! One number, and how it is stored.

use anyhow::{Context, Result, bail, ensure};
use gpu_kiln::interface::Scalar;
use half::f16;
use std::ops::RangeInclusive;

/// A number of any of the shader's types.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(i128),
    Float(f64),
}

/// How a number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cell {
    Plain(Scalar),
    /// An integer of this type, whose greatest value stands for 1.0.
    Normalised(Scalar),
}

impl Number {
    pub(crate) fn as_float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Reads a number as Rust spells it, for a `cell`.
    pub(crate) fn parse(text: &str, cell: Cell) -> Result<Self> {
        let digits = text.replace('_', "");
        let (sign, magnitude) = digits
            .strip_prefix('-')
            .map_or((1, &*digits), |rest| (-1, rest));
        let in_radix =
            [("0x", 16), ("0b", 2), ("0o", 8)]
                .into_iter()
                .find_map(|(prefix, radix)| {
                    i128::from_str_radix(magnitude.strip_prefix(prefix)?, radix).ok()
                });
        let digits = digits
            .strip_suffix(&cell.scalar().to_string())
            .unwrap_or(&digits);
        let number = match (digits, in_radix) {
            (_, Some(value)) => Some(Self::Int(sign * value)),
            ("true" | "false", _) => Some(Self::Int((digits == "true").into())),
            // Through an `f64` it would be rounded twice.
            _ if cell == Cell::Plain(Scalar::F32) => {
                match (digits.parse::<f32>(), digits.parse()) {
                    (Ok(narrow), _) if narrow.is_finite() => Some(Self::Float(narrow.into())),
                    (_, wide) => wide.ok().map(Self::Float),
                }
            }
            _ if cell.is_float() => digits.parse().ok().map(Self::Float),
            _ => (digits.parse().ok().map(Self::Int)).or(digits.parse().ok().map(Self::Float)),
        };
        number.with_context(|| format!("`{text}` is not a number"))
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// The values of an integer type.
pub(super) fn range(scalar: Scalar) -> Option<RangeInclusive<i128>> {
    let bits = scalar.size() * 8;
    match scalar {
        Scalar::Bool => Some(0..=1),
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => Some(0..=(1 << bits) - 1),
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
            Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1)
        }
        _ => None,
    }
}

impl Cell {
    pub(crate) fn scalar(self) -> Scalar {
        let (Self::Plain(scalar) | Self::Normalised(scalar)) = self;
        scalar
    }

    pub(crate) fn size(self) -> usize {
        self.scalar().size() as usize
    }

    /// Whether the shader sees a float.
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Normalised(_)) || range(self.scalar()).is_none()
    }

    fn bits(self, bytes: &[u8]) -> u64 {
        let mut all = [0; 8];
        all[..self.size()].copy_from_slice(&bytes[..self.size()]);
        u64::from_le_bytes(all)
    }

    /// The number at the start of `bytes`.
    pub(crate) fn read(self, bytes: &[u8]) -> Number {
        let bits = self.bits(bytes);
        let Some(range) = range(self.scalar()) else {
            return Number::Float(match self.size() {
                2 => f16::from_bits(bits as u16).into(),
                4 => f32::from_bits(bits as u32).into(),
                _ => f64::from_bits(bits),
            });
        };
        let is_negative = *range.start() < 0 && i128::from(bits) > *range.end();
        let value = i128::from(bits) + if is_negative { 2 * range.start() } else { 0 };
        match self {
            Self::Plain(_) => Number::Int(value),
            Self::Normalised(_) => Number::Float((value as f64 / *range.end() as f64).max(-1.0)),
        }
    }

    /// The same, as Rust would print it.
    pub(crate) fn show(self, bytes: &[u8]) -> String {
        match self.read(bytes) {
            Number::Float(value) if self.size() < 8 => format!("{:?}", value as f32),
            number => number.to_string(),
        }
    }

    /// Stores `number` at the start of `bytes`. A float may be rounded, but nothing is clamped or wrapped.
    pub(crate) fn write(self, number: Number, bytes: &mut [u8]) -> Result<()> {
        let (scalar, float) = (self.scalar(), number.as_float());
        let bits = match (range(scalar), self, number) {
            (None, ..) => {
                let (bits, is_finite) = match self.size() {
                    2 => (
                        f16::from_f64(float).to_bits().into(),
                        f16::from_f64(float).is_finite(),
                    ),
                    4 => ((float as f32).to_bits().into(), (float as f32).is_finite()),
                    _ => (float.to_bits(), true),
                };
                ensure!(
                    is_finite || !float.is_finite(),
                    "{number} is too large for `{scalar}`"
                );
                bits
            }
            (Some(range), Self::Normalised(_), _) => {
                let least = range.start().signum() as f64;
                ensure!(
                    (least..=1.0).contains(&float),
                    "{number} is not between {least} and 1"
                );
                (float * *range.end() as f64).round() as i64 as u64
            }
            (Some(range), _, Number::Int(value)) if range.contains(&value) => value as u64,
            (Some(range), _, Number::Float(value))
                if value.fract() == 0.0 && range.contains(&(value as i128)) =>
            {
                value as i128 as u64
            }
            _ => bail!("{number} is not a value of `{scalar}`"),
        };
        bytes[..self.size()].copy_from_slice(&bits.to_le_bytes()[..self.size()]);
        Ok(())
    }
}
