//! From a save to a new module, in each tool's watch mode and in a running app.

use super::Bench;
use super::measure::{QUICK_RUNS, compare, medians, report, seconds, time};
use super::one_crate::bare_rustc;
use super::projects::edit;
use crate::shell::{cargo, outside_cargo, run};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub fn watch(bench: &Bench) -> Result<()> {
    let (theirs, ours) = (bench.shader("theirs")?, bench.shader("ours")?);
    time(&mut bench.theirs(&theirs, "build"))?;
    time(&mut bench.ours(&ours, "build"))?;
    let app = bench.app()?;
    // Unoptimised, as an app is while its shaders are being written.
    let mut build = cargo();
    build.args(["build", "--quiet", "--target-dir", "target"]);
    run(build.current_dir(&app))?;
    let mut in_app = outside_cargo(app.join("target/debug/app"));
    in_app.current_dir(&app);

    let mut rustc = bare_rustc(&ours)?;
    let _watchers = [
        Running::start(bench.theirs(&theirs, "build --watch"))?,
        Running::start(bench.ours(&ours, "build --watch"))?,
        Running::start(in_app)?,
    ];
    std::thread::sleep(Duration::from_secs(5));
    let [their_time, our_time, app_time, bare] = medians(QUICK_RUNS, || {
        Ok([
            save(&theirs)?,
            save(&ours)?,
            save(&app.join("shader"))?,
            time(&mut rustc)?,
        ])
    })?;
    for (work, time) in [("with `--watch`", our_time), ("in a running app", app_time)] {
        compare(&format!("Save → new module, {work}"), their_time, time);
        report(
            "… against the bare rustc call",
            format_args!("{:.2} × {}", time / bare, seconds(bare)),
        );
    }
    Ok(())
}

/// The seconds from an edit of the shader in `dir` until its module shows that edit.
fn save(dir: &Path) -> Result<f64> {
    let began = Instant::now();
    let constant = edit(dir)?.to_le_bytes();
    while !std::fs::read(dir.join("shader.spv"))
        .is_ok_and(|module| module.chunks(4).any(|word| word == constant))
    {
        ensure!(
            began.elapsed().as_secs() < 120,
            "a save in `{}` was not built",
            dir.display()
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    let elapsed = began.elapsed().as_secs_f64();
    // One save may start a second build, which must not slow the next tool.
    std::thread::sleep(Duration::from_secs(2));
    Ok(elapsed)
}

/// A process that ends when this is dropped.
struct Running(Child);

impl Running {
    fn start(mut command: Command) -> Result<Self> {
        let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(quiet.spawn()?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
