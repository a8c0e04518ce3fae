//! `cargo gpu show`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Show {
    /// The cache's folder
    CacheDirectory,
    /// The version or source of the shader's spirv-std
    SpirvSource(Box<ShaderArgs>),
    /// The key under which stores hold the shader's bundles
    Key(Box<ShaderArgs>),
    /// The names that --capabilities accepts
    Capabilities,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let ui = &context.ui;
        match self {
            Self::CacheDirectory => {
                ui.print(context.engine(context.request())?.cache_dir().display())
            }
            Self::SpirvSource(shader) => ui.print(shader.resolve_one(context)?.1.spirv_source()),
            Self::Key(shader) => {
                let (engine, plans) = shader.resolve(context)?;
                for plan in &plans {
                    let key = engine.source_key(plan)?;
                    match plans.len() {
                        1 => ui.print(key),
                        _ => ui.print(format_args!("{key}  {}", plan.name())),
                    }
                }
            }
            Self::Capabilities => ui.print(gpu_kiln::capability_names().join("\n")),
        }
        Ok(())
    }
}
