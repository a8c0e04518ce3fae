//! The result of a build, whether it was compiled or taken from a bundle.

use crate::compile::BuiltWith;
use crate::fingerprint::Inputs;
use crate::util::Error;
use gpu_kiln_interface::{Interface, Stage};
use serde::{Deserialize, Serialize};

/// The modules of one shader crate.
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
    /// Removes sources, names and line numbers from its SPIR-V.
    pub(crate) fn strip_debug_info(&mut self) {
        if let Some(Ok(stripped)) = self.spirv.as_deref().map(gpu_kiln_spirv::strip_debug_info) {
            self.spirv = Some(stripped);
        }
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
