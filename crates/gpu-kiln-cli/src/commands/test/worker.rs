//! The child process that holds the device.
//!
//! A test that hangs, loses the device or crashes the driver takes only that process with it, and the
//! next test gets a new one. The two talk in lines of JSON.

use super::process::{Process, REPLY};
use anyhow::{Context, Result};
use gpu_kiln::GpuTest;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::process::Command;
use std::time::Duration;

/// How long a device may take to open.
const OPENING_TIME: Duration = Duration::from_secs(120);

/// One test to run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub entry_point: String,
    pub work: Work,
    pub spirv: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// Run it once.
    Single,
    /// Run it for each of its ids.
    Threads,
    /// Make this many `calls`, whose arguments are in `words`.
    Calls { words: Vec<u32>, calls: u32 },
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Returned {
        output: String,
    },
    /// `output` has what was printed, and then the panic in full.
    Panicked {
        output: String,
        message: String,
    },
    /// The words after [`Work::Calls`]. `output` has a panic, and what was printed.
    Called {
        words: Vec<u32>,
        output: String,
    },
    /// The test did not come to an end, for this reason.
    Broken(String),
}

/// Runs tests in a child process, which it starts whenever it has none.
pub struct Worker {
    adapter: Option<String>,
    pub timeout: Duration,
    /// With the adapter's description, once that has been received.
    process: Option<(Process, Option<String>)>,
}

impl Worker {
    pub fn new(adapter: Option<String>, timeout: Duration) -> Self {
        Self {
            adapter,
            timeout,
            process: None,
        }
    }

    /// Starts to open the device. Any error shows when the device is needed.
    pub fn start(&mut self) {
        if self.process.is_none() {
            self.process = self.spawn().ok().map(|process| (process, None));
        }
    }

    /// Waits for the device, and describes its adapter.
    pub fn adapter(&mut self) -> Result<String> {
        let (process, adapter) = self.take_ready()?;
        self.process = Some((process, Some(adapter.clone())));
        Ok(adapter)
    }

    pub fn run(&mut self, test: &GpuTest, work: Work) -> Outcome {
        let attempt = || -> Result<Outcome> {
            let words = test.spirv.as_deref().context("it was not linked")?;
            let job = Job {
                name: test.name.clone(),
                entry_point: test.entry_point.clone(),
                work,
                spirv: words_of(words),
            };
            let (mut process, adapter) = self.take_ready()?;
            process.send(&job)?;
            let outcome = process.reply("the test", self.timeout)?;
            if !matches!(outcome, Outcome::Broken(_)) {
                self.process = Some((process, Some(adapter)));
            }
            Ok(outcome)
        };
        attempt().unwrap_or_else(|error| Outcome::Broken(format!("{error:#}")))
    }

    fn take_ready(&mut self) -> Result<(Process, String)> {
        let mut process = match self.process.take() {
            Some((process, Some(adapter))) => return Ok((process, adapter)),
            Some((process, None)) => process,
            None => self.spawn()?,
        };
        let opened: Result<String, String> = process.reply("opening the device", OPENING_TIME)?;
        Ok((process, opened.map_err(anyhow::Error::msg)?))
    }

    fn spawn(&self) -> Result<Process> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("test-worker")
            .args(self.adapter.iter().map(|name| format!("--adapter={name}")));
        Process::spawn("the process that holds the device", &mut command)
    }
}

/// The words of a module.
pub fn words_of(spirv: &[u8]) -> Vec<u32> {
    Vec::from_iter(spirv.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)))
}

/// The child's side.
#[derive(clap::Args)]
pub struct Serve {
    #[arg(long)]
    adapter: Option<String>,
}

impl Serve {
    #[cfg(feature = "test-runner")]
    pub fn run(self) -> Result<()> {
        let (sender, jobs) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = std::io::stdin().lines().map_while(Result::ok);
            let _ = lines.try_for_each(|line| sender.send(line));
            // The parent is gone. A test may be hanging, and an orderly exit would wait for it.
            drop(sender);
            std::thread::sleep(Duration::from_secs(2));
            std::process::abort();
        });
        let gpu = super::device::Gpu::open(self.adapter.as_deref(), |reason| {
            let problem = format!("the device was lost during the test: {reason}");
            let _ = send(&Outcome::Broken(problem));
        });
        let opened = gpu.as_ref().map(|gpu| &gpu.description);
        send(&opened.map_err(|error| format!("{error:#}")))?;
        if let Ok(mut gpu) = gpu {
            for line in jobs {
                let outcome = gpu.run(&serde_json::from_str(&line)?);
                send(&outcome.unwrap_or_else(|error| Outcome::Broken(format!("{error:#}"))))?;
            }
        }
        Ok(())
    }

    #[cfg(not(feature = "test-runner"))]
    pub fn run(self) -> Result<()> {
        let problem = "this `cargo gpu` cannot run tests\n\
                       help: install it with its default feature `test-runner`";
        send(&Err::<(), _>(problem))
    }
}

fn send(reply: &impl Serialize) -> Result<()> {
    let reply = serde_json::to_string(reply)?;
    Ok(writeln!(std::io::stdout(), "{REPLY}{reply}")?)
}
