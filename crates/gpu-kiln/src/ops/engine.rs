//! The entry point that the CLI, build scripts and hot reload share.

use super::build_script::OuterCargo;
use crate::compile::Compiler;
use crate::config::Request;
use crate::resolve::{self, Plan};
use crate::util::{Context, Error, ErrorKind, Event, Result, Variables, disk, env, files};
use crate::{cache, toolchain};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Carries out a [`Request`]. It never prints, prompts or exits by itself.
///
/// ```no_run
/// let engine = gpu_kiln::Engine::new(gpu_kiln::Request::new("shader"))?;
/// for plan in engine.resolve()? {
///     let outputs = engine.write_outputs(&plan, &engine.compile(&plan)?)?;
///     println!("{} gave {:?}", plan.name(), outputs.modules);
/// }
/// # Ok::<(), gpu_kiln::Error>(())
/// ```
#[derive(Clone)]
pub struct Engine {
    /// The request, with absolute paths and with what variables add to it.
    pub(super) request: Arc<Request>,
    pub(super) context: Context,
}

impl Engine {
    /// An engine that reports nothing and installs no toolchain unless a setting allows it.
    pub fn new(mut request: Request) -> Result<Self> {
        let dir = dunce::canonicalize(files::absolute(&std::env::current_dir()?, &request.dir))
            .map_err(|error| {
                let message = format!(
                    "cannot open the folder `{}`: {error}",
                    request.dir.display()
                );
                Error::new(ErrorKind::Resolve, message).with_source(error)
            })?;
        let variables = Variables(request.variables.clone());
        let variable = |name: &str| variables.get(name).filter(|value| !value.is_empty());
        let path = |given: Option<PathBuf>, names: &[&str]| {
            let from_variable = names.iter().find_map(|name| variable(name));
            given
                .or(from_variable.map(PathBuf::from))
                .map(|path| files::absolute(&dir, path))
        };
        let cache_dir = path(request.cache_dir.clone(), &[env::GPU_KILN_CACHE_DIR])
            .unwrap_or_else(|| cache::default_dir(&variables));
        // A build script may run in a downloaded package, and that is not where a relative variable starts.
        let names = [env::CARGO_TARGET_DIR, env::CARGO_BUILD_TARGET_DIR];
        let named = names.into_iter().find_map(variable);
        let outer = OuterCargo::find()
            .filter(|_| named.is_none_or(|dir| Path::new(&dir).is_relative()))
            .map(|outer| outer.target_dir());
        request.target_dir = path(request.target_dir.or(outer), &names);
        request.manifest_path = path(request.manifest_path, &[]);
        request.offline |= variable(env::CARGO_NET_OFFLINE).as_deref() == Some("true");
        request.no_fast_path |= variable(env::GPU_KILN_NO_FAST_PATH).is_some();
        request.dir.clone_from(&dir);

        let paths = [&dir, &cache_dir]
            .into_iter()
            .chain(&request.target_dir)
            .chain(&request.manifest_path);
        if let Some(path) = paths.into_iter().find(|path| path.to_str().is_none()) {
            let message = format!(
                "the path `{}` is not valid Unicode, which cargo requires",
                path.display()
            );
            return Err(Error::new(ErrorKind::Settings, message));
        }

        let request = Arc::new(request);
        let mut context = Context::new(dir, cache_dir);
        context.variables = variables;
        context.options = request.options();
        context.fallback_cargo = Arc::new({
            let request = Arc::clone(&request);
            move |context| toolchain::any_cargo(context, &request)
        });
        Ok(Self { request, context })
    }

    /// Sends every report to `sink`, possibly from several threads.
    #[must_use]
    pub fn on_event(mut self, sink: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.context.sink = Arc::new(sink);
        self
    }

    /// Lets `ask` decide whether a toolchain may be installed. It gets the question to put.
    #[must_use]
    pub fn on_prompt(mut self, ask: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.context.prompt = Some(Arc::new(ask));
        self
    }

    /// The cache's folder.
    pub fn cache_dir(&self) -> &Path {
        &self.context.cache_dir
    }

    /// Finds the requested shader packages, each with its `spirv-std` and settings. There is at
    /// least one. It installs nothing.
    pub fn resolve(&self) -> Result<Vec<Plan>> {
        resolve::plans(&self.context, &self.request).map_err(|error| disk::explain(error, &[]))
    }

    /// Gets the plan's toolchain and backend, installing and building what is missing.
    pub fn install(&self, plan: &Plan) -> Result<Compiler> {
        Compiler::install(&self.context, plan, &[])
            .map_err(|error| self.explain_full_disk(plan, error))
    }

    /// Names a full disk as the cause of `error`, if a folder that the plan writes to is on one.
    pub(super) fn explain_full_disk(&self, plan: &Plan, error: Error) -> Error {
        disk::explain(
            error,
            &[&plan.build_dir(), self.cache_dir(), &std::env::temp_dir()],
        )
    }
}
