//! Gets slices linked: from the cache, or by the backend in parallel.

use super::assemble::Link;
use super::collect::{BackendOutput, LinkedFile};
use super::schedule;
use super::sliced::{SlicedLink, Stop};
use super::stub::StubLinker;
use crate::compile::replay::RustcOutput;
use crate::util::{Error, ErrorKind, Event, Result, files, hash};
use cargo_metadata::diagnostic::Diagnostic;
use gpu_kiln_spirv::{PanicMessage, Program, Slice};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A link's expected memory: this much for rustc, and this much for each word of a slice's `cost`.
/// No kernel of the benchmark's crates needs more, and most need a quarter.
const BASE_BYTES: u64 = 128 << 20;
const BYTES_PER_WORD: u64 = 850;

/// What a panic becomes in an entry point that has a barrier or derivative.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Panics {
    /// The backend's early exit.
    Exit,
    /// A marker that the repairs give effect to.
    Defer,
    /// The same. Only these entry points are linked, and with markers for the user's lines.
    DeferWithLines(BTreeSet<String>),
}

/// One slice to link.
pub(super) struct Job {
    /// The indices of its entry points.
    pub entry_points: Vec<usize>,
    /// What the user is told that it is.
    label: String,
    pub slice: Slice,
    /// The passes that run on the slice before its link.
    defers_panics: bool,
    marks_lines: bool,
}

/// The outcome of one link. A failed one has no file.
pub(super) struct Outcome {
    pub file: Option<LinkedFile>,
    pub output: RustcOutput,
}

impl Job {
    pub(super) fn new(
        program: &mut Program<'_>,
        entry_points: Vec<usize>,
        label: &str,
    ) -> Result<Self, Stop> {
        let slice = program.slice(entry_points.iter().copied())?;
        Ok(Self {
            entry_points,
            label: label.to_owned(),
            slice,
            defers_panics: false,
            marks_lines: false,
        })
    }

    pub(super) fn treat(&mut self, panics: &Panics) {
        self.defers_panics = *panics != Panics::Exit && self.slice.has_collective_operation;
        self.marks_lines = matches!(panics, Panics::DeferWithLines(_));
    }

    fn memory(&self) -> u64 {
        self.slice
            .cost
            .saturating_mul(BYTES_PER_WORD)
            .saturating_add(BASE_BYTES)
    }
}

