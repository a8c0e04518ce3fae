//! The second half of a compile: the recorded rustc call for the last crate, without cargo.

use super::StateDir;
use super::failure::Failure;
use super::flags::codegen_flag;
use super::prepare::Prepared;
use crate::cargo::{Environment, messages};
use crate::resolve::Plan;
use crate::util::process::Line;
use crate::util::{Context, ErrorKind, Event, Result, files, process};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use std::path::{Path, PathBuf};

/// The output of a successful call.
pub(crate) struct Linking {
    /// The backend's description of the modules.
    pub result: PathBuf,
    pub warnings: Vec<String>,
    stdout: String,
}

/// Compiles and links the last crate into the empty folder `out_dir`.
pub(crate) fn link(
    context: &Context,
    plan: &Plan,
    prepared: &Prepared,
    arguments: &[String],
    out_dir: &Path,
) -> Result<Linking> {
    replay(context, plan, prepared, codegen_flag(arguments), out_dir)
}

pub(crate) fn expand(
    context: &Context,
    plan: &Plan,
    prepared: &Prepared,
    state: &StateDir,
) -> Result<String> {
    replay(
        context,
        plan,
        prepared,
        Some("-Zunpretty=expanded".to_owned()),
        &state.dir.join("scratch"),
    )
    .map(|linking| linking.stdout)
}

fn replay(
    context: &Context,
    plan: &Plan,
    prepared: &Prepared,
    flag: Option<String>,
    out_dir: &Path,
) -> Result<Linking> {
    files::remove(out_dir)?;
    fs_err::create_dir_all(out_dir)?;
    let mut call = prepared.call.clone();
    call.take("--out-dir");
    let (program, args) = call
        .args
        .split_first()
        .map(|(program, args)| (program.as_str(), args))
        .unwrap_or_default();
    let mut rustc = Environment::new(context).command(Path::new(program));
    rustc
        .current_dir(&call.dir)
        .envs(call.variables.iter().cloned())
        .args(args)
        .args(flag)
        .arg("--out-dir")
        .arg(out_dir);
    // The job server was that of a cargo which has ended.
    for name in ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"] {
        rustc.env_remove(name);
    }

    let (mut diagnostics, mut stdout, mut stderr) = (Vec::new(), String::new(), String::new());
    let status = process::stream(context, &mut rustc, |line| match line {
        Line::Out(line) => stdout += &(line + "\n"),
        Line::Err(line) if line.starts_with('{') => diagnostics.extend(
            serde_json::from_str(&line)
                .ok()
                .filter(|diagnostic| !is_summary(diagnostic)),
        ),
        Line::Err(line) => stderr += &(line + "\n"),
    })?;
    let warnings = messages::rendered(&diagnostics);
    let show = || {
        warnings
            .iter()
            .for_each(|text| context.emit(Event::Diagnostic(text)));
        stderr
            .lines()
            .for_each(|line| context.emit(Event::ToolOutput(line)));
    };
    if !status.success() {
        let cause = match diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.level == DiagnosticLevel::Error)
            .count()
        {
            0 => format!("because rustc ended with {status}"),
            1 => "due to 1 previous error".to_owned(),
            count => format!("due to {count} previous errors"),
        };
        let failure = Failure {
            compiler: &prepared.built_with.compiler,
            rust_gpu: &prepared.built_with.backend,
            root: &prepared.source_root,
        };
        let error = failure.explain(
            format!("could not compile `{}` (lib) {cause}", plan.package.name),
            &diagnostics,
            &stderr,
        );
        if error.kind() != ErrorKind::NoEntryPoints {
            show();
            stdout
                .lines()
                .for_each(|line| context.emit(Event::ToolOutput(line)));
        }
        return Err(error);
    }
    show();
    let result = files::list(out_dir)
        .into_iter()
        .find(|path| files::name(path).ends_with(".spv.json"))
        .unwrap_or_default();
    Ok(Linking {
        result,
        warnings,
        stdout,
    })
}

/// Whether this is one of rustc's closing counts, which cargo hides too.
fn is_summary(diagnostic: &Diagnostic) -> bool {
    let message = &diagnostic.message;
    message.starts_with("aborting due to")
        || message.ends_with("warning emitted")
        || message.ends_with("warnings emitted")
}
