//! What samples say. It assumes no distribution.

use serde::Serialize;

/// A change of less than this share counts as none. The place of code or data alone can make a smaller one.
pub const NOISE: f64 = 0.02;
/// The chance that an interval misses the true median.
const RISK: f64 = 0.01;

/// The time of one dispatch, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Times {
    /// Half of the samples were quicker.
    pub median: f64,
    /// The middle half of the samples lies between these.
    pub quartiles: [f64; 2],
    /// The number of samples.
    pub samples: usize,
}

/// One time as a share of another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The median of the ratios of samples that were taken in one round.
    pub ratio: f64,
    /// The ratio is between these, with 99% confidence.
    pub interval: [f64; 2],
    /// Whether all of that interval is beyond [`NOISE`].
    pub verdict: Verdict,
}

/// What a [`Change`] comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It takes less time.
    Faster,
    /// It takes more.
    Slower,
    /// Noise could explain the difference.
    NoChange,
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values
}

fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = (sorted.len() - 1) as f64 * share;
    let (below, above) = (
        sorted[place.floor() as usize],
        sorted[place.ceil() as usize],
    );
    below + (above - below) * place.fract()
}

/// How many of `count` sorted values to leave out at each end, so that the rest still encloses the true median.
/// The number of values below that is binomial.
fn outside(count: usize) -> usize {
    let (mut log_chance, mut total) = (-(count as f64) * std::f64::consts::LN_2, 0.0);
    let is_too_likely = |below: &usize| {
        total += log_chance.exp();
        log_chance += ((count - below) as f64 / (below + 1) as f64).ln();
        total > RISK / 2.0
    };
    (0..count)
        .find(is_too_likely)
        .unwrap_or(0)
        .saturating_sub(1)
}

impl Times {
    /// There must be a sample.
    pub fn of(samples: &[f64]) -> Self {
        let all = sorted(samples.iter().copied());
        Self {
            median: quantile(&all, 0.5),
            quartiles: [0.25, 0.75].map(|it| quantile(&all, it)),
            samples: all.len(),
        }
    }
}

impl Change {
    /// The samples of one index are from one round, so a drift in the device's speed cancels out.
    pub fn of(before: &[f64], after: &[f64]) -> Self {
        let ratios = sorted(
            before
                .iter()
                .zip(after)
                .map(|(before, after)| after / before),
        );
        let skipped = outside(ratios.len());
        let interval = [ratios[skipped], ratios[ratios.len() - 1 - skipped]];
        let verdict = match interval {
            [low, _] if low > 1.0 + NOISE => Verdict::Slower,
            [_, high] if high < 1.0 - NOISE => Verdict::Faster,
            _ => Verdict::NoChange,
        };
        Self {
            ratio: quantile(&ratios, 0.5),
            interval,
            verdict,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_has_the_ranks_of_the_sign_tests_table() {
        assert_eq!([10, 20, 100, 5000].map(outside), [0, 3, 36, 2408]);
        let times = Times::of(&[5.0, 1.0, 4.0, 2.0, 3.0]);
        assert_eq!((times.median, times.quartiles), (3.0, [2.0, 4.0]));
    }

    #[test]
    fn drift_jitter_and_outliers_are_no_change_and_hide_none() {
        let mut random = fastrand::Rng::with_seed(24);
        for (factor, verdict) in [
            (1.0, Verdict::NoChange),
            (1.1, Verdict::Slower),
            (0.9, Verdict::Faster),
        ] {
            for _ in 0..100 {
                let mut samples = |factor: f64| {
                    Vec::from_iter((0..100).map(|round| {
                        let outlier = if random.u8(..20) == 0 { 5.0 } else { 1.0 };
                        factor
                            * outlier
                            * (1.0 + f64::from(round) / 100.0)
                            * (1.0 + 0.1 * random.f64())
                    }))
                };
                assert_eq!(Change::of(&samples(1.0), &samples(factor)).verdict, verdict);
            }
        }
    }
}
