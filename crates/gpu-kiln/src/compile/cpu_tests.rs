//! Compiles a shader crate's tests for the CPU, with the user's own toolchain.

use super::checks;
use crate::cargo;
use crate::resolve::Plan;
use crate::util::process::{self, Line};
use crate::util::{Context, Error, ErrorKind, Event, Result};
use cargo_metadata::Message;
use std::path::PathBuf;
use std::process::Command;

/// Returns the program of `cargo test --lib`. It has the features and the checks of the GPU's side,
/// and without `with_checks` its profile.
pub(crate) fn compile(context: &Context, plan: &Plan, with_checks: bool) -> Result<PathBuf> {
    let (settings, options) = (&plan.settings, &context.options);
    let subject = format!("the tests of {} for the CPU", plan.label());
    context.emit(Event::Status("Compiling", &subject));
    // In the user's own environment, it shares what it compiles with `cargo test`.
    let mut cargo = Command::new(cargo::host(context)?.get_program());
    cargo
        .current_dir(&plan.package.dir)
        .args(["test", "--lib", "--no-run", "--quiet"])
        .arg("--message-format=json-render-diagnostics")
        .arg("--target-dir")
        .arg(&plan.target_dir)
        .args(options.offline.then_some("--offline"))
        .args(options.locked.then_some("--locked"))
        .args((settings.features.iter()).map(|feature| format!("--features={feature}")))
        .args(settings.all_features.then_some("--all-features"))
        .args((!settings.default_features).then_some("--no-default-features"))
        .args(&settings.cargo_flags);
    match with_checks {
        true => cargo.args(checks::BOTH.map(|key| format!("--config=profile.test.{key}=true"))),
        false => cargo.arg(format!("--profile={}", settings.profile)),
    };
    let (mut program, mut errors) = (None, String::new());
    let status = process::stream(context, &mut cargo, |line| match line {
        Line::Err(line) => errors += &(line + "\n"),
        Line::Out(line) => {
            if let Ok(Message::CompilerArtifact(artifact)) = serde_json::from_str(&line)
                && artifact.profile.test
            {
                program = artifact.executable;
            }
        }
    })?;
    let program = program.filter(|_| status.success()).ok_or_else(|| {
        let message = format!("could not compile {subject}\n{}", errors.trim_end());
        Error::new(ErrorKind::Compile, message)
            .with_help("`#[gpu_test(agree)]` needs a crate on which `cargo test --lib` works")
    })?;
    Ok(program.into())
}
