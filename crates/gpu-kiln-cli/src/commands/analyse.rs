//! `cargo gpu check`, `clippy`, `doc` and `expand`

use crate::args::{BuildArgs, Context, ShaderArgs};
use crate::ui::{Ui, duration};
use anyhow::Result;
use clap::Args;
use gpu_kiln::{Analysis, Engine, Plan, WatchEvent, Watcher};
use std::process::ExitCode;
use std::time::Instant;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    args: BuildArgs,
    /// Has no effect: only the library is built for SPIR-V. Editors pass it
    #[arg(long, alias = "lib", hide = true)]
    all_targets: bool,
}

impl Check {
    /// Runs `analysis` with cargo's flags in `extra`.
    pub fn run(
        self,
        context: &Context,
        analysis: Analysis,
        extra: Vec<String>,
    ) -> Result<ExitCode> {
        let request = self.args.request(context);
        let keep_going = request.keep_going;
        let engine = context.engine(request)?;
        let ui = context.ui.clone();
        if self.args.watch == Some(true) {
            let job =
                move |engine: &Engine, plan: &Plan| analyse(engine, &ui, plan, analysis, &extra);
            let ui = context.ui.clone();
            let _watcher = Watcher::with_job(engine, job, move |event| match event {
                WatchEvent::Failed(_, error) => ui.error(&error.into()),
                WatchEvent::Idle => ui.status("Watching", "for changes; press Ctrl-C to stop"),
                _ => {}
            })?;
            loop {
                std::thread::park();
            }
        }
        let mut code = ExitCode::SUCCESS;
        for plan in engine.resolve()? {
            if let Err(error) = analyse(&engine, &ui, &plan, analysis, &extra) {
                ui.error(&error.into());
                code = ExitCode::FAILURE;
                if !keep_going {
                    break;
                }
            }
        }
        Ok(code)
    }
}

fn analyse(
    engine: &Engine,
    ui: &Ui,
    plan: &Plan,
    analysis: Analysis,
    extra: &[String],
) -> gpu_kiln::Result<gpu_kiln::Inputs> {
    let began = Instant::now();
    let inputs = engine.analyse(plan, analysis, extra)?;
    let elapsed = duration(began.elapsed());
    ui.status("Finished", format_args!("{} in {elapsed}", plan.name()));
    Ok(inputs)
}

#[derive(Args)]
pub struct Clippy {
    /// Apply clippy's suggestions to the sources
    #[arg(long)]
    fix: bool,
    /// Fix even if there are uncommitted changes
    #[arg(long, requires = "fix")]
    allow_dirty: bool,
    /// Fix even if there are staged changes
    #[arg(long, requires = "fix")]
    allow_staged: bool,
    /// Fix even if there is no version control
    #[arg(long, requires = "fix")]
    allow_no_vcs: bool,
    /// Do not lint dependencies in the workspace
    #[arg(long)]
    no_deps: bool,
    /// Arguments for clippy
    #[arg(last = true)]
    lints: Vec<String>,
    #[command(flatten)]
    check: Check,
}

impl Clippy {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let flags = given([
            ("--fix", self.fix),
            ("--allow-dirty", self.allow_dirty),
            ("--allow-staged", self.allow_staged),
            ("--allow-no-vcs", self.allow_no_vcs),
            ("--no-deps", self.no_deps),
            ("--", true),
        ]);
        self.check
            .run(context, Analysis::Clippy, [flags, self.lints].concat())
    }
}

#[derive(Args)]
pub struct Doc {
    /// Open the documentation in a browser
    #[arg(long)]
    open: bool,
    /// Do not document dependencies
    #[arg(long)]
    no_deps: bool,
    /// Document private items too
    #[arg(long)]
    document_private_items: bool,
    #[command(flatten)]
    check: Check,
}

impl Doc {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let flags = given([
            ("--open", self.open),
            ("--no-deps", self.no_deps),
            ("--document-private-items", self.document_private_items),
        ]);
        self.check.run(context, Analysis::Doc, flags)
    }
}

/// Those of cargo's flags that are on.
pub fn given<const N: usize>(flags: [(&str, bool); N]) -> Vec<String> {
    let given = flags.into_iter().filter(|(_, is_given)| *is_given);
    given.map(|(flag, _)| flag.to_owned()).collect()
}

pub fn expand(shader: &ShaderArgs, context: &Context) -> Result<()> {
    let (engine, plan) = shader.resolve_one(context)?;
    context.ui.print(engine.expand(&plan)?.trim_end());
    Ok(())
}