impl SlicedLink<'_> {
    /// The cache's key for the outcome of a job. It covers the linker's whole input.
    fn key(&self, job: &Job, arguments: &[String]) -> (String, String) {
        let Link { plan, prepared, .. } = self.link;
        let settings = (
            self.flags,
            arguments,
            &prepared.built_with,
            plan.lib_name(),
            plan.settings.debug_info(),
            (job.defers_panics, job.marks_lines),
        );
        (hash::key(&settings), hash::hex(&job.slice.digest))
    }

    pub(super) fn is_cached(&self, job: &Job, arguments: &[String]) -> bool {
        self.link.cache.path(&self.key(job, arguments)).exists()
    }

    /// Gets the outcome of each job, from the cache or by linking it with `arguments` in the folder `scratch`.
    pub(super) fn link_all(
        &self,
        program: &Program<'_>,
        jobs: &[&Job],
        arguments: &[String],
        scratch: &str,
    ) -> Result<Vec<Outcome>, Stop> {
        let Link {
            context,
            plan,
            prepared,
            state,
            cache,
            ..
        } = self.link;
        let key = |job: &Job| self.key(job, arguments);
        let cached = |job: &Job| {
            let ((file, diagnostics), content): ((LinkedFile, Vec<Diagnostic>), _) =
                cache.get(&key(job))?;
            Some(Outcome {
                file: Some(LinkedFile { content, ..file }),
                output: RustcOutput {
                    diagnostics,
                    ..RustcOutput::default()
                },
            })
        };
        let outcomes: Vec<OnceLock<Outcome>> = jobs
            .iter()
            .map(|job| cached(job).map_or_else(OnceLock::new, OnceLock::from))
            .collect();
        let missing: Vec<usize> = (0..jobs.len())
            .filter(|index| outcomes[*index].get().is_none())
            .collect();
        let counts = format!(
            "{} of {} in `{}`; the rest are cached",
            missing.len(),
            jobs.len(),
            plan.package.name
        );
        context.emit(Event::Detail("Slices", &counts));

        if !missing.is_empty() {
            let scratch = state.dir.join(scratch);
            files::remove(&scratch).map_err(Error::from)?;
            let linker = StubLinker::new(
                context,
                prepared,
                plan.lib_name(),
                self.flags,
                cache,
                &scratch,
            )
            .map_err(|error| match error.kind() {
                ErrorKind::Compile => Stop::Unsupported(error.to_string()),
                _ => Stop::Failed(error),
            })?;
            let done = AtomicUsize::new(0);
            let memory: Vec<u64> = missing.iter().map(|index| jobs[*index].memory()).collect();
            schedule::run(context, &memory, |position| {
                let (job, dir) = (jobs[missing[position]], scratch.join(position.to_string()));
                context.emit(Event::Detail(
                    "Linking",
                    &format!("{}, expected to take {} MiB", job.label, job.memory() >> 20),
                ));
                let link = || {
                    let slice = program.assemble(&job.slice);
                    let completed = gpu_kiln_spirv::complete_overflow_checks(&slice);
                    let slice = completed.ok().flatten().unwrap_or(slice);
                    if let Some(prepared) = self.run_passes(job, &slice) {
                        let outcome = self.link_one(&linker, &prepared, arguments, &dir)?;
                        if outcome.file.is_some() {
                            return Ok(outcome);
                        }
                        // The errors that count are those of the code as it was written.
                        files::remove(&dir)?;
                    }
                    self.link_one(&linker, &slice, arguments, &dir)
                };
                let outcome = context.timed("linking", &job.label, link)?;
                if let Some(file) = &outcome.file {
                    cache.put(
                        &key(job),
                        &(file, &outcome.output.diagnostics),
                        &file.content,
                    )?;
                }
                let _ = outcomes[missing[position]].set(outcome);
                context.emit(Event::Linked(
                    &job.label,
                    done.fetch_add(1, Ordering::SeqCst) + 1,
                    missing.len(),
                ));
                Ok(())
            })?;
        }
        Ok(outcomes
            .into_iter()
            .filter_map(OnceLock::into_inner)
            .collect())
    }

    /// The slice after the job's passes, if it has any and they apply.
    fn run_passes(&self, job: &Job, slice: &[u8]) -> Option<Vec<u8>> {
        let Link { plan, prepared, .. } = self.link;
        let is_users = |file: &str| {
            let path = prepared.call.dir.join(file);
            let mut others = plan
                .dependencies
                .iter()
                .filter(|it| it.id != plan.package.id);
            [&plan.workspace_root, &plan.package.dir]
                .iter()
                .any(|dir| path.starts_with(dir))
                && !others.any(|package| path.starts_with(&package.dir))
                && path.is_file()
        };
        let marked = job
            .marks_lines
            .then(|| gpu_kiln_spirv::mark_lines(slice, is_users).ok());
        let marked = marked.flatten();
        let message = match &*plan.settings.shader_panic_strategy.to_string() {
            strategy if strategy == "unreachable" || !job.defers_panics => return marked,
            "silent-exit" => PanicMessage::None,
            "debug-printf" | "debug-printf+inputs" => PanicMessage::Short,
            _ => PanicMessage::WithBacktrace,
        };
        gpu_kiln_spirv::defer_panics(marked.as_deref().unwrap_or(slice), message).ok()
    }

    fn link_one(
        &self,
        linker: &StubLinker<'_>,
        slice: &[u8],
        arguments: &[String],
        dir: &Path,
    ) -> Result<Outcome> {
        let output = linker.link(slice, arguments, dir)?;
        if !output.status.success() {
            return Ok(Outcome { file: None, output });
        }
        let mut file = BackendOutput::find(dir)?.files(self.link.plan)?.pop();
        file.iter_mut().for_each(|file| self.link.normalise(file));
        // A diagnostic may name a file in the folder.
        if output.diagnostics.is_empty() {
            files::remove(dir)?;
        }
        Ok(Outcome { file, output })
    }
}
