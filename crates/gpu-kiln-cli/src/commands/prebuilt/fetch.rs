//! `cargo gpu fetch`

use super::StoreArgs;
use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Fetch {
    #[command(flatten)]
    store: StoreArgs,
    /// Also write the bundle to this file, or as <package>[.<variant>].kiln in this folder
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Look under this commit instead of the source key
    #[arg(long, value_name = "COMMIT")]
    rev: Option<String>,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Fetch {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let request = self.store.apply(self.shader.request(context));
        let is_workspace = request.workspace;
        let engine = context.engine(request)?;
        let plans = engine.resolve()?;
        let is_many = is_workspace || plans.len() > 1;
        let mut code = ExitCode::SUCCESS;
        for plan in &plans {
            let fetched = match engine.fetch(plan, self.rev.as_deref()) {
                Ok(fetched) => fetched,
                Err(error) => {
                    context.ui.error(&error.into());
                    code = ExitCode::FAILURE;
                    continue;
                }
            };
            let mut path = fetched.path;
            if let Some(output) = &self.output {
                path = super::output_path(output, plan, is_many);
                fetched.bundle.write(&path)?;
            }
            context.ui.print(path.display());
        }
        Ok(code)
    }
}
