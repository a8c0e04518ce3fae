//! A function that runs on both sides, and what counts as the same result.

use crate::inputs::Values;
use crate::types::{Scalar, Type};
use serde::{Deserialize, Serialize};

/// The threads of a workgroup.
pub const LANES: usize = 64;
/// What an output word holds until it is written.
pub const UNWRITTEN: u32 = 0x5afe_c0de;

/// The platforms that can run a case. Each has all the types of the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// Vulkan, wgpu and browsers.
    Web,
    /// Vulkan and wgpu, which have 64-bit numbers of their own.
    Wgpu,
    /// Vulkan alone, which has 8- and 16-bit ones too.
    Vulkan,
}

impl Tier {
    pub fn of(scalar: Scalar) -> Self {
        match scalar.bits() {
            32 => Self::Web,
            64 => Self::Wgpu,
            _ => Self::Vulkan,
        }
    }
}

/// How a result may differ. Any NaN equals any other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Precision {
    Exact,
    /// A float may be off by this share of its size, and by this amount. So a zero may have either sign.
    Within {
        relative: f64,
        absolute: f64,
    },
    /// A word that the CPU does not write is padding, and may hold anything.
    WhereWritten,
}

impl Precision {
    /// Exact, but a zero may have either sign.
    pub const BUT_FOR_ZEROS: Self = Self::Within {
        relative: 0.0,
        absolute: 0.0,
    };

    /// Whether the bits `gpu` are as good as the bits `cpu`.
    pub fn accepts(self, scalar: Scalar, cpu: u64, gpu: u64) -> bool {
        let ([expected, found], highest) = match scalar {
            _ if cpu == gpu => return true,
            Scalar::Float(32) => (
                [cpu, gpu].map(|it| f32::from_bits(it as u32).into()),
                f32::MAX.into(),
            ),
            Scalar::Float(_) => ([cpu, gpu].map(f64::from_bits), f64::MAX),
            _ => return self == Self::WhereWritten && cpu == u64::from(UNWRITTEN),
        };
        match self {
            _ if expected.is_nan() || found.is_nan() => expected.is_nan() && found.is_nan(),
            Self::Within { relative, absolute } => {
                // An infinity is one step beyond the highest float, and a denormal may become zero.
                let [expected, found] = [expected, found].map(|it| it.clamp(-highest, highest));
                let allowed = absolute + relative * expected.abs() + f64::from(f32::MIN_POSITIVE);
                (expected - found).abs() <= allowed
            }
            _ => false,
        }
    }
}

/// Who declares the entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    /// The batch, for several cases at once. The source has `fn run(i: &In, o: &mut Out, group: u32)`.
    Shared,
    /// The source, as `main`. It also has `fn cpu(thread: usize, input: &[u32], output: &mut [u32])`.
    Own,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// It also seeds the inputs.
    pub name: String,
    /// The items of its module.
    pub source: String,
    pub entry: Entry,
    pub tier: Tier,
    /// What each thread reads.
    pub inputs: Vec<Scalar>,
    pub values: Values,
    /// What each thread writes.
    pub outputs: Vec<Scalar>,
    pub precision: Precision,
}

impl Case {
    /// The case of an `expression` in which `a`, `b` and so on have the types `parameters`.
    pub fn of_expression(
        name: String,
        parameters: &[Type],
        result: &Type,
        expression: &str,
    ) -> Option<Self> {
        let (mut inputs, mut outputs, mut body) = (Vec::new(), Vec::new(), String::new());
        for (variable, ty) in ('a'..='h').zip(parameters) {
            body += &format!("let {variable} = {}; ", ty.read(&mut inputs)?);
        }
        body += &format!("let r = {expression}; {}", result.write("r", &mut outputs));
        Some(Self {
            name,
            source: format!("pub fn run(i: &In, o: &mut Out, _: u32) {{ {body} }}"),
            entry: Entry::Shared,
            tier: inputs
                .iter()
                .chain(&outputs)
                .map(|it| Tier::of(*it))
                .max()?,
            inputs,
            values: Values::Edges,
            outputs,
            precision: Precision::Exact,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_accepted_only_within_the_precision() {
        let near = Precision::Within {
            relative: 1e-3,
            absolute: 0.0,
        };
        for (precision, cpu, gpu, is_accepted) in [
            (Precision::Exact, f32::NAN, -f32::NAN, true),
            (Precision::Exact, 0.0, -0.0, false),
            (Precision::Exact, 1.0, 1.000_000_1, false),
            (near, 0.0, -0.0, true),
            (near, 100.0, 100.05, true),
            (near, 100.0, 100.2, false),
            (near, f32::INFINITY, f32::NAN, false),
            (near, f32::INFINITY, f32::NEG_INFINITY, false),
            (near, f32::INFINITY, 1e30, false),
            (near, 1.0, f32::INFINITY, false),
        ] {
            let [a, b] = [cpu, gpu].map(|it: f32| it.to_bits().into());
            assert_eq!(
                precision.accepts(Scalar::Float(32), a, b),
                is_accepted,
                "{cpu} {gpu}"
            );
        }
        assert!(!near.accepts(Scalar::Unsigned(32), 1_000_000, 1_000_001));
    }
}
