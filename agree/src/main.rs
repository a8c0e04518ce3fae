//! Checks that the GPU computes what the CPU computes. docs/results.md describes the method.

mod batch;
mod case;
mod check;
mod compile;
mod inputs;
mod programs;
mod routes;
mod sweep;
mod types;

use anyhow::{Context, Result, ensure};
use check::Checker;
use clap::{Parser, ValueEnum};
use compile::Compiler;
use programs::{Program, RUN};
use routes::{Route, Routes};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use sweep::Part;

/// Runs the sweep and random programs on the CPU and on the GPU, and shows each difference.
///
/// With none of --sweep, --programs, --time and --replay, it runs the whole sweep and 500 programs.
/// On Linux it uses a recent Mesa, unless the first argument is --system-driver.
#[derive(Parser)]
#[command(bin_name = "cargo xtask agree")]
struct Options {
    /// Run these parts of the sweep, or with no value all of it
    #[arg(long, value_name = "PART", value_delimiter = ',', num_args = 0..)]
    sweep: Option<Vec<Part>>,
    /// Run only the sweep's cases that have this in their name
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    only: String,
    /// Run this many random programs
    #[arg(long, value_name = "COUNT")]
    programs: Option<u64>,
    /// Start random programs for this long, such as `10min`
    #[arg(long, value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// The seed of the first program
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Shrink at most this many programs that fail
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    shrink: usize,
    /// Run only on these routes
    #[arg(long, value_name = "ROUTE", value_delimiter = ',')]
    on: Vec<Route>,
    /// Build the GPU's side with this release of spirv-std, whose backend must be installed
    #[arg(long, value_name = "VERSION", default_value = compile::CURRENT_SPIRV_STD)]
    spirv_std: String,
    /// Keep the modules and the CPU's results in this folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Run what --save kept. This needs no compiler, so the folder and this program can go to another machine
    #[arg(long, value_name = "DIR", conflicts_with_all = ["sweep", "programs", "time", "save"])]
    replay: Option<PathBuf>,
    /// The `cargo-gpu` to check
    #[arg(long, hide = true, default_value = "cargo-gpu")]
    tool: PathBuf,
    /// The folder in which to build
    #[arg(long, hide = true, default_value = "target/agree")]
    dir: PathBuf,
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    if options.on.is_empty() {
        options.on = Route::value_variants().to_vec();
    }
    let checker = Checker {
        routes: Routes::open(options.on.clone())?,
        save: options.save.clone(),
        tally: Default::default(),
    };
    println!("on {}", checker.routes.adapter());
    let failures = match &options.replay {
        Some(dir) => {
            let files = fs_err::read_dir(dir)?.flatten().map(|it| it.path());
            let batches = files.filter(|path| path.extension().is_some_and(|it| it == "json"));
            Checker::in_parallel(batches, |_, path| checker.run(&batch::Built::load(&path)?))?;
            summarise(&checker, "saved cases").differing.len()
        }
        None => build_and_run(options, &checker)?,
    };
    ensure!(failures == 0, "{failures} failed");
    Ok(())
}

/// Returns how many cases failed. A random program fails if it is refused too, since all are meant to compile.
fn build_and_run(mut options: Options, checker: &Checker) -> Result<usize> {
    if options.sweep.is_none() && options.programs.is_none() && options.time.is_none() {
        (options.sweep, options.programs) = (Some(Vec::new()), Some(500));
    }
    let dir = std::path::absolute(&options.dir)?;
    let compiler = Compiler::new(options.tool.clone(), dir, options.spirv_std.clone())?;
    let mut failures = 0;
    if let Some(parts) = &options.sweep {
        let mut cases = Vec::new();
        for part in if parts.is_empty() {
            Part::value_variants()
        } else {
            parts
        } {
            cases.extend(part.cases(&compiler.glam)?);
        }
        cases.retain(|it| it.name.contains(&options.only));
        let batches = sweep::batches(cases).into_iter();
        Checker::in_parallel(batches, |worker, batch| {
            checker.check(&compiler, worker, batch, true)
        })?;
        let tally = summarise(checker, "cases of the sweep");
        ensure!(tally.cases > 0, "no case of the sweep ran");
        failures += tally.differing.len();
    }
    if options.programs.is_some() || options.time.is_some() {
        let end = options
            .seed
            .saturating_add(options.programs.unwrap_or(u64::MAX));
        let began = Instant::now();
        let runs = (options.seed / RUN..end.div_ceil(RUN))
            .take_while(|_| options.time.is_none_or(|time| began.elapsed() < time))
            .map(|run| options.seed.max(run * RUN)..end.min((run * RUN).saturating_add(RUN)));
        Checker::in_parallel(runs, |worker, seeds| {
            checker.check(&compiler, worker, programs::batch(seeds), false)
        })?;

        let tally = summarise(checker, "random programs");
        let differing = tally
            .differing
            .iter()
            .map(|(name, route)| (name, Some(*route), ""));
        let refused = tally
            .refused
            .iter()
            .map(|it| (&it.case.name, None, it.error.as_str()));
        for (name, route, error) in differing.chain(refused).take(options.shrink) {
            checker.shrink(
                &compiler,
                &Program::named(name).context("it is no program")?,
                route,
                error,
            )?;
        }
        failures += tally.differing.len() + tally.refused.len();
    }
    Ok(failures)
}

/// Shows the counts, and starts them anew.
fn summarise(checker: &Checker, what: &str) -> check::Tally {
    let tally = std::mem::take(&mut *checker.tally());
    let routes = Vec::from_iter(
        tally
            .routes
            .iter()
            .map(|(route, count)| format!("{count} on {route:?}")),
    );
    println!(
        "{} {what} ran ({}): {} differ, and {} more were refused",
        tally.cases,
        routes.join(", "),
        tally.differing.len(),
        tally.refused.len(),
    );
    tally
}
