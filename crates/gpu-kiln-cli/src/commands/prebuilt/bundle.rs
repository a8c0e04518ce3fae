//! `cargo gpu bundle`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use indicatif::HumanBytes;
use std::path::PathBuf;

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
    pub fn run(self, context: &Context) -> Result<()> {
        let request = self.shader.request(context);
        let is_workspace = request.workspace;
        let engine = context.engine(request)?;
        let key = engine.signing_key(self.sign_key.as_deref())?;
        let plans = engine.resolve()?;
        let is_many = is_workspace || plans.len() > 1;
        for (plan, mut bundle) in super::bundles(&engine, plans)? {
            if let Some(key) = &key {
                bundle.sign(key)?;
            }
            let path = super::output_path(&self.output, &plan, is_many);
            bundle.write(&path)?;
            let size = HumanBytes(bundle.as_bytes().len() as u64);
            let signed = if key.is_some() { ", signed" } else { "" };
            let summary = format!("{} → {} ({size}{signed})", plan.name(), path.display());
            context.ui.status("Bundled", summary);
        }
        Ok(())
    }
}
