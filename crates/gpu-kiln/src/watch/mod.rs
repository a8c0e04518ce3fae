//! Builds again whenever something that a build read changes.

mod interest;

use crate::{Engine, Error, ErrorKind, Inputs, Plan, Request, Result, Shaders};
use interest::Interest;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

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
    /// A build failed. Without a plan, it was resolving that failed.
    Failed(Option<&'a Plan>, Error),
    /// The build is over, and the watcher waits for a change.
    Idle,
}

/// Compiles a request now and after each change, on threads of its own.
///
/// Dropping it cancels the build, and waits for its threads and processes to end.
#[derive(Debug)]
pub struct Watcher {
    sender: Sender<Message>,
    thread: Option<JoinHandle<()>>,
}

type Job = dyn Fn(&Engine, &Plan) -> Result<(Inputs, Option<Shaders>)> + Send + Sync;

enum Message {
    /// These paths changed. None means that any may have.
    Changed(Vec<PathBuf>),
    /// The build has resolved, or has read more files.
    Learned(Vec<PathBuf>, Vec<PathBuf>),
    /// The build is over. It tells whether all of it succeeded.
    Finished(bool),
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
        let job = |engine: &Engine, plan: &Plan| {
            engine
                .compile(plan)
                .map(|shaders| (shaders.inputs.clone(), Some(shaders)))
        };
        Self::start(engine, Box::new(job), report)
    }

    /// Runs `job`, such as [`Engine::analyse`], instead of compiling. It returns what it read.
    pub fn with_job(
        engine: Engine,
        job: impl Fn(&Engine, &Plan) -> Result<Inputs> + Send + Sync + 'static,
        report: impl FnMut(WatchEvent<'_>) + Send + 'static,
    ) -> Result<Self> {
        Self::start(
            engine,
            Box::new(move |engine, plan| Ok((job(engine, plan)?, None))),
            report,
        )
    }

    fn start(
        engine: Engine,
        job: Box<Job>,
        mut report: impl FnMut(WatchEvent<'_>) + Send + 'static,
    ) -> Result<Self> {
        let (sender, messages) = mpsc::channel();
        let mut interest = Interest::new(&engine, sender.clone())?;
        let own = sender.clone();
        let run =
            move || while build_once(&engine, &job, &mut interest, &own, &messages, &mut report) {};
        Ok(Self {
            sender,
            thread: Some(
                thread::Builder::new()
                    .name("gpu-kiln-watch".to_owned())
                    .spawn(run)?,
            ),
        })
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
    interest: &mut Interest,
    sender: &Sender<Message>,
    messages: &Receiver<Message>,
    report: &mut (impl FnMut(WatchEvent<'_>) + Send),
) -> bool {
    let mut engine = engine.clone();
    engine.cancelled = Arc::new(AtomicBool::new(false));
    let began = SystemTime::now();
    interest.begin();
    let is_running = thread::scope(|scope| {
        scope.spawn(|| build(&engine, job, sender, report));
        let is_running = loop {
            let is_due = match messages.recv() {
                Ok(Message::Changed(paths)) => interest.is_touched_by(&paths),
                Ok(Message::Learned(files, packages)) => interest.learn(files, packages, began),
                Ok(Message::Finished(succeeded)) => interest.finish(succeeded),
                Ok(Message::Stop) | Err(_) => break false,
            };
            if is_due {
                break true;
            }
        };
        engine.cancelled.store(true, Ordering::SeqCst);
        is_running
    });
    is_running && settle(interest, messages)
}

/// Waits until the inputs are quiet. `false` means that the watcher has stopped.
fn settle(interest: &Interest, messages: &Receiver<Message>) -> bool {
    // A stream of unrelated events, such as a log being written, must not hold the build back.
    let mut deadline = Instant::now() + SETTLE;
    loop {
        match messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return false,
            Ok(Message::Changed(paths)) if interest.concerns(&paths) => {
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
    let learn = |files: Vec<PathBuf>, packages: Vec<PathBuf>| {
        drop(sender.send(Message::Learned(files, packages)))
    };
    let mut succeeded = true;
    report(WatchEvent::Started);
    let plans = engine.resolve().unwrap_or_else(|error| {
        succeeded = false;
        learn(error.files().to_vec(), Vec::new());
        if error.kind() != ErrorKind::Cancelled {
            report(WatchEvent::Failed(None, error));
        }
        Vec::new()
    });
    for plan in &plans {
        let manifests = plan
            .manifests
            .iter()
            .filter(|path| !path.starts_with(&plan.target_dir));
        learn(
            manifests.cloned().collect(),
            plan.local_packages
                .iter()
                .map(|package| package.dir.clone())
                .collect(),
        );
    }
    for plan in &plans {
        match job(engine, plan) {
            _ if engine.check_cancelled().is_err() => return,
            Ok((inputs, shaders)) => {
                learn(
                    inputs.files.into_iter().chain(inputs.dirs).collect(),
                    Vec::new(),
                );
                shaders
                    .into_iter()
                    .for_each(|shaders| report(WatchEvent::Built(plan, shaders)));
            }
            Err(error) => {
                succeeded = false;
                learn(error.files().to_vec(), Vec::new());
                if error.kind() != ErrorKind::NoEntryPoints || plan.is_required {
                    report(WatchEvent::Failed(Some(plan), error));
                }
            }
        }
    }
    if engine.check_cancelled().is_ok() {
        let _ = sender.send(Message::Finished(succeeded));
        report(WatchEvent::Idle);
    }
}
