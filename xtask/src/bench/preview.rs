//! From a save to the picture of `cargo gpu preview`, in headless Chromium.

use super::Bench;
use super::measure::{QUICK_RUNS, medians, report, seconds};
use super::projects::new_constant;
use super::watching::Running;
use crate::setup;
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::{Duration, Instant};

const FLAGS: &str = include_str!("../../../agree/src/routes/chromium-flags.txt");
/// With these, headless Chromium can show a WebGPU canvas.
const CANVAS_FLAGS: [&str; 3] = [
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
];

pub fn save(bench: &Bench) -> Result<()> {
    setup::debian_packages(&["chromium"])?;
    let dir = bench.shader("previewed")?;
    let edit = || {
        let source = include_str!("shader.rs.txt").replace("EDIT", "1.0");
        fs_err::write(
            dir.join("src/lib.rs"),
            source.replace(
                "*sampler, uv",
                &format!("*sampler, uv * {}", new_constant()),
            ),
        )
    };
    // On the software adapter, a large picture would take the cores from the compiler.
    let mut preview = bench.ours(&dir, "preview --size 256x256 --set texture=random:64x64");
    let (log, writer) = std::io::pipe()?;
    preview.stdout(writer.try_clone()?).stderr(writer);
    let _preview = Running::with_own_output(preview)?;
    let mut lines = BufReader::new(log).lines().map_while(Result::ok);
    let mut wait_for = |part: &str| {
        lines
            .find(|it| it.contains(part))
            .context("the preview has ended")
    };

    let mut chromium = Command::new("chromium");
    chromium
        .args(FLAGS.lines().filter(|it| it.starts_with("--")))
        .args(CANVAS_FLAGS);
    // Only our own page is opened. With its sandbox, Chromium refuses to start as root.
    chromium.arg("--no-sandbox").arg(format!(
        "--user-data-dir={}",
        bench.dir.join("chromium").display()
    ));
    chromium.arg(wait_for("http://")?);
    let _chromium = Running::start(chromium)?;
    wait_for("Shown")?;
    let [time] = medians(QUICK_RUNS, || {
        std::thread::sleep(Duration::from_secs(1));
        let began = Instant::now();
        edit()?;
        wait_for("Shown")?;
        Ok([began.elapsed().as_secs_f64()])
    })?;
    report("Save → the picture in `preview`", seconds(time));
    Ok(())
}
