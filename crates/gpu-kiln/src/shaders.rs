//! The result of a build, whether it was compiled or taken from a bundle.

use gpu_kiln_interface::{Interface, Stage};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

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

/// What the compiler and the build scripts really read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inputs {
    /// Files, as absolute paths, apart from those of downloaded packages and generated ones.
    pub files: BTreeSet<PathBuf>,
    /// Folders that a build script declared as a whole. Their files are in `files` too.
    pub dirs: BTreeSet<PathBuf>,
    /// Environment variables and their values, apart from those that cargo sets.
    pub variables: BTreeMap<String, Option<String>>,
    /// The registry and git packages that were compiled.
    pub packages: BTreeSet<LockedPackage>,
}

/// A registry or git package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LockedPackage {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Its source as `Cargo.lock` spells it, without credentials.
    pub source: String,
}

/// The versions of the tools that made a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuiltWith {
    /// gpu-kiln.
    pub tool: String,
    /// The output of `rustc --version`.
    pub compiler: String,
    /// `rustc_codegen_spirv`.
    pub backend: String,
    /// The installed SPIRV-Tools, where the backend does not use its own.
    pub spirv_tools: Option<String>,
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
