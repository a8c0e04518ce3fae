//! `cargo gpu toolchain`

use crate::args::Context;
use anyhow::Result;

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
    pub fn run(self, context: &Context) -> Result<()> {
        let (engine, ui) = (context.engine(context.request())?, &context.ui);
        match self {
            Self::List => {
                let known = engine.toolchains();
                if known.is_empty() {
                    let note = "added or installed; builds use rustup's pinned nightly";
                    ui.status("None", note);
                }
                for known in known {
                    let how = if known.was_installed {
                        "installed"
                    } else {
                        "added"
                    };
                    let what = known.description.as_deref().unwrap_or("(gone or broken)");
                    ui.print(format_args!("{how:<10} {}  {what}", known.path.display()));
                }
            }
            Self::Add { toolchain } => {
                ui.status("Added", engine.add_toolchain(&toolchain)?.description())
            }
            Self::Remove { toolchain } => {
                let removed = engine.remove_toolchain(&toolchain)?;
                match removed.was_installed {
                    true => ui.status("Uninstalled", removed.path.display()),
                    false => ui.status("Forgot", removed.path.display()),
                }
            }
        }
        Ok(())
    }
}
