//! [`SpirvBuilder::watch`], on the engine's watcher.

use crate::request::explain;
use crate::{CompileResult, SpirvBuilder, SpirvBuilderError};
use gpu_kiln::compat::{Built, Script};
use gpu_kiln::{WatchEvent, Watcher};
use std::fmt;
use std::sync::mpsc::{self, Receiver, TryRecvError};

/// Compiles a shader crate after each change, on threads of its own, until it is dropped.
pub struct SpirvWatcher {
    builder: SpirvBuilder,
    script: Script,
    results: Receiver<gpu_kiln::Result<Built>>,
    has_returned: bool,
    _watcher: Watcher,
}

/// Why a [`SpirvWatcher`] can give no more results.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpirvWatcherError {
    /// Its thread has ended.
    #[error("the watcher has stopped")]
    WatcherDied,
}

impl SpirvBuilder {
    /// Compiles the crate now, and again after each change.
    pub fn watch(self) -> Result<SpirvWatcher, SpirvBuilderError> {
        if self.analysis()?.is_some() {
            let what = "a `cargo_cmd` while watching: run `cargo gpu check --watch` instead";
            return Err(SpirvBuilderError::Unsupported(what.to_owned()));
        }
        let script = self.script()?;
        let (sender, results) = mpsc::channel();
        let watcher = Watcher::with_engine(script.engine().clone(), move |event| {
            let _ = sender.send(match event {
                WatchEvent::Built(plan, shaders) => Ok(Built::new(plan.clone(), Some(shaders))),
                WatchEvent::Failed(_, error) => Err(error),
                _ => return,
            });
        })?;
        Ok(SpirvWatcher {
            builder: self,
            script,
            results,
            has_returned: false,
            _watcher: watcher,
        })
    }
}

impl SpirvWatcher {
    /// Waits for a build that no call has returned yet. The first needs no change.
    pub fn recv(&mut self) -> Result<CompileResult, SpirvBuilderError> {
        let next = self.results.recv().map_err(|_| died())?;
        self.finish(next)
    }

    /// Like [`recv`](Self::recv), but only the first call waits.
    pub fn try_recv(&mut self) -> Result<Option<CompileResult>, SpirvBuilderError> {
        if !self.has_returned {
            return self.recv().map(Some);
        }
        match self.results.try_recv() {
            Ok(next) => self.finish(next).map(Some),
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Err(died()),
        }
    }

    /// The files are written here, so that they never change while the caller reads them.
    fn finish(
        &mut self,
        next: gpu_kiln::Result<Built>,
    ) -> Result<CompileResult, SpirvBuilderError> {
        self.has_returned = true;
        let dir = self.builder.dir()?;
        let newest = self.results.try_iter().last().unwrap_or(next);
        let built = newest.map_err(|error| explain(error, dir))?;
        self.builder.write(&self.script, &built)
    }
}

fn died() -> SpirvBuilderError {
    SpirvBuilderError::WatchFailed(SpirvWatcherError::WatcherDied)
}

impl fmt::Debug for SpirvWatcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpirvWatcher")
            .field("builder", &self.builder)
            .finish_non_exhaustive()
    }
}
