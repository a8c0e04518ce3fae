//! Times compute shaders against each other, and against a baseline.

mod baseline;
mod case;
mod statistics;
mod timer;

pub use baseline::Baselines;
pub use case::Case;
pub use statistics::{Change, NOISE, Times, Verdict};
pub use timer::{Contestant, measure};

use crate::device::Gpu;
use crate::program::Program;
use crate::resources::Resources;
use crate::run::Run;
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use std::time::Duration;

/// One build of a case's entry point: that of the plain crate, or of a variant.
pub struct Build {
    /// The variant, if it is one.
    pub variant: Option<String>,
    /// The program as it ships.
    pub timed: Program,
    /// The same, reporting its panics.
    pub checked: Program,
    /// The program to compare it with.
    pub baseline: Option<Program>,
}

/// The result for one [`Build`].
#[derive(Serialize)]
pub struct Outcome {
    /// The variant, if it is one.
    pub variant: Option<String>,
    /// The threads of one dispatch.
    pub threads: usize,
    /// Its time.
    #[serde(flatten)]
    pub times: Times,
    /// How many threads it runs in a second.
    pub threads_per_second: f64,
    /// Its time against that of its baseline.
    pub against_baseline: Option<Change>,
    /// Its time against that of the first build, unless it is the first.
    pub against_first: Option<Change>,
    /// Whether it writes other results than the first build does.
    pub results_differ: bool,
    /// Why its baseline could not be run, if it could not.
    pub baseline_error: Option<String>,
}

/// Runs all `builds` and their baselines in turns, for about `time`.
pub fn compare(gpu: &Gpu, case: &Case, builds: &[Build], time: Duration) -> Result<Vec<Outcome>> {
    let resources = |program: &Program| Resources::new(&program.entry, &case.set, case.threads);
    let (mut outputs, mut threads) = (Vec::new(), Vec::new());
    for build in builds {
        // A thread that panics stops early, and would look quick.
        let run = Run::new(gpu, &build.checked, resources(&build.checked)?)?;
        let panic = run.reports.panics.first().map(ToString::to_string);
        ensure!(
            panic.is_none(),
            "the kernel panics, so its time would mean nothing:\n{}",
            panic.unwrap_or_default().trim_end()
        );
        outputs.push(Vec::from_iter(
            run.outputs()?.into_iter().map(|it| it.bytes),
        ));
        threads.push(run.threads.count());
    }
    let mut contestants = Vec::new();
    for build in builds {
        contestants.push(Contestant::new(
            gpu,
            &build.timed,
            resources(&build.timed)?,
            &contestants,
        )?);
    }
    // The index of each baseline's contestant.
    let mut baselines = Vec::new();
    for program in builds.iter().map(|it| it.baseline.as_ref()) {
        let contestant = program.map(|it| Contestant::new(gpu, it, resources(it)?, &contestants));
        baselines.push(contestant.map(|it| {
            it.map(|it| contestants.push(it))
                .map(|()| contestants.len() - 1)
        }));
    }
    let samples = measure(gpu, &contestants, time).context("could not time the kernel")?;
    let outcome = |(index, build): (usize, &Build)| {
        let (times, baseline) = (Times::of(&samples[index]), baselines[index].as_ref());
        let change = |other: usize| Change::of(&samples[other], &samples[index]);
        Outcome {
            variant: build.variant.clone(),
            threads: threads[index],
            threads_per_second: threads[index] as f64 / times.median,
            against_baseline: baseline
                .and_then(|it| it.as_ref().ok())
                .map(|it| change(*it)),
            against_first: (index > 0).then(|| change(0)),
            results_differ: outputs[index] != outputs[0],
            baseline_error: baseline
                .and_then(|it| it.as_ref().err())
                .map(|it| format!("{it:#}")),
            times,
        }
    };
    Ok(Vec::from_iter(builds.iter().enumerate().map(outcome)))
}
