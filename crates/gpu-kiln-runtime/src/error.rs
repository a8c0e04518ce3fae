use std::fmt;

/// Why a layout, bind group or pipeline could not be created, threads dispatched, or a buffer read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The shader has no code for this entry point.
    NoCode(&'static str),
    /// The graphics library cannot express a part of the shader's interface.
    Unsupported {
        /// The variable.
        name: &'static str,
        /// What the trouble is.
        reason: &'static str,
    },
    /// The device refused the request, with this message.
    Device(String),
    /// The threads do not fit in one dispatch, for this reason.
    Dispatch(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCode(name) => write!(
                f,
                "there is no code for the entry point `{name}`: the app was built in gpu-kiln's \
                 mode `skip`, or this is another shader's entry point"
            ),
            Self::Unsupported { name, reason } => write!(f, "`{name}`: {reason}"),
            Self::Device(message) => write!(f, "the device refused it: {message}"),
            Self::Dispatch(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
