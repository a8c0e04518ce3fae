//! [`SpirvBuilderError`].

use std::path::PathBuf;
use std::{fmt, io};

/// Why a build failed. `Debug` prints the message too, so that `unwrap` and `?` in `main` read well.
#[non_exhaustive]
pub enum SpirvBuilderError {
    /// The field `target` is `None`.
    MissingTarget,
    /// The field `path_to_crate` is `None`.
    MissingCratePath,
    /// There is no such folder.
    CratePathDoesntExist(PathBuf),
    /// The shader does not compile. The compiler's messages have been printed.
    BuildFailed,
    /// `env_shader_spv_path` is set together with `multimodule`.
    MultiModuleWithEnvShaderSpvPath,
    /// A subcommand that makes no modules, such as `check`, has succeeded.
    NoArtifactProduced {
        /// Always empty.
        stdout: String,
    },
    /// The watcher has stopped.
    #[cfg(feature = "watch")]
    WatchFailed(crate::SpirvWatcherError),
    /// A file could not be read or written.
    IoError(io::Error),
    /// gpu-kiln cannot do what an option or a setting asks for. The text says which, and what to do.
    Unsupported(String),
    /// Any other failure of the engine, such as a missing toolchain or a stale bundle.
    Engine(gpu_kiln::Error),
}

impl fmt::Display for SpirvBuilderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingTarget => f.write_str("the builder has no `target`: give it one, such as `spirv-unknown-vulkan1.2`"),
            Self::MissingCratePath => f.write_str("the builder has no `path_to_crate`: give it the shader crate's folder"),
            Self::CratePathDoesntExist(path) => write!(f, "the shader crate's folder `{}` does not exist", path.display()),
            Self::BuildFailed => f.write_str("the shader crate does not compile"),
            Self::MultiModuleWithEnvShaderSpvPath => f.write_str(
                "one variable cannot hold the paths of several modules: turn off `env_shader_spv_path` or `multimodule`",
            ),
            Self::NoArtifactProduced { .. } => f.write_str("cargo succeeded, but this subcommand makes no module"),
            #[cfg(feature = "watch")]
            Self::WatchFailed(error) => error.fmt(f),
            Self::IoError(error) => error.fmt(f),
            Self::Unsupported(text) => write!(f, "gpu-kiln-compat cannot honour {text}"),
            // A script shows only this text, so it must have the error's help.
            Self::Engine(error) => write!(f, "{error:?}"),
        }
    }
}

impl fmt::Debug for SpirvBuilderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SpirvBuilderError {}

impl From<io::Error> for SpirvBuilderError {
    fn from(error: io::Error) -> Self {
        Self::IoError(error)
    }
}

impl From<gpu_kiln::Error> for SpirvBuilderError {
    fn from(error: gpu_kiln::Error) -> Self {
        if error.kind() != gpu_kiln::ErrorKind::Compile {
            return Self::Engine(error);
        }
        // Scripts match on this variant, which has no room for the message.
        eprintln!("error: {error:?}");
        Self::BuildFailed
    }
}
