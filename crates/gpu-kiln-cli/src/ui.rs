//! Everything that the user sees. Data goes to standard output, and all else to standard error.

use crate::timings::Timings;
use anstream::AutoStream;
use anstyle::Style;
use clap::ColorChoice;
use clap_cargo::style::{ERROR, HEADER, NOTE, WARN};
use gpu_kiln::Event;
use indicatif::{ProgressBar, ProgressStyle};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How often progress is repeated where there is no terminal to redraw.
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);

pub struct Ui {
    is_quiet: bool,
    is_verbose: bool,
    progress: Mutex<Option<Progress>>,
    pub timings: Timings,
}

struct Progress {
    began: Instant,
    /// A terminal has a bar. Elsewhere there are lines, the last of them at this time.
    display: Result<ProgressBar, Instant>,
}

impl Ui {
    pub fn new(is_quiet: bool, is_verbose: bool, colour: Option<ColorChoice>) -> Self {
        let from_cargo = || std::env::var("CARGO_TERM_COLOR").ok()?.parse().ok();
        match colour.or_else(from_cargo) {
            Some(ColorChoice::Always) => anstream::ColorChoice::Always.write_global(),
            Some(ColorChoice::Never) => anstream::ColorChoice::Never.write_global(),
            _ => {}
        }
        Self {
            is_quiet,
            is_verbose,
            progress: Mutex::default(),
            timings: Timings::default(),
        }
    }

    pub fn has_colour(&self) -> bool {
        AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
    }

    pub fn event(&self, event: Event<'_>) {
        match event {
            Event::Status(verb, what) | Event::Slow(verb, what) => self.status(verb, what),
            Event::Progress(step, done, total) if !self.is_quiet => {
                self.show_progress("crates", step, done, total)
            }
            Event::Linked(name, done, total) if !self.is_quiet => {
                self.show_progress("entry points", name, done, total)
            }
            Event::Timing(phase, subject, time) => self.timings.add(phase, subject, time),
            Event::ToolOutput(line) if !(self.is_quiet && is_status(line)) => self.write(line),
            Event::Diagnostic(message) => self.write(message.strip_suffix('\n').unwrap_or(message)),
            Event::CargoMessage(line) => self.print(line),
            Event::Warning(message) => self.warn(message),
            Event::Detail(verb, what) if self.is_verbose => self.labelled(NOTE, verb, what),
            _ => {}
        }
    }

    /// A line such as cargo's `Compiling …`.
    pub fn status(&self, verb: &str, what: impl Display) {
        if !self.is_quiet {
            self.labelled(HEADER, verb, what);
        }
    }

    pub fn warn(&self, message: impl Display) {
        self.write(format_args!("{WARN}warning{WARN:#}: {message}"));
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.write(error_text(error));
    }

    /// A line of data. A reader that has gone, such as `head`, is no error.
    pub fn print(&self, data: impl Display) {
        let _ = writeln!(anstream::stdout(), "{data}");
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn ask(&self, question: &str) -> bool {
        let _ = write!(anstream::stderr(), "{question} {NOTE}[y/N]{NOTE:#} ");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).is_ok()
            && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }

    pub fn end_progress(&self) {
        if let Some(Progress {
            display: Ok(bar), ..
        }) = self.progress().take()
        {
            bar.finish_and_clear();
        }
    }

    fn show_progress(&self, unit: &str, step: &str, done: usize, total: usize) {
        if done == total {
            return self.end_progress();
        }
        let mut guard = self.progress();
        let progress = guard.get_or_insert_with(|| Progress {
            began: Instant::now(),
            display: self.new_bar(unit, total).ok_or_else(Instant::now),
        });
        match &mut progress.display {
            Ok(bar) => {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
                bar.set_message(step.to_owned());
            }
            Err(last) if done == 0 || last.elapsed() >= PLAIN_INTERVAL => {
                *last = Instant::now();
                let elapsed = duration(progress.began.elapsed());
                drop(guard);
                let text = format!("{step}: {done}/{total} {unit}, {elapsed}");
                self.labelled(NOTE, "Progress", text);
            }
            Err(_) => {}
        }
    }

    fn new_bar(&self, unit: &str, total: usize) -> Option<ProgressBar> {
        let label = if self.has_colour() {
            "{prefix:>12.cyan.bold}"
        } else {
            "{prefix:>12}"
        };
        // The step comes last, where a narrow terminal cuts it short.
        let template = format!("{label} {{pos}}/{{len}} {unit} {{elapsed_precise}} {{wide_msg}}");
        let style = ProgressStyle::with_template(&template).ok()?;
        let bar = ProgressBar::new(total as u64)
            .with_style(style)
            .with_prefix("Building");
        (!bar.is_hidden()).then(|| {
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        })
    }

    /// A line with a label in the margin, even with `--quiet`.
    pub fn labelled(&self, style: Style, verb: &str, what: impl Display) {
        self.write(format_args!("{style}{verb:>12}{style:#} {what}"));
    }

    fn write(&self, line: impl Display) {
        let write = || drop(anstream::stderr().write_all(format!("{line}\n").as_bytes()));
        match &*self.progress() {
            Some(Progress {
                display: Ok(bar), ..
            }) => bar.suspend(write),
            _ => write(),
        }
    }

    fn progress(&self) -> MutexGuard<'_, Option<Progress>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An error with its causes and its help, in colour.
pub fn error_text(error: &anyhow::Error) -> String {
    // The engine's message already quotes its source.
    let ours = error.chain().position(|it| it.is::<gpu_kiln::Error>());
    let count = ours.map_or(usize::MAX, |index| index + 1);
    let causes = Vec::from_iter(error.chain().take(count).map(ToString::to_string));
    let mut text = format!("{ERROR}error{ERROR:#}: {}", causes.join(": "));
    let engine_errors = error.chain().filter_map(|cause| cause.downcast_ref());
    for help in engine_errors.flat_map(gpu_kiln::Error::help) {
        text += &format!("\n{NOTE}help{NOTE:#}: {help}");
    }
    text
}

/// Whether a line of cargo's or rustup's is a status line, which has a verb that ends in column 12.
fn is_status(line: &str) -> bool {
    let plain = anstream::adapter::strip_str(line).to_string();
    let is_verb = |head: &str| {
        head.trim_start().starts_with(char::is_uppercase) && !head.trim_start().contains(' ')
    };
    plain.starts_with("info: ")
        || plain
            .split_at_checked(12)
            .is_some_and(|(head, rest)| is_verb(head) && rest.starts_with(' '))
}

/// `path` from the current folder, if it is inside that.
pub fn relative(path: &Path) -> &Path {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path)
}

/// A time as cargo prints it.
pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        seconds @ 60.. => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{:.2}s", elapsed.as_secs_f64()),
    }
}

/// `count` and `noun`, in the plural unless there is one.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
