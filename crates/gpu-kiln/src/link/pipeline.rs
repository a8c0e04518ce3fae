//! The steps from the recorded rustc call to [`Shaders`].
//!
//! ```text
//! rustc, not linking ─► slices ─► passes ─► the backend's link ─► passes ─► SPIR-V ─► WGSL
//! ```
//!
//! Invariant: a module depends on its source, settings and compiler, and on nothing else.
//! `gpu_kiln_spirv::Passes` lists the passes.

use super::crate_build::{CrateBuild, Stop};
use super::derive::Linked;
use super::description::Link;
use super::linker::{self, Input};
use super::shaders::Shaders;
use super::slices::{Slicer, files_of};
use super::trace::{self, Trace};
use super::{arrays, collect, libraries, messages, unoptimised};
use crate::compile::{LastCrate, Messages};
use crate::config::settings::DebugInfo;
use crate::util::{Context, Error, ErrorKind, Event, Result};
use gpu_kiln_spirv::{Lines, Object};
use std::collections::BTreeSet;

/// With fewer entry points, one module links about as quickly as one of them.
const MERGED_FROM: usize = 8;

/// The cache's key for the note that the backend's objects cannot be read.
const UNKNOWN_BACKEND: &str = "unknown backend";

/// Gets valid shaders sooner than the build's result, if spirv-opt is slow.
pub(crate) type OnUnoptimised<'a> = Option<&'a dyn Fn(Shaders)>;

/// The result of [`build`].
pub(crate) struct Built {
    pub shaders: Shaders,
    /// The crate's own unlinked modules.
    pub objects: Vec<Vec<u8>>,
    /// One for each module, if the build asks for them and the crate is linked by slices.
    pub traces: Vec<Trace>,
}

/// Compiles the crate, and makes its shaders.
pub(crate) fn build(build: &CrateBuild<'_>, on_unoptimised: OnUnoptimised<'_>) -> Result<Built> {
    let link = Link::of(build);
    if !link.takes_slices() {
        return whole(build, &link, "the backend is older than 0.10");
    }
    let reason = match build.cache.get::<()>(&UNKNOWN_BACKEND) {
        Some(_) => gpu_kiln_spirv::Error::UnknownBackend,
        None => match by_slices(build, &link, on_unoptimised) {
            Ok(built) => return Ok(built),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Unreadable(reason)) => reason,
        },
    };
    if reason == gpu_kiln_spirv::Error::UnknownBackend {
        build.cache.put(&UNKNOWN_BACKEND, &(), b"")?;
    }
    whole(build, &link, &reason.to_string())
}

fn by_slices(
    build: &CrateBuild<'_>,
    link: &Link,
    on_unoptimised: OnUnoptimised<'_>,
) -> Result<Built, Stop> {
    let out_dir = build.scratch.join("out");
    let flags = [link.added_flags(), vec!["-Zno-link".to_owned()]].concat();
    let last_crate = LastCrate::new(build.context, build.prepared, build.state);
    let compile = |context: &Context| last_crate.compile(context, &flags, &out_dir);
    let output = build.timed("compiling", || arrays::watch(build, compile));
    let (dep_info, output) = (build.read_dep_info(&out_dir), output?);
    if !output.status.success() {
        output.report(&build.messages)?;
    }
    let objects = collect::objects(&out_dir)?;

    let attempt = || {
        let began = std::time::Instant::now();
        let indexes = objects.iter().map(|object| gpu_kiln_spirv::index(object));
        let indexes: Vec<Vec<u8>> = indexes
            .collect::<Result<_, _>>()
            .map_err(Stop::Unreadable)?;
        let own = indexes.iter().map(|index| Object::from_bytes(index));
        let own: Vec<Object<'_>> = own.collect::<Result<_, _>>().map_err(Stop::Unreadable)?;
        let libraries = libraries::open(build, &dep_info)?;
        let all = Vec::from_iter(
            own.iter()
                .chain(libraries.iter().flat_map(|it| &it.objects)),
        );
        let slicer = Slicer::new(build, &all, own.len()).map_err(Stop::Unreadable)?;
        (build.context).emit(Event::Timing(
            "slicing",
            &build.plan.package.name,
            began.elapsed(),
        ));
        if slicer.names.is_empty() {
            return Err(Error::new(ErrorKind::NoEntryPoints, "").into());
        }
        output.report(&build.messages)?;
        link_slices(&slicer, link, &objects, on_unoptimised)
    };
    let (shaders, traces) = match attempt() {
        Err(Stop::Unreadable(gpu_kiln_spirv::Error::DamagedIndex)) => {
            libraries::forget(build, &dep_info);
            attempt()?
        }
        other => other?,
    };
    Ok(Built {
        shaders,
        objects,
        traces,
    })
}

