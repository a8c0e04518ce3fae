//! Finds the function that rustc crashed on, for the shim and for the engine.
//!
//! A crash names none, but the backend can log each function as it starts on it. So the call is
//! repeated with that log on.

use std::process::ExitStatus;

/// The variables that turn the log on.
pub const LOG: [(&str, &str); 3] = [
    (
        "RUSTGPU_LOG",
        "rustc_codegen_spirv=trace,rustc_codegen_spirv::=off",
    ),
    ("RUSTGPU_LOG_FORMAT", "tree"),
    ("RUSTGPU_LOG_COLOR", "never"),
];

/// How the message of a [`marker`] starts.
pub const MARK: &str = "rustc crashed on: ";

/// Whether rustc panicked or faulted. One that failed with an error, or was told to end, did not.
pub fn is_crash(status: ExitStatus) -> bool {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        // SIGHUP, SIGINT, SIGKILL and SIGTERM.
        return ![1, 2, 9, 15].contains(&signal);
    }
    !matches!(status.code(), Some(0 | 1))
}

/// The last function in the log, where it stands as `defining, … ~ shader[1a2b]::blur))`.
pub fn last_function(log: &str) -> Option<String> {
    let line = log.lines().rfind(|line| line.contains(" defining, "))?;
    let (package, rest) = line.split_once(" ~ ")?.1.split_once('[')?;
    Some(package.to_owned() + rest.split_once(']')?.1.split_once(')')?.0)
}

/// A diagnostic in rustc's JSON that records a crash on `function`, which is empty if it is unknown.
pub fn marker(function: &str) -> String {
    let message = format!("{:?}", MARK.to_owned() + function);
    let rest = r#""level":"error: internal compiler error","spans":[],"children":[]"#;
    format!(r#"{{"message":{message},"rendered":{message},{rest}}}"#)
}
