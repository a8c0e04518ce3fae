//! The engine's error type.

use crate::Shaders;
use std::path::PathBuf;
use std::{fmt, io};

/// The result of an engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure: its cause as [`Display`](fmt::Display), and the ways to fix it as [`help`](Self::help).
///
/// `Debug` prints both as plain text, so `fn main() -> gpu_kiln::Result<()>` reads well.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Vec<String>,
    diagnostics: String,
    partial: Option<Shaders>,
    files: Vec<PathBuf>,
}

/// The step that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A flag, variable or manifest key is wrong.
    Settings,
    /// The shader package or its `spirv-std` could not be found.
    Resolve,
    /// No fitting compiler is available.
    Toolchain,
    /// The backend could not be fetched, built or loaded.
    Backend,
    /// The shader does not compile.
    Compile,
    /// The crate compiles, but has no entry point.
    NoEntryPoints,
    /// A module could not be translated to WGSL.
    Wgsl,
    /// The shader's interface could not be read, or turned into bindings.
    Interface,
    /// A bundle or store could not be used.
    Prebuilt,
    /// Writing the outputs would lose something.
    Output,
    /// A file could not be read or written, or a program could not be run.
    Io,
    /// The build was cancelled.
    Cancelled,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            help: Vec::new(),
            diagnostics: String::new(),
            partial: None,
            files: Vec::new(),
        }))
    }

    /// The step that failed.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Ways to fix it, the most likely first.
    pub fn help(&self) -> &[String] {
        &self.0.help
    }

    /// The compiler's rendered messages, without colour. Each was also sent as an event.
    pub fn diagnostics(&self) -> &str {
        &self.0.diagnostics
    }

    /// The SPIR-V modules, when they were built and only a later step failed.
    pub fn partial(&self) -> Option<&Shaders> {
        self.0.partial.as_ref()
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    pub(crate) fn with_diagnostics(mut self, rendered: &[String]) -> Self {
        self.0.diagnostics = crate::text::strip_colour(&rendered.concat());
        self
    }

    pub(crate) fn with_partial(mut self, shaders: Shaders) -> Self {
        self.0.partial = Some(shaders);
        self
    }

    /// Names files whose edit could fix the failure.
    pub(crate) fn with_files(mut self, files: impl IntoIterator<Item = PathBuf>) -> Self {
        self.0.files.extend(files);
        self
    }

    #[cfg(feature = "watch")]
    pub(crate) fn files(&self) -> &[PathBuf] {
        &self.0.files
    }

    /// Says what was being done. A cancellation stays one.
    pub(crate) fn context(mut self, kind: ErrorKind, doing: impl fmt::Display) -> Self {
        if self.0.kind != ErrorKind::Cancelled {
            self.0.kind = kind;
            self.0.message = format!("{doing}: {}", self.0.message);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)?;
        self.0
            .help
            .iter()
            .try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{
            NotADirectory, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull,
        };
        let converted = Self::new(ErrorKind::Io, error.to_string());
        match error.kind() {
            StorageFull | QuotaExceeded => converted.with_help(DISK_FULL),
            PermissionDenied | ReadOnlyFilesystem | NotADirectory => converted.with_help(
                "make it writable, or choose another place with `--cache-dir` \
                 (GPU_KILN_CACHE_DIR), `--target-dir` or `--output-dir`",
            ),
            _ => converted,
        }
    }
}

impl From<gpu_kiln_interface::Error> for Error {
    fn from(error: gpu_kiln_interface::Error) -> Self {
        Self::new(ErrorKind::Interface, error.to_string())
    }
}

pub(crate) const DISK_FULL: &str =
    "the disk is full: free some space (`cargo gpu cache gc` may help) and run the command again";