fn link_slices(
    slicer: &Slicer<'_>,
    link: &Link,
    objects: &[Vec<u8>],
    on_unoptimised: OnUnoptimised<'_>,
) -> Result<(Shaders, Vec<Trace>), Stop> {
    let build = slicer.build;
    let is_merged = is_merged(slicer, link);
    let link = &if is_merged {
        link.for_merging()
    } else {
        link.clone()
    };
    let mut groups = slicer.chosen();
    if !build.plan.settings.multimodule {
        check_distinct(slicer, &groups.concat())?;
        if !is_merged {
            groups = vec![groups.concat()];
        }
    }
    let linked = Linked {
        build,
        link,
        objects,
        slicer: Some(slicer),
        groups: &groups,
        is_merged,
    };
    let outcomes = match on_unoptimised {
        None => slicer.link(link, &groups)?,
        Some(deliver) => unoptimised::link_first(slicer, link, &groups, |outcomes| {
            // Any error is reported for the optimised modules, if it holds for them too.
            let silent = build.context.silent();
            let messages = Messages::new(&silent, build.plan, build.prepared);
            if let Ok(shaders) = linked.shaders(&files_of(outcomes), &messages) {
                deliver(shaders);
            }
        })?,
    };
    let mut output = messages::of_all(slicer, link, &groups, &outcomes)?;
    if !output.status.success() {
        output.objects = objects.to_vec();
    }
    output.report(&build.messages)?;
    let shaders = linked.shaders(&files_of(outcomes), &build.messages)?;
    let traces = (build.traces).then(|| trace::of(slicer, link, &groups, &shaders.modules));
    Ok((shaders, traces.transpose()?.unwrap_or_default()))
}

/// Has the backend link the crate whole, because we cannot read its objects for `reason`. That also
/// words the error for a symbol that is undefined or defined twice.
fn whole(build: &CrateBuild<'_>, link: &Link, reason: &str) -> Result<Built> {
    let package = &build.plan.package.name;
    let reason = format!("`{package}` is linked whole: {reason}");
    build.context.emit(Event::Detail("Unsliced", &reason));
    let run = || linker::run(build, link, Input::WholeCrate);
    let outcome = build
        .timed("compiling and linking", run)
        .map_err(Stop::into_error)?;
    outcome.output.report(&build.messages)?;
    if link.checks_overflow() {
        let message = format!("overflow checks would be wrong, because {reason}");
        return Err(Error::new(ErrorKind::Compile, message).with_help(format!(
            "set `overflow-checks = false` in the profile of `{package}`"
        )));
    }
    let linked = Linked {
        build,
        link,
        objects: &outcome.output.objects,
        slicer: None,
        groups: &[],
        is_merged: false,
    };
    Ok(Built {
        shaders: linked.shaders(&outcome.files, &build.messages)?,
        objects: outcome.output.objects,
        traces: Vec::new(),
    })
}

/// Refuses two entry points of one stage and name in a module. The backend's linker would silently
/// keep one of them.
fn check_distinct(slicer: &Slicer<'_>, entry_points: &[usize]) -> Result<()> {
    let mut seen = BTreeSet::new();
    let mut all = (entry_points.iter()).map(|it| (slicer.stages[*it], &slicer.names[*it]));
    let Some((stage, name)) = all.find(|it| !seen.insert(*it)) else {
        return Ok(());
    };
    let message =
        format!("two {stage} entry points are called `{name}`, and a module can have one");
    Err(Error::new(ErrorKind::Compile, message)
        .with_help("rename one of them, or give it another `entry_point_name`"))
}

/// Whether a single module is merged from entry points that are linked apart, so that
/// an edit links only its own.
fn is_merged(slicer: &Slicer<'_>, link: &Link) -> bool {
    let settings = &slicer.build.plan.settings;
    slicer.names.len() >= MERGED_FROM
        && !settings.multimodule
        && settings.spirv_metadata == DebugInfo::None
        && link.lines != Lines::Keep
}
