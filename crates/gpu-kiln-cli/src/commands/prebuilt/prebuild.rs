//! `cargo gpu prebuild`

use crate::args::Context;
use crate::commands::analyse::given;
use crate::ui::relative;
use anyhow::Result;
use indicatif::HumanBytes;
use std::path::{Path, PathBuf};

pub const PREBUILD_EXAMPLES: &str = "\
Examples:
  cargo gpu prebuild && cargo publish    Ship the shaders inside a library
  cargo gpu prebuild -p app -o bundles   Make the folder for GPU_KILN_PREBUILT";

#[derive(clap::Args)]
pub struct Prebuild {
    /// Write the bundles of all build scripts to this folder [default: prebuilt-shaders in each member]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also sign them, with this minisign secret key [env: GPU_KILN_SIGNING_KEY]
    #[arg(long, value_name = "FILE", requires = "output")]
    sign_key: Option<PathBuf>,
    /// A package with a build script, or one that depends on it; may be repeated
    #[arg(short, long, value_name = "SPEC")]
    package: Vec<String>,
    /// Run the build scripts of the whole workspace
    #[arg(long, conflicts_with = "package")]
    workspace: bool,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Features of those packages to enable
    #[arg(short = 'F', long, value_name = "NAMES")]
    features: Vec<String>,
    /// Enable all their features
    #[arg(long)]
    all_features: bool,
    /// Do not enable their default features
    #[arg(long)]
    no_default_features: bool,
    /// More arguments for `cargo check`, such as --release
    #[arg(last = true)]
    cargo_args: Vec<String>,
}

impl Prebuild {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut request = context.request();
        request.packages = self.package;
        request.workspace = self.workspace;
        request.manifest_path = self.manifest_path;
        let engine = context.engine(request)?;
        let mut args = self.cargo_args;
        args.extend(self.features.iter().map(|it| format!("--features={it}")));
        args.extend(given([
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
        ]));

        let Some(output) = self.output else {
            for path in engine.prebuild_for_publishing(&args)? {
                report(context, &path)?;
            }
            return Ok(());
        };
        let key = engine.signing_key(self.sign_key.as_deref())?;
        for (name, mut bundle) in engine.prebuild(&args)? {
            if let Some(key) = &key {
                bundle.sign(key)?;
            }
            bundle.write(&output.join(&name))?;
            report(context, &output.join(name))?;
        }
        Ok(())
    }
}

fn report(context: &Context, path: &Path) -> Result<()> {
    let size = HumanBytes(fs_err::metadata(path)?.len());
    let summary = format!("{} ({size})", relative(path).display());
    context.ui.status("Bundled", summary);
    Ok(())
}
