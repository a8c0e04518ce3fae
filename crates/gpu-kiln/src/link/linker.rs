//! Links, with the passes before and after.

use super::collect::{self, LinkedFile};
use super::crate_build::{CrateBuild, Stop};
use super::description::Link;
use super::stub;
use crate::compile::replay::{self, RustcOutput};
use crate::util::{Error, ErrorKind};
use gpu_kiln_spirv::{Passes, Stage, Strip};
use std::borrow::Cow;

/// The code to link.
#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Slice(&'a [u8]),
    /// The recorded call compiles the crate and links it, so no pass runs before the link.
    WholeCrate,
}

/// The outcome of one link. A failed one has no files.
#[derive(Default)]
pub(super) struct Outcome {
    pub files: Vec<LinkedFile>,
    pub output: RustcOutput,
}

/// Has the backend link `input`, in a temporary folder of its own.
pub(super) fn run(build: &CrateBuild<'_>, link: &Link, input: Input<'_>) -> Result<Outcome, Stop> {
    let mut dir = (tempfile::Builder::new().prefix("")).tempdir_in(&build.scratch)?;
    let output = match input {
        Input::Slice(slice) => {
            let slice = before_link(build, link, slice).map_err(Stop::Unreadable)?;
            stub::link(build, link, &slice, dir.path())?
        }
        Input::WholeCrate => {
            let flags = link.added_flags();
            let output = replay::run(build.context, &build.prepared.call, &flags, dir.path())?;
            build.read_dep_info(dir.path());
            let objects = collect::objects(dir.path())?;
            RustcOutput { objects, ..output }
        }
    };
    // A diagnostic may name a file in the folder.
    dir.disable_cleanup(!output.diagnostics.is_empty());
    let mut files = Vec::new();
    if output.status.success() {
        files = collect::modules(dir.path(), &link.crate_name)?;
    }
    let passes = Passes {
        is_uncorrected: matches!(input, Input::WholeCrate),
        ..link.passes.clone()
    };
    for file in &mut files {
        match passes.run(Stage::AfterLink, &file.content) {
            Ok(Cow::Owned(content)) => file.content = content,
            Err(error) if link.passes.strip != Strip::Nothing => {
                let message = format!("could not strip the debug information: {error}");
                return Err(Error::new(ErrorKind::Compile, message).into());
            }
            // A module with an instruction that we do not know keeps the backend's ids.
            _ => {}
        }
    }
    Ok(Outcome { files, output })
}

fn before_link<'s>(
    build: &CrateBuild<'_>,
    link: &Link,
    slice: &'s [u8],
) -> Result<Cow<'s, [u8]>, gpu_kiln_spirv::Error> {
    let mut passes = link.passes.clone();
    if link.marks_lines || link.marks_origins {
        let strings = gpu_kiln_spirv::strings(slice)?.into_iter();
        let files = Some(strings.filter(|it| is_users_file(build, it)).collect());
        passes.marked_files = files.clone().filter(|_| link.marks_lines);
        passes.origin_files = files.filter(|_| link.marks_origins);
    }
    passes.run(Stage::BeforeLink, slice)
}

fn is_users_file(build: &CrateBuild<'_>, file: &str) -> bool {
    let (plan, path) = (build.plan, build.prepared.call.dir.join(file));
    let mut downloaded = (plan.dependencies.iter()).filter(|it| it.id != plan.package.id);
    (path.starts_with(&plan.workspace_root) || path.starts_with(&plan.package.dir))
        && !downloaded.any(|package| path.starts_with(&package.dir))
        && path.is_file()
}
