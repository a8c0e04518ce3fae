//! From an edit of one GPU test among many to its result.

use super::Bench;
use super::measure::{QUICK_RUNS, medians, report, seconds, time};
use super::projects::{fetch, new_constant};
use crate::shell::root;
use anyhow::Result;
use std::path::Path;

const TESTS: usize = 200;

/// Writes the tests. The first has a constant that it has never had.
fn write(dir: &Path) -> Result<()> {
    let test = |index: usize| {
        let value = if index == 0 {
            new_constant()
        } else {
            index as f32
        };
        format!(
            "#[gpu_test]\nfn case_{index:03}() {{\n\
             let doubled = black_box(Vec3::X) * {value:?} * 2.0;\nassert_eq!(doubled.x / 2.0, {value:?});\n}}\n"
        )
    };
    let tests: String = (0..TESTS).map(test).collect();
    let source = format!(
        "#![no_std]\n#[cfg(test)]\nmod tests {{\n\
         use {{gpu_kiln_test::{{black_box, gpu_test}}, spirv_std::glam::Vec3}};\n{tests}}}\n"
    );
    Ok(fs_err::write(dir.join("src/lib.rs"), source)?)
}

pub fn edit(bench: &Bench) -> Result<()> {
    let dir = bench.shader("gpu-tests")?;
    let (manifest, library) = (dir.join("Cargo.toml"), root().join("crates/gpu-kiln-test"));
    let dependency = format!("\n[dependencies.gpu-kiln-test]\npath = {library:?}\n");
    fs_err::write(&manifest, fs_err::read_to_string(&manifest)? + &dependency)?;
    fetch(&dir)?;
    let after_edit = |args: &str| write(&dir).and_then(|()| time(&mut bench.ours(&dir, args)));
    after_edit("test")?;
    let [build, device, one, all] = medians(QUICK_RUNS, || {
        Ok([
            after_edit("test --no-run case_000")?,
            time(&mut bench.ours(&dir, "test-worker"))?,
            after_edit("test case_000")?,
            after_edit("test")?,
        ])
    })?;
    let base = build + device;
    for (work, time) in [("its result", one), ("all results", all)] {
        report(
            &format!(
                "Edit of one GPU test of {TESTS} → {work}, against its build and opening the device"
            ),
            format_args!("{:.2} × {}", time / base, seconds(base)),
        );
    }
    Ok(())
}
