//! `cargo gpu test`

#[cfg(feature = "test-runner")]
mod device;
mod harness;
mod worker;

pub use worker::Serve;

use crate::args::{Context, ShaderArgs};
use crate::ui::Ui;
use anyhow::Result;
use clap::Parser;
use gpu_kiln::{Engine, GpuTests, Plan, WatchEvent, Watcher};
use harness::Harness;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use worker::Worker;

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu test                      Run each #[gpu_test] of the shader crate
  cargo gpu test blur --watch         Run those with `blur` in their name after every save
  cargo gpu test --adapter llvmpipe   Run them on the software driver

Overflow checks and debug assertions are on, unless --release or --profile is given.";

/// The exit status of `cargo test` when anything fails.
const FAILED: u8 = 101;

#[derive(clap::Args)]
pub struct Test {
    #[command(flatten)]
    harness: Harness,
    /// Use the adapter that has this in its name or backend [env: WGPU_ADAPTER_NAME]
    #[arg(long, value_name = "NAME")]
    adapter: Option<String>,
    /// Fail a test that takes longer than this
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Compile the tests, but do not run them
    #[arg(long)]
    no_run: bool,
    /// Go on to the next package after a failure
    #[arg(long)]
    no_fail_fast: bool,
    /// Run again after every change
    #[arg(short, long)]
    watch: bool,
    /// Filters and flags may also follow `--`, as with `cargo test`
    #[arg(last = true, value_name = "ARGS")]
    rest: Vec<String>,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Test {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let engine = context.engine(self.shader.request(context))?;
        let rest = ["cargo gpu test --".to_owned()]
            .into_iter()
            .chain(self.rest);
        let adapter = (self.adapter).or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok());
        let mut session = Session {
            ui: context.ui.clone(),
            harness: self.harness.and(Harness::parse_from(rest)),
            worker: Worker::new(adapter, self.timeout),
            no_run: self.no_run,
        };
        if self.watch {
            return watch(engine, session);
        }
        let mut has_failed = false;
        for plan in engine.resolve()? {
            let tests = session.compile(&engine, &plan);
            has_failed |= !session.finish(&plan, tests.as_ref().map_err(Clone::clone));
            if has_failed && !self.no_fail_fast {
                break;
            }
        }
        Ok(ExitCode::from(if has_failed { FAILED } else { 0 }))
    }
}

fn watch(engine: Engine, session: Session) -> Result<ExitCode> {
    let (ui, session) = (session.ui.clone(), Mutex::new(session));
    let job = move |engine: &Engine, plan: &Plan| {
        let mut session = session.lock().unwrap_or_else(PoisonError::into_inner);
        let tests = session.compile(engine, plan)?;
        session.finish(plan, Ok(&tests));
        Ok(tests.inputs)
    };
    let _watcher = Watcher::with_job(engine, job, move |event| match event {
        WatchEvent::Started => ui.end_progress(),
        WatchEvent::Failed(_, error) => ui.error(&error.into()),
        WatchEvent::Idle => ui.status("Watching", "for changes; press Ctrl-C to stop"),
        _ => {}
    })?;
    loop {
        std::thread::park();
    }
}

/// What lasts from one package, or one edit, to the next.
struct Session {
    ui: Arc<Ui>,
    harness: Harness,
    worker: Worker,
    no_run: bool,
}

impl Session {
    fn compile(&mut self, engine: &Engine, plan: &Plan) -> gpu_kiln::Result<GpuTests> {
        let harness = &self.harness;
        if !harness.list && !self.no_run {
            // The device opens during the build.
            self.worker.start();
        }
        engine.compile_tests(plan, &|name| !harness.list && harness.matches(name))
    }

    /// Lists or runs the tests, shows any error, and returns whether all went well.
    fn finish(&mut self, plan: &Plan, tests: gpu_kiln::Result<&GpuTests>) -> bool {
        let result = (tests.map_err(Into::into)).and_then(|tests| self.run(plan, tests));
        result.map_err(|error| self.ui.error(&error)).is_ok()
    }

    fn run(&mut self, plan: &Plan, GpuTests { tests, .. }: &GpuTests) -> Result<()> {
        let (ui, name) = (&self.ui, plan.name());
        if self.no_run {
            ui.status("Finished", format_args!("the GPU tests of {name}"));
        } else if self.harness.list {
            self.harness.print_list(ui, tests);
        } else {
            if tests.iter().any(|test| self.harness.runs(test)) {
                let adapter = self.worker.adapter()?;
                ui.status(
                    "Running",
                    format_args!("the GPU tests of {name} on {adapter}"),
                );
            } else {
                ui.status("Running", format_args!("the GPU tests of {name}"));
            }
            let passed = self.harness.run(ui, tests, |test| self.worker.run(test));
            let package = plan.package_name();
            anyhow::ensure!(passed, "test failed, to rerun pass `-p {package}`");
        }
        Ok(())
    }
}
