//! Puts an entry point, as we and as `spirv-cross --reflect` report it, into one form.

use gpu_kiln::interface::{Access, Count, Dimension, EntryPoint, Resource, Scalar, Stage, Type};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// One line for each fact, without names: a shipped module need not have them.
pub type Facts = BTreeSet<String>;

pub fn ours(entry: &EntryPoint) -> Facts {
    let mode = match entry.stage {
        Stage::Vertex => "vert",
        Stage::TessellationControl => "tesc",
        Stage::TessellationEvaluation => "tese",
        Stage::Geometry => "geom",
        Stage::Fragment => "frag",
        Stage::Compute => "comp",
        Stage::RayGeneration => "rgen",
        Stage::Intersection => "rint",
        Stage::AnyHit => "rahit",
        Stage::ClosestHit => "rchit",
        Stage::Miss => "rmiss",
        Stage::Callable => "rcall",
        _ => "task or mesh",
    };
    let mut facts = Facts::from([format!("entry {} {mode}", entry.name)]);
    if let (Stage::Compute, Some([x, y, z])) = (entry.stage, entry.workgroup_size) {
        facts.insert(format!("size [{x},{y},{z}]"));
    }
    for binding in &entry.bindings {
        let image = binding
            .resource
            .image()
            .map_or("", |image| match image.dimension {
                Dimension::D2 => "2D",
                Dimension::Cube => "Cube",
                _ => "",
            });
        let (list, ty) = match &binding.resource {
            Resource::UniformBuffer { ty } => ("ubos", block(ty)),
            Resource::StorageBuffer { ty, access } => (
                "ssbos",
                block(ty)
                    + if *access == Access::Read {
                        " readonly"
                    } else {
                        ""
                    },
            ),
            Resource::SampledImage { .. } => ("separate_images", format!("texture{image}")),
            Resource::CombinedImageSampler { .. } => ("textures", format!("sampler{image}")),
            Resource::StorageImage { image: shape, .. } => (
                "images",
                format!(
                    "image{image} {}",
                    shape.format.as_ref().unwrap().to_lowercase()
                ),
            ),
            Resource::InputAttachment { index, .. } => {
                ("subpass_inputs", format!("subpassInput {index}"))
            }
            Resource::Sampler => ("separate_samplers", "sampler".into()),
            _ => ("acceleration_structures", "accelerationStructure".into()),
        };
        let count = match binding.count {
            Count::Single => String::new(),
            Count::Array(length) => format!("[{length}]"),
            Count::Unbounded => "[0]".into(),
        };
        facts.insert(format!(
            "{list} {} {} {ty}{count}",
            binding.set, binding.binding
        ));
    }
    facts.extend(
        entry
            .push_constants
            .iter()
            .map(|push| format!("push_constants {}", block(&push.ty))),
    );
    facts.extend(entry.spec_constants.iter().map(|c| {
        format!(
            "specialization_constants {} {} {}",
            c.id,
            c.default,
            scalar(c.ty)
        )
    }));
    for (list, varyings) in [("inputs", &entry.inputs), ("outputs", &entry.outputs)] {
        for varying in varyings {
            let ty = data(&varying.ty);
            facts.insert(format!(
                "{list} {} {}",
                varying.location,
                ty.split('/').next().unwrap()
            ));
        }
    }
    facts
}

/// rust-gpu's nameless wrapper, which we leave out.
fn block(ty: &Type) -> String {
    format!("{{0:{}}}", data(ty))
}

fn data(ty: &Type) -> String {
    match ty {
        Type::Scalar { scalar: number } => scalar(*number).into(),
        Type::Vector {
            scalar: Scalar::F32,
            length,
        } => format!("vec{length}"),
        Type::Array {
            element,
            length,
            stride,
        } => format!("{}[{}]/{stride}", data(element), length.unwrap_or(0)),
        Type::Struct { fields, .. } => {
            let fields: Vec<_> = fields
                .iter()
                .map(|field| format!("{}:{}", field.offset, data(&field.ty)))
                .collect();
            format!("{{{}}}", fields.join(" "))
        }
        other => panic!("the fixture has no {other}"),
    }
}

fn scalar(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::F32 => "float",
        Scalar::U32 => "uint",
        other => panic!("the fixture has no {other}"),
    }
}

/// `module` must have one entry point.
pub fn theirs(module: &Path) -> Facts {
    let output = Command::new("spirv-cross")
        .arg(module)
        .arg("--reflect")
        .output()
        .expect("spirv-cross");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();

    let entry = &report["entryPoints"][0];
    // Older releases have no name for these two stages.
    let mode =
        Some(text(&entry["mode"])).filter(|mode| !["???", "task", "mesh"].contains(&&**mode));
    let mut facts = Facts::from([format!(
        "entry {} {}",
        text(&entry["name"]),
        mode.as_deref().unwrap_or("task or mesh")
    )]);
    if entry["mode"] == "comp" {
        facts.insert(format!("size {}", entry["workgroup_size"]));
    }
    for (list, items) in report
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| !["entryPoints", "types"].contains(&key.as_str()))
    {
        for item in items.as_array().unwrap() {
            let mut words = vec![list.clone()];
            words.extend(
                ["set", "binding", "location", "id", "default_value"]
                    .iter()
                    .filter_map(|key| item.get(key))
                    .map(text),
            );
            words.push(their_type(&report, item));
            words.extend(item.get("readonly").map(|_| "readonly".to_owned()));
            words.extend(
                ["format", "input_attachment_index"]
                    .iter()
                    .filter_map(|key| item.get(key))
                    .map(text),
            );
            facts.insert(words.join(" ") + &item.get("array").map(text).unwrap_or_default());
        }
    }
    facts
}

fn their_type(report: &Value, item: &Value) -> String {
    let name = text(&item["type"]);
    let Some(members) = report["types"][&name]["members"].as_array() else {
        return name.trim_end_matches("NV").trim_end_matches("EXT").into();
    };
    let member = |member: &Value| {
        let array = member
            .get("array")
            .map(|length| format!("{length}/{}", member["array_stride"]));
        format!(
            "{}:{}{}",
            member["offset"],
            their_type(report, member),
            array.unwrap_or_default()
        )
    };
    format!(
        "{{{}}}",
        members.iter().map(member).collect::<Vec<_>>().join(" ")
    )
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
