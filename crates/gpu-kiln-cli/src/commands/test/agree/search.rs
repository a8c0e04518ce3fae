//! Looks for an input on which the two sides differ, and makes it as simple as it can.

use super::domain::Domain;
use super::shape::Number;
use anyhow::Result;
use fastrand::Rng;

/// The most numbers, in all their inputs, that are tried at once.
const BATCH: usize = 1 << 17;
/// Shrinking ends after this many steps.
const STEPS: usize = 2000;

/// One number of each domain.
pub type Input = Vec<Number>;

/// Says for each input whether the sides differ on it.
pub type Differs<'a> = &'a mut dyn FnMut(&[Input]) -> Result<Vec<bool>>;

/// Tries `count` inputs, which are the same in every run. Returns the simplest that differs, and how many do.
pub fn find(
    domains: &[Domain],
    count: usize,
    differs: Differs<'_>,
) -> Result<Option<(Input, usize)>> {
    let weight = |input: &Input| -> i128 {
        (domains.iter().zip(input))
            .map(|(domain, number)| domain.weight(*number))
            .sum()
    };
    let (mut rng, mut simplest, mut total) = (Rng::with_seed(0), None, 0);
    let batch = BATCH.div_ceil(domains.len().max(1));
    for done in (0..count).step_by(batch) {
        let input = |_| Input::from_iter(domains.iter().map(|domain| domain.pick(&mut rng)));
        let inputs = Vec::from_iter((done..count.min(done + batch)).map(input));
        let found = only_differing(inputs, differs)?;
        total += found.len();
        simplest = found.into_iter().chain(simplest).min_by_key(weight);
    }
    let Some(mut input) = simplest else {
        return Ok(None);
    };

    // The numbers take turns, until none can be simpler.
    let mut unchanged = 0;
    for (index, domain) in domains.iter().enumerate().cycle().take(STEPS) {
        let with = |number| [&input[..index], &[number], &input[index + 1..]].concat();
        let candidates = domain.simpler(input[index]).into_iter().map(with).collect();
        match only_differing(candidates, differs)?.into_iter().next() {
            Some(simpler) => (input, unchanged) = (simpler, 0),
            None if unchanged + 1 == domains.len() => break,
            None => unchanged += 1,
        }
    }
    Ok(Some((input, total)))
}

fn only_differing(inputs: Vec<Input>, differs: Differs<'_>) -> Result<Vec<Input>> {
    if inputs.is_empty() {
        return Ok(inputs);
    }
    let pairs = differs(&inputs)?.into_iter().zip(inputs);
    Ok(pairs
        .filter_map(|(differs, input)| differs.then_some(input))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::super::shape::Kind;
    use super::Number::{Float, Integer};
    use super::*;
    use std::ops::Bound::Unbounded;

    fn simplest(test: fn(i128, f64) -> bool) -> Option<Input> {
        let domains =
            [Kind::I32, Kind::F32].map(|it| Domain::new(it, &[Unbounded, Unbounded]).unwrap());
        let differs = |input: &Input| matches!(input[..], [Integer(a), Float(b)] if test(a, b));
        let found = find(&domains, 2000, &mut |all| {
            Ok(all.iter().map(differs).collect())
        });
        found.unwrap().map(|(input, _)| input)
    }

    #[test]
    fn a_difference_shrinks_to_the_simplest_input() {
        let is = |a, b| Some(vec![Integer(a), Float(b)]);
        assert_eq!(simplest(|_, _| false), None);
        assert_eq!(simplest(|_, _| true), is(0, 0.0));
        assert_eq!(
            simplest(|a, b| a > 123_456 && b > 1234.5),
            is(123_457, 2000.0)
        );
        assert_eq!(
            simplest(|a, b| a < -77 && b.is_infinite()),
            is(-78, f64::INFINITY)
        );
        assert_eq!(
            simplest(|a, b| a > 0 && a & 0x500 == 0x500 && b < -1.0),
            is(0x500, -2.0)
        );
    }
}
