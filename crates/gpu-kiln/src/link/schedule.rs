//! Runs links in parallel, within `-j`, cargo's job server and a memory budget.

use crate::util::{Context, Error, Result, env};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

/// The budget where the system does not say how much memory is available.
const DEFAULT_BUDGET: u64 = 4 << 30;

/// The links that this process is running, for all of its shader crates.
static LOAD: Mutex<Load> = Mutex::new(Load { jobs: 0, memory: 0 });
static LOAD_FELL: Condvar = Condvar::new();

static JOB_SERVER: LazyLock<Option<jobserver::Client>> = LazyLock::new(|| {
    std::env::var_os(env::CARGO_MAKEFLAGS)?;
    // SAFETY: cargo sets that variable for a build script, which inherits the descriptors that it
    // names. The client checks that they are pipes, and works on copies.
    unsafe { jobserver::Client::from_env_ext(true) }.client.ok()
});

#[derive(Clone, Copy)]
struct Load {
    jobs: usize,
    /// In bytes.
    memory: u64,
}

impl Load {
    /// The first of the jobs with these `needs` that may start. One always may if none is running.
    fn first_that_fits(self, limit: Self, mut needs: impl Iterator<Item = u64>) -> Option<usize> {
        needs.position(|need| {
            self.jobs == 0
                || (self.jobs < limit.jobs && self.memory.saturating_add(need) <= limit.memory)
        })
    }
}

/// Calls `work` with the index of each job, the largest first. `memory` has the bytes that each is
/// expected to need. After an error, no further job starts.
pub(super) fn run<E: From<Error> + Send>(
    context: &Context,
    memory: &[u64],
    work: impl Fn(usize) -> Result<(), E> + Sync,
) -> Result<(), E> {
    if memory.is_empty() {
        return Ok(());
    }
    let mut order: Vec<usize> = (0..memory.len()).collect();
    order.sort_by_key(|job| std::cmp::Reverse(memory[*job]));
    let queue = Queue {
        context,
        memory,
        limit: Load {
            jobs: context.jobs(),
            memory: budget(context),
        },
        pending: Mutex::new(order),
    };
    let worker = || -> Result<(), E> {
        while let Some(job) = queue.start()? {
            work(job.index).inspect_err(|_| lock(&queue.pending).clear())?;
        }
        Ok(())
    };
    let extra_workers = context.jobs().min(memory.len()).saturating_sub(1);
    if extra_workers == 0 {
        return worker();
    }

    // The first worker needs no token: this process was started with one. Each message starts
    // another worker, until the first has found the queue empty.
    let (sender, messages) = mpsc::channel::<Option<Option<jobserver::Acquired>>>();
    let tokens = sender.clone();
    let on_token = move |token: std::io::Result<_>| drop(tokens.send(Some(token.ok())));
    let helper = JOB_SERVER
        .clone()
        .map(|client| client.into_helper_thread(on_token))
        .transpose()
        .map_err(Error::from)?;
    for _ in 0..extra_workers {
        match &helper {
            Some(helper) => helper.request_token(),
            None => drop(sender.send(Some(None))),
        }
    }
    std::thread::scope(|scope| {
        let first = scope.spawn(|| {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(worker));
            let _ = sender.send(None);
            result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let mut workers = vec![first];
        while let Ok(Some(token)) = messages.recv() {
            let worker = &worker;
            workers.push(scope.spawn(move || worker().map(|()| drop(token))));
        }
        // Tokens that arrive now go back at once.
        drop((helper, messages));
        workers.into_iter().try_for_each(|worker| {
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

struct Queue<'a> {
    context: &'a Context,
    memory: &'a [u64],
    limit: Load,
    pending: Mutex<Vec<usize>>,
}

/// A job that counts towards [`LOAD`] until it is dropped.
struct Running {
    index: usize,
    memory: u64,
}

impl Queue<'_> {
    /// Waits until a pending job may start. `None` means that none is left.
    fn start(&self) -> Result<Option<Running>> {
        let mut load = lock(&LOAD);
        loop {
            self.context.check_cancelled()?;
            let mut pending = lock(&self.pending);
            if pending.is_empty() {
                return Ok(None);
            }
            if let Some(position) =
                load.first_that_fits(self.limit, pending.iter().map(|job| self.memory[*job]))
            {
                let index = pending.remove(position);
                let memory = self.memory[index].min(self.limit.memory);
                *load = Load {
                    jobs: load.jobs + 1,
                    memory: load.memory + memory,
                };
                return Ok(Some(Running { index, memory }));
            }
            drop(pending);
            load = LOAD_FELL
                .wait_timeout(load, Duration::from_millis(10))
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut load = lock(&LOAD);
        *load = Load {
            jobs: load.jobs - 1,
            memory: load.memory - self.memory,
        };
        LOAD_FELL.notify_all();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The bytes that all links may use together.
fn budget(context: &Context) -> u64 {
    let given = context
        .variable(env::GPU_KILN_LINK_MEMORY)
        .and_then(|mebibytes| mebibytes.parse::<u32>().ok());
    let half_of_available = || {
        let info = std::fs::read_to_string("/proc/meminfo").ok()?;
        let line = info
            .lines()
            .find_map(|line| line.strip_prefix("MemAvailable:"))?;
        let available = line.split_whitespace().next()?.parse::<u64>().ok()? << 10;
        // In a container, the machine's memory is not all ours.
        let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max")
            .ok()
            .and_then(|max| max.trim().parse().ok());
        Some(available.min(limit.unwrap_or(u64::MAX)) / 2)
    };
    given
        .map(|mebibytes| u64::from(mebibytes) << 20)
        .or_else(half_of_available)
        .unwrap_or(DEFAULT_BUDGET)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_starts_if_it_fits_or_if_it_would_run_alone() {
        let limit = Load {
            jobs: 2,
            memory: 10,
        };
        let first =
            |jobs, memory| Load { jobs, memory }.first_that_fits(limit, [20, 6, 3].into_iter());
        assert_eq!(
            [
                first(0, 0),
                first(1, 4),
                first(1, 6),
                first(1, 8),
                first(2, 1)
            ],
            [Some(0), Some(1), Some(2), None, None]
        );
    }

    #[test]
    fn jobs_run_largest_first_and_never_beyond_the_budget() {
        let mut context = Context::new(".".into(), ".".into());
        context.options.jobs = Some(4);
        context
            .variables
            .0
            .insert(env::GPU_KILN_LINK_MEMORY.to_owned(), Some("3".to_owned()));
        let (running, order) = (Mutex::new(()), Mutex::new(Vec::new()));
        let work = |job| {
            let _alone = running.try_lock().expect("two jobs overlap");
            std::thread::sleep(Duration::from_millis(5));
            lock(&order).push(job);
            Result::<()>::Ok(())
        };
        run(&context, &[2 << 20, 9 << 20, 3 << 20], work).unwrap();
        assert_eq!(*lock(&order), [1, 2, 0]);
    }
}
