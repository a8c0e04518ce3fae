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
    compare(
        "40 crates in 4 capability sets, after `cargo clean`",
        theirs,
        time(&mut build)?,
    );
    compare("… when no set was seen before", theirs, unseen);
    Ok(())
}

pub fn scale(bench: &Bench) -> Result<()> {
    for count in [40, 400] {
        let (dir, _) = bench.workspace(&format!("of-{count}"), count)?;
        let memory = peak_memory(&mut bench.ours(&dir, BUILD))?;
        report(
            &format!("{count} crates: peak memory of a build"),
            format_args!("{memory:.1} MB"),
        );
        for (work, args) in [
            ("nothing changed", BUILD),
            ("`explain`", "explain --workspace"),
            (
                "`explain`, resolving anew",
                "explain --workspace --no-fast-path",
            ),
        ] {
            let mut command = bench.ours(&dir, args);
            let [elapsed, memory] = medians(QUICK_RUNS, || {
                Ok([time(&mut command)?, peak_memory(&mut command)?])
            })?;
            report(
                &format!("{count} crates: {work}"),
                format_args!("{}, {memory:.1} MB", seconds(elapsed)),
            );
        }
    }
    Ok(())
}
