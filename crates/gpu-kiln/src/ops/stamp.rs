//! The result of the last compile, kept with all that it depended on.

use crate::compile::{BuiltWith, StateDir};
use crate::fingerprint::{Inputs, Snapshot};
use crate::link::{EntryPoint, Module, Origin, Shaders};
use crate::util::{Result, files, hash};
use gpu_kiln_interface::Interface;
use serde::{Deserialize, Serialize};

/// The stamp of the last crate. That of its dependencies is [`Prepared`](crate::compile::prepare::Prepared).
#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    /// The id of the cargo run that it builds on.
    pub prepared: String,
    /// The link arguments and the formats.
    pub options: Vec<String>,
    /// The inputs of the shader crate's own rustc call.
    pub inputs: Snapshot,
    pub warnings: Vec<String>,
    /// A crate with no entry point has none.
    pub shaders: Option<Stored>,
}

/// [`Shaders`], with each large part in a file that is named after its hash.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    modules: Vec<StoredModule>,
    interface: String,
}

#[derive(Serialize, Deserialize)]
struct StoredModule {
    name: String,
    spirv: Option<String>,
    wgsl: Option<String>,
    entry_points: Vec<EntryPoint>,
}

impl Stored {
    pub(super) fn write(state: &StateDir, shaders: &Shaders) -> Result<Self> {
        let dir = state.dir.join("result");
        files::remove(&dir)?;
        let keep = |bytes: &[u8]| {
            let name = hash::bytes(bytes);
            files::write_atomic(&dir.join(&name), bytes).map(|()| name)
        };
        let store = |module: &Module| -> Result<StoredModule> {
            Ok(StoredModule {
                name: module.name.clone(),
                spirv: module.spirv.as_deref().map(keep).transpose()?,
                wgsl: module
                    .wgsl
                    .as_deref()
                    .map(str::as_bytes)
                    .map(keep)
                    .transpose()?,
                entry_points: module.entry_points.clone(),
            })
        };
        Ok(Self {
            modules: shaders.modules.iter().map(store).collect::<Result<_>>()?,
            interface: keep(shaders.interface.to_json().as_bytes())?,
        })
    }

    /// The shaders, unless a file is missing or damaged.
    pub(super) fn read(
        self,
        state: &StateDir,
        inputs: Inputs,
        built_with: BuiltWith,
    ) -> Option<Shaders> {
        let bytes = |name: &String| {
            std::fs::read(state.dir.join("result").join(name))
                .ok()
                .filter(|bytes| hash::bytes(bytes) == *name)
        };
        let text = |name: &String| String::from_utf8(bytes(name)?).ok();
        let load = |stored: StoredModule| {
            Some(Module {
                spirv: stored
                    .spirv
                    .as_ref()
                    .map_or(Some(None), |name| bytes(name).map(Some))?,
                wgsl: stored
                    .wgsl
                    .as_ref()
                    .map_or(Some(None), |name| text(name).map(Some))?,
                name: stored.name,
                entry_points: stored.entry_points,
            })
        };
        Some(Shaders {
            modules: self.modules.into_iter().map(load).collect::<Option<_>>()?,
            interface: Interface::from_json(&text(&self.interface)?).ok()?,
            inputs,
            built_with,
            origin: Origin::Fresh,
        })
    }
}
