/// Why a module or an interface could not be read, or bindings could not be generated.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not a well-formed SPIR-V module.
    #[error("not a valid SPIR-V module: {0}")]
    InvalidSpirv(String),
    /// The module is well formed, but its interface has a part that cannot be described.
    #[error("cannot reflect {0}")]
    Unsupported(String),
    /// The input is beyond one of the [`limits`](crate::limits).
    #[error("{what} is over the limit of {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The most that is accepted.
        limit: usize,
    },
    /// The text or value does not describe an interface.
    #[error("not a valid shader interface: {0}")]
    InvalidInterface(String),
    /// The JSON is of a format that this release does not know.
    #[error("the interface has format {0}, and this release reads format 1: update gpu-kiln")]
    UnknownFormat(u64),
    /// The shipped module has something that the unlinked modules contradict.
    #[error("the linked module disagrees with the shader's declarations: {0}")]
    LinkMismatch(String),
    /// A setting does not fit the shader.
    #[error("`{key}` in [package.metadata.rust-gpu.bindings]: {problem}")]
    Setting {
        /// The key at fault.
        key: &'static str,
        /// What is wrong, and what would be right.
        problem: String,
    },
    /// A type of the shader cannot be written as a Rust type.
    #[error("cannot generate bindings: {0}")]
    Generate(String),
}

#[doc(hidden)]
impl From<gpu_kiln_ir::Error> for Error {
    fn from(error: gpu_kiln_ir::Error) -> Self {
        match error {
            gpu_kiln_ir::Error::Malformed(reason) => Self::spirv(reason),
            gpu_kiln_ir::Error::Unsupported(what) => Self::Unsupported(what.into()),
        }
    }
}

impl Error {
    pub(crate) fn spirv(problem: impl Into<String>) -> Self {
        Self::InvalidSpirv(problem.into())
    }
}
