//! File locks. The system releases them when their process dies, so none is ever stale.

use super::{Context, Event, Result, files};
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

/// A held lock.
#[derive(Debug)]
pub(crate) struct Lock {
    file: Option<File>,
    exclusive: Option<PathBuf>,
}

/// The exclusive locks of this process. Waiting for one of these is not worth a message.
static HELD: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

impl Lock {
    /// Takes a shared lock, and records the time of use. In a read-only place there may be
    /// nothing to lock, but then nothing can be deleted either.
    pub(crate) fn shared(context: &Context, path: &Path) -> Result<Self> {
        let file = open(path).ok().or_else(|| File::open(path).ok());
        if let Some(file) = &file {
            wait(context, path, "cleaning the cache", || {
                file.try_lock_shared()
            })?;
            let _ = file.set_modified(SystemTime::now());
        }
        Ok(Self {
            file,
            exclusive: None,
        })
    }

    /// Takes an exclusive lock. While it waits, it tells the user what the holder is `doing`.
    pub(crate) fn exclusive(context: &Context, path: &Path, doing: &str) -> Result<Self> {
        let file = open(path)?;
        wait(context, path, doing, || {
            let mut held = held();
            file.try_lock().map(|()| held.extend([path.to_owned()]))
        })?;
        Ok(Self {
            file: Some(file),
            exclusive: Some(path.to_owned()),
        })
    }

    /// Takes an exclusive lock if nobody holds any.
    pub(crate) fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        Ok(file.try_lock().is_ok().then_some(Self {
            file: Some(file),
            exclusive: None,
        }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let mut held = held();
        // Closing is not enough: a child that another thread is starting shares the file.
        let _ = self.file.as_ref().map(File::unlock);
        if let Some(path) = &self.exclusive {
            held.remove(path);
        }
    }
}

fn held() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open(path: &Path) -> Result<File> {
    fs_err::create_dir_all(files::parent(path))?;
    let mut options = fs_err::OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false);
    Ok(options.open(path)?.into())
}

/// Polls, because a blocking call could not be cancelled.
fn wait(
    context: &Context,
    path: &Path,
    doing: &str,
    attempt: impl Fn() -> Result<(), TryLockError>,
) -> Result<()> {
    for round in 0_u32.. {
        match attempt() {
            Ok(()) => break,
            // Like cargo, carry on where the file system has no locks.
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::Unsupported => break,
            Err(TryLockError::Error(error)) => {
                let message = format!("failed to lock `{}`: {error}", path.display());
                return Err(io::Error::new(error.kind(), message).into());
            }
            Err(TryLockError::WouldBlock) => {}
        }
        if round == 20 && !held().contains(path) {
            let what = format!("for another process that is {doing}");
            context.emit(Event::Slow("Waiting", &what));
        }
        context.check_cancelled()?;
        std::thread::sleep(Duration::from_millis(if round < 200 { 5 } else { 50 }));
    }
    Ok(())
}
