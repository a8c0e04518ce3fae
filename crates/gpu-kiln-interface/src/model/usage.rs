//! What an entry point's code does, beyond what it declares.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The facts about an entry point's shipped code that decide a device's features and limits, or a
/// layout. A stored interface may have none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// Bytes of workgroup memory, as WebGPU counts them.
    #[serde(skip_serializing_if = "is_default")]
    pub workgroup_memory: u32,
    /// The inter-stage variables that WebGPU counts for its built-ins, such as `front_facing`.
    #[serde(skip_serializing_if = "is_default")]
    pub built_in_variables: u32,
    /// Whether it has a subgroup operation or built-in.
    #[serde(skip_serializing_if = "is_default")]
    pub subgroups: bool,
    /// Whether it has a barrier for subgroup memory.
    #[serde(skip_serializing_if = "is_default")]
    pub subgroup_barriers: bool,
    /// Whether a subgroup operation takes `f16`, or an integer that is not of 32 bits.
    #[serde(skip_serializing_if = "is_default")]
    pub subgroup_extended_types: bool,
    /// Whether it has a float or 64-bit atomic in workgroup memory.
    #[serde(skip_serializing_if = "is_default")]
    pub extended_workgroup_atomics: bool,
    /// Whether it has a `debug_printf!`.
    #[serde(skip_serializing_if = "is_default")]
    pub debug_printf: bool,
    /// The set and binding of each sampler and image that it compares depths with.
    #[serde(skip_serializing_if = "is_default")]
    pub comparison: BTreeSet<[u32; 2]>,
    /// The set and binding of each sampler and storage image that it declares and does not use.
    #[serde(skip_serializing_if = "is_default")]
    pub unused: BTreeSet<[u32; 2]>,
    /// The set and binding of each buffer that it reads and writes as 32-bit words, whatever its type.
    #[serde(skip_serializing_if = "is_default")]
    pub word_buffers: BTreeSet<[u32; 2]>,
    /// Whether it reads its push constants in that way.
    #[serde(skip_serializing_if = "is_default")]
    pub word_push_constants: bool,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
