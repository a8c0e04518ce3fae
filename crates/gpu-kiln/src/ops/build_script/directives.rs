//! What a build script prints: directives to cargo, and progress for the user.

use super::Printing;
use crate::fingerprint::{Input, Inputs};
use crate::resolve::Plan;
use crate::util::{Event, files, text};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

pub(super) fn rerun_if_changed(plan: &Plan, inputs: &Inputs, out_dir: &Path, began: SystemTime) {
    for name in inputs.variables.keys() {
        directive("rerun-if-env-changed", name);
    }
    // Cargo would run the script again for a lockfile that was written during this run.
    let written = plan.lockfile.metadata().and_then(|it| it.modified());
    if written.is_ok_and(|time| time + Duration::from_millis(50) > began) {
        let _ = files::set_modified(&plan.lockfile, began - Duration::from_secs(2));
    }
    // Cargo takes a missing path for a changed one, and so runs the script every time.
    let path_for_cargo = |input: Input| match input {
        Input::Unknown(_) => Some(out_dir.join("unknown-inputs")),
        Input::Path(absent) if !absent.exists() => {
            let above = absent.ancestors().find(|dir| dir.exists());
            let is_quiet = |dir: &&Path| {
                dir.starts_with(&plan.workspace_root) && !plan.target_dir.starts_with(dir)
            };
            Some(above.filter(is_quiet).unwrap_or(&absent).to_owned())
        }
        _ => input
            .path()
            .filter(|path| path.exists() && !path.starts_with(&plan.target_dir))
            .map(Path::to_owned),
    };
    let inputs = inputs.set().into_iter().flat_map(without_outputs);
    for path in BTreeSet::from_iter(inputs.filter_map(path_for_cargo)) {
        // A directive cannot spell a name that is not UTF-8, so the folder above it is watched.
        let spelt = path.ancestors().find_map(Path::to_str);
        directive("rerun-if-changed", spelt.unwrap_or_default());
    }
}

/// Cargo takes a folder whole, and a package's may hold what the build writes. So the files that macros
/// may read are named one by one, along with the folders that hold nothing else.
fn without_outputs(input: Input) -> Vec<Input> {
    if !matches!(input, Input::ForMacros(_)) {
        return vec![input];
    }
    let read = BTreeSet::from_iter(input.files());
    let is_all_read = |path: &PathBuf| files::list(path).iter().all(|file| read.contains(file));
    input
        .paths()
        .into_iter()
        .filter(is_all_read)
        .map(Input::File)
        .collect()
}

/// Prints a directive. Line breaks are replaced, so that no name from a shader can add another.
pub(super) fn directive(key: &str, value: &str) {
    println!("cargo::{key}={}", value.replace(['\n', '\r'], " "));
}

/// Passes events on. Cargo shows a build script's output only after it has ended, so the start of
/// a long step is printed straight to the terminal.
pub(super) struct Reporter {
    printing: Printing,
    last_progress: Mutex<Option<Instant>>,
}

impl Reporter {
    pub(super) fn new(printing: Printing) -> Self {
        Self {
            printing,
            last_progress: Mutex::default(),
        }
    }

    fn warn(&self, message: &str) {
        let plain = text::strip_colour(message);
        let message = if self.printing.colour {
            message
        } else {
            &plain
        }
        .trim_end();
        if self.printing.warnings {
            message.lines().for_each(|line| directive("warning", line));
        } else {
            eprintln!("{message}");
        }
    }

    pub(super) fn report(&self, event: Event<'_>) {
        let tell_now = |line: &str| {
            if write_to_terminal(line).is_err() {
                self.warn(line.trim_start());
            }
        };
        match event {
            Event::Diagnostic(message) | Event::Warning(message) => self.warn(message),
            Event::Slow(verb, what) => tell_now(&format!("{verb:>12} {what}")),
            Event::Progress(step, done, total) if done < total && self.is_progress_due() => {
                tell_now(&format!("{:>12} {step}: {done}/{total} crates", "Building"));
            }
            Event::Linked(name, done, total) if done < total && self.is_progress_due() => {
                tell_now(&format!(
                    "{:>12} {done}/{total} entry points, the last `{name}`",
                    "Linked"
                ));
            }
            Event::Status(verb, what) => eprintln!("{verb:>12} {what}"),
            Event::ToolOutput(line) => eprintln!("{line}"),
            _ => {}
        }
    }

    /// Whether half a minute has passed since progress began, or was last shown.
    fn is_progress_due(&self) -> bool {
        let mut last = self
            .last_progress
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let is_due = last.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(30);
        last.take_if(|_| is_due).is_some()
    }
}

fn write_to_terminal(line: &str) -> std::io::Result<()> {
    let mut terminal = std::fs::OpenOptions::new()
        .write(true)
        .open(if cfg!(windows) { "CONOUT$" } else { "/dev/tty" })?;
    // This clears cargo's progress bar, which cargo then draws again.
    writeln!(terminal, "\r\x1b[K{line} (gpu-kiln)")
}
