//! `cargo gpu test`

mod agree;
#[cfg(feature = "test-runner")]
mod device;
mod harness;
mod process;
mod worker;

pub use worker::Serve;

use crate::args::{Context, ShaderArgs};
use crate::own_source::OwnSource;
use crate::ui::Ui;
use anyhow::Result;
use gpu_kiln::{Engine, ErrorKind, GpuTests, Plan, WatchEvent, Watcher};
use harness::{Flags, Harness};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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
    flags: Flags,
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
        let adapter = (self.adapter).or_else(|| std::env::var("WGPU_ADAPTER_NAME").ok());
        let session = Session {
            ui: context.ui.clone(),
            harness: Harness::new(self.flags, self.rest),
            worker: Arc::new(Mutex::new(Worker::new(adapter, self.timeout))),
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
        // Packages take turns, so that their results do not mix.
        let session = session.lock().unwrap_or_else(PoisonError::into_inner);
        let tests = session.compile(engine, plan)?;
        session.finish(plan, Ok(&tests));
        Ok(tests.inputs)
    };
    let _watcher = Watcher::with_job(engine, job, move |event| match event {
        WatchEvent::Started => ui.end_progress(),
        WatchEvent::Failed(_, error) => ui.error(&with_line_to_add(error)),
        WatchEvent::Idle => ui.status("Watching", "for changes; press Ctrl-C to stop"),
        _ => {}
    })?;
    loop {
        std::thread::park();
    }
}

/// The engine does not know where this program's libraries come from.
fn with_line_to_add(error: gpu_kiln::Error) -> anyhow::Error {
    if error.kind() != ErrorKind::NoTestDependency {
        return error.into();
    }
    let line = OwnSource::find().dependency("gpu-kiln-test");
    anyhow::anyhow!(
        "{error}\nhelp: add this line under `[dependencies]` in its Cargo.toml:\n{line}"
    )
}

/// What lasts from one package, or one edit, to the next.
struct Session {
    ui: Arc<Ui>,
    harness: Harness,
    worker: Arc<Mutex<Worker>>,
    no_run: bool,
}

impl Session {
    fn worker(&self) -> MutexGuard<'_, Worker> {
        self.worker.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn compile(&self, engine: &Engine, plan: &Plan) -> gpu_kiln::Result<GpuTests> {
        let harness = &self.harness;
        if !harness.args.list && !self.no_run {
            // The device opens during the build.
            self.worker().start();
        }
        engine.compile_tests(plan, &|name| !harness.args.list && harness.matches(name))
    }

    /// Lists or runs the tests, shows any error, and returns whether all went well.
    fn finish(&self, plan: &Plan, tests: gpu_kiln::Result<&GpuTests>) -> bool {
        let result = (tests.map_err(with_line_to_add)).and_then(|tests| self.run(plan, tests));
        result.map_err(|error| self.ui.error(&error)).is_ok()
    }

    fn run(&self, plan: &Plan, compiled: &GpuTests) -> Result<()> {
        let (ui, name, tests) = (&self.ui, plan.name(), &compiled.tests);
        if self.no_run {
            ui.status("Finished", format_args!("the GPU tests of {name}"));
        } else if self.harness.args.list {
            self.harness.print_list(ui, tests);
        } else {
            let on = match tests.iter().any(|test| self.harness.runs(test)) {
                true => format!(" on {}", self.worker().adapter()?),
                false => String::new(),
            };
            ui.status("Running", format_args!("the GPU tests of {name}{on}"));
            let passed = self.harness.run(ui, compiled, &self.worker);
            let package = plan.package_name();
            anyhow::ensure!(passed, "test failed, to rerun pass `-p {package}`");
        }
        Ok(())
    }
}
