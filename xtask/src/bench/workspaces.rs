//! Many shader crates.

use super::Bench;
use super::measure::{QUICK_RUNS, compare, medians, peak_memory, report, seconds, time};
use anyhow::Result;

const BUILD: &str = "build --workspace";

/// Each tool runs once: this takes minutes.
pub fn forty_crates(bench: &Bench) -> Result<()> {
    let (_, members) = bench.workspace("theirs", 40)?;
    let calls = members
        .iter()
        .map(|member| time(&mut bench.theirs(member, "build")));
    let theirs = calls.sum::<Result<f64>>()?;

    let ((dir, _), cache) = (bench.workspace("ours", 40)?, bench.cache_with_backend()?);
    let mut build = bench.ours(&dir, BUILD);
    build.env("GPU_KILN_CACHE_DIR", &cache);
    let unseen = time(&mut build)?;
    fs_err::remove_dir_all(dir.join("target"))?;
    fs_err::remove_dir_all(cache.join("memos"))?;
    compare("40 crates in 4 capability sets, from clean", theirs, unseen);
    compare("… with dependencies seen before", theirs, time(&mut build)?);
    Ok(())
}

pub fn scale(bench: &Bench) -> Result<()> {
    let (small, _) = bench.workspace("small", 40)?;
    let (large, _) = bench.workspace("large", 400)?;
    for (count, dir) in [(40, &small), (400, &large)] {
        let memory = peak_memory(&mut bench.ours(dir, BUILD))?;
        let work = format!("Peak memory, building {count} crates");
        report(&work, format_args!("{memory:.1} MB"));
    }
    for (work, args) in [
        ("nothing changed", BUILD),
        ("`explain`", "explain --workspace"),
        (
            "`explain`, resolving anew",
            "explain --workspace --no-fast-path",
        ),
    ] {
        let [mut small, mut large] = [&small, &large].map(|dir| bench.ours(dir, args));
        let [small_time, large_time, small_memory, large_memory] = medians(QUICK_RUNS, || {
            Ok([
                time(&mut small)?,
                time(&mut large)?,
                peak_memory(&mut small)?,
                peak_memory(&mut large)?,
            ])
        })?;
        report(
            &format!("400 crates against 40: {work}"),
            format_args!(
                "{:.1} × {}, {:.1} × {small_memory:.1} MB",
                large_time / small_time,
                seconds(small_time),
                large_memory / small_memory
            ),
        );
    }
    Ok(())
}
