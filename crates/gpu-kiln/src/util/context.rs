//! The surroundings of an operation: its folder, variables, events and cancellation.

use super::{Error, ErrorKind, Event, Result, files};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// What nearly every function of the engine receives. Clones share their cancellation.
#[derive(Clone)]
pub(crate) struct Context {
    /// The absolute folder that relative paths start from.
    pub dir: PathBuf,
    pub cache_dir: PathBuf,
    pub variables: Variables,
    pub options: Options,
    /// Receives every event, possibly from several threads.
    pub sink: Arc<dyn Fn(Event<'_>) + Send + Sync>,
    /// Asks the user a yes-or-no question.
    pub prompt: Option<Arc<Prompt>>,
    /// The cargo that resolves manifests, once it has been found.
    pub host_cargo: Arc<OnceLock<PathBuf>>,
    /// Finds a cargo on a machine that has none on `PATH`.
    pub fallback_cargo: Arc<FindCargo>,
    /// Locked during an install, so that parallel builds prompt and report once. It lists the
    /// backends that `rebuild-codegen` has already rebuilt.
    pub installing: Arc<Mutex<Vec<String>>>,
    /// Takes work that no build waits for. Only a watcher lives long enough to have this.
    pub background: Option<Arc<dyn Fn(Chore) + Send + Sync>>,
    /// Its own flag, and then those of the contexts that it is nested in.
    cancelled: Vec<Arc<AtomicBool>>,
}

/// Work for the background. It gets a context that is cancelled when the watcher stops.
pub(crate) type Chore = Box<dyn FnOnce(&Context) + Send>;
type Prompt = dyn Fn(&str) -> bool + Send + Sync;
type FindCargo = dyn Fn(&Context) -> Option<PathBuf> + Send + Sync;

/// The request's flags that apply to every cargo run. `Request` documents them.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub locked: bool,
    pub offline: bool,
    pub jobs: Option<i32>,
    pub keep_going: bool,
    pub no_fast_path: bool,
    pub message_format: MessageFormat,
    pub colour: bool,
    pub verbosity: u8,
}

/// Cargo's `--message-format`. A short diagnostic is rendered on one line.
#[derive(Clone, Copy)]
pub(crate) enum MessageFormat {
    Text {
        is_short: bool,
    },
    /// Diagnostics are text, and the other messages are JSON.
    Mixed {
        is_short: bool,
    },
    Json {
        is_short: bool,
        has_colour: bool,
    },
}

impl Default for MessageFormat {
    fn default() -> Self {
        Self::parse(None)
    }
}

impl MessageFormat {
    pub(crate) fn parse(format: Option<&str>) -> Self {
        let has = |part| format.is_some_and(|format| format.contains(part));
        let (is_short, has_colour) = (has("short"), has("ansi"));
        match (has("json"), has("json-render-diagnostics")) {
            (false, _) => Self::Text { is_short },
            (true, true) => Self::Mixed { is_short },
            (true, false) => Self::Json {
                is_short,
                has_colour,
            },
        }
    }

    pub(crate) fn has_json(self) -> bool {
        !matches!(self, Self::Text { .. })
    }

    pub(crate) fn is_short(self) -> bool {
        let (Self::Text { is_short } | Self::Mixed { is_short } | Self::Json { is_short, .. }) =
            self;
        is_short
    }
}

/// Overrides of this process's environment variables. `None` unsets one.
#[derive(Clone, Default)]
pub(crate) struct Variables(pub BTreeMap<String, Option<String>>);

impl Variables {
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        match self.0.get(name) {
            Some(value) => value.clone(),
            None => std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()),
        }
    }
}

impl Context {
    /// A context with default options, which reports nothing and never prompts.
    pub(crate) fn new(dir: PathBuf, cache_dir: PathBuf) -> Self {
        Self {
            dir,
            cache_dir,
            variables: Variables::default(),
            options: Options::default(),
            sink: Arc::new(|_| {}),
            prompt: None,
            host_cargo: Arc::default(),
            fallback_cargo: Arc::new(|_| None),
            installing: Arc::default(),
            background: None,
            cancelled: vec![Arc::default()],
        }
    }

    /// A copy that drops all events.
    pub(crate) fn silent(&self) -> Self {
        Self {
            sink: Arc::new(|_| {}),
            ..self.clone()
        }
    }

    /// A copy that is cancelled independently of this one.
    pub(crate) fn with_own_cancellation(&self) -> Self {
        Self {
            cancelled: vec![Arc::default()],
            ..self.clone()
        }
    }

    /// A copy that is cancelled with this one, and can also be cancelled alone.
    pub(crate) fn nested(&self) -> Self {
        let mut nested = self.clone();
        nested.cancelled.insert(0, Arc::default());
        nested
    }

    pub(crate) fn cancel(&self) {
        self.cancelled[0].store(true, Ordering::SeqCst);
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.cancelled.iter().any(|it| it.load(Ordering::SeqCst)) {
            return Err(Error::new(ErrorKind::Cancelled, "the build was cancelled"));
        }
        Ok(())
    }

    pub(crate) fn emit(&self, event: Event<'_>) {
        (self.sink)(event);
    }

    /// Runs `work`, and reports how long it took.
    pub(crate) fn timed<T>(&self, phase: &str, subject: &str, work: impl FnOnce() -> T) -> T {
        let began = std::time::Instant::now();
        let result = work();
        self.emit(Event::Timing(phase, subject, began.elapsed()));
        result
    }

    /// The user's answer, or `None` if there is nobody to ask.
    pub(crate) fn ask(&self, question: &str) -> Option<bool> {
        self.prompt.as_ref().map(|ask| ask(question))
    }

    pub(crate) fn can_ask(&self) -> bool {
        self.prompt.is_some()
    }

    /// An environment variable. Always read variables here: a saved request overrides some.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name)
    }

    /// The same, where an empty value counts as none.
    pub(crate) fn non_empty_variable(&self, name: &str) -> Option<String> {
        self.variable(name).filter(|value| !value.is_empty())
    }

    pub(crate) fn cargo_home(&self) -> PathBuf {
        self.home_of(super::env::CARGO_HOME, ".cargo")
    }

    /// The folder named by the variable `name`, or else `default` in the user's home.
    pub(crate) fn home_of(&self, name: &str, default: &str) -> PathBuf {
        match self.non_empty_variable(name) {
            Some(dir) => files::absolute(&self.dir, dir),
            None => std::env::home_dir().unwrap_or_default().join(default),
        }
    }

    /// How many jobs may run at once.
    pub(crate) fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        match self.options.jobs {
            Some(jobs) if jobs > 0 => jobs.unsigned_abs() as usize,
            Some(fewer) => cores.saturating_sub(fewer.unsigned_abs() as usize).max(1),
            None => cores,
        }
    }
}
