//! `cargo gpu toolchain`

use crate::args::Context;
use anyhow::Result;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Toolchain {
    /// List the toolchains that were added, or that gpu-kiln installed
    List,
    /// Remember a toolchain; builds choose it when it fits their backend
    Add {
        /// A sysroot, or the name of a rustup toolchain
        #[arg(value_name = "NAME|PATH")]
        toolchain: String,
    },
    /// Forget an added toolchain, or uninstall one that gpu-kiln installed
    Remove {
        /// Its path, or its name in rustup
        #[arg(value_name = "NAME|PATH")]
        toolchain: String,
    },
}

impl Toolchain {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (engine, ui) = (context.engine(context.request())?, &context.ui);
        match self {
            Self::List => {
                let known = engine.toolchains();
                if known.is_empty() {
                    ui.status(
                        "None",
                        "added or installed; builds use rustup's pinned nightly",
                    );
                }
                for known in known {
                    let how = if known.was_installed {
                        "installed"
                    } else {
                        "added"
                    };
                    ui.print(format_args!(
                        "{how:<10} {}  {}",
                        known.path.display(),
                        known.description.as_deref().unwrap_or("(gone or broken)")
                    ));
                }
            }
            Self::Add { toolchain } => {
                ui.status("Added", engine.add_toolchain(&toolchain)?.description())
            }
            Self::Remove { toolchain } => {
                let removed = engine.remove_toolchain(&toolchain)?;
                ui.status(
                    if removed.was_installed {
                        "Uninstalled"
                    } else {
                        "Forgot"
                    },
                    removed.path.display(),
                );
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
