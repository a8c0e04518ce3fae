//! The shim: a small program that cargo and `spirv-builder` run in place of another one.
//!
//! The engine may live inside a build script, which cannot be run again as a helper. So it
//! compiles these files with the shader's toolchain. They must use the standard library alone
//! and build with the oldest compiler that rust-gpu pins.

mod checks;
pub mod crash;
mod cxx;
mod library;
mod rustc;

pub use checks::wanted as wanted_checks;
use std::ffi::OsString;
use std::path::Path;
use std::process::{self, Command, ExitStatus};
use std::{env, fs, io};

/// The file that a call is recorded in.
pub const RECORD: &str = "GPU_KILN_SHIM_RECORD";
/// The hashes of the engine's own variables, which no record has.
pub const INHERITED: &str = "GPU_KILN_SHIM_INHERITED";
/// The extension of the file beside a unit's outputs in which its call is recorded.
pub const UNIT_RECORD: &str = "call";
/// The real cargo, for the calls that the recording one passes on.
pub const CARGO: &str = "GPU_KILN_SHIM_CARGO";
/// The checks of a profile that may be restored.
pub const CHECKS: &str = "GPU_KILN_SHIM_CHECKS";
/// Has `core` compiled with the edits that lowering needs.
pub const EDITS_LIBRARIES: &str = "GPU_KILN_SHIM_EDITS_LIBRARIES";

fn main() {
    let mut args = env::args_os();
    let own_path = args.next().unwrap_or_default();
    let args: Vec<OsString> = args.collect();
    let result = match Path::new(&own_path)
        .file_stem()
        .and_then(|stem| stem.to_str())
    {
        Some("kiln-rustc") => rustc::run(&args),
        Some("kiln-cxx") => cxx::run(&args),
        _ => record_cargo(&args),
    };
    process::exit(result.unwrap_or_else(|error| {
        eprintln!("error: {}: {error}", own_path.to_string_lossy());
        1
    }));
}

/// Stands in for cargo under `spirv-builder`: answers `metadata`, and records any other call.
fn record_cargo(args: &[OsString]) -> io::Result<i32> {
    if args.first().is_some_and(|first| first == "metadata") {
        return status(Command::new(variable(CARGO)?).args(args));
    }
    record(Path::new(&variable(RECORD)?), args)?;
    // Failing keeps `spirv-builder` from looking for a module.
    Ok(1)
}

/// Writes this call as NUL-separated fields, each tagged by its first byte: `d` for the
/// directory, `a` for an argument, and `e` for a variable.
///
/// Only variables that differ from the engine's are written, so no secret reaches the disk.
fn record(path: &Path, args: &[OsString]) -> io::Result<()> {
    let inherited = env::var(INHERITED).unwrap_or_default();
    let mut text = format!("d{}", env::current_dir()?.display());
    for arg in args {
        text += &format!("\0a{}", arg.to_string_lossy());
    }
    for (name, value) in env::vars_os() {
        let pair = format!("{}={}", name.to_string_lossy(), value.to_string_lossy());
        if !pair.starts_with("GPU_KILN_SHIM_") && !inherited.contains(&short_hash(pair.as_bytes()))
        {
            text += &format!("\0e{pair}");
        }
    }
    fs::write(path, text)
}

/// FNV-1a, which the engine can compute alike whatever compiler built it.
pub fn short_hash(bytes: &[u8]) -> String {
    let hash = bytes.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016X}")
}

/// The variable that holds the generation of the package `name`.
pub fn source_variable(name: &str) -> String {
    format!("GPU_KILN_SHIM_SOURCE_{}", short_hash(name.as_bytes()))
}

fn variable(name: &str) -> io::Result<OsString> {
    env::var_os(name)
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("{name} is not set")))
}

fn status(command: &mut Command) -> io::Result<i32> {
    command.status().map(|status| exit_code(command, status))
}

fn exit_code(command: &Command, status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| {
        eprintln!("error: {:?} ended with {status}", command.get_program());
        1
    })
}

/// The argument that follows `flag`.
fn value_of<'a>(args: &'a [OsString], flag: &str) -> Option<&'a OsString> {
    args.iter().skip_while(|arg| *arg != flag).nth(1)
}
