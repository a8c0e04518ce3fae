//! Links a crate by slices: each module from only the code that its entry points reach.
//!
//! A slice that was linked before comes from the cache, and the others are linked in parallel.
//!
//! Invariant: the bytes do not depend on the cache or on `-j`. The cache's key covers the linker's
//! whole input, and two slices never share a link.

use super::assemble::Link;
use super::collect::LinkedFile;
use super::jobs::{Job, Outcome, Panics};
use super::{libraries, route};
use crate::compile::flags::{codegen_flag, link_arguments};
use crate::compile::replay::RustcOutput;
use crate::fingerprint::dep_info::DepInfo;
use crate::util::{Error, ErrorKind, Event, Result};
use gpu_kiln_spirv::{Lines, Object, Program};
use std::collections::BTreeSet;

/// From this `cost` on, spirv-opt takes seconds, and a watcher gets an unoptimised module first.
const SLOW_COST: u64 = 500_000;

/// Why a link by slices did not finish.
pub(super) enum Stop {
    /// The crate must be linked whole, for this reason.
    Unsupported(String),
    /// The same, because the objects could not be read.
    Unreadable(gpu_kiln_spirv::Error),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<gpu_kiln_spirv::Error> for Stop {
    fn from(error: gpu_kiln_spirv::Error) -> Self {
        Self::Unreadable(error)
    }
}

/// A link by slices, after rustc has compiled the crate without linking it.
pub(super) struct SlicedLink<'a> {
    pub link: &'a Link<'a>,
    pub lines: Lines,
    pub panics: &'a Panics,
    /// The linker's flags of the recorded call.
    pub flags: &'a [String],
    /// What the crate's compile read and printed, and the objects that it wrote.
    pub dep_info: &'a DepInfo,
    pub front_end: &'a RustcOutput,
    pub objects: &'a [Vec<u8>],
}

