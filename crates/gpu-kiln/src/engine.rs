//! The entry point that the CLI, build scripts and hot reload share.

use crate::cache::Cache;
use crate::prebuilt::{self, Lookup};
use crate::settings::Mode;
use crate::{
    Error, ErrorKind, Event, Plan, Request, Result, Shaders, compile, env, files, resolve,
};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Carries out a [`Request`]. It never prints, prompts or exits by itself.
#[derive(Clone)]
pub struct Engine {
    pub(crate) request: Arc<Request>,
    pub(crate) cache: Cache,
    sink: Arc<dyn Fn(Event<'_>) + Send + Sync>,
    prompt: Option<Arc<Prompt>>,
    pub(crate) cancelled: Arc<AtomicBool>,
    pub(crate) host_cargo: Arc<OnceLock<PathBuf>>,
    /// Held while installing, so that parallel builds ask and report once. It lists the backends
    /// that `rebuild-codegen` has already rebuilt.
    pub(crate) installing: Arc<Mutex<Vec<String>>>,
}

type Prompt = dyn Fn(&str) -> bool + Send + Sync;

/// What [`Engine::provide`] came to.
pub(crate) enum Provided {
    Shaders(Box<Shaders>),
    /// No shaders, and no failure. A change to one of these could make a bundle match.
    Nothing(crate::Inputs),
}

impl Engine {
    /// An engine that reports nothing and installs no toolchain unless a setting allows it.
    pub fn new(mut request: Request) -> Result<Self> {
        request.dir = dunce::canonicalize(files::absolute(&std::env::current_dir()?, &request.dir))
            .map_err(|error| {
                Error::new(
                    ErrorKind::Resolve,
                    format!(
                        "cannot open the folder `{}`: {error}",
                        request.dir.display()
                    ),
                )
            })?;
        let variable = |name: &str| lookup(&request, name).filter(|value| !value.is_empty());
        let offline = variable(env::CARGO_NET_OFFLINE).as_deref() == Some("true");
        let no_fast_path = variable(env::GPU_KILN_NO_FAST_PATH).is_some();
        let cache_dir = request
            .cache_dir
            .clone()
            .or_else(|| variable(env::GPU_KILN_CACHE_DIR).map(PathBuf::from));
        let target_dir = (request.target_dir.clone()).or_else(|| {
            variable(env::CARGO_TARGET_DIR)
                .or_else(|| variable(env::CARGO_BUILD_TARGET_DIR))
                .map(PathBuf::from)
        });
        let cache = Cache::at(
            cache_dir.map(|dir| files::absolute(&request.dir, dir)),
            &variable,
        );

        request.offline |= offline;
        request.no_fast_path |= no_fast_path;
        request.target_dir = target_dir.map(|dir| files::absolute(&request.dir, dir));
        request.manifest_path = request
            .manifest_path
            .take()
            .map(|path| files::absolute(&request.dir, path));
        let paths = [
            Some(request.dir.as_path()),
            Some(cache.root()),
            request.target_dir.as_deref(),
            request.manifest_path.as_deref(),
        ];
        if let Some(path) = paths
            .into_iter()
            .flatten()
            .find(|path| path.to_str().is_none())
        {
            let message = format!(
                "the path `{}` is not valid Unicode, which cargo requires",
                path.display()
            );
            return Err(Error::new(ErrorKind::Settings, message));
        }
        Ok(Self {
            request: Arc::new(request),
            cache,
            sink: Arc::new(|_| {}),
            prompt: None,
            cancelled: Arc::default(),
            host_cargo: Arc::default(),
            installing: Arc::default(),
        })
    }

    /// Sends every report to `sink`, possibly from several threads.
    #[must_use]
    pub fn on_event(mut self, sink: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        self.sink = Arc::new(sink);
        self
    }

    /// Lets `ask` decide whether a toolchain may be installed. It gets the question to put.
    #[must_use]
    pub fn on_prompt(mut self, ask: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        self.prompt = Some(Arc::new(ask));
        self
    }

    pub(crate) fn without_prompt(mut self) -> Self {
        self.prompt = None;
        self
    }

    /// The cache's folder.
    pub fn cache_dir(&self) -> &Path {
        self.cache.root()
    }

    /// Finds the requested shader packages, each with its `spirv-std` and settings. There is at
    /// least one. It installs nothing.
    pub fn resolve(&self) -> Result<Vec<Plan>> {
        resolve::plans(self)
    }

    /// Gets the plan's shaders as its `mode` says: from a bundle, or by compiling.
    ///
    /// `None` means that there are rightly none: the mode is `skip`, the shaders are `optional`
    /// and no compiler is available, or a whole workspace was requested and this member has no
    /// entry point.
    pub fn build(&self, plan: &Plan) -> Result<Option<Shaders>> {
        Ok(match self.provide(plan)? {
            Provided::Shaders(shaders) => Some(*shaders),
            Provided::Nothing(_) => None,
        })
    }

