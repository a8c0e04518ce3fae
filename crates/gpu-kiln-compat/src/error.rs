//! [`SpirvBuilderError`].

use std::path::PathBuf;
use std::{fmt, io};

/// Why a build failed. `Debug` prints the message too, so that `unwrap` and `?` in `main` read well.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum SpirvBuilderError {
    /// The field `target` is `None`.
    #[error("the builder has no `target`: give it one, such as `spirv-unknown-vulkan1.2`")]
    MissingTarget,
    /// The field `path_to_crate` is `None`.
    #[error("the builder has no `path_to_crate`: give it the shader crate's folder")]
    MissingCratePath,
    /// There is no such folder.
    #[error("the shader crate's folder `{}` does not exist", .0.display())]
    CratePathDoesntExist(PathBuf),
    /// The shader does not compile. The compiler's messages have been printed.
    #[error("the shader crate does not compile")]
    BuildFailed,
    /// `env_shader_spv_path` is set together with `multimodule`.
    #[error(
        "one variable cannot hold the paths of several modules: turn off `env_shader_spv_path` or `multimodule`"
    )]
    MultiModuleWithEnvShaderSpvPath,
    /// A subcommand that makes no modules, such as `check`, has succeeded.
    #[error("cargo succeeded, but this subcommand makes no module")]
    NoArtifactProduced {
        /// Always empty.
        stdout: String,
    },
    /// The watcher has stopped.
    #[cfg(feature = "watch")]
    #[error(transparent)]
    WatchFailed(crate::SpirvWatcherError),
    /// A file could not be read or written.
    #[error(transparent)]
    IoError(#[from] io::Error),
    /// gpu-kiln cannot do what an option or a setting asks for. The text says which, and what to do.
    #[error("gpu-kiln-compat cannot honour {0}")]
    Unsupported(String),
    /// Any other failure of the engine, such as a missing toolchain or a stale bundle. A script shows
    /// only this text, so it has the error's help too.
    #[error("{0:?}")]
    Engine(gpu_kiln::Error),
}

impl fmt::Debug for SpirvBuilderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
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
