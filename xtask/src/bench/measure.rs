//! Clocks, gauges and the table's rows.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How many times to run what takes about a second.
pub const QUICK_RUNS: usize = 11;

/// The seconds that a command takes. It must succeed.
pub fn time(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    let output = command.stdin(Stdio::null()).output()?;
    let seconds = began.elapsed().as_secs_f64();
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(seconds)
}

/// Calls `turn` `runs` times, and returns the median of each of its measurements.
pub fn medians<const N: usize>(
    runs: usize,
    mut turn: impl FnMut() -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    let all = (0..runs).map(|_| turn()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|index| {
        let mut column: Vec<f64> = all.iter().map(|turn| turn[index]).collect();
        column.sort_by(f64::total_cmp);
        column[column.len() / 2]
    }))
}

/// What one run of a command took.
pub struct Usage {
    pub seconds: f64,
    /// The most megabytes that the command itself held.
    pub own_memory: f64,
    /// The most that it and all its descendants held at one time.
    pub total_memory: f64,
}

/// Runs a command, and reads its memory and that of its descendants every `interval`.
pub fn usage(command: &mut Command, interval: Duration) -> Result<Usage> {
    let began = Instant::now();
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let (mut own_memory, mut total_memory) = (0.0_f64, 0.0_f64);
    while child.try_wait()?.is_none() {
        let id = child.id().to_string();
        own_memory = own_memory.max(megabytes(&id, "VmHWM:"));
        total_memory = total_memory.max(with_descendants(&id));
        std::thread::sleep(interval);
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(Usage {
        seconds: began.elapsed().as_secs_f64(),
        own_memory,
        total_memory,
    })
}

/// The most megabytes that the command itself holds, without its children.
pub fn peak_memory(command: &mut Command) -> Result<f64> {
    Ok(usage(command, Duration::from_micros(500))?.own_memory)
}

/// A field of a process's status. One that has ended has none.
fn megabytes(process: &str, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix(field)?
            .trim()
            .strip_suffix(" kB")?
            .parse::<f64>()
            .ok()
    });
    kilobytes.unwrap_or_default() / 1000.0
}

fn with_descendants(process: &str) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let children: String = threads
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    megabytes(process, "VmRSS:")
        + children
            .split_whitespace()
            .map(with_descendants)
            .sum::<f64>()
}

/// The megabytes that these folders take together. A file with several links counts once.
pub fn disk_use(dirs: &[impl AsRef<Path>]) -> Result<f64> {
    let listing = crate::shell::output(
        Command::new("du")
            .args(["--summarize", "--total", "--block-size=1"])
            .args(dirs.iter().map(AsRef::as_ref)),
    )?;
    let total = listing
        .lines()
        .last()
        .and_then(|line| line.split_whitespace().next());
    Ok(total.context("du printed no total")?.parse::<f64>()? / 1e6)
}

/// Prints a row that compares two times.
pub fn compare(work: &str, theirs: f64, ours: f64) {
    println!(
        "| {work} | {} | {} | {:.3} |",
        seconds(theirs),
        seconds(ours),
        ours / theirs
    );
}

/// Prints a row of a figure that only this tool has.
pub fn report(work: &str, figure: impl std::fmt::Display) {
    println!("| {work} | | {figure} | |");
}

pub fn seconds(time: f64) -> String {
    match time {
        ..0.1 => format!("{:.1} ms", time * 1000.0),
        ..10.0 => format!("{time:.2} s"),
        _ => format!("{time:.1} s"),
    }
}
