//! The result of a build, whether it was compiled or taken from a bundle.

use crate::compile::BuiltWith;
use crate::fingerprint::Inputs;
use crate::util::{Error, Result};
use gpu_kiln_interface::{Interface, Stage};
use serde::{Deserialize, Serialize};

/// The modules of one shader crate.
///
/// ```
/// fn save(shaders: &gpu_kiln::Shaders) -> std::io::Result<()> {
///     for module in &shaders.modules {
///         if let Some(spirv) = &module.spirv {
///             std::fs::write(format!("{}.spv", module.name), spirv)?;
///         }
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shaders {
    /// One module, or one for each entry point with `multimodule`.
    pub modules: Vec<Module>,
    /// The interface that the source declares.
    pub interface: Interface,
    /// What the modules were made from.
    pub inputs: Inputs,
    /// The tools that made them.
    pub built_with: BuiltWith,
    /// How this call got them.
    pub origin: Origin,
}

/// A shader module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Module {
    /// Its file name without the extension: the library's name, or `draw-main_fs`.
    pub name: String,
    /// The SPIR-V, unless only WGSL was asked for.
    pub spirv: Option<Vec<u8>>,
    /// The WGSL, if it was asked for.
    pub wgsl: Option<String>,
    /// Its entry points.
    pub entry_points: Vec<EntryPoint>,
}

impl Module {
    pub(super) fn of_spirv(name: &str, spirv: Vec<u8>) -> Result<Self> {
        let entry_point = |(stage, name)| EntryPoint {
            name,
            stage,
            wgsl_name: None,
        };
        let entry_points = gpu_kiln_interface::entry_points(&spirv)?.into_iter();
        Ok(Self {
            name: name.to_owned(),
            entry_points: entry_points.map(entry_point).collect(),
            spirv: Some(spirv),
            wgsl: None,
        })
    }

    pub(super) fn has_entry_point(&self, name: &str) -> bool {
        self.entry_points.iter().any(|entry| entry.name == name)
    }
}

/// An entry point of a [`Module`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Its name in SPIR-V, such as `draw::main_fs`.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// Its name in the module's WGSL, if there is any.
    pub wgsl_name: Option<String>,
}

/// How a call got its [`Shaders`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The compiler ran.
    Compiled,
    /// Nothing had changed since the last compile.
    Fresh,
    /// From a verified bundle.
    Prebuilt,
}

impl Error {
    /// The SPIR-V modules, when they were built and only a later step failed.
    pub fn partial(&self) -> Option<&Shaders> {
        self.attached().next()
    }
}
