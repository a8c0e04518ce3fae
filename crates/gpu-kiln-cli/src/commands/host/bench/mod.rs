//! `cargo gpu bench`

mod text;

use super::Adapter;
use super::run::Dispatch;
use crate::args::{Context, ShaderArgs};
use crate::ui::Ui;
use anyhow::{Context as _, Result, ensure};
use gpu_kiln::interface::Stage;
use gpu_kiln::{Engine, Inputs, Plan, WatchEvent, Watcher};
use gpu_kiln_host::bench::{Baselines, Build, Case, compare};
use gpu_kiln_host::device::Gpu;
use gpu_kiln_host::program::{Program, Purpose, Wanted, compile};
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu bench                                 Time each case in Cargo.toml, against its last run
  cargo gpu bench scale --set values=random:1000000
  cargo gpu bench --save-baseline main            Keep these modules; later, `--baseline main` compares with them
  cargo gpu bench --all-variants                  Compare the variants with each other

A case is a table [package.metadata.rust-gpu.bench.NAME] with the keys `entry`, `threads` and `set`.";

#[derive(clap::Args)]
pub struct Bench {
    #[command(flatten)]
    options: Options,
    /// Run again after every change
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    adapter: Adapter,
    #[command(flatten)]
    shader: ShaderArgs,
}

#[derive(clap::Args)]
#[group(skip)]
struct Options {
    /// Cases, or compute shaders that the flags give inputs [default: all cases]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    dispatch: Dispatch,
    /// How long to measure each case, after a quarter as long of warming up
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    time: Duration,
    /// Compare with this baseline, and leave it as it is [default: the last run]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Keep the modules as this baseline
    #[arg(long, value_name = "NAME")]
    save_baseline: Option<String>,
    /// Print a line of JSON for each case and variant
    #[arg(long)]
    json: bool,
}

/// The builds of one package or variant: for each case, the program to time and the one to check.
struct Compiled {
    plan: Plan,
    cases: Result<Vec<(Case, Result<[Program; 2]>)>>,
}

struct Session {
    ui: Arc<Ui>,
    gpu: Gpu,
    options: Options,
}

