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

/// The most megabytes that the command itself holds, without its children. The kernel's
/// high-water mark is read until the process ends.
pub fn peak_memory(command: &mut Command) -> Result<f64> {
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let mut peak = 0.0_f64;
    while child.try_wait()?.is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let kilobytes = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim()
                .strip_suffix(" kB")?
                .parse::<f64>()
                .ok()
        });
        peak = peak.max(kilobytes.unwrap_or_default() / 1000.0);
        std::thread::sleep(Duration::from_micros(500));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok(peak)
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
