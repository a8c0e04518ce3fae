//! `cargo gpu bundle`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use indicatif::HumanBytes;
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Bundle {
    /// The file to write, or the folder to write <package>[.<variant>].kiln in
    #[arg(short, long, value_name = "FILE", default_value = ".")]
    output: PathBuf,
    /// Also write FILE.minisig, with this minisign secret key [env: GPU_KILN_SIGNING_KEY]
    #[arg(long, value_name = "FILE")]
    sign_key: Option<PathBuf>,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Bundle {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let request = self.shader.request(context);
        let is_workspace = request.workspace;
        let engine = context.engine(request)?;
        let (key, plans) = (
            engine.signing_key(self.sign_key.as_deref())?,
            engine.resolve()?,
        );
        let is_many = is_workspace || plans.len() > 1;
        for (plan, mut bundle) in super::bundles(&engine, plans)? {
            if let Some(key) = &key {
                bundle.sign(key)?;
            }
            let name = plan.name();
            let path = super::output_path(&self.output, &plan, is_many);
            bundle.write(&path)?;
            let size = HumanBytes(bundle.as_bytes().len() as u64);
            let signed = if key.is_some() { ", signed" } else { "" };
            context.ui.status(
                "Bundled",
                format_args!("{name} → {} ({size}{signed})", path.display()),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