    /// Builds several plans at once, and hands each result to `finished` as it comes. When that
    /// returns `false`, no further plan is started.
    pub fn build_each(
        &self,
        plans: &[Plan],
        finished: impl FnMut(&Plan, Result<Option<Shaders>>) -> bool + Send,
    ) {
        let next = AtomicUsize::new(0);
        let finished = Mutex::new(finished);
        let work = || {
            while let Some(plan) = plans.get(next.fetch_add(1, Ordering::SeqCst)) {
                let result = self.build(plan);
                if !finished.lock().unwrap_or_else(PoisonError::into_inner)(plan, result) {
                    next.store(plans.len(), Ordering::SeqCst);
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.jobs().min(plans.len()) {
                scope.spawn(work);
            }
            work();
        });
    }

    /// Compiles the plan, whatever its `mode` is.
    pub fn compile(&self, plan: &Plan) -> Result<Shaders> {
        compile::shaders(self, plan)
    }

    pub(crate) fn provide(&self, plan: &Plan) -> Result<Provided> {
        let settings = &plan.settings.prebuilt;
        let name = plan.package_name();
        let (mut reasons, mut watch) = (Vec::new(), crate::Inputs::default());
        match settings.mode {
            Mode::Skip => return Ok(Provided::Nothing(watch)),
            Mode::Compile => {}
            Mode::Auto if settings.store.is_empty() => {}
            Mode::Auto | Mode::Prebuilt => match prebuilt::find(self, plan)? {
                Lookup::Found(shaders) => return Ok(Provided::Shaders(shaders)),
                Lookup::Missing {
                    reasons: why,
                    watch: inputs,
                } => (reasons, watch) = (why, inputs),
            },
        }
        let reasons: String = reasons
            .iter()
            .map(|reason| format!("\n  - {reason}"))
            .collect();
        let no_bundle = format!("no prebuilt bundle matches `{name}`{reasons}");

        let result = if settings.mode == Mode::Prebuilt {
            Err(Error::new(ErrorKind::Prebuilt, &no_bundle)
                .with_help("publish a bundle of this source with `cargo gpu publish`, or allow compiling with mode `auto`"))
        } else {
            if !reasons.is_empty() {
                self.emit(Event::Status("Note", &no_bundle));
            }
            self.compile(plan)
        };
        match result {
            Ok(shaders) => Ok(Provided::Shaders(Box::new(shaders))),
            Err(error) => match error.kind() {
                ErrorKind::NoEntryPoints if !plan.is_required => Ok(Provided::Nothing(watch)),
                kind @ (ErrorKind::Toolchain | ErrorKind::Backend | ErrorKind::Prebuilt) => {
                    let is_second_cause = kind != ErrorKind::Prebuilt && !reasons.is_empty();
                    let error = if is_second_cause {
                        error.context(kind, format!("{no_bundle}\nand it cannot be compiled"))
                    } else {
                        error
                    };
                    if !settings.optional {
                        return Err(error);
                    }
                    self.emit(Event::Warning(&format!(
                        "building without the optional shaders of `{name}`: {error:?}"
                    )));
                    Ok(Provided::Nothing(watch))
                }
                _ => Err(error),
            },
        }
    }

    pub(crate) fn emit(&self, event: Event<'_>) {
        (self.sink)(event);
    }

    /// The user's answer, or `None` if there is nobody to ask.
    pub(crate) fn ask(&self, question: &str) -> Option<bool> {
        self.prompt.as_ref().map(|ask| ask(question))
    }

    pub(crate) fn can_ask(&self) -> bool {
        self.prompt.is_some()
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.cancelled.load(Ordering::SeqCst) {
            return Err(Error::new(ErrorKind::Cancelled, "the build was cancelled"));
        }
        Ok(())
    }

    /// An environment variable. Read none in any other way: a saved request overrides some.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        lookup(&self.request, name)
    }

    /// The folder named by the variable `name`, or else `default` in the user's home.
    pub(crate) fn home_of(&self, name: &str, default: &str) -> PathBuf {
        match self.variable(name).filter(|dir| !dir.is_empty()) {
            Some(dir) => files::absolute(&self.request.dir, dir),
            None => std::env::home_dir().unwrap_or_default().join(default),
        }
    }

    pub(crate) fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        match self.request.jobs {
            Some(jobs) if jobs > 0 => jobs.unsigned_abs() as usize,
            Some(fewer) => cores.saturating_sub(fewer.unsigned_abs() as usize).max(1),
            None => cores,
        }
    }
}

fn lookup(request: &Request, name: &str) -> Option<String> {
    match request.variables.get(name) {
        Some(value) => value.clone(),
        None => std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()),
    }
}
