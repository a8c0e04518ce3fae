//! `cargo gpu inspect`

use super::Adapter;
use crate::args::{Context, ShaderArgs};
use anyhow::{Result, bail};
use gpu_kiln_host::inspect::{Inspection, Language, driver_statistics, inspect};

pub const EXAMPLES: &str = "\
Examples:
  cargo gpu inspect                   One row for each entry point
  cargo gpu inspect blur              What each function and line of `blur` became
  cargo gpu inspect blur --show wgsl  The Rust beside its WGSL";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shown {
    Spirv,
    Wgsl,
}

#[derive(clap::Args)]
pub struct Inspect {
    /// The entry point [default: all]
    entry: Option<String>,
    /// Show the Rust beside its SPIR-V or WGSL
    #[arg(long, value_name = "LANGUAGE", conflicts_with = "json")]
    show: Option<Shown>,
    /// Print a line of JSON for each entry point
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    adapter: Adapter,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Inspect {
    pub fn run(self, context: &Context) -> Result<()> {
        let (ui, (engine, plan)) = (&context.ui, self.shader.resolve_one(context)?);
        let language = self.show.map(|it| match it {
            Shown::Spirv => Language::Spirv,
            Shown::Wgsl => Language::Wgsl,
        });
        let all = inspect(&engine, &plan, self.entry.as_deref(), language)?;
        let statistics =
            |it: &Inspection| driver_statistics(&it.program, self.adapter.name().as_deref());
        match (&all[..], language) {
            _ if self.json => {
                for inspection in &all {
                    let mut json = inspection.to_json();
                    if let Ok((device, statistics)) = statistics(inspection) {
                        json["driver"] =
                            serde_json::json!({ "device": device, "statistics": statistics });
                    }
                    ui.print(json);
                }
            }
            ([one], Some(language)) => ui.print(one.listing(language)?),
            ([one], None) => {
                ui.print(one.table());
                match statistics(one) {
                    Ok((device, statistics)) => {
                        ui.print(format_args!("\nOn {device}:"));
                        statistics
                            .iter()
                            .for_each(|it| ui.print(format_args!("{:>12}  {}", it.value, it.name)));
                    }
                    Err(reason) => ui.status(
                        "Note",
                        format_args!("registers and spills are not shown: {reason:#}"),
                    ),
                }
            }
            (_, None) => ui.print(Inspection::summary(&all)),
            (_, Some(_)) => {
                let names =
                    Vec::from_iter(all.iter().map(|it| format!("`{}`", it.program.entry.name)));
                bail!(
                    "`--show` lists one entry point\nhelp: name one of {}",
                    names.join(", ")
                );
            }
        }
        Ok(())
    }
}
