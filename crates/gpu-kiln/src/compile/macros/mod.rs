//! Gives the shader crate's compile optimised copies of its proc macros.
//!
//! Cargo compiles a macro unoptimised, which is right for one build and slow for a hundred edits. So
//! copies are made once for the machine, when they are seen to pay: by a watcher in the background,
//! and else when compiles have spent about as long on macros as making the copies takes.
//!
//! Invariant: a copy differs from its macro in speed alone. No file of cargo's changes.

mod optimise;

use super::prepare::Prepared;
use super::replay::RustcOutput;
use super::run::Run;
use crate::shim::Call;
use crate::util::{Context, ErrorKind, Event, System, env, files, hash};
use optimise::Optimiser;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// A compile that spends fewer seconds than this on macros would gain nothing that anyone notices.
const SLOW_SECONDS: f64 = 0.1;
/// The seconds that slow compiles spend on macros before a build stops to optimise them.
const PATIENCE_SECONDS: f64 = 20.0;

/// Has rustc print a line of JSON for each of its passes.
const TIMING_FLAGS: [&str; 2] = ["-Ztime-passes", "-Ztime-passes-format=json"];

/// The folder of the copies, in the cache entry of the shared dependencies.
pub(super) fn dir(shared_dir: &Path) -> PathBuf {
    shared_dir.join("macros")
}

/// The shared proc macros that the last crate's `call` may load, unless the profile optimises them.
pub(super) fn shared(call: &Call, run: &Run) -> Vec<PathBuf> {
    let mut all = Vec::from_iter(run.units.shareable.iter().map(|(_, file)| file.clone()));
    all.retain(|file| {
        let dir = files::parent(file).to_string_lossy();
        files::name(file).ends_with(std::env::consts::DLL_SUFFIX)
            && call.args.iter().any(|arg| arg.contains(&*dir))
            && Call::of_output(file).is_some_and(|it| !it.has_option("opt-level"))
    });
    all
}

/// The proc macros of one compile that could have a copy.
pub(super) struct Macros {
    optimiser: Optimiser,
    /// Each macro's library, and its copy.
    copied: Vec<(PathBuf, PathBuf)>,
    missing: Vec<PathBuf>,
    history: History,
}

/// What is known about a set of macros without copies.
#[derive(Default, Serialize, Deserialize)]
struct History {
    slow_seconds: f64,
    has_failed: bool,
}

#[derive(Deserialize)]
struct Pass {
    pass: String,
    time: f64,
}

impl Macros {
    /// Finds the copies. It first makes the missing ones, if that is due.
    pub(super) fn get(context: &Context, prepared: &Prepared) -> Self {
        let macros = Self::find(prepared);
        let patience = context.variable(env::GPU_KILN_OPTIMISE_MACROS_AFTER);
        let patience = patience.and_then(|seconds| seconds.parse().ok());
        let is_due = macros.history.slow_seconds >= patience.unwrap_or(PATIENCE_SECONDS);
        if !is_due || !macros.could_gain() || context.background.is_some() {
            return macros;
        }
        let what = "the proc macros, once for this machine, to speed up later edits";
        context.emit(Event::Status("Optimising", what));
        macros.optimise(context, macros.missing.len().min(context.jobs()));
        Self::find(prepared)
    }

    fn find(prepared: &Prepared) -> Self {
        let optimiser = Optimiser {
            dir: dir(&prepared.shared_dir),
            cargo_dir: prepared.ignored.generated.clone(),
        };
        let (mut copied, mut missing) = (Vec::new(), Vec::new());
        for library in (prepared.macros.iter()).filter(|_| System::CURRENT.may_edit_programs()) {
            match optimiser.copy_of(library) {
                Some(copy) => copied.push((library.clone(), copy)),
                None => missing.push(library.clone()),
            }
        }
        Self {
            history: files::read_sealed(&history_path(&optimiser, &missing)).unwrap_or_default(),
            optimiser,
            copied,
            missing,
        }
    }

    fn could_gain(&self) -> bool {
        !self.missing.is_empty() && !self.history.has_failed
    }