impl Bench {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (engine, plans) = self.shader.resolve(context)?;
        let session = Arc::new(Session {
            ui: context.ui.clone(),
            gpu: self.adapter.open()?,
            options: self.options,
        });
        if self.watch {
            return watch(engine, session);
        }
        let compiled = plans
            .iter()
            .map(|plan| Ok(session.compile(&engine, plan)?.0));
        let has_passed = session.measure_all(compiled.collect::<Result<_>>()?);
        Ok(if has_passed {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// Variants run in turns, so nothing is timed until all have been compiled.
fn watch(engine: Engine, session: Arc<Session>) -> Result<ExitCode> {
    let ((sender, compiled), compiler) = (mpsc::channel(), session.clone());
    let job = move |engine: &Engine, plan: &Plan| {
        let (compiled, inputs) = compiler.compile(engine, plan)?;
        let _ = sender.send(compiled);
        Ok(inputs)
    };
    let _watcher = Watcher::with_job(engine, job, move |event| match event {
        WatchEvent::Started => {
            session.ui.end_progress();
            compiled.try_iter().for_each(drop);
        }
        WatchEvent::Failed(_, error) => session.ui.error(&error.into()),
        WatchEvent::Idle => {
            session.measure_all(compiled.try_iter().collect());
            session
                .ui
                .status("Watching", "for changes; press Ctrl-C to stop");
        }
        _ => {}
    })?;
    loop {
        std::thread::park();
    }
}

impl Options {
    /// The package's cases that are wanted, with the flags laid over them.
    fn cases(&self, plan: &Plan) -> Result<Vec<Case>> {
        let declared = Case::all_in(plan.package_dir())?;
        let of_flags = |name: Option<&String>| Case {
            name: String::new(),
            entry: name.cloned(),
            threads: None,
            set: Vec::new(),
        };
        let named = |name: &String| {
            declared
                .iter()
                .find(|it| it.name == *name)
                .cloned()
                .unwrap_or_else(|| of_flags(Some(name)))
        };
        let mut cases = match (&self.names[..], &declared[..]) {
            ([], []) => vec![of_flags(None)],
            ([], _) => declared.clone(),
            (names, _) => Vec::from_iter(names.iter().map(named)),
        };
        for case in &mut cases {
            case.threads = self.dispatch.threads.or(case.threads);
            case.set
                .retain(|own| self.dispatch.set.iter().all(|it| it.name != own.name));
            case.set.extend_from_slice(&self.dispatch.set);
        }
        Ok(cases)
    }
}

impl Session {
    fn compile(&self, engine: &Engine, plan: &Plan) -> gpu_kiln::Result<(Compiled, Inputs)> {
        let cases = self.options.cases(plan);
        let wanted = cases.iter().flatten().map(|it| Wanted {
            name: it.entry.as_deref(),
            stages: &[Stage::Compute],
        });
        let wanted = Vec::from_iter(wanted);
        let compile = |reports| {
            compile(
                engine,
                plan,
                Purpose::Time {
                    takes_raw: self.gpu.takes_raw,
                    reports,
                },
                &wanted,
            )
        };
        let (timed, checked) = (compile(false)?, compile(true)?);
        let programs = (timed.programs.into_iter().zip(checked.programs))
            .map(|(timed, checked)| Ok([timed?, checked?]));
        let cases = cases.map(|cases| Vec::from_iter(cases.into_iter().zip(programs)));
        Ok((
            Compiled {
                plan: plan.clone(),
                cases,
            },
            timed.inputs,
        ))
    }

    /// Times each case of each package, shows any error, and returns whether there was none.
    fn measure_all(&self, compiled: Vec<Compiled>) -> bool {
        let (ui, mut errors) = (&self.ui, Vec::new());
        // Each case, with its package and its builds.
        let mut groups = Vec::<(Case, Vec<(Plan, [Program; 2])>)>::new();
        for Compiled { plan, cases } in compiled {
            for (mut case, programs) in cases.map_err(|it| errors.push(it)).unwrap_or_default() {
                let Ok(programs) = programs.map_err(|it| errors.push(it)) else {
                    continue;
                };
                if case.name.is_empty() {
                    case.name.clone_from(&programs[0].entry.name);
                }
                let is_same = |it: &&mut (Case, Vec<(Plan, _)>)| {
                    it.0.name == case.name && it.1[0].0.package_id() == plan.package_id()
                };
                match groups.iter_mut().find(is_same) {
                    Some((_, builds)) => builds.push((plan.clone(), programs)),
                    None => groups.push((case, vec![(plan.clone(), programs)])),
                }
            }
        }
        errors.iter().for_each(|it| ui.error(it));
        if !groups.is_empty() {
            ui.status("Timing", format_args!("on {}", self.gpu.description));
            if self.gpu.is_software {
                ui.warn("this adapter is a software one, so its times say little about a GPU's");
            }
        }
        let failures = groups.iter().filter_map(|(case, builds)| {
            self.measure(case, builds)
                .with_context(|| format!("in the case `{}`", case.name))
                .err()
        });
        failures.inspect(|it| ui.error(it)).count() + errors.len() == 0
    }

    fn measure(&self, case: &Case, compiled: &[(Plan, [Program; 2])]) -> Result<()> {
        let Options {
            baseline: given,
            save_baseline,
            time,
            json,
            ..
        } = &self.options;
        let baseline_name = given
            .as_deref()
            .or(save_baseline.as_deref())
            .unwrap_or(Baselines::LAST);
        let mut builds = Vec::new();
        for (plan, [timed, checked]) in compiled {
            let baseline = match Baselines::of(plan).get(&case.name, baseline_name) {
                Err(error) if given.is_none() => {
                    self.ui.warn(format_args!("{error:#}"));
                    None
                }
                baseline => baseline?,
            };
            ensure!(
                given.is_none() || baseline.is_some(),
                "`{}` has no baseline `{baseline_name}`\nhelp: keep one with `--save-baseline {baseline_name}`",
                plan.name()
            );
            builds.push(Build {
                variant: plan.variant().map(str::to_owned),
                timed: timed.clone(),
                checked: checked.clone(),
                baseline,
            });
        }
        let outcomes = compare(&self.gpu, case, &builds, *time)?;
        for ((plan, [timed, _]), outcome) in compiled.iter().zip(&outcomes) {
            if let Some(error) = &outcome.baseline_error {
                self.ui.warn(format_args!(
                    "the baseline `{baseline_name}` does not run with these inputs: {}",
                    error.lines().next().unwrap_or_default()
                ));
            }
            let last = Some(Baselines::LAST).filter(|it| given.as_deref() != Some(it));
            for name in save_baseline.as_deref().into_iter().chain(last) {
                Baselines::of(plan).put(&case.name, name, timed)?;
            }
            if *json {
                let mut line = serde_json::json!({ "package": plan.package_name(), "case": case.name, "entry_point": timed.entry.name });
                (line["adapter"], line["is_software"]) = (
                    self.gpu.description.clone().into(),
                    self.gpu.is_software.into(),
                );
                let own = serde_json::to_value(outcome)?;
                own.as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(key, value)| line[key] = value.clone());
                self.ui.print(line);
            }
        }
        if !json {
            self.ui
                .print(text::describe(case, &outcomes, baseline_name));
        }
        Ok(())
    }
}
