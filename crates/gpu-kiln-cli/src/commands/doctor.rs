//! `cargo gpu doctor`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use clap_cargo::style::{ERROR, HEADER, NOTE};
use indicatif::DecimalBytes;
use std::process::ExitCode;

/// A toolchain, a backend's build and its first dependencies together.
const SPACE_NEEDED: u64 = 3_000_000_000;

pub fn run(shader: &ShaderArgs, context: &Context) -> Result<ExitCode> {
    let (engine, ui) = (context.engine(shader.request(context))?, &context.ui);
    let plans = engine.resolve().unwrap_or_else(|error| {
        ui.status("Skipping", format_args!("the project's toolchain: {error}"));
        Vec::new()
    });
    let mut code = ExitCode::SUCCESS;
    let mut report = |subject: &str, finding: &str, fixes: &[String]| {
        let (style, verdict) = if fixes.is_empty() {
            (HEADER, "ok")
        } else {
            (ERROR, "fault")
        };
        ui.print(format_args!(
            "{style}{verdict:>5}{style:#}  {subject}: {finding}"
        ));
        for fix in fixes {
            ui.print(format_args!("       {NOTE}fix{NOTE:#}: {fix}"));
            code = ExitCode::FAILURE;
        }
    };
    for check in engine.diagnose(&plans) {
        report(&check.subject, &check.finding, &check.fixes);
    }
    let mut dirs = engine.cache_dir().ancestors();
    if let Some(free) = dirs.find_map(|dir| fs4::available_space(dir).ok()) {
        let fix = format!(
            "a first build needs about {}: free some, run `cargo gpu cache gc`, or set GPU_KILN_CACHE_DIR",
            DecimalBytes(SPACE_NEEDED)
        );
        let finding = format!("{} free for the cache", DecimalBytes(free));
        let fix = (free < SPACE_NEEDED).then_some(fix);
        report("disk space", &finding, fix.as_slice());
    }
    Ok(code)
}
