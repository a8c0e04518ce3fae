//! `cargo gpu reflect`, `diff` and `bindings`

use crate::args::{Context, ShaderArgs};
use crate::ui::{counted, relative};
use anyhow::{Context as _, Result, ensure};
use gpu_kiln::{Engine, Plan, Shaders};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Reflect {
    /// A SPIR-V module from any compiler [default: build the shader crate]
    #[arg(value_name = "FILE.spv")]
    file: Option<PathBuf>,
    /// Print versioned JSON rather than a table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Reflect {
    pub fn run(self, context: &Context) -> Result<()> {
        let interface = match &self.file {
            Some(path) => gpu_kiln::reflect_file(path).with_context(|| cannot_read(path))?,
            None => {
                let (engine, plan) = self.shader.resolve_one(context)?;
                build(&engine, &plan)?.interface
            }
        };
        let text = if self.json {
            interface.to_json()
        } else {
            interface.to_string()
        };
        context.ui.print(text.trim());
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Diff {
    /// The interface that the app was built against, from `cargo gpu reflect --json`
    #[arg(value_name = "OLD.json")]
    old: PathBuf,
    /// The interface of the shader that is to replace it
    #[arg(value_name = "NEW.json")]
    new: PathBuf,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let read = |path| gpu_kiln::read_interface(path).with_context(|| cannot_read(path));
        let ui = &context.ui;
        let found = match read(&self.old).and_then(|old| Ok((old, read(&self.new)?))) {
            Ok((old, new)) => old.incompatibilities(&new),
            // As with diff(1), a script can tell trouble from a difference.
            Err(error) => {
                ui.error(&error);
                return Ok(ExitCode::from(2));
            }
        };
        if found.is_empty() {
            let note = "an app built for the old interface can take the new one";
            ui.status("Compatible", note);
            return Ok(ExitCode::SUCCESS);
        }
        let findings: Vec<_> = found.iter().map(ToString::to_string).collect();
        ui.print(findings.join("\n\n"));
        ui.status("Incompatible", counted(found.len(), "breaking change"));
        Ok(ExitCode::FAILURE)
    }
}

#[derive(clap::Args)]
pub struct Bindings {
    /// Write the Rust here; for several variants, to NAME.<variant>.rs. The JSON that the `interface` setting names is always written
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write nothing, and fail if a file is stale
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Bindings {
    pub fn run(self, context: &Context) -> Result<()> {
        let (engine, plans) = context.resolve_variants(self.shader.request(context))?;
        let mut files = Vec::new();
        for plan in &plans {
            let rust = self.output.as_deref().map(|path| match plans.len() {
                1 => path.to_owned(),
                _ => plan.path_for_variant(path),
            });
            files.extend(engine.binding_files(plan, &build(&engine, plan)?, rust.as_deref())?);
        }
        ensure!(
            !files.is_empty(),
            "there is no file to write: pass `-o FILE`, or set `interface` in [package.metadata.rust-gpu.bindings]"
        );
        let mut stale = Vec::new();
        for file in files {
            let path = relative(file.path()).display();
            if file.is_current() {
                context.ui.status("Current", path);
            } else if self.check {
                stale.push(format!("`{path}`"));
            } else {
                file.write()?;
                context.ui.status("Wrote", path);
            }
        }
        ensure!(
            stale.is_empty(),
            "out of date: {}; run this command without `--check`",
            stale.join(", ")
        );
        Ok(())
    }
}

fn build(engine: &Engine, plan: &Plan) -> Result<Shaders> {
    engine.build(plan)?.with_context(|| {
        let name = plan.package_name();
        format!("`{name}` was not built, so its interface is not known: pass `--mode compile`")
    })
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read `{}`", path.display())
}
