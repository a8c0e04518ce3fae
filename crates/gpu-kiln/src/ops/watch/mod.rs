//! Builds again whenever something that a build read changes.

mod logs;
mod watch_list;

use super::Engine;
use super::compile::OnUnoptimised;
use crate::config::Request;
use crate::fingerprint::{Input, InputSet, Inputs};
use crate::link::Shaders;
use crate::resolve::Plan;
use crate::util::{Error, ErrorKind, Result, hash};
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};
use watch_list::WatchList;

/// How long the files must be quiet before a build starts. A later save cancels the build, so
/// this need only span the steps of one save.
const SETTLE: Duration = Duration::from_millis(15);

/// What a [`Watcher`] reports.
#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "there are a few for each build")]
pub enum WatchEvent<'a> {
    /// A build begins. One that a newer save cancels is followed by another `Started`.
    Started,
    /// A shader crate was built.
    Built(&'a Plan, Shaders),
    /// Valid shaders of a crate whose optimisation is still running, and will take seconds. `Built`
    /// follows, unless the build fails or is cancelled.
    Unoptimised(&'a Plan, Shaders),
    /// A build failed. Without a plan, it was resolving that failed.
    Failed(Option<&'a Plan>, Error),
    /// The build is over, and the watcher waits for a change.
    Idle,
}

/// Compiles a request now and after each change, on threads of its own.
///
/// Dropping it cancels the build, and waits for its threads and processes to end.
///
/// ```no_run
/// # use gpu_kiln::{Request, WatchEvent, Watcher};
/// let watcher = Watcher::spawn(Request::new("shader"), |event| match event {
///     WatchEvent::Built(plan, _shaders) => println!("built {}", plan.name()),
///     WatchEvent::Failed(_, error) => eprintln!("{}{error:?}", error.diagnostics()),
///     _ => {}
/// })?;
/// # Ok::<(), gpu_kiln::Error>(())
/// ```
#[derive(Debug)]
pub struct Watcher {
    sender: Sender<Message>,
    thread: Option<JoinHandle<()>>,
}

type Job =
    dyn Fn(&Engine, &Plan, OnUnoptimised<'_>) -> Result<(Inputs, Option<Shaders>)> + Send + Sync;

enum Message {
    /// These paths changed. None means that any may have.
    Changed(Vec<PathBuf>),
    /// The build has resolved, or has read more files.
    Learned {
        inputs: InputSet,
        packages: Vec<PathBuf>,
    },
    /// The build is over. `outcome` is a hash of its modules and errors.
    Finished {
        succeeded: bool,
        outcome: String,
    },
    Stop,
}

impl Watcher {
    /// Watches `request`. It always compiles, whatever the `mode` is.
    pub fn spawn(
        request: Request,
        report: impl FnMut(WatchEvent<'_>) + Send + 'static,
    ) -> Result<Self> {
        Self::with_engine(Engine::new(request)?, report)
    }

    /// Like [`spawn`](Self::spawn), with an engine's own events and prompt.
    pub fn with_engine(
        engine: Engine,
        report: impl FnMut(WatchEvent<'_>) + Send + 'static,
    ) -> Result<Self> {
        let job = |engine: &Engine, plan: &Plan, on_unoptimised: OnUnoptimised<'_>| {
            let shaders = engine.compile_with(plan, on_unoptimised)?;
            Ok((shaders.inputs.clone(), Some(shaders)))
        };
        Self::start(engine, Box::new(job), report)
    }

    /// Runs `job`, such as [`Engine::analyse`], instead of compiling. It returns what it read.
    pub fn with_job(
        engine: Engine,
        job: impl Fn(&Engine, &Plan) -> Result<Inputs> + Send + Sync + 'static,
        report: impl FnMut(WatchEvent<'_>) + Send + 'static,
    ) -> Result<Self> {
        let job: Box<Job> = Box::new(move |engine, plan, _| Ok((job(engine, plan)?, None)));
        Self::start(engine, job, report)
    }

    fn start(
        mut engine: Engine,
        job: Box<Job>,
        mut report: impl FnMut(WatchEvent<'_>) + Send + 'static,
    ) -> Result<Self> {
        let (sender, messages) = mpsc::channel();
        let mut watch_list = WatchList::new(&engine, sender.clone())?;
        let own = sender.clone();
        let run = move || {
            let (chores, queue) = mpsc::channel();
            let for_chores = &engine.context.with_own_cancellation();
            engine.context.background = Some(Arc::new(move |chore| drop(chores.send(chore))));
            thread::scope(|scope| {
                scope.spawn(move || queue.into_iter().for_each(|chore| chore(for_chores)));
                while build_once(&engine, &job, &mut watch_list, &own, &messages, &mut report) {}
                for_chores.cancel();
                // That closes the queue.
                drop(engine);
            });
        };
        let builder = thread::Builder::new().name("gpu-kiln-watch".to_owned());
        let thread = Some(builder.spawn(run)?);
        Ok(Self { sender, thread })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.sender.send(Message::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// Builds, and returns when the next build is due. `false` means that the watcher has stopped.
fn build_once(
    engine: &Engine,
    job: &Job,
    watch_list: &mut WatchList,
    sender: &Sender<Message>,
    messages: &Receiver<Message>,
    report: &mut (impl FnMut(WatchEvent<'_>) + Send),
) -> bool {
    let mut engine = engine.clone();
    engine.context = engine.context.with_own_cancellation();
    let began = SystemTime::now();
    watch_list.begin();
    let is_running = thread::scope(|scope| {
        scope.spawn(|| build(&engine, job, sender, report));
        let is_running = loop {
            let is_due = match messages.recv() {
                Ok(Message::Changed(paths)) => watch_list.is_touched_by(&paths),
                Ok(Message::Learned { inputs, packages }) => {
                    watch_list.learn(inputs, packages, began)
                }
                Ok(Message::Finished { succeeded, outcome }) => {
                    watch_list.finish(succeeded, outcome)
                }
                Ok(Message::Stop) | Err(_) => break false,
            };
            if is_due {
                break true;
            }
        };
        engine.context.cancel();
        is_running
    });
    is_running && settle(watch_list, messages)
}

/// Waits until the inputs are quiet. `false` means that the watcher has stopped.
fn settle(watch_list: &WatchList, messages: &Receiver<Message>) -> bool {
    // A stream of unrelated events, such as a log being written, must not hold the build back.
    let mut deadline = Instant::now() + SETTLE;
    loop {
        match messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return false,
            Ok(Message::Changed(paths)) if watch_list.concerns(&paths) => {
                deadline = Instant::now() + SETTLE
            }
            Ok(_) => {}
            Err(RecvTimeoutError::Timeout) => return true,
        }
    }
}

fn build(
    engine: &Engine,
    job: &Job,
    sender: &Sender<Message>,
    report: &mut impl FnMut(WatchEvent<'_>),
) {
    let learn = |inputs: InputSet, packages: Vec<PathBuf>| {
        drop(sender.send(Message::Learned { inputs, packages }))
    };
    let learn_from = |error: &Error| {
        let named = error.files().iter().cloned().map(Input::File);
        let read = error.attached::<InputSet>().flatten().cloned();
        learn(named.chain(read).collect(), Vec::new());
    };
    let (mut succeeded, mut outcome) = (true, Vec::new());
    report(WatchEvent::Started);
    let plans = engine.resolve().unwrap_or_else(|error| {
        succeeded = false;
        learn_from(&error);
        if error.kind() != ErrorKind::Cancelled {
            report(WatchEvent::Failed(None, error));
        }
        Vec::new()
    });
    for plan in &plans {
        let mut manifests = plan.manifests.clone();
        manifests.retain(|path| !path.starts_with(&plan.target_dir));
        let inputs = manifests.into_iter().map(Input::File);
        let packages = plan.local_packages.iter().map(|it| it.dir.clone());
        learn(inputs.collect(), packages.collect());
    }
    for plan in &plans {
        let result = {
            let report = RefCell::new(&mut *report);
            let early = |shaders| report.borrow_mut()(WatchEvent::Unoptimised(plan, shaders));
            job(engine, plan, Some(&early))
        };
        match result {
            _ if engine.context.check_cancelled().is_err() => return,
            Ok((inputs, shaders)) => {
                learn(inputs.set(), Vec::new());
                for module in shaders.iter().flat_map(|shaders| &shaders.modules) {
                    outcome.extend(module.spirv.as_deref().map(hash::bytes));
                    outcome.extend(module.wgsl.as_ref().map(hash::key));
                }
                if let Some(shaders) = shaders {
                    report(WatchEvent::Built(plan, shaders));
                }
            }
            Err(error) => {
                succeeded = false;
                learn_from(&error);
                outcome.push(error.to_string());
                if error.kind() != ErrorKind::NoEntryPoints || plan.is_required {
                    report(WatchEvent::Failed(Some(plan), error));
                }
            }
        }
    }
    if engine.context.check_cancelled().is_ok() {
        let outcome = hash::key(&outcome);
        let _ = sender.send(Message::Finished { succeeded, outcome });
        report(WatchEvent::Idle);
    }
}
