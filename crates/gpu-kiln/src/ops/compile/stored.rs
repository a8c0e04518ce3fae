//! Keeps the last build's shaders in the crate's state folder.

use crate::compile::{BuiltWith, StateDir};
use crate::fingerprint::Inputs;
use crate::link::{EntryPoint, Module, Origin, Shaders};
use crate::resolve::Plan;
use crate::util::{Result, files, hash};
use gpu_kiln_interface::Interface;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::PathBuf;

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
                    .as_ref()
                    .map(|it| keep(it.as_bytes()))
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
                spirv: match &stored.spirv {
                    Some(name) => Some(bytes(name)?),
                    None => None,
                },
                wgsl: match &stored.wgsl {
                    Some(name) => Some(text(name)?),
                    None => None,
                },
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

/// Writes the `.spv.json` that JSON messages name as the crate's artifact, and returns its path. It
/// lists the stored files as the backend lists its own.
pub(super) fn write_listing(state: &StateDir, plan: &Plan, shaders: &Shaders) -> Result<PathBuf> {
    let dir = state.dir.join("result");
    let mut listing = json!({ "entry_points": [], "module": {} });
    let mut names = Vec::new();
    for module in &shaders.modules {
        let wgsl = module.wgsl.as_deref().unwrap_or_default().as_bytes();
        let path = json!(dir.join(hash::bytes(module.spirv.as_deref().unwrap_or(wgsl))));
        for entry in &module.entry_points {
            names.push(&*entry.name);
            match plan.settings.multimodule {
                true => listing["module"][&entry.name] = path.clone(),
                false => listing["module"] = path.clone(),
            }
        }
    }
    listing["entry_points"] = names.into();
    let path = dir.join(format!("{}.spv.json", plan.lib_name()));
    files::write_atomic(&path, listing.to_string().as_bytes()).map(|()| path)
}
