use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The `[package.metadata.rust-gpu.bindings]` table: what SPIR-V cannot say.
///
/// A variable is named as in the shader (`params`), which selects it in every entry point, or
/// together with one entry point (`draw::main_vs::params`).
///
/// ```
/// let mut options = gpu_kiln_interface::BindingOptions::default();
/// options.dynamic_offsets.push("object".to_owned());
/// // A name that selects nothing is an error.
/// assert!(gpu_kiln_interface::Interface::default().to_rust(&[], &options).is_err());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct BindingOptions {
    /// Use glam's vectors and matrices rather than arrays.
    pub glam: bool,
    /// Shader structs, and the paths of the host types that stand for them.
    pub types: BTreeMap<String, String>,
    /// Named groups of entry points that share a pipeline layout.
    pub pipelines: BTreeMap<String, Vec<String>>,
    /// Buffers that are bound with a dynamic offset.
    #[serde(alias = "dynamic_offsets")]
    pub dynamic_offsets: Vec<String>,
    /// Textures and samplers that are used without filtering.
    #[serde(alias = "non_filtering")]
    pub non_filtering: Vec<String>,
    /// Samplers that compare depths, beside those that the shader is seen to use so.
    #[serde(alias = "comparison_samplers")]
    pub comparison_samplers: Vec<String>,
    /// Vertex inputs that advance with each instance.
    #[serde(alias = "instance_inputs")]
    pub instance_inputs: Vec<String>,
    /// The number of descriptors in each runtime-sized array of them.
    #[serde(alias = "array_lengths")]
    pub array_lengths: BTreeMap<String, u32>,
    /// The host's major version of wgpu, such as 29. `None` is the newest that the runtime has on.
    /// This is no key of the table, because hosts of one shader may differ.
    #[serde(skip)]
    pub wgpu_version: Option<u32>,
    /// Likewise the host's minor version of glam, such as 30.
    #[serde(skip)]
    pub glam_version: Option<u32>,
}

impl BindingOptions {
    /// Each key of the table, with a line that describes it.
    pub const KEYS: &[(&str, &str)] = &[
        ("glam", "Use glam's vectors and matrices rather than arrays"),
        (
            "types",
            "Table from a shader struct's name to the path of the host type that stands for it",
        ),
        (
            "pipelines",
            "Table from a name to the entry points that share one pipeline layout",
        ),
        (
            "dynamic-offsets",
            "Buffers that are bound with a dynamic offset",
        ),
        (
            "non-filtering",
            "Textures and samplers that are used without filtering",
        ),
        ("comparison-samplers", "Samplers that compare depths"),
        (
            "instance-inputs",
            "Vertex inputs that advance with each instance",
        ),
        (
            "array-lengths",
            "Table from a runtime-sized array of descriptors to its length",
        ),
    ];
}
