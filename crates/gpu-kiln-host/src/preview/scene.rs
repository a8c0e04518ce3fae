//! All that the page needs to run a shader, in WebGPU's own terms.

use super::{FirstFrame, Options};
use crate::device::{output_format, padded, triangle};
use crate::program::Program;
use crate::resources::{Kind, Place, Slot};
use anyhow::{Context, Result};
use gpu_kiln::interface::Access;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// One build of the shader, with its resources.
pub struct Scene {
    pub(super) description: Value,
    /// The first content of the resources, by the names that the description has for them.
    pub(super) contents: HashMap<String, Vec<u8>>,
}

impl Scene {
    /// The program must have WGSL.
    pub fn new(program: &Program, options: &Options) -> Result<Self> {
        let (entry, frame) = (&program.entry, FirstFrame::new(program, options)?);
        let (wgsl_name, wgsl) = program.wgsl.as_ref().context("the shader has no WGSL")?;
        // Few browsers have push constants, so they become a buffer.
        let is_free = |number: &u32| entry.bindings.iter().all(|it| it.binding != *number);
        let spare = (0..1000).rfind(is_free).unwrap_or_default();
        let wgsl = wgsl.replace(
            "var<immediate>",
            &format!("@group(0) @binding({spare}) var<storage, read>"),
        );

        let (mut contents, mut constants, mut slots) =
            (HashMap::new(), serde_json::Map::new(), Vec::new());
        for (index, slot) in frame.resources.slots.iter().enumerate() {
            let (set, binding) = match slot.place {
                Place::Binding(set, binding) => (set, binding),
                Place::PushConstants => (0, spare),
                Place::Constant(id) => {
                    // A browser refuses a constant that the module lacks.
                    let rows = slot
                        .target()
                        .filter(|_| wgsl.contains(&format!("@id({id})")))
                        .map(|it| it.rows());
                    let value = rows.and_then(|it| it.numbers(&slot.bytes).next());
                    constants.extend(value.map(|it| (id.to_string(), it.as_float().into())));
                    continue;
                }
            };
            let mut described = describe(slot);
            if slot.target().is_some() && !frame.resized.contains(&index) {
                let (bytes, mut hasher) = (padded(slot), DefaultHasher::new());
                bytes.hash(&mut hasher);
                let name = format!("{:x}", hasher.finish());
                (described["content"], described["size"]) = (json!(name), json!(slot.size));
                contents.insert(name, bytes);
            }
            (described["index"], described["set"], described["binding"]) =
                (json!(index), json!(set), json!(binding));
            slots.push(described);
        }
        let mut description = json!({
            "name": entry.name,
            "wgsl": wgsl,
            "entryPoint": wgsl_name,
            "constants": constants,
            "slots": slots,
            "controls": frame.controls,
            "size": (!frame.follows_window).then_some(frame.size),
            "time": options.time,
            "isLinear": options.is_linear,
        });
        let format = match frame.output {
            Some(index) => {
                (description["output"], description["workgroupSize"]) =
                    (json!(index), json!(entry.workgroup_size));
                frame.resources.slots[index]
                    .format()
                    .context("it is not an image")?
                    .clone()
            }
            None => {
                let (location, format) = output_format(entry)?;
                (description["location"], description["triangle"]) =
                    (json!(location), json!(triangle(entry)?));
                format
            }
        };
        description["picture"] = json!({ "format": format.web_name, "scalar": format.wgsl_scalar(), "channels": format.channels });
        Ok(Self {
            description,
            contents,
        })
    }
}

/// The slot's entry in a bind group layout, and what it is made with.
fn describe(slot: &Slot) -> Value {
    let buffer = |ty: &str| json!({ "layout": { "buffer": { "type": ty } } });
    match &slot.kind {
        Kind::Uniform(_) if slot.place != Place::PushConstants => buffer("uniform"),
        Kind::Storage(..) if slot.is_written() => buffer("storage"),
        Kind::Uniform(_) | Kind::Storage(..) => buffer("read-only-storage"),
        Kind::Image {
            format,
            rank,
            access,
            ..
        } => {
            let dimension = format!("{rank}d");
            let layout = match access {
                Some(access) => {
                    let access = match access {
                        Access::Read => "read-only",
                        Access::Write => "write-only",
                        Access::ReadWrite => "read-write",
                    };
                    json!({ "storageTexture": { "access": access, "format": format.web_name, "viewDimension": dimension } })
                }
                None => {
                    let ty = match format.wgsl_scalar() {
                        "i32" => "sint",
                        "u32" => "uint",
                        _ => "float",
                    };
                    json!({ "texture": { "sampleType": ty, "viewDimension": dimension } })
                }
            };
            json!({ "layout": layout, "format": format.web_name, "dimension": dimension, "texelBytes": format.rows().stride })
        }
        Kind::Sampler {
            is_nearest,
            is_clamped,
        } => {
            let filter = if *is_nearest { "nearest" } else { "linear" };
            let edge = if *is_clamped {
                "clamp-to-edge"
            } else {
                "repeat"
            };
            json!({
                "layout": { "sampler": { "type": if *is_nearest { "non-filtering" } else { "filtering" } } },
                "sampler": { "magFilter": filter, "minFilter": filter, "addressModeU": edge, "addressModeV": edge, "addressModeW": edge },
            })
        }
    }
}
