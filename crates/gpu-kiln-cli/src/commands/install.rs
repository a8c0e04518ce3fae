//! `cargo gpu install` and `vendor`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Install {
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Install {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (engine, plans) = self.shader.resolve(context)?;
        let mut shown = Vec::new();
        for plan in &plans {
            let compiler = engine.install(plan)?;
            if !shown.iter().any(|known| known == compiler.backend()) {
                context
                    .ui
                    .status("Ready", compiler.toolchain().description());
                context.ui.print(compiler.backend().display());
                shown.push(compiler.backend().to_owned());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Vendor {
    /// The folder to fill
    #[arg(default_value = "vendor")]
    dir: PathBuf,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Vendor {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (engine, plans) = self.shader.resolve(context)?;
        let config = engine.vendor(&plans, &self.dir)?;
        context.ui.status(
            "Vendored",
            format_args!(
                "into `{}`; put this in .cargo/config.toml:",
                self.dir.display()
            ),
        );
        context.ui.print(config.trim());
        Ok(ExitCode::SUCCESS)
    }
}
