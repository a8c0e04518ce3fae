//! Links each module from a slice: only the code that its entry points reach.
//!
//! A slice that was linked before comes from the cache, and the others are linked in parallel.
//!
//! Invariant: the bytes do not depend on the cache or on `-j`. The cache's key covers the linker's
//! whole input, and two slices never share a link.

use super::collect::LinkedFile;
use super::crate_build::{CrateBuild, Stop};
use super::description::Link;
use super::linker::{self, Input, Outcome};
use super::{arrays, schedule};
use crate::compile::replay::RustcOutput;
use crate::util::{Event, Result, hash};
use gpu_kiln_interface::Stage;
use gpu_kiln_spirv::{Lines, Object, Program, Slice, long_array};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A link's expected memory: this much for rustc, and this much for each word of a slice's `cost`.
/// No kernel of the benchmark's crates needs more, and most need a quarter.
const BASE_BYTES: u64 = 128 << 20;
const BYTES_PER_WORD: u64 = 850;

/// The entry points of one slice, as indices into [`Slicer::names`].
pub(super) type Group = Vec<usize>;

/// Cuts slices from a compiled crate and its libraries.
pub(super) struct Slicer<'a> {
    pub build: &'a CrateBuild<'a>,
    objects: &'a [&'a Object<'a>],
    /// The entry points, in the linker's order.
    pub names: Vec<String>,
    pub stages: Vec<Stage>,
}

/// Slices that are ready to be linked.
pub(super) struct Slices<'a> {
    build: &'a CrateBuild<'a>,
    objects: &'a [&'a Object<'a>],
    program: Program<'a>,
    jobs: Vec<Job>,
}

struct Job {
    /// What the user is told that it is.
    label: String,
    group: Group,
    slice: Slice,
    link: Link,
}

impl<'a> Slicer<'a> {
    /// The first `own_count` of the `objects` are the crate's own.
    pub(super) fn new(
        build: &'a CrateBuild<'a>,
        objects: &'a [&'a Object<'a>],
        own_count: usize,
    ) -> Result<Self, gpu_kiln_spirv::Error> {
        let program = Program::new(objects, Lines::Strip)?;
        program.check_symbols(own_count)?;
        Ok(Self {
            build,
            objects,
            names: program.entry_points().to_vec(),
            stages: Option::from_iter(
                program
                    .execution_models()
                    .into_iter()
                    .map(Stage::of_execution_model),
            )
            .ok_or(gpu_kiln_spirv::Error::Unsupported("an unknown stage"))?,
        })
    }

    /// A group for each entry point that is `wanted`.
    pub(super) fn apart(&self, wanted: impl Fn(&str) -> bool) -> Vec<Group> {
        let indices = (0..self.names.len()).filter(|index| wanted(&self.names[*index]));
        indices.map(|index| vec![index]).collect()
    }

    /// A group for each entry point that the build chooses.
    pub(super) fn chosen(&self) -> Vec<Group> {
        let all = Vec::from_iter(self.stages.iter().copied().zip(self.names.iter().cloned()));
        let chosen = BTreeSet::from_iter((self.build.choose)(&all));
        Vec::from_iter(
            (0..all.len())
                .filter(|it| chosen.contains(it))
                .map(|index| vec![index]),
        )
    }

    pub(super) fn cut(&self, link: &Link, groups: &[Group]) -> Result<Slices<'a>, Stop> {
        let cut = || {
            let mut program = Program::new(self.objects, link.lines)?;
            let job = |group: &Group| -> Result<Job, gpu_kiln_spirv::Error> {
                let (slice, mut link) = (program.slice(group.iter().copied())?, link.clone());
                // Only a barrier or derivative needs the threads that panicked.
                (link.passes.defer_panics).take_if(|_| !slice.has_collective_operation);
                let label = match group[..] {
                    [only] => self.names[only].clone(),
                    _ => self.build.plan.package.name.clone(),
                };
                let group = group.clone();
                Ok(Job {
                    label,
                    group,
                    slice,
                    link,
                })
            };
            Ok(Slices {
                build: self.build,
                objects: self.objects,
                jobs: groups.iter().map(job).collect::<Result<_, _>>()?,
                program,
            })
        };
        self.build.timed("slicing", cut).map_err(Stop::Unreadable)
    }

    /// The outcome of each group's link.
    pub(super) fn link(&self, link: &Link, groups: &[Group]) -> Result<Vec<Outcome>, Stop> {
        self.cut(link, groups)?.link()
    }

    /// The modules of another link of code that has been linked before. It shows no diagnostics.
    pub(super) fn link_again(&self, link: &Link, groups: &[Group]) -> Result<Vec<LinkedFile>> {
        (self.link(link, groups).map(files_of)).map_err(Stop::into_error)
    }
}

impl Job {
    fn key(&self) -> (String, String) {
        (format!("{:?}", self.link), hash::hex(&self.slice.digest))
    }

    fn memory(&self) -> u64 {
        (self.slice.cost.saturating_mul(BYTES_PER_WORD)).saturating_add(BASE_BYTES)
    }
}