impl SlicedLink<'_> {
    /// Returns the modules' files, and whether they were merged. It adds the warnings to `shown`.
    /// `on_unoptimised` may get the files sooner, before spirv-opt has finished with the largest.
    pub(super) fn run(
        &self,
        shown: &mut Vec<String>,
        on_unoptimised: Option<&dyn Fn(Vec<LinkedFile>)>,
    ) -> Result<(Vec<LinkedFile>, bool), Stop> {
        let Link {
            context,
            plan,
            prepared,
            ..
        } = *self.link;
        let began = std::time::Instant::now();
        let indexes = self
            .objects
            .iter()
            .map(|object| gpu_kiln_spirv::index(object))
            .collect::<Result<Vec<_>, _>>()?;
        let own = indexes
            .iter()
            .map(|index| Object::from_bytes(index))
            .collect::<Result<Vec<_>, _>>()?;
        let libraries = libraries::open(self.link, self.dep_info)?;
        let objects: Vec<&Object<'_>> = own
            .iter()
            .chain(libraries.iter().flat_map(|library| &library.objects))
            .collect();
        let mut program = Program::new(&objects, self.lines)?;
        program.check_symbols(own.len())?;
        let names = program.entry_points().to_vec();
        if names.is_empty() {
            return Err(Error::new(ErrorKind::NoEntryPoints, "").into());
        }
        self.front_end.report(context, plan, prepared, shown)?;

        let is_merged =
            route::is_merged_for_hot_reload(&plan.settings, &context.options, names.len());
        // Reports need the lines, and a linked module has them as text.
        if is_merged && self.lines != Lines::Numbers {
            program = Program::new(&objects, Lines::Strip)?;
        }
        let mut all = (0..names.len()).collect::<Vec<usize>>();
        all.retain(|index| (self.link.wanted)(&names[*index]));
        if let Panics::DeferWithLines(wanted) = self.panics {
            all.retain(|index| wanted.contains(&names[*index]));
        }
        let mut jobs: Vec<Job> = if plan.settings.multimodule || is_merged {
            all.iter()
                .map(|index| Job::new(&mut program, vec![*index], &names[*index]))
                .collect::<Result<_, _>>()?
        } else {
            vec![Job::new(&mut program, all, &plan.package.name)?]
        };
        jobs.iter_mut().for_each(|job| job.treat(self.panics));
        context.emit(Event::Timing(
            "slicing",
            &plan.package.name,
            began.elapsed(),
        ));

        let arguments: Vec<String> = codegen_flag(&link_arguments(&plan.settings))
            .into_iter()
            .collect();
        let jobs: Vec<&Job> = jobs.iter().collect();
        let files_of = |outcomes: Vec<Outcome>| -> Result<Vec<LinkedFile>, Stop> {
            let mut files: Vec<LinkedFile> = outcomes
                .into_iter()
                .filter_map(|outcome| outcome.file)
                .collect();
            if is_merged {
                let modules: Vec<&[u8]> = files.iter().map(|file| &file.content[..]).collect();
                let content = context.timed("merging", &plan.package.name, || {
                    gpu_kiln_spirv::merge(&modules)
                })?;
                files = vec![LinkedFile {
                    name: plan.package.lib_name.clone(),
                    entry_points: names.clone(),
                    content,
                }];
            } else if plan.settings.multimodule {
                name_apart(&mut files);
            }
            Ok(files)
        };
        let outcomes = match on_unoptimised {
            Some(deliver) => {
                self.link_unoptimised_first(&program, &jobs, &arguments, &|outcomes| {
                    files_of(outcomes).into_iter().for_each(deliver);
                })?
            }
            None => self.link_all(&program, &jobs, &arguments, "slice")?,
        };
        self.report(&objects, &jobs, &outcomes, shown)?;
        Ok((files_of(outcomes)?, is_merged))
    }

    /// Like `link_all`. But if slow jobs leave cores idle, it links those a second time without
    /// optimising, and passes that result to `deliver` while the real links go on.
    fn link_unoptimised_first(
        &self,
        program: &Program<'_>,
        jobs: &[&Job],
        arguments: &[String],
        deliver: &dyn Fn(Vec<Outcome>),
    ) -> Result<Vec<Outcome>, Stop> {
        let is_slow: Vec<bool> = jobs
            .iter()
            .map(|job| job.slice.cost >= SLOW_COST && !self.is_cached(job, arguments))
            .collect();
        let [quick, slow] = [false, true].map(|wanted| {
            let picked = jobs
                .iter()
                .zip(&is_slow)
                .filter(|(_, is_slow)| **is_slow == wanted);
            picked.map(|(job, _)| *job).collect::<Vec<&Job>>()
        });
        let level = self
            .flags
            .iter()
            .rev()
            .find_map(|flag| flag.strip_prefix("-Copt-level="));
        if slow.is_empty()
            || slow.len() * 2 > self.link.context.jobs()
            || level.is_none_or(|level| level == "0")
        {
            return self.link_all(program, jobs, arguments, "slice");
        }
        let quick = self.link_all(program, &quick, arguments, "slice")?;
        std::thread::scope(|scope| {
            let optimised = scope.spawn(|| self.link_all(program, jobs, arguments, "slice"));
            let arguments = [arguments, &["-Copt-level=0".to_owned()]].concat();
            if let Ok(slow) = self.link_all(program, &slow, &arguments, "unoptimised") {
                let mut parts = [quick.into_iter(), slow.into_iter()];
                let all: Vec<Outcome> = is_slow
                    .iter()
                    .filter_map(|is_slow| parts[usize::from(*is_slow)].next())
                    .collect();
                if all.iter().all(|outcome| outcome.file.is_some()) && !optimised.is_finished() {
                    deliver(all);
                }
            }
            optimised
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Shows the diagnostics of all slices as a link of the whole crate would, and fails on an error.
    ///
    /// A slice may have no lines, and several may report the same code. So those that have anything
    /// to report are linked once more, together and with lines, but only as far as the linker's own
    /// checks. What SPIRV-Tools reports is taken from the slices.
    fn report(
        &self,
        objects: &[&Object<'_>],
        jobs: &[&Job],
        outcomes: &[Outcome],
        shown: &mut Vec<String>,
    ) -> Result<(), Stop> {
        let Link {
            context,
            plan,
            prepared,
            ..
        } = *self.link;
        let has_crashed = |outcome: &Outcome| {
            outcome.file.is_none()
                && (outcome.output.error_count() == 0 || outcome.output.status.code() != Some(1))
        };
        if outcomes.iter().any(has_crashed) {
            return Err(Stop::Unsupported(
                "the linker crashed on a slice".to_owned(),
            ));
        }
        let reporting = jobs
            .iter()
            .zip(outcomes)
            .filter(|(_, outcome)| !outcome.output.diagnostics.is_empty());
        let entry_points: Vec<usize> = reporting
            .flat_map(|(job, _)| job.entry_points.clone())
            .collect();
        if entry_points.is_empty() {
            return Ok(());
        }

        let mut program = Program::new(objects, Lines::Keep)?;
        let job = Job::new(&mut program, entry_points, &plan.package.name)?;
        let unoptimised = |more: Option<&str>| {
            let mut arguments = link_arguments(&plan.settings);
            arguments.retain(|argument| !argument.starts_with("--module-output"));
            arguments.extend(more.map(str::to_owned));
            // With these two flags, the backend does not run spirv-opt.
            let flags = ["-Copt-level=0".to_owned(), "-Cdebuginfo=2".to_owned()];
            Vec::from_iter(flags.into_iter().chain(codegen_flag(&arguments)))
        };
        let flags = unoptimised(Some("--no-spirv-val"));
        let Some(Outcome {
            output: mut all, ..
        }) = self
            .link_all(&program, &[&job], &flags, "diagnostics")?
            .pop()
        else {
            return Ok(());
        };
        if all.status.success() {
            let mut seen: BTreeSet<String> = all
                .diagnostics
                .iter()
                .map(|diagnostic| diagnostic.message.clone())
                .collect();
            // The line of an error is read from the refused module, so that is made again with lines.
            let mut refusals = BTreeSet::new();
            let mut refused = Vec::new();
            for (job, outcome) in jobs.iter().zip(outcomes) {
                let message = outcome.output.diagnostics.last().map(|last| &last.message);
                if outcome.file.is_none() && refusals.insert(message) {
                    refused.push(Job::new(
                        &mut program,
                        job.entry_points.clone(),
                        &plan.package.name,
                    )?);
                }
            }
            let flags = unoptimised(None);
            let refused = self.link_all(&program, &Vec::from_iter(&refused), &flags, "refused")?;
            let is_reproduced = refused.iter().all(|outcome| outcome.file.is_none());
            let kept = outcomes
                .iter()
                .filter(|outcome| outcome.file.is_some() || !is_reproduced);
            for Outcome { output, .. } in refused.iter().chain(kept) {
                let new = output
                    .diagnostics
                    .iter()
                    .filter(|diagnostic| seen.insert(diagnostic.message.clone()));
                all.diagnostics.extend(new.cloned());
                all.stderr += &output.stderr;
                all.status = if output.status.success() {
                    all.status
                } else {
                    output.status
                };
            }
        }
        all.objects = self.objects.to_vec();
        Ok(all.report(context, plan, prepared, shown)?)
    }
}

/// Renames and sorts the files of separate links as the backend does those of one. A name that is
/// taken gets the index of its entry point.
fn name_apart(files: &mut [LinkedFile]) {
    let mut taken = BTreeSet::new();
    for (index, file) in files.iter_mut().enumerate() {
        let mut suffix = index.to_string();
        while !taken.insert(file.name.clone()) {
            file.name = format!(
                "{}.{}",
                file.name,
                std::mem::replace(&mut suffix, "next".to_owned())
            );
        }
    }
    files.sort_by_cached_key(|file| format!("{}.spv", file.name));
}
