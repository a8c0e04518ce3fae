//! `cargo gpu install` and `vendor`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use std::collections::HashSet;
use std::path::PathBuf;

pub fn install(shader: &ShaderArgs, context: &Context) -> Result<()> {
    let (engine, plans) = shader.resolve(context)?;
    let (ui, mut shown) = (&context.ui, HashSet::new());
    for plan in &plans {
        let compiler = engine.install(plan)?;
        if shown.insert(compiler.backend().to_owned()) {
            ui.status("Ready", compiler.toolchain().description());
            ui.print(compiler.backend().display());
        }
    }
    Ok(())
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
    pub fn run(self, context: &Context) -> Result<()> {
        let (engine, plans) = self.shader.resolve(context)?;
        let config = engine.vendor(&plans, &self.dir)?;
        let dir = self.dir.display();
        let note = format!("into `{dir}`; put this in .cargo/config.toml:");
        context.ui.status("Vendored", note);
        context.ui.print(config.trim());
        Ok(())
    }
}
