//! `cargo gpu run`

use super::{Adapter, show_reports};
use crate::args::{Context, ShaderArgs};
use crate::ui::relative;
use anyhow::Result;
use gpu_kiln::interface::Stage;
use gpu_kiln_host::data::Size;
use gpu_kiln_host::program::{Purpose, Wanted, compile};
use gpu_kiln_host::resources::{Assignment, Resources};
use gpu_kiln_host::run::{self, Save};
use std::process::ExitCode;

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu run scale --set values=1,2,3 --set factor=2.5
  cargo gpu run blur --set input=photo.png --save output=blurred.png
  cargo gpu run sum --threads 4096 --set input=random:4096 --set sums=zeros:16 --save sums=sums.npy

It exits with 101 if the kernel panics.";

/// The size and the inputs of a dispatch.
#[derive(clap::Args)]
pub struct Dispatch {
    /// The threads to run, as N, WxH or WxHxD [default: one for each element or texel of the first output]
    #[arg(long, value_name = "SIZE")]
    pub threads: Option<Size>,
    /// Fill a binding, constant or field: with a literal, zeros:N, random:N, or a .npy, .png or .bin file
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<Assignment>,
}

#[derive(clap::Args)]
pub struct Run {
    /// The compute shader [default: the only one]
    entry: Option<String>,
    #[command(flatten)]
    dispatch: Dispatch,
    /// Write a buffer or image to a .npy, .png or .bin file [default: print the start of each output]
    #[arg(long, value_name = "NAME=FILE")]
    save: Vec<Assignment>,
    #[command(flatten)]
    adapter: Adapter,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Run {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (ui, (engine, plan)) = (&context.ui, self.shader.resolve_one(context)?);
        let ((program, resources, saves), gpu) = self.adapter.open_during(|| {
            let wanted = Wanted {
                name: self.entry.as_deref(),
                stages: &[Stage::Compute],
            };
            let program = compile(&engine, &plan, Purpose::Run, &[wanted])?.into_one()?;
            let resources =
                Resources::new(&program.entry, &self.dispatch.set, self.dispatch.threads)?;
            let saves = self
                .save
                .iter()
                .map(|it| Save::new(&resources, it))
                .collect::<Result<Vec<_>>>()?;
            Ok((program, resources, saves))
        })?;
        let threads = resources
            .threads()
            .map_or("one workgroup".to_owned(), |it| format!("{it} threads"));
        ui.status(
            "Running",
            format_args!(
                "`{}` with {threads} on {}",
                program.entry.name, gpu.description
            ),
        );
        let run = run::Run::new(&gpu, &program, resources)?;
        let failure = show_reports(ui, &run.reports);
        if saves.is_empty() {
            run.describe()?.iter().for_each(|it| ui.print(it));
        } else if failure.is_some() {
            ui.warn("nothing is saved, because the kernel panicked");
        } else {
            for save in &saves {
                run.save(save)?;
                ui.status("Saved", relative(&save.path).display());
            }
        }
        Ok(failure.unwrap_or(ExitCode::SUCCESS))
    }
}
