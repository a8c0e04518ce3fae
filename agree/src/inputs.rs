//! The values that cases run on. They come from a buffer, so no compiler sees them.

use crate::case::Case;
use crate::types::Scalar;
use fastrand::Rng;
use serde::{Deserialize, Serialize};

/// There are this many edge values of each type. The first threads get each pair of them.
const EDGES: usize = 32;

/// Which floats a case takes. Its integers are always edge values and random ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Values {
    /// Any, with denormals.
    All,
    /// Any but denormals.
    Edges,
    /// Zeros, infinities, NaN, and those whose products neither overflow nor vanish.
    Moderate,
    /// Zeros, infinities, NaN, and quarters up to 64.
    Small,
    /// Quarters up to 4, whose sums and products are exact.
    Tame,
    /// Every word is 0 or 1, and so is a valid tag of an enum.
    Tags,
}

/// The input buffer of `case`: `stride` words for each thread.
pub fn words(case: &Case, threads: usize, stride: usize) -> Vec<u32> {
    let seed =
        (case.name.bytes()).fold(0_u64, |seed, byte| seed.wrapping_mul(131) ^ u64::from(byte));
    let (mut rng, mut words) = (Rng::with_seed(seed), Vec::with_capacity(threads * stride));
    let pairs = EDGES.pow(case.inputs.len().min(2) as u32);
    for thread in 0..threads {
        for (index, scalar) in case.inputs.iter().enumerate() {
            let edge = match index {
                0 | 1 if thread < pairs && pairs < threads => {
                    Some(thread / EDGES.pow(index as u32) % EDGES)
                }
                _ => rng.bool().then(|| rng.usize(..EDGES)),
            };
            let bits = value(*scalar, case.values, edge, &mut rng);
            words.extend(&[bits as u32, (bits >> 32) as u32][..scalar.words()]);
        }
        words.resize((thread + 1) * stride, 0);
    }
    words
}

/// The bits of the edge value with this index, or else of a random one.
pub fn value(scalar: Scalar, values: Values, edge: Option<usize>, rng: &mut Rng) -> u64 {
    match scalar {
        _ if values == Values::Tags => rng.u64(..2),
        Scalar::Bool => rng.u64(..2),
        Scalar::Index => rng.u64(..5),
        Scalar::Unsigned(bits) | Scalar::Signed(bits) => {
            integer(bits, edge, rng) & u64::MAX >> (64 - bits)
        }
        Scalar::Float(32) => (float(32, values, edge, rng) as f32).to_bits().into(),
        Scalar::Float(_) => float(64, values, edge, rng).to_bits(),
    }
}

fn integer(bits: u32, edge: Option<usize>, rng: &mut Rng) -> u64 {
    let (sign, half) = (i64::MIN >> (64 - bits), 1_i64 << (bits / 2));
    #[rustfmt::skip]
    let edges: [i64; EDGES] = [
        0, 1, 2, 3, 5, 7, 8, 10, 15, 16, 31, 32, 33, 41, 63, 64, 100, 255, -1, -2, -3, -100,
        sign, sign + 1, !sign, !sign - 1, half, half - 1, -half, sign >> 1,
        // These round when they become floats.
        0x0100_0001, 0x7fff_ff80_8000_0081,
    ];
    match edge {
        Some(index) => edges[index] as u64,
        None => ((rng.i64(..) >> (64 - bits)) >> rng.u32(..bits)) as u64,
    }
}

fn float(bits: u32, values: Values, edge: Option<usize>, rng: &mut Rng) -> f64 {
    let (highest, lowest, below_half) = match bits {
        32 => (
            f32::MAX.into(),
            f32::MIN_POSITIVE.into(),
            0.5_f32.next_down().into(),
        ),
        _ => (f64::MAX, f64::MIN_POSITIVE, 0.5_f64.next_down()),
    };
    #[rustfmt::skip]
    let edges: [f64; EDGES] = [
        0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0,
        -2.0, 3.0, -3.0, 6.0, -27.0, below_half, 1e-10, -1e-4, 100.0, -100.0, 8_388_609.0, 2_147_483_648.0,
        -2_147_483_904.0, 4_294_967_296.0, 1e19, -1e30, highest, -highest, lowest,
    ];
    let sign = if rng.bool() { 1.0 } else { -1.0 };
    let any = edge.map_or_else(
        || sign * (rng.f64() * 40.0 - 15.0).exp2(),
        |index| edges[index],
    );
    let is_special = any == 0.0 || !any.is_finite();
    match values {
        Values::All if edge.is_none() && rng.u8(..8) == 0 => sign * lowest * rng.f64(),
        Values::Moderate if !is_special && !(1e-12..1e12).contains(&any.abs()) => {
            any.signum() * 0.1
        }
        Values::Small if !is_special && (any.abs() > 64.0 || (any * 4.0).fract() != 0.0) => {
            f64::from(rng.i32(-256..=256)) / 4.0
        }
        Values::Tame => f64::from(rng.i32(-16..=16)) / 4.0,
        _ => any,
    }
}
