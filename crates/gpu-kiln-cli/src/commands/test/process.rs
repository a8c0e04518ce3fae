//! A child process that answers in lines of JSON, and may hang or crash.

use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

/// What a reply starts with. A driver or a test may write to the standard output too.
pub const REPLY: &str = "gpu-kiln-reply ";

pub struct Process {
    /// What messages call it.
    name: &'static str,
    child: Child,
    replies: Receiver<String>,
    /// Gives its standard error once it has ended. Drivers write notes there that matter only after a crash.
    log: Option<JoinHandle<String>>,
}

impl Process {
    pub fn spawn(name: &'static str, command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("could not start {name}"))?;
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
            name,
            child,
            replies,
            log: Some(log),
        })
    }

    pub fn send(&mut self, request: &impl Serialize) -> Result<()> {
        if let Some(input) = &mut self.child.stdin {
            // If the process has ended, waiting for its reply says how.
            let _ = input.write_all((serde_json::to_string(request)? + "\n").as_bytes());
        }
        Ok(())
    }

    pub fn reply<T: DeserializeOwned>(&mut self, task: &str, timeout: Duration) -> Result<T> {
        match self.replies.recv_timeout(timeout) {
            Ok(line) => Ok(serde_json::from_str(&line)?),
            Err(RecvTimeoutError::Timeout) => {
                let timeout = humantime::format_duration(timeout);
                Err(anyhow!("{task} timed out after {timeout}"))
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.child.wait()?;
                let log = self.log.take().and_then(|log| log.join().ok());
                let (name, log) = (self.name, log.unwrap_or_default());
                Err(anyhow!("{task} crashed {name} ({status})\n{log}"))
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