impl Slices<'_> {
    /// For each slice, whether it must be linked and has at least this `cost`.
    pub(super) fn are_new_and_cost(&self, cost: u64) -> Vec<bool> {
        let is_cached = |job: &Job| self.build.cache.path(&job.key()).exists();
        let each = self.jobs.iter();
        (each.map(|job| job.slice.cost >= cost && !is_cached(job))).collect()
    }

    /// The outcome of each slice, from the cache or by linking it.
    pub(super) fn link(&self) -> Result<Vec<Outcome>, Stop> {
        let (context, jobs) = (self.build.context, &self.jobs);
        let outcomes: Vec<OnceLock<Outcome>> = (jobs.iter())
            .map(|job| self.cached(job).map_or_else(OnceLock::new, OnceLock::from))
            .collect();
        let mut missing = Vec::from_iter(jobs.iter().zip(&outcomes));
        missing.retain(|(_, outcome)| outcome.get().is_none());
        let (count, package) = (missing.len(), &self.build.plan.package.name);
        let counts = format!(
            "{count} of {} in `{package}`; the rest are cached",
            jobs.len()
        );
        context.emit(Event::Detail("Slices", &counts));

        let done = AtomicUsize::new(0);
        let memory = Vec::from_iter(missing.iter().map(|(job, _)| job.memory()));
        schedule::run(context, &memory, |index| {
            let (job, outcome) = missing[index];
            let expected = format!("{}, expected to take {} MiB", job.label, job.memory() >> 20);
            context.emit(Event::Detail("Linking", &expected));
            let _ = outcome.set(context.timed("linking", &job.label, || self.link_anew(job))?);
            let done = done.fetch_add(1, Ordering::SeqCst) + 1;
            context.emit(Event::Linked(&job.label, done, count));
            Ok::<(), Stop>(())
        })?;
        Ok(Vec::from_iter(
            outcomes.into_iter().filter_map(OnceLock::into_inner),
        ))
    }

    fn cached(&self, job: &Job) -> Option<Outcome> {
        let ((name, diagnostics, stderr), content) = self.build.cache.get(&job.key())?;
        Some(Outcome {
            files: vec![LinkedFile { name, content }],
            output: RustcOutput {
                diagnostics,
                stderr,
                ..RustcOutput::default()
            },
        })
    }

    fn link_anew(&self, job: &Job) -> Result<Outcome, Stop> {
        let (slice, link) = (self.program.assemble(&job.slice), &job.link);
        if let Some(array) = long_array(&slice).map_err(Stop::Unreadable)? {
            let with_line = Program::new(self.objects, Lines::Keep).and_then(|mut program| {
                let slice = program.slice(job.group.iter().copied())?;
                long_array(&program.assemble(&slice))
            });
            let array = with_line.ok().flatten().unwrap_or(array);
            let notes = [format!("it is used by `{}`", job.label)];
            return Err(arrays::refuse(self.build, &array, &notes).into());
        }
        let run = |link: &Link| linker::run(self.build, link, Input::Slice(&slice));
        let is_refused = |outcome: &Result<Outcome, Stop>| match outcome {
            Ok(outcome) => outcome.output.status.code().is_some_and(|code| code != 0),
            Err(stop) => matches!(stop, Stop::Unreadable(_)),
        };
        let run_or_lower = |link: &Link| match (run(link), link.lowering_all()) {
            (outcome, Some(lowered)) if is_refused(&outcome) => run(&lowered),
            (outcome, _) => outcome,
        };
        let mut outcome = run_or_lower(link);
        // The errors that count are those of the code as it was written.
        if is_refused(&outcome) && (link.marks_lines || link.passes.defer_panics.is_some()) {
            outcome = run_or_lower(&link.as_written());
        }
        let mut outcome = outcome?;
        // Lowering inlines every call, and these errors are found by the calls that lead to them.
        let mut errors = (outcome.output.diagnostics.iter_mut())
            .filter(|it| crate::diagnostics::needs_its_calls(it))
            .peekable();
        if errors.peek().is_some()
            && let Some(Ok(plain)) = link.not_lowering().map(|link| run(&link))
        {
            for error in errors {
                let mut all = plain.output.diagnostics.iter();
                if let Some(same) = all.find(|it| it.message == error.message) {
                    error.clone_from(same);
                }
            }
        }
        if let ([file], output) = (&outcome.files[..], &outcome.output) {
            let description = (&file.name, &output.diagnostics, &output.stderr);
            (self.build.cache).put(&job.key(), &description, &file.content)?;
        }
        Ok(outcome)
    }
}

/// The files of separate links, named as the backend does those of one. A name that is
/// taken gets the index of its entry point.
pub(super) fn files_of(outcomes: Vec<Outcome>) -> Vec<LinkedFile> {
    let mut files = Vec::from_iter(outcomes.into_iter().flat_map(|outcome| outcome.files));
    let mut taken = BTreeSet::new();
    for (index, file) in files.iter_mut().enumerate() {
        let mut suffix = index.to_string();
        while !taken.insert(file.name.clone()) {
            file.name += &format!(".{}", std::mem::replace(&mut suffix, "next".to_owned()));
        }
    }
    files
}
