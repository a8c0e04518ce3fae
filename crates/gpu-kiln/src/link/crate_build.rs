//! What the steps of one crate's build share.

use super::cache::LinkCache;
use crate::compile::prepare::Prepared;
use crate::compile::{Messages, StateDir};
use crate::fingerprint::dep_info::DepInfo;
use crate::fingerprint::{InputSet, Inputs};
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Result, files};
use gpu_kiln_interface::Stage;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Gets the stage and name of each entry point, and returns the indices of those to link.
pub type Choose<'a> = &'a (dyn Fn(&[(Stage, String)]) -> Vec<usize> + Sync);

/// One build of one shader crate, from its recorded rustc call.
pub(crate) struct CrateBuild<'a> {
    pub(super) context: &'a Context,
    pub(super) plan: &'a Plan,
    pub(super) prepared: &'a Prepared,
    pub messages: Messages<'a>,
    /// A crate that is linked whole gets all its entry points, whatever this chooses.
    pub choose: Choose<'a>,
    /// Whether only `cargo gpu` runs the modules, whose wgpu takes a compare-exchange in SPIR-V.
    pub is_for_own_wgpu: bool,
    /// Whether each module gets a [`Trace`](super::Trace).
    pub traces: bool,
    /// Holds the folder of each rustc call, until the next build.
    pub(super) scratch: PathBuf,
    /// The cache in the target directory.
    pub(super) cache: LinkCache,
    /// The cache of all projects, for the indexes of the libraries that they share, and the empty crate.
    pub(super) shared_cache: LinkCache,
    pub(super) state: &'a StateDir,
    own_inputs: OnceLock<InputSet>,
}

impl<'a> CrateBuild<'a> {
    pub(crate) fn new(
        context: &'a Context,
        plan: &'a Plan,
        prepared: &'a Prepared,
        state: &'a StateDir,
    ) -> Result<Self> {
        let scratch = state.dir.join("tmp");
        files::remove(&scratch)?;
        fs_err::create_dir_all(&scratch)?;
        let cache = |dir| match context.options.no_fast_path {
            true => LinkCache::new(scratch.join("cache")),
            false => LinkCache::new(dir),
        };
        Ok(Self {
            context,
            plan,
            prepared,
            messages: Messages::new(context, plan, prepared),
            choose: &|all| Vec::from_iter(0..all.len()),
            is_for_own_wgpu: false,
            traces: false,
            cache: cache(prepared.ignored.generated.join("slices")),
            shared_cache: cache(prepared.shared_dir.join("indexes")),
            state,
            scratch,
            own_inputs: OnceLock::new(),
        })
    }

    /// Runs one phase of the build, and reports its time.
    pub(super) fn timed<T>(&self, phase: &str, work: impl FnOnce() -> T) -> T {
        self.context.timed(phase, &self.plan.package.name, work)
    }

    /// Notes what the recorded call read when it wrote to `out_dir`. rustc lists that before it
    /// generates code, so a failed compile often has the list too.
    pub(super) fn read_dep_info(&self, out_dir: &Path) -> DepInfo {
        let dep_info = DepInfo::read_in(out_dir);
        self.inputs_from(dep_info.clone());
        dep_info.unwrap_or_default()
    }

    fn inputs_from(&self, dep_info: Option<DepInfo>) -> &InputSet {
        (self.own_inputs)
            .get_or_init(|| self.prepared.call_inputs(self.context, self.plan, dep_info))
    }

    /// What the crate's own compile read.
    pub(crate) fn own_inputs(&self) -> &InputSet {
        self.inputs_from(None)
    }

    /// What the crate and its dependencies read.
    pub(crate) fn inputs(&self) -> Inputs {
        (self.prepared).inputs_with(self.context, self.plan, self.own_inputs())
    }
}

/// Why a link by slices did not finish.
pub(super) enum Stop {
    /// We cannot read the crate's objects, so the backend must link it whole.
    Unreadable(gpu_kiln_spirv::Error),
    Failed(Error),
}

impl Stop {
    /// For a link that has no whole link to fall back on.
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Unreadable(error) => Error::new(ErrorKind::Compile, error.to_string()),
            Self::Failed(error) => error,
        }
    }
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
