//! From a save to a new module, in each tool's watch mode and in a running app.

use super::Bench;
use super::measure::{QUICK_RUNS, compare, medians, report, seconds, time};
use super::one_crate::bare_rustc;
use super::projects::edit;
use crate::shell::outside_cargo;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub fn watch(bench: &Bench) -> Result<()> {
    let (theirs, ours) = (bench.shader("theirs")?, bench.shader("ours")?);
    time(&mut bench.theirs(&theirs, "build"))?;
    time(&mut bench.ours(&ours, "build"))?;
    let reloaded = bench.shader("reloaded")?;
    let mut in_app = outside_cargo(bench.app(&reloaded, "shader", "")?);
    in_app.current_dir(&reloaded);

    let mut rustc = bare_rustc(&ours)?;
    let _watchers = [
        Running::start(bench.theirs(&theirs, "build --watch"))?,
        Running::start(bench.ours(&ours, "build --watch"))?,
        Running::start(in_app)?,
    ];
    std::thread::sleep(Duration::from_secs(5));
    let [their_time, our_time, app_time, bare] = medians(QUICK_RUNS, || {
        Ok([
            save_sample(&theirs)?,
            save_sample(&ours)?,
            save_sample(&reloaded)?,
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

fn save_sample(dir: &Path) -> Result<f64> {
    save(&dir.join("shader.spv"), || edit(dir))
}

/// The seconds from an `edit`, which returns a new constant, until `module` has that constant.
pub fn save(module: &Path, edit: impl FnOnce() -> Result<f32>) -> Result<f64> {
    let began = Instant::now();
    let state = || {
        module
            .metadata()
            .and_then(|metadata| Ok((metadata.modified()?, metadata.len())))
            .ok()
    };
    let (mut seen, constant) = (state(), edit()?.to_le_bytes());
    let has_constant =
        || std::fs::read(module).is_ok_and(|module| module.chunks(4).any(|word| word == constant));
    // A large module is read only when it has changed, or the reading would slow the build.
    while std::mem::replace(&mut seen, state()) == seen || !has_constant() {
        ensure!(
            began.elapsed().as_secs() < 120,
            "`{}` was not built",
            module.display()
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    let elapsed = began.elapsed().as_secs_f64();
    // One save may start a second build, which must not slow the next tool.
    std::thread::sleep(Duration::from_secs(2));
    Ok(elapsed)
}

/// A process that ends when this is dropped.
pub struct Running(Child);

impl Running {
    pub fn start(mut command: Command) -> Result<Self> {
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Self::with_own_output(command)
    }

    pub fn with_own_output(mut command: Command) -> Result<Self> {
        Ok(Self(command.spawn()?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
