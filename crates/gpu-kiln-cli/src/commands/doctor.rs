//! `cargo gpu doctor`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use clap_cargo::style::{ERROR, HEADER, NOTE};
use indicatif::DecimalBytes;
use std::process::ExitCode;

/// A toolchain, a backend's build and its first dependencies together.
const SPACE_NEEDED: u64 = 3_000_000_000;

#[derive(clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let engine = context.engine(self.shader.request(context))?;
        let plans = engine.resolve().unwrap_or_else(|error| {
            context
                .ui
                .status("Skipping", format_args!("the project's toolchain: {error}"));
            Vec::new()
        });
        let mut checks: Vec<(String, String, Vec<String>)> = engine
            .diagnose(&plans)
            .into_iter()
            .map(|check| (check.subject, check.finding, check.fixes))
            .collect();
        if let Some(free) = engine
            .cache_dir()
            .ancestors()
            .find_map(|dir| fs4::available_space(dir).ok())
        {
            let fix = format!(
                "a first build needs about {}: free some, run `cargo gpu cache gc`, or set GPU_KILN_CACHE_DIR",
                DecimalBytes(SPACE_NEEDED)
            );
            checks.push((
                "disk space".to_owned(),
                format!("{} free for the cache", DecimalBytes(free)),
                Vec::from_iter((free < SPACE_NEEDED).then_some(fix)),
            ));
        }
        for (subject, finding, fixes) in &checks {
            let (style, verdict) = if fixes.is_empty() {
                (HEADER, "ok")
            } else {
                (ERROR, "fault")
            };
            context.ui.print(format_args!(
                "{style}{verdict:>5}{style:#}  {subject}: {finding}"
            ));
            fixes.iter().for_each(|fix| {
                context
                    .ui
                    .print(format_args!("       {NOTE}fix{NOTE:#}: {fix}"))
            });
        }
        Ok(if checks.iter().all(|(_, _, fixes)| fixes.is_empty()) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}
