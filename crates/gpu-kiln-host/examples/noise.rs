//! Checks on this machine's GPU that `cargo gpu bench` tells a change from noise.
//!
//! Its arguments are the files of two baselines of one kernel, of which the second does more work, and then
//! the kernel's inputs as `NAME=VALUE`. It needs no compiler. docs/running.md has the commands.

use anyhow::{Result, bail, ensure};
use gpu_kiln_host::bench::{Baselines, Change, Contestant, Times, Verdict, measure};
use gpu_kiln_host::device::Gpu;
use gpu_kiln_host::inspect::driver_statistics;
use gpu_kiln_host::program::Program;
use gpu_kiln_host::resources::{Assignment, Resources};
use std::time::Duration;

const COMPARISONS: usize = 20;
/// The default of `--time`.
const TIME: Duration = Duration::from_secs(1);

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [first, second, inputs @ ..] = &args[..] else {
        bail!("give the files of two baselines, and then the inputs");
    };
    let inputs = inputs
        .iter()
        .map(|it| it.parse())
        .collect::<Result<Vec<Assignment>>>()?;
    let (first, second) = (
        Baselines::read(first.as_ref())?,
        Baselines::read(second.as_ref())?,
    );
    let gpu = Gpu::open(None)?;
    println!(
        "{}\n{:?}",
        gpu.description,
        driver_statistics(&first, None).map_err(|it| it.to_string())
    );
    let compare = |label: &str, other: &Program| -> Result<Verdict> {
        let mut contestants = Vec::new();
        for program in [&first, other] {
            contestants.push(Contestant::new(
                &gpu,
                program,
                Resources::new(&program.entry, &inputs, None)?,
                &contestants,
            )?);
        }
        let samples = measure(&gpu, &contestants, TIME)?;
        let (times, change) = (Times::of(&samples[0]), Change::of(&samples[0], &samples[1]));
        println!(
            "{label}: {:.1} µs in {} rounds, {change:.4?}",
            times.median * 1e6,
            times.samples
        );
        Ok(change.verdict)
    };
    let mut false_alarms = 0;
    for _ in 0..COMPARISONS {
        false_alarms += usize::from(compare("with itself", &first)? != Verdict::NoChange);
    }
    ensure!(
        compare("with more work", &second)? == Verdict::Slower,
        "the change was not found"
    );
    ensure!(
        false_alarms == 0,
        "{false_alarms} comparisons of the module with itself found a change"
    );
    Ok(())
}
