//! `cargo gpu verify`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use gpu_kiln::prebuilt::Bundle;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Verify {
    /// The bundle
    file: PathBuf,
    /// Also compile the source, and compare the modules
    #[arg(long)]
    rebuild: bool,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        let bundle = Bundle::read(&self.file)?;
        let (engine, plan) = super::resolve_for(context, self.shader.request(context), &bundle)?;
        let (shaders, what) = if self.rebuild {
            (engine.verify_by_rebuilding(&plan, &bundle)?, "a compile")
        } else {
            (engine.verify(&plan, &bundle)?, "the source")
        };
        let (file, name) = (self.file.display(), plan.name());
        let compiler = &shaders.built_with.compiler;
        context.ui.status(
            "Verified",
            format_args!("{file} matches {what} of {name}; it was made with {compiler}"),
        );
        Ok(())
    }
}
