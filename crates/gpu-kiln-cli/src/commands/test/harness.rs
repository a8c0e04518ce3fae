//! Chooses tests, judges them and prints the results, all as libtest does.

use super::worker::Outcome;
use crate::ui::{Ui, counted};
use anstyle::{AnsiColor, Style};
use gpu_kiln::GpuTest;
use std::time::Instant;

const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const RED: Style = AnsiColor::Red.on_default();

#[derive(clap::Parser)]
#[command(about = None, long_about = None)]
pub struct Harness {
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
    pub list: bool,
    /// Show what passing tests print, too
    #[arg(long, aliases = ["nocapture", "no-capture"])]
    show_output: bool,
}

impl Harness {
    /// The flags of both.
    pub fn and(self, other: Self) -> Self {
        Self {
            filters: [self.filters, other.filters].concat(),
            exact: self.exact || other.exact,
            skip: [self.skip, other.skip].concat(),
            ignored: self.ignored || other.ignored,
            include_ignored: self.include_ignored || other.include_ignored,
            list: self.list || other.list,
            show_output: self.show_output || other.show_output,
        }
    }

    /// Whether the filters let a test of this name through.
    pub fn matches(&self, name: &str) -> bool {
        let fits = |filter: &String| name == filter || (!self.exact && name.contains(filter));
        (self.filters.is_empty() || self.filters.iter().any(fits)) && !self.skip.iter().any(fits)
    }

    fn selects(&self, test: &GpuTest) -> bool {
        self.matches(&test.name) && (!self.ignored || test.ignore.is_some())
    }

    pub fn runs(&self, test: &GpuTest) -> bool {
        self.selects(test) && (test.ignore.is_none() || self.ignored || self.include_ignored)
    }

    pub fn print_list(&self, ui: &Ui, tests: &[GpuTest]) {
        let selected = tests.iter().filter(|test| self.selects(test));
        let lines: Vec<String> = selected.map(|it| format!("{}: test\n", it.name)).collect();
        let gap = if lines.is_empty() { "" } else { "\n" };
        let count = counted(lines.len(), "test");
        ui.print(format_args!("{}{gap}{count}, 0 benchmarks", lines.concat()));
    }

    /// Has `execute` run each chosen test. Returns whether none failed.
    pub fn run(
        &self,
        ui: &Ui,
        tests: &[GpuTest],
        mut execute: impl FnMut(&GpuTest) -> Outcome,
    ) -> bool {
        let began = Instant::now();
        let selected: Vec<&GpuTest> = tests.iter().filter(|test| self.selects(test)).collect();
        ui.print(format_args!(
            "\nrunning {}",
            counted(selected.len(), "test")
        ));
        let (mut successes, mut failures) = (Vec::new(), Vec::new());
        for test in &selected {
            let name = test.name.as_str();
            if !self.runs(test) {
                let reason = test.ignore.as_deref().unwrap_or_default();
                let comma = if reason.is_empty() { "" } else { ", " };
                ui.print(format_args!(
                    "test {name} ... {YELLOW}ignored{comma}{reason}{YELLOW:#}"
                ));
                continue;
            }
            let (passed, output) = judge(test, execute(test));
            let mode = (test.should_panic.as_ref()).map_or("", |_| " - should panic");
            ui.print(format_args!("test {name}{mode} ... {}", verdict(passed)));
            if passed {
                &mut successes
            } else {
                &mut failures
            }
            .push((name, output));
        }
        if self.show_output {
            print_outputs(ui, "successes", &successes);
        }
        if !failures.is_empty() {
            print_outputs(ui, "failures", &failures);
        }
        let (passed, failed) = (successes.len(), failures.len());
        ui.print(format_args!(
            "\ntest result: {}. {passed} passed; {failed} failed; {} ignored; 0 measured; \
             {} filtered out; finished in {:.2}s\n",
            verdict(failed == 0),
            selected.len() - passed - failed,
            tests.len() - selected.len(),
            began.elapsed().as_secs_f64()
        ));
        failed == 0
    }
}

/// Whether the test passed, and what to show for it.
fn judge(test: &GpuTest, outcome: Outcome) -> (bool, String) {
    let expected = test.should_panic.as_deref();
    match outcome {
        Outcome::Broken(problem) => (false, format!("error: {problem}\n")),
        Outcome::Returned { output } if expected.is_none() => (true, output),
        Outcome::Returned { output } => (false, output + "note: test did not panic as expected\n"),
        Outcome::Panicked { output, message } => match expected {
            None => (false, output),
            Some(expected) if message.contains(expected) => (true, output),
            Some(expected) => (
                false,
                format!(
                    "{output}note: panic did not contain expected string\n      \
                     panic message: {message:?}\n expected substring: {expected:?}\n"
                ),
            ),
        },
    }
}

fn verdict(passed: bool) -> String {
    let (style, word) = if passed {
        (GREEN, "ok")
    } else {
        (RED, "FAILED")
    };
    format!("{style}{word}{style:#}")
}

fn print_outputs(ui: &Ui, heading: &str, results: &[(&str, String)]) {
    ui.print(format_args!("\n{heading}:\n"));
    for (name, output) in results.iter().filter(|(_, output)| !output.is_empty()) {
        ui.print(format_args!("---- {name} stdout ----\n{output}"));
    }
    ui.print(format_args!("\n{heading}:"));
    (results.iter()).for_each(|(name, _)| ui.print(format_args!("    {name}")));
}
