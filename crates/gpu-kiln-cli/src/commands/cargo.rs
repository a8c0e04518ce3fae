//! `cargo gpu cargo`

use crate::args::{Context, ShaderArgs};
use anyhow::{Context as _, Result};
use clap::Args;
use gpu_kiln::Request;
use std::process::ExitCode;

#[derive(Args)]
pub struct Cargo {
    /// Cargo's subcommand and its arguments
    #[arg(last = true, required = true)]
    args: Vec<String>,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Cargo {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let mut request = self.shader.request(context);
        let args = take_own_flags(&self.args[1..], &mut request)?;
        let (engine, plan) = context.resolve_one(request)?;
        let compiler = engine.install(&plan)?;
        let mut cargo = compiler.command(&self.args[0])?;
        let status = cargo.args(args).status().context("could not run cargo")?;
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
    }
}

/// Moves into `request` the flags that the engine passes to cargo itself, since cargo refuses to
/// get one twice. Returns the other arguments.
fn take_own_flags<'a>(args: &'a [String], request: &mut Request) -> Result<Vec<&'a String>> {
    let (mut args, mut rest) = (args.iter(), Vec::new());
    while let Some(arg) = args.next() {
        let (flag, joined) = arg
            .split_once('=')
            .map_or((&**arg, None), |(flag, value)| (flag, Some(value)));
        let mut value = || {
            let value = joined.or_else(|| args.next().map(String::as_str));
            value.with_context(|| format!("`{flag}` needs a value"))
        };
        match flag {
            "--release" | "-r" => _ = request.set("profile", "release"),
            "--profile" | "--target" => _ = request.set(&flag[2..], value()?),
            "--all-features" => _ = request.set("all-features", true),
            "--no-default-features" => _ = request.set("default-features", false),
            "--manifest-path" => request.manifest_path = Some(value()?.into()),
            "--locked" => request.locked = true,
            "--offline" => request.offline = true,
            "--" => {
                rest.push(arg);
                break;
            }
            _ => rest.push(arg),
        }
    }
    rest.extend(args);
    Ok(rest)
}
