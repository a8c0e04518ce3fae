//! `cargo gpu build`

use crate::args::{BuildArgs, Context};
use crate::ui::{Ui, counted, duration, relative};
use anyhow::Result;
use gpu_kiln::{Engine, ErrorKind, Origin, Plan, Shaders, WatchEvent, Watcher};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu build -o shaders --watch     Rebuild on every save
  cargo gpu build --emit spirv,wgsl      Both formats from one compile
  cargo gpu build --workspace            Every shader crate, each with its own settings

Most flags can also be set under [package.metadata.rust-gpu.build] in Cargo.toml.
`--help` shows all flags, and `-h` the common ones.";

#[derive(clap::Args)]
pub struct Build {
    #[command(flatten)]
    args: BuildArgs,
    /// Show where the time went, by phase and entry point
    #[arg(long, help_heading = "General")]
    timings: bool,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let request = self.args.request(context);
        let keep_going = request.keep_going;
        let is_json = matches!(&request.message_format, Some(name) if name.starts_with("json"));
        let engine = context.engine(request)?;
        let mut writer = Writer {
            engine: engine.clone(),
            ui: context.ui.clone(),
            is_json,
            shows_timings: self.timings,
            began: Instant::now(),
        };
        // With the flag, a manifest that is broken now may be fixed later.
        let plans = if self.args.watch == Some(true) {
            None
        } else {
            Some(engine.resolve()?)
        };
        let Some(plans) = plans.filter(|plans| !plans.iter().any(Plan::wants_watch)) else {
            let _watcher = Watcher::with_engine(engine, move |event| writer.watch_event(event))?;
            loop {
                std::thread::park();
            }
        };

        let mut has_failed = false;
        engine.build_each(&plans, |plan, result| {
            has_failed |= !writer.finish(plan, result);
            keep_going || !has_failed
        });
        writer.report_timings();
        Ok(ExitCode::from(u8::from(has_failed)))
    }
}

/// Writes and reports each result.
struct Writer {
    engine: Engine,
    ui: Arc<Ui>,
    is_json: bool,
    shows_timings: bool,
    began: Instant,
}

impl Writer {
    /// Returns whether the build succeeded.
    fn finish(&self, plan: &Plan, result: gpu_kiln::Result<Option<Shaders>>) -> bool {
        let outcome = match result {
            Ok(Some(shaders)) => self.write(plan, &shaders),
            Ok(None) => {
                let note = format!("{}: it has no shaders to write", plan.name());
                self.ui.status("Skipped", note);
                Ok(())
            }
            Err(error) => match error.partial() {
                // This command does not need the interface.
                Some(shaders) if error.kind() == ErrorKind::Interface => {
                    self.ui.warn(&error);
                    self.write(plan, shaders)
                }
                Some(shaders) => self.engine.write_outputs(plan, shaders).and(Err(error)),
                None => Err(error),
            },
        };
        outcome.map_err(|it| self.ui.error(&it.into())).is_ok()
    }

    fn write(&self, plan: &Plan, shaders: &Shaders) -> gpu_kiln::Result<()> {
        let outputs = self.engine.write_outputs(plan, shaders)?;
        let entry_points = Vec::from_iter(shaders.modules.iter().flat_map(|it| &it.entry_points));
        if self.is_json {
            let mut message = serde_json::json!({
                "reason": "shader-built",
                "package_id": plan.package_id(),
                "package": plan.package_name(),
                "modules": outputs.modules,
                "manifest": outputs.manifest,
                "entry_points": entry_points,
                "prebuilt": shaders.origin == Origin::Prebuilt,
            });
            if let Some(variant) = plan.variant() {
                message["variant"] = variant.into();
            }
            self.ui.print(message);
        }
        let place = match &outputs.modules[..] {
            [only] => only,
            _ => outputs.manifest.parent().unwrap_or(&outputs.manifest),
        };
        let place = relative(place).display().to_string();
        let place = if place.is_empty() { "." } else { &place };
        let how = match shaders.origin {
            Origin::Fresh => ", unchanged",
            Origin::Prebuilt => ", prebuilt",
            _ => "",
        };
        let count = counted(entry_points.len(), "entry point");
        let (name, elapsed) = (plan.name(), duration(self.began.elapsed()));
        let summary = format!("{name} → {place} ({count}{how}) in {elapsed}");
        self.ui.status("Finished", summary);
        Ok(())
    }

    /// An error shows again when the optimised modules are written.
    fn write_unoptimised(&self, plan: &Plan, shaders: &Shaders) {
        if self.engine.write_outputs(plan, shaders).is_ok() {
            let (name, elapsed) = (plan.name(), duration(self.began.elapsed()));
            self.ui.status(
                "Optimising",
                format_args!("{name}; unoptimised modules were written after {elapsed}"),
            );
        }
    }

    fn report_timings(&self) {
        if self.shows_timings {
            let total = format!("{:>7.3}s  in all", self.began.elapsed().as_secs_f64());
            for line in self.ui.timings.take_table().into_iter().chain([total]) {
                self.ui.labelled(clap_cargo::style::NOTE, "Timing", line);
            }
        }
    }

    fn watch_event(&mut self, event: WatchEvent<'_>) {
        match event {
            WatchEvent::Started => {
                // A cancelled build leaves its progress and timings behind.
                self.ui.end_progress();
                self.ui.timings.take_table();
                self.began = Instant::now();
            }
            WatchEvent::Built(plan, shaders) => drop(self.finish(plan, Ok(Some(shaders)))),
            WatchEvent::Unoptimised(plan, shaders) => self.write_unoptimised(plan, &shaders),
            WatchEvent::Failed(Some(plan), error) => drop(self.finish(plan, Err(error))),
            WatchEvent::Failed(None, error) => self.ui.error(&error.into()),
            WatchEvent::Idle => {
                self.report_timings();
                self.ui
                    .status("Watching", "for changes; press Ctrl-C to stop");
            }
            _ => {}
        }
    }
}
