//! The shim as cargo's `RUSTC_WRAPPER`.

use super::{
    CHECKS, EDITS_LIBRARIES, INHERITED, RECORD, UNIT_RECORD, checks, crash, exit_code, library,
    record, source_variable, status, value_of, wanted_checks,
};
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// Runs the compiler call in `args`, whose first item is the compiler.
pub fn run(args: &[OsString]) -> io::Result<i32> {
    let Some((compiler, flags)) = args.split_first() else {
        return Ok(2);
    };
    let mut command = Command::new(compiler);
    command.args(flags);
    let flags = &expanded(flags)?;
    let (Some(out_dir), Some(stem)) = (value_of(flags, "--out-dir"), output_stem(flags)) else {
        return status(&mut command);
    };
    let out_dir = Path::new(out_dir);

    let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
    let source = source_variable(&package);
    let generation = env::var(&source).ok();
    let for_spirv = value_of(flags, "--target").is_some();
    let mut args = vec![compiler.clone()];
    args.extend_from_slice(flags);
    if for_spirv && generation.is_some() && env::var_os("GPU_KILN_SHIM_DENY_WARNINGS").is_some() {
        command.arg("-Dwarnings");
        args.push("-Dwarnings".into());
    }

    let is_last = for_spirv && env::var_os("CARGO_PRIMARY_PACKAGE").is_some();
    let is_own = is_last || (for_spirv && generation.is_some());
    let allowed = env::var(CHECKS).unwrap_or_default();
    for check in wanted_checks(flags) {
        if is_own && allowed.contains(check) {
            command.args(checks::flags(check));
            args.extend(checks::flags(check).into_iter().map(OsString::from));
        }
    }

    if let (true, Some(path)) = (is_last, env::var_os(RECORD)) {
        record(Path::new(&path), &args)?;
        // With no dep-info, cargo calls again next time, and the call is recorded anew.
        remove_outputs(out_dir, &stem);
        return Ok(0);
    }

    remove_outputs(out_dir, &stem);
    // The engine repeats these: to optimise a proc macro, and after an edit to a path dependency.
    let is_script = stem.starts_with("build_script_");
    if (is_own || !for_spirv) && !is_script && env::var_os(INHERITED).is_some() {
        record(&out_dir.join(format!("{stem}.{UNIT_RECORD}")), &args)?;
    }
    let mut copy = None;
    if for_spirv && !is_own && env::var_os(EDITS_LIBRARIES).is_some() {
        copy = library::Copy::of(&package, &mut args, out_dir.join(format!("{stem}.source")))?;
    }
    if copy.is_some() {
        command = Command::new(compiler);
        command.args(&args[1..]);
    }
    let ended = command.status()?;
    if for_spirv && crash::is_crash(ended) {
        let log = command.envs(crash::LOG).output()?.stderr;
        let function = crash::last_function(&String::from_utf8_lossy(&log));
        eprintln!("{}", crash::marker(&function.unwrap_or_default()));
    }
    // Cargo rebuilds a unit when a variable in its dep-info changes, which is how a new generation
    // takes effect. A package without one may get one later, so the unset variable is listed too.
    let dep_info = out_dir.join(format!("{stem}.d"));
    if let Some(copy) = copy.filter(|_| ended.success()) {
        copy.rename_in(&dep_info)?;
    }
    if let Ok(mut file) = fs::OpenOptions::new().append(true).open(dep_info) {
        let value = generation.map(|generation| format!("={generation}"));
        writeln!(file, "\n# env-dep:{source}{}", value.unwrap_or_default())?;
    }
    Ok(exit_code(&command, ended))
}

/// `flags`, with each `@FILE` replaced by that file's lines. Cargo writes one when the system
/// refuses a command line as too long.
fn expanded(flags: &[OsString]) -> io::Result<Vec<OsString>> {
    let mut all = Vec::new();
    for flag in flags {
        match flag.to_str().and_then(|flag| flag.strip_prefix('@')) {
            Some(file) if !file.starts_with("shell:") => {
                all.extend(fs::read_to_string(file)?.lines().map(OsString::from));
            }
            _ => all.push(flag.clone()),
        }
    }
    Ok(all)
}

/// The name that rustc gives its outputs, without prefix or extension.
fn output_stem(flags: &[OsString]) -> Option<String> {
    let name = value_of(flags, "--crate-name")?.to_str()?;
    let suffix = flags
        .iter()
        .find_map(|flag| flag.to_str()?.strip_prefix("extra-filename="));
    Some(format!("{name}{}", suffix.unwrap_or_default()))
}

/// Unlinks earlier outputs. They may be hard links into the shared cache, which the backend
/// would overwrite in place, or modules of entry points that no longer exist.
fn remove_outputs(out_dir: &Path, stem: &str) {
    for entry in fs::read_dir(out_dir).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let base = name.split('.').next().unwrap_or_default();
        if base == stem || base.strip_prefix("lib") == Some(stem) {
            let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
        }
    }
}
