//! Chooses tests and judges them. libtest-mimic runs them, and prints the results.

use super::agree;
use super::worker::{Outcome, Work, Worker};
use crate::ui::{Ui, counted};
use clap::Parser;
use gpu_kiln::{GpuTest, GpuTests};
use libtest_mimic::{Arguments, Completion, FormatSetting, Trial};
use std::sync::{Arc, Mutex, PoisonError};

/// The flags of libtest that need no `--` before them.
#[derive(clap::Args)]
pub struct Flags {
    /// Run only the tests that have one of these in their name
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Match whole names, and not parts of them
    #[arg(long)]
    exact: bool,
    /// Leave out the tests that have this in their name; may be repeated
    #[arg(long, value_name = "FILTER")]
    skip: Vec<String>,
    /// Run only the ignored tests
    #[arg(long, conflicts_with = "include_ignored")]
    ignored: bool,
    /// Run the ignored tests too
    #[arg(long)]
    include_ignored: bool,
    /// List the tests instead of running them
    #[arg(long)]
    list: bool,
    /// Show what passing tests print, too
    #[arg(long, aliases = ["nocapture", "no-capture"])]
    show_output: bool,
}

/// All of libtest's flags.
#[derive(Parser)]
#[command(about = None, long_about = None, after_help = None)]
#[command(mut_arg("nocapture", |flag| flag.alias("no-capture")))]
pub struct Harness {
    #[command(flatten)]
    pub args: Arguments,
    /// More filters. libtest-mimic takes only one
    #[arg(hide = true)]
    filters: Vec<String>,
}

impl Harness {
    /// `rest` is what follows the `--`.
    pub fn new(flags: Flags, rest: Vec<String>) -> Self {
        let name = "cargo gpu test --".to_owned();
        let Self { mut args, filters } = Self::parse_from([vec![name], rest].concat());
        let filters = [flags.filters, Vec::from_iter(args.filter.take()), filters].concat();
        args.skip.extend(flags.skip);
        args.exact |= flags.exact;
        args.ignored |= flags.ignored;
        args.include_ignored |= flags.include_ignored;
        args.list |= flags.list;
        args.show_output |= flags.show_output || args.nocapture;
        Self { args, filters }
    }

    /// Whether the filters let a test of this name through.
    pub fn matches(&self, name: &str) -> bool {
        let Arguments { exact, skip, .. } = &self.args;
        let fits = |filter: &String| name == filter || (!exact && name.contains(filter));
        (self.filters.is_empty() || self.filters.iter().any(fits)) && !skip.iter().any(fits)
    }

    fn selects(&self, test: &GpuTest) -> bool {
        self.matches(&test.name) && (!self.args.ignored || test.ignore.is_some())
    }

    pub fn runs(&self, test: &GpuTest) -> bool {
        let args = &self.args;
        self.selects(test) && (test.ignore.is_none() || args.ignored || args.include_ignored)
    }

    /// libtest-mimic's own list lacks the count.
    pub fn print_list(&self, ui: &Ui, tests: &[GpuTest]) {
        let selected = Vec::from_iter(tests.iter().filter(|test| self.selects(test)));
        (selected.iter()).for_each(|test| ui.print(format_args!("{}: test", test.name)));
        if !self.args.quiet && self.args.format != Some(FormatSetting::Terse) {
            let gap = if selected.is_empty() { "" } else { "\n" };
            let count = counted(selected.len(), "test");
            ui.print(format_args!("{gap}{count}, 0 benchmarks"));
        }
    }

    /// Has `worker` run each chosen test. Returns whether none failed.
    pub fn run(&self, ui: &Arc<Ui>, compiled: &GpuTests, worker: &Arc<Mutex<Worker>>) -> bool {
        let tests = &compiled.tests;
        let shows_output = self.args.show_output && self.args.format != Some(FormatSetting::Json);
        let trial = |test: &GpuTest| {
            let (runs, test, worker, ui) =
                (self.runs(test), test.clone(), worker.clone(), ui.clone());
            let cpu_program = compiled.cpu_program.clone().filter(|_| test.is_comparison);
            Trial::ignorable_test(test.name.clone(), move || {
                if !runs {
                    let reason = test.ignore.filter(|reason| !reason.is_empty());
                    return Ok(Completion::Ignored { reason });
                }
                let mut worker = worker.lock().unwrap_or_else(PoisonError::into_inner);
                let output = match cpu_program {
                    Some(program) => agree::run(&test, &program, &mut worker)
                        .map_err(|error| format!("error: {error:#}"))??,
                    None if test.has_threads => judge(&test, worker.run(&test, Work::Threads))?,
                    None => judge(&test, worker.run(&test, Work::Single))?,
                };
                if shows_output && !output.is_empty() {
                    ui.print(format_args!("\n{}", output.trim_end()));
                }
                Ok(Completion::Completed)
            })
        };
        // Those that were not chosen are named, so that they are counted as filtered out.
        let others = tests.iter().filter(|test| !self.selects(test));
        let args = Arguments {
            skip: others.map(|test| test.name.clone()).collect(),
            exact: true,
            ignored: false,
            test_threads: Some(1),
            ..self.args.clone()
        };
        !libtest_mimic::run(&args, tests.iter().map(trial).collect()).has_failed()
    }
}

/// What to show for a test that passed, or for one that failed.
fn judge(test: &GpuTest, outcome: Outcome) -> Result<String, String> {
    let failure = match (outcome, test.should_panic.as_deref()) {
        (Outcome::Returned { output } | Outcome::Called { output, .. }, None) => return Ok(output),
        (Outcome::Panicked { output, message }, Some(text)) if message.contains(text) => {
            return Ok(output);
        }
        (Outcome::Broken(problem), _) => format!("error: {problem}"),
        (Outcome::Returned { output } | Outcome::Called { output, .. }, Some(_)) => {
            output + "note: test did not panic as expected"
        }
        (Outcome::Panicked { output, .. }, None) => output,
        (Outcome::Panicked { output, message }, Some(expected)) => format!(
            "{output}note: panic did not contain expected string\n      \
             panic message: {message:?}\n expected substring: {expected:?}"
        ),
    };
    Err(failure.trim_end().to_owned())
}
