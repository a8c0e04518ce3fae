//! What lowering adds to an edit, and how that grows.

use super::Bench;
use super::measure::{QUICK_RUNS, medians, report, seconds, time, usage};
use super::projects::new_constant;
use anyhow::Result;
use std::path::Path;
use std::time::Duration;

const BUILD: &str = "build -o out";

/// Each loop by index, and with iterators.
const TWINS: [(&str, [&str; 2]); 3] = [
    (
        "sum",
        [
            "for k in 0..32 { sum += input[i + k]; }",
            "sum += input[i..i + 32].iter().sum::<f32>();",
        ],
    ),
    (
        "zip",
        [
            "for k in 0..i { sum += input[k] * input[i + k]; }",
            "sum += input[..i].iter().zip(&input[i..]).map(|(a, b)| a * b).sum::<f32>();",
        ],
    ),
    (
        "windows",
        [
            "for k in 0..30 { sum += input[i + k] * input[i + k + 2]; }",
            "for w in input[i..i + 32].windows(3) { sum += w[0] * w[2]; }",
        ],
    ),
];

/// Writes a kernel with this `body`, and a constant that it has never had.
fn write(dir: &Path, body: &str) -> Result<()> {
    let source = format!(
        "#![no_std]\nuse spirv_std::{{glam::UVec3, spirv}};\n#[spirv(compute(threads(64)))]\npub fn main(\n\
         #[spirv(global_invocation_id)] id: UVec3,\n\
         #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] input: &[f32],\n\
         #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] output: &mut [f32],\n) {{\n\
         let (i, mut sum) = (id.x as usize, {:?});\n{body}\noutput[i] = sum;\n}}\n",
        new_constant()
    );
    Ok(fs_err::write(dir.join("src/lib.rs"), source)?)
}

pub fn edits(bench: &Bench) -> Result<()> {
    let dir = bench.shader("lowering")?;
    let edit = |body: &str| write(&dir, body).and_then(|()| time(&mut bench.ours(&dir, BUILD)));
    edit(TWINS[0].1[0])?;
    for (name, [indexed, iterated]) in TWINS {
        let [base, own] = medians(QUICK_RUNS, || Ok([edit(indexed)?, edit(iterated)?]))?;
        let work = format!("an edit with iterators against one with indices: {name}");
        report(&work, format_args!("{:.2} × {}", own / base, seconds(base)));
    }

    let code = |count: usize| {
        let line = |k| format!("sum += input[i..].iter().step_by(2).take({k}).sum::<f32>();\n");
        String::from_iter((1..=count).map(line))
    };
    let array = |length: usize| {
        format!(
            "let mut all = [0.0; {length}]; for (to, from) in all.iter_mut().zip(input) {{ *to = *from; }}\n\
             all.reverse(); sum += all[i..].iter().sum::<f32>();"
        )
    };
    for (work, [small, large]) in [
        ("200 loops against 20", [code(20), code(200)]),
        (
            "a local array of 10,000 against 1,000",
            [array(1000), array(10_000)],
        ),
    ] {
        let measure = |body: &str| {
            write(&dir, body)?;
            usage(&mut bench.ours(&dir, BUILD), Duration::from_millis(5))
        };
        let [time, more_time, memory, more_memory] = medians(bench.runs, || {
            let (small, large) = (measure(&small)?, measure(&large)?);
            Ok([
                small.seconds,
                large.seconds,
                small.total_memory,
                large.total_memory,
            ])
        })?;
        report(
            work,
            format_args!("{:.1} × {}", more_time / time, seconds(time)),
        );
        report(
            "… peak memory",
            format_args!("{:.1} × {memory:.0} MB", more_memory / memory),
        );
    }
    Ok(())
}
