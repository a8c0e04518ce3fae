//! How the cost of linking grows with the number of kernels.

use super::Bench;
use super::measure::{QUICK_RUNS, medians, report, seconds, time, usage};
use super::projects::{forget_slices, new_constant};
use anyhow::{Context, Result};
use std::path::Path;
use std::time::Duration;

const BUILD: &str = "build --multimodule -o out --timings";

/// Writes `count` kernels. The first has a constant that it has never had.
fn write(dir: &Path, count: usize) -> Result<()> {
    let kernel = |index: usize| {
        let factor = if index == 0 {
            new_constant()
        } else {
            index as f32 + 0.25
        };
        format!(
            "#[spirv(compute(threads(64)))]\npub fn kernel_{index}(\n#[spirv(global_invocation_id)] id: UVec3,\n\
             #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] data: &mut [Vec4],\n) {{\n\
             let item = &mut data[id.x as usize];\n*item = item.normalize() * {factor};\n}}\n"
        )
    };
    let kernels: String = (0..count).map(kernel).collect();
    let source = format!("#![no_std]\nuse spirv_std::{{glam::{{UVec3, Vec4}}, spirv}};\n{kernels}");
    Ok(fs_err::write(dir.join("src/lib.rs"), source)?)
}

pub fn scale(bench: &Bench) -> Result<()> {
    let [small, large] = [measure(bench, 100)?, measure(bench, 1000)?];
    let rows = [
        "an edit's compile",
        "an edit's slicing",
        "an edit's link",
        "compiling and linking everything",
        "peak memory of all processes",
        "peak memory of gpu-kiln itself",
    ];
    for ((row, small), large) in rows.into_iter().zip(small).zip(large) {
        let base = if row.contains("memory") {
            format!("{small:.0} MB")
        } else {
            seconds(small)
        };
        report(
            &format!("1,000 kernels against 100: {row}"),
            format_args!("{:.1} × {base}", large / small),
        );
    }
    Ok(())
}

fn measure(bench: &Bench, count: usize) -> Result<[f64; 6]> {
    let dir = bench.shader(&format!("kernels-{count}"))?;
    write(&dir, 1)?;
    time(&mut bench.ours(&dir, BUILD))?;
    forget_slices(&dir)?;
    write(&dir, count)?;
    let everything = usage(&mut bench.ours(&dir, BUILD), Duration::from_millis(20))?;
    write(&dir, count)?;
    time(
        bench
            .ours(&dir, BUILD)
            .env("GPU_KILN_OPTIMISE_MACROS_AFTER", "0"),
    )?;
    let [compile, slicing, link] = medians(QUICK_RUNS, || {
        write(&dir, count)?;
        let log = String::from_utf8(bench.ours(&dir, BUILD).output()?.stderr)?;
        let phase = |name: &str| {
            let time = log
                .lines()
                .find_map(|line| line.split_once(&format!("s  {name} ")));
            time.and_then(|(time, _)| time.rsplit(' ').next()?.parse().ok())
                .with_context(|| format!("no {name} in:\n{log}"))
        };
        Ok([phase("compiling")?, phase("slicing")?, phase("linking")?])
    })?;
    Ok([
        compile,
        slicing,
        link,
        everything.seconds,
        everything.total_memory,
        everything.own_memory,
    ])
}
