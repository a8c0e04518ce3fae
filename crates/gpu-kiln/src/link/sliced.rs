//! Links a crate by slices: each module from only the code that its entry points reach.
//!
//! A slice that was linked before comes from the cache, and the others are linked in parallel.
//!
//! Invariant: the bytes do not depend on the cache or on `-j`. The cache's key covers the linker's
//! whole input, and two slices never share a link.

use super::assemble::Link;
use super::collect::{BackendOutput, LinkedFile};
use super::stub::StubLinker;
use super::{libraries, route, schedule};
use crate::compile::flags::{codegen_flag, link_arguments};
use crate::compile::replay::RustcOutput;
use crate::fingerprint::dep_info::DepInfo;
use crate::util::{Error, ErrorKind, Event, Result, files, hash};
use cargo_metadata::diagnostic::Diagnostic;
use gpu_kiln_spirv::{Lines, Object, Program, Slice};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A link's expected memory: this much for rustc, and this much for each word of a slice's `cost`.
const BASE_BYTES: u64 = 128 << 20;
const BYTES_PER_WORD: u64 = 200;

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
    /// The linker's flags of the recorded call.
    pub flags: &'a [String],
    /// What the crate's compile read and printed, and the objects that it wrote.
    pub dep_info: &'a DepInfo,
    pub front_end: &'a RustcOutput,
    pub objects: &'a [Vec<u8>],
}

/// One slice to link.
struct Job {
    /// The indices of its entry points.
    entry_points: Vec<usize>,
    /// What the user is told that it is.
    label: String,
    slice: Slice,
}

/// The outcome of one link. A failed one has no file.
struct Outcome {
    file: Option<LinkedFile>,
    output: RustcOutput,
}

impl SlicedLink<'_> {
    /// Returns the modules' files, and whether they were merged. It adds the warnings to `shown`.
    pub(super) fn run(&self, shown: &mut Vec<String>) -> Result<(Vec<LinkedFile>, bool), Stop> {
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
        if is_merged {
            program = Program::new(&objects, Lines::Strip)?;
        }
        let all = (0..names.len()).collect::<Vec<usize>>();
        let jobs = if plan.settings.multimodule || is_merged {
            all.iter()
                .map(|index| Job::new(&mut program, vec![*index], &names[*index]))
                .collect::<Result<_, _>>()?
        } else {
            vec![Job::new(&mut program, all, &plan.package.name)?]
        };
        context.emit(Event::Timing(
            "slicing",
            &plan.package.name,
            began.elapsed(),
        ));

        let arguments: Vec<String> = codegen_flag(&link_arguments(&plan.settings))
            .into_iter()
            .collect();
        let outcomes = self.link_all(&program, &jobs, &arguments, "slice")?;
        self.report(&objects, &jobs, &outcomes, shown)?;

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
                entry_points: names,
                content,
            }];
        } else if plan.settings.multimodule {
            name_apart(&mut files);
        }
        Ok((files, is_merged))
    }

    /// Gets the outcome of each job, from the cache or by linking it with `arguments`.
    fn link_all(
        &self,
        program: &Program<'_>,
        jobs: &[Job],
        arguments: &[String],
        kind: &str,
    ) -> Result<Vec<Outcome>, Stop> {
        let Link {
            context,
            plan,
            prepared,
            state,
            cache,
            ..
        } = self.link;
        let settings = (
            kind,
            self.flags,
            arguments,
            &prepared.built_with,
            plan.lib_name(),
            plan.settings.strips_debug_info(),
        );
        let settings = hash::key(&settings);
        let key = |job: &Job| (&settings, hash::hex(&job.slice.digest));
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
            let scratch = state.dir.join(kind);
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
                let (job, dir) = (&jobs[missing[position]], scratch.join(position.to_string()));
                context.emit(Event::Detail(
                    "Linking",
                    &format!("{}, expected to take {} MiB", job.label, job.memory() >> 20),
                ));
                let link =
                    || self.link_one(&linker, &program.assemble(&job.slice), arguments, &dir);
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

    /// Shows the diagnostics of all slices as a link of the whole crate would, and fails on an error.
    ///
    /// A slice may have no lines, and several may report the same code. So those that have anything
    /// to report are linked once more, together and with lines, but only as far as the linker's own
    /// checks. What SPIRV-Tools reports has no lines anyway, and is taken from the slices.
    fn report(
        &self,
        objects: &[&Object<'_>],
        jobs: &[Job],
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
        let mut arguments = link_arguments(&plan.settings);
        arguments.retain(|argument| !argument.starts_with("--module-output"));
        arguments.push("--no-spirv-val".to_owned());
        // With these two flags, the backend does not run spirv-opt.
        let flags = ["-Copt-level=0".to_owned(), "-Cdebuginfo=2".to_owned()];
        let flags: Vec<String> = flags.into_iter().chain(codegen_flag(&arguments)).collect();
        let Some(Outcome {
            output: mut all, ..
        }) = self
            .link_all(&program, &[job], &flags, "diagnostics")?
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
            for Outcome { output, .. } in outcomes {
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
        Ok(all.report(context, plan, prepared, shown)?)
    }
}

impl Job {
    fn new(program: &mut Program<'_>, entry_points: Vec<usize>, label: &str) -> Result<Self, Stop> {
        let slice = program.slice(entry_points.iter().copied())?;
        Ok(Self {
            entry_points,
            label: label.to_owned(),
            slice,
        })
    }

    fn memory(&self) -> u64 {
        self.slice
            .cost
            .saturating_mul(BYTES_PER_WORD)
            .saturating_add(BASE_BYTES)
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
