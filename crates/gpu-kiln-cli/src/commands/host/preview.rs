//! `cargo gpu preview`

use super::{Adapter, show_reports};
use crate::args::{Context, ShaderArgs};
use crate::ui::{duration, relative};
use anyhow::Result;
use gpu_kiln::{Engine, Plan, WatchEvent, Watcher};
use gpu_kiln_host::data::Size;
use gpu_kiln_host::preview::{Options, STAGES, Scene, Server, render_png};
use gpu_kiln_host::program::{Compiled, Purpose, Wanted, compile};
use gpu_kiln_host::resources::Assignment;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu preview                                 Show the crate's fragment shader, and follow each save
  cargo gpu preview blur --set input=photo.png      Give it a texture
  cargo gpu preview --png frame.png --time 2.5      Render one frame without a browser";

#[derive(clap::Args)]
pub struct Preview {
    /// The fragment or compute shader [default: the only fragment shader, or else the only compute shader]
    entry: Option<String>,
    /// Fill a texture, buffer or field, as for `run`. A field's control starts with the value
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<Assignment>,
    /// The picture's size [default: the window's, or 800x450 for --png]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The time to start at
    #[arg(long, value_name = "SECONDS", default_value_t = 0.0)]
    time: f64,
    /// Take the shader's colours for linear ones, as an sRGB surface does
    #[arg(long)]
    srgb: bool,
    /// Render one frame into this file, without a browser
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// The port to listen on, on loopback [default: any that is free]
    #[arg(long, conflicts_with = "png")]
    port: Option<u16>,
    /// Only print the page's address
    #[arg(long, conflicts_with = "png")]
    no_open: bool,
    #[command(flatten)]
    adapter: Adapter,
    #[command(flatten)]
    shader: ShaderArgs,
}

fn compile_for(
    engine: &Engine,
    plan: &Plan,
    purpose: Purpose,
    name: Option<&str>,
) -> gpu_kiln::Result<Compiled> {
    compile(
        engine,
        plan,
        purpose,
        &[Wanted {
            name,
            stages: STAGES,
        }],
    )
}

impl Preview {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (ui, (engine, plan)) = (context.ui.clone(), self.shader.resolve_one(context)?);
        let options = Options {
            set: self.set.clone(),
            size: self.size,
            time: self.time,
            is_linear: self.srgb,
        };
        let Some(path) = &self.png else {
            return self.serve(context, engine, options);
        };
        let compile =
            || compile_for(&engine, &plan, Purpose::Run, self.entry.as_deref())?.into_one();
        let (program, gpu) = self.adapter.open_during(compile)?;
        let (reports, size) = render_png(&gpu, &program, &options, path)?;
        Ok(show_reports(&ui, &reports).unwrap_or_else(|| {
            let (name, path) = (&program.entry.name, relative(path).display());
            ui.status(
                "Rendered",
                format_args!("`{name}` → {path} ({size}) on {}", gpu.description),
            );
            ExitCode::SUCCESS
        }))
    }

    fn serve(self, context: &Context, engine: Engine, options: Options) -> Result<ExitCode> {
        let (ui, began) = (context.ui.clone(), Arc::new(Mutex::new(Instant::now())));
        let server = Server::start(self.port.unwrap_or(0), {
            let (ui, began) = (ui.clone(), began.clone());
            move || {
                let elapsed = began
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .elapsed();
                ui.status("Shown", format_args!("after {}", duration(elapsed)));
            }
        })?;
        ui.print(server.url());
        if !self.no_open
            && std::io::stderr().is_terminal()
            && open::that_detached(server.url()).is_err()
        {
            ui.status(
                "Note",
                "no browser could be started, so open that address yourself",
            );
        }
        let fail = {
            let (ui, server) = (ui.clone(), server.clone());
            move |diagnostics: &str, error: anyhow::Error| {
                ui.error(&error);
                let text = format!("{diagnostics}{}", crate::ui::error_text(&error));
                server.update(Err(anstream::adapter::strip_str(&text).to_string()));
            }
        };
        let job = {
            let fail = fail.clone();
            move |engine: &Engine, plan: &Plan| {
                let compiled = compile_for(engine, plan, Purpose::Browser, self.entry.as_deref())?;
                let inputs = compiled.inputs.clone();
                match compiled.into_one().and_then(|it| Scene::new(&it, &options)) {
                    Ok(scene) => server.update(Ok(scene)),
                    Err(error) => fail("", error),
                }
                Ok(inputs)
            }
        };
        let _watcher = Watcher::with_job(engine, job, move |event| match event {
            WatchEvent::Started => {
                ui.end_progress();
                *began.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
            }
            WatchEvent::Failed(_, error) => fail(error.diagnostics(), error.clone().into()),
            WatchEvent::Idle => ui.status("Watching", "for changes; press Ctrl-C to stop"),
            _ => {}
        })?;
        loop {
            std::thread::park();
        }
    }
}
