//! Why code is refused. gpu-kiln's diagnostics know these texts, and add what to write instead.

pub(crate) const UNKNOWN_ROOT: &str = "cannot tell what this pointer points to";
pub(crate) const UNKNOWN_STRIDE: &str =
    "cannot tell how far apart the values are that this pointer steps over";
pub(crate) const LOST_DATA: &str = "the backend does not keep all the data of this constant";
pub(crate) const DOUBTFUL_SLICE: &str = "cannot tell where this constant slice starts";
pub(crate) const WRITES_CONSTANT: &str = "cannot write to a `static`";
pub(crate) const WRONG_PART: &str =
    "this operation needs a number of its own type, in a buffer or in workgroup memory";
pub(crate) const CHOSEN_HANDLE: &str = "cannot choose an image or a sampler at run time";
pub(crate) const TOO_LONG: &str = "this entry point has too much code once its calls are inlined";

/// The backend's own texts.
pub(crate) const INDIRECT_CALL: &str = "indirect calls are not supported in SPIR-V";
pub(crate) const RECURSION: &str = "module has recursion";
pub(crate) const WIDE_INTEGER: &str = "unsupported operation on the type `u128`";

/// Each of these can only be in an entry point that the backend takes as it is.
pub(crate) const INSTRUCTION: &str = "cannot lower this instruction";
pub(crate) const COOPERATIVE_MATRIX: &str =
    "cannot lower an entry point that has a cooperative matrix";
pub(crate) const BUFFER_ARRAY: &str = "cannot lower an entry point that has an array of buffers";
pub(crate) const NARROW_INTERFACE: &str =
    "cannot lower an entry point with such an input, output or uniform";

/// Whether the backend's linker might take the code that is refused for `reason`.
pub(crate) fn is_own_limit(reason: &str) -> bool {
    reason.starts_with("cannot lower") || [TOO_LONG, WRONG_PART, UNKNOWN_STRIDE].contains(&reason)
}