    pub(super) fn has_copies(&self) -> bool {
        !self.copied.is_empty()
    }

    /// Makes `call` load the copies, and say how long it spends on macros.
    pub(super) fn add_to(&self, call: &mut Call) {
        for (library, copy) in &self.copied {
            call.replace_dir(files::parent(library), files::parent(copy));
        }
        if self.could_gain() {
            call.args.extend(TIMING_FLAGS.map(String::from));
        }
    }

    /// Takes the timings out of that call's `output`, and counts them towards making the copies.
    pub(super) fn count(
        mut self,
        context: &Context,
        prepared: &Prepared,
        output: &mut RustcOutput,
    ) {
        let seconds = take_expansion_time(&mut output.stderr);
        if seconds < SLOW_SECONDS {
            return;
        }
        self.history.slow_seconds += seconds;
        self.save(&self.history);
        if let Some(background) = &context.background {
            let entries = prepared.entries.clone();
            background(Box::new(move |context| {
                let _leases = Vec::from_iter(entries.iter().map(|entry| entry.lease(context)));
                self.optimise(context, 1);
            }));
        }
    }

    /// Removes the copies, with which rustc has failed.
    pub(super) fn distrust(&self) {
        for (_, copy) in &self.copied {
            let _ = files::remove(files::parent(copy));
        }
    }

    /// Makes the missing copies on this many `threads`. A failure only costs speed.
    fn optimise(&self, context: &Context, threads: usize) {
        let each = |first: usize| {
            let mut libraries = self.missing.iter().skip(first).step_by(threads);
            libraries.try_for_each(|library| self.optimiser.make_copy(context, library))
        };
        let result = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..threads).map(|it| scope.spawn(move || each(it))));
            let mut results = threads.into_iter().map(|thread| thread.join());
            results.try_for_each(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        match result {
            Ok(()) => context.emit(Event::Detail("Optimised", "the proc macros")),
            Err(error) if error.kind() == ErrorKind::Cancelled => {}
            Err(error) => {
                context.emit(Event::Detail("Unoptimised", &error.to_string()));
                // Some copies may have been made, which leaves another set missing.
                let mut missing = self.missing.clone();
                missing.retain(|library| self.optimiser.copy_of(library).is_none());
                let failed = History {
                    has_failed: true,
                    ..History::default()
                };
                let _ = files::write_sealed(&history_path(&self.optimiser, &missing), &failed);
            }
        }
    }

    /// The cache may be read-only. Then no copy could be made either.
    fn save(&self, history: &History) {
        let _ = files::write_sealed(&history_path(&self.optimiser, &self.missing), history);
    }
}

fn history_path(optimiser: &Optimiser, libraries: &[PathBuf]) -> PathBuf {
    let mut names = Vec::from_iter(libraries.iter().map(|it| files::name(it)));
    names.sort_unstable();
    optimiser.dir.join(format!("{}.json", hash::key(&names)))
}

/// Removes the lines of [`TIMING_FLAGS`], and returns the seconds that expanding macros took.
fn take_expansion_time(stderr: &mut String) -> f64 {
    let mut seconds = 0.0;
    let is_other = |line: &&str| {
        let pass =
            (line.strip_prefix("time: ")).and_then(|it| serde_json::from_str::<Pass>(it).ok());
        seconds +=
            (pass.as_ref().filter(|it| it.pass == "macro_expand_crate")).map_or(0.0, |it| it.time);
        pass.is_none()
    };
    *stderr = stderr.split_inclusive('\n').filter(is_other).collect();
    seconds
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_timings_are_taken_from_what_rustc_printed() {
        let mut stderr = "time: {\"pass\":\"parse_crate\",\"time\":0.5,\"rss_start\":1}\n\
            time: a macro says so\n\
            time: {\"pass\":\"macro_expand_crate\",\"time\":0.25,\"rss_start\":null}\n"
            .to_owned();
        assert_eq!(super::take_expansion_time(&mut stderr), 0.25);
        assert_eq!(stderr, "time: a macro says so\n");
    }
}
