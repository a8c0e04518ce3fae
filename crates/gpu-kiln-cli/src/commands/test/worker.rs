//! The child process that holds the device.
//!
//! A test that hangs, loses the device or crashes the driver takes only that process with it, and the
//! next test gets a new one. The two talk in lines of JSON.

use anyhow::{Context, Result, anyhow};
use gpu_kiln::GpuTest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

/// What a reply starts with. A driver may write to the standard output too.
const REPLY: &str = "gpu-kiln-reply ";
/// How long a device may take to open.
const OPENING_TIME: Duration = Duration::from_secs(120);

/// One test to run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub entry_point: String,
    pub has_threads: bool,
    pub spirv: Vec<u32>,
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
    /// The test did not come to an end, for this reason.
    Broken(String),
}

/// Runs tests in a child process, which it starts whenever it has none.
pub struct Worker {
    adapter: Option<String>,
    timeout: Duration,
    process: Option<Process>,
}

struct Process {
    child: Child,
    replies: Receiver<String>,
    /// Gives its standard error once it has ended. Drivers write notes there that matter only after a crash.
    log: Option<JoinHandle<String>>,
    /// The adapter's description, once it has been received.
    adapter: Option<String>,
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
            self.process = Process::spawn(self.adapter.as_deref()).ok();
        }
    }

    /// Waits for the device, and describes its adapter.
    pub fn adapter(&mut self) -> Result<String> {
        let process = self.take_ready()?;
        Ok((self.process.insert(process).adapter.clone()).unwrap_or_default())
    }

    pub fn run(&mut self, test: &GpuTest) -> Outcome {
        let mut attempt = || -> Result<Outcome> {
            let words = test.spirv.as_deref().context("it was not linked")?;
            let job = Job {
                name: test.name.clone(),
                entry_point: test.entry_point.clone(),
                has_threads: test.has_threads,
                spirv: Vec::from_iter(words.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it))),
            };
            let mut process = self.take_ready()?;
            if let Some(input) = &mut process.child.stdin {
                // If the process has ended, waiting for its reply says how.
                let _ = input.write_all((serde_json::to_string(&job)? + "\n").as_bytes());
            }
            let outcome = process.reply("the test", self.timeout)?;
            if !matches!(outcome, Outcome::Broken(_)) {
                self.process = Some(process);
            }
            Ok(outcome)
        };
        attempt().unwrap_or_else(|error| Outcome::Broken(format!("{error:#}")))
    }

    fn take_ready(&mut self) -> Result<Process> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => Process::spawn(self.adapter.as_deref())?,
        };
        if process.adapter.is_none() {
            let opened: Result<String, String> =
                process.reply("opening the device", OPENING_TIME)?;
            process.adapter = Some(opened.map_err(anyhow::Error::msg)?);
        }
        Ok(process)
    }
}

impl Process {
    fn spawn(adapter: Option<&str>) -> Result<Self> {
        let mut child = Command::new(std::env::current_exe()?)
            .arg("test-worker")
            .args(adapter.map(|name| format!("--adapter={name}")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("could not start the process that runs the tests")?;
        let output = BufReader::new(child.stdout.take().context("it has no output")?);
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            for line in output.split(b'\n').map_while(Result::ok) {
                if let Some((_, reply)) = String::from_utf8_lossy(&line).split_once(REPLY) {
                    let _ = sender.send(reply.to_owned());
                }
            }
        });
        let mut errors = child.stderr.take().context("it has no output")?;
        let log = std::thread::spawn(move || {
            let mut log = Vec::new();
            let _ = errors.read_to_end(&mut log);
            String::from_utf8_lossy(&log).into_owned()
        });
        Ok(Self {
            log: Some(log),
            child,
            replies,
            adapter: None,
        })
    }

    fn reply<T: DeserializeOwned>(&mut self, task: &str, timeout: Duration) -> Result<T> {
        match self.replies.recv_timeout(timeout) {
            Ok(line) => Ok(serde_json::from_str(&line)?),
            Err(RecvTimeoutError::Timeout) => {
                let timeout = humantime::format_duration(timeout);
                Err(anyhow!("{task} timed out after {timeout}"))
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.child.wait()?;
                let log = self.log.take().and_then(|log| log.join().ok());
                let log = log.unwrap_or_default();
                Err(anyhow!(
                    "{task} crashed the process that holds the device ({status})\n{log}"
                ))
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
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
        let (sender, jobs) = mpsc::channel();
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
        if let Ok(gpu) = gpu {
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
