//! Recognises a full disk, which compilers report as a crash, a signal or a truncated file.

use super::{Error, ErrorKind};
use std::io::{self, Write};
use std::path::Path;

pub(crate) const FULL: &str =
    "the disk is full: free some space (`cargo gpu cache gc` may help) and run the command again";

/// A disk with less room than this cannot hold a build.
const PROBE_BYTES: usize = 1 << 20;

/// Whether a Rust program's output has the system's number for a full disk. The words before that
/// number are in the user's language.
pub(crate) fn is_reported_full(output: &str) -> bool {
    let number = |rest: &str| rest.split(')').next()?.parse().ok();
    let mut numbers = output.split("(os error ").skip(1).filter_map(number);
    numbers.any(|number| is_full_error(&io::Error::from_raw_os_error(number)))
}

pub(crate) fn is_full_error(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// Adds the cause to `error` if it mentions a full disk, or if one of `dirs` is on one.
pub(crate) fn explain(error: Error, dirs: &[&Path]) -> Error {
    let cannot_be_the_cause = matches!(
        error.kind(),
        ErrorKind::Cancelled | ErrorKind::Settings | ErrorKind::Output
    );
    if cannot_be_the_cause || error.help().iter().any(|help| help == FULL) {
        return error;
    }
    if is_reported_full(&error.to_string()) || is_reported_full(error.diagnostics()) {
        return error.with_help(FULL);
    }
    match dirs.iter().find(|dir| is_full(dir)) {
        Some(dir) => error
            .context(
                ErrorKind::Io,
                format!("no space is left for `{}`", dir.display()),
            )
            .with_help(FULL),
        None => error,
    }
}

fn is_full(dir: &Path) -> bool {
    tempfile::tempfile_in(dir)
        .and_then(|mut file| file.write_all(&vec![1; PROBE_BYTES]))
        .is_err_and(|error| is_full_error(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_is_known_by_its_number_in_any_language() {
        let full = if cfg!(windows) { 112 } else { 28 };
        assert!(is_reported_full(&format!(
            "a: Kein Platz (os error {full})"
        )));
        assert!(!is_reported_full("a: No such file (os error 2)"));
        assert!(!is_reported_full("panic!(\"No space left on device\")"));
    }
}
