//! What a shader needs of a device, beyond what its capabilities and layouts show.

use std::collections::BTreeSet;

use crate::{Binding, Block, EntryPoint, Interface, Resource, Stage, Type};

/// The variants of the runtime's `Need` that hold for the shader.
pub(super) fn of(interface: &Interface) -> BTreeSet<String> {
    let entries = &interface.entry_points;
    let most = |measure: fn(&EntryPoint) -> u32| entries.iter().map(measure).max().unwrap_or(0);
    let mut needs = BTreeSet::new();
    for (name, amount) in [
        ("WorkgroupMemory", most(|it| it.usage.workgroup_memory)),
        (
            "InterStageVariables",
            most(EntryPoint::inter_stage_variables),
        ),
    ] {
        needs.extend((amount > 0).then(|| format!("{name}({amount})")));
    }
    for entry in entries {
        let (usage, is_vertex) = (&entry.usage, entry.stage == Stage::Vertex);
        let modes = [
            "EarlyFragmentTests",
            "DepthGreater",
            "DepthLess",
            "DepthUnchanged",
        ];
        let tests_early = modes.iter().any(|mode| entry.modes.contains(*mode));
        let scalar_layout = blocks(entry).any(|(ty, _)| alignment(ty, 1).is_none());
        let standard_layout = blocks(entry).any(|(ty, is_uniform)| {
            is_uniform && alignment(ty, 16).is_none() && alignment(ty, 1).is_some()
        });
        for (name, holds) in [
            ("DebugPrintf", usage.debug_printf),
            ("SubgroupBarriers", usage.subgroup_barriers),
            ("VertexSubgroups", usage.subgroups && is_vertex),
            ("SubgroupExtendedTypes", usage.subgroup_extended_types),
            ("ExtendedWorkgroupAtomics", usage.extended_workgroup_atomics),
            ("EarlyDepthTest", tests_early),
            ("ScalarBlockLayout", scalar_layout),
            ("UniformBufferStandardLayout", standard_layout),
        ] {
            needs.extend(holds.then(|| name.to_owned()));
        }
        let storage = storage_features(entry).into_iter();
        needs.extend(storage.map(|name| format!("VulkanFeature({name:?})")));
    }
    needs
}

/// Vulkan's features for numbers of 8 and 16 bits in buffers, push constants, inputs and outputs.
/// rust-gpu does not declare the capabilities that stand for them.
fn storage_features(entry: &EntryPoint) -> BTreeSet<&'static str> {
    let mut features = BTreeSet::new();
    let mut add = |ty: &Type, [of_8, of_16]: [Option<&'static str>; 2]| {
        ty.visit(&mut |part| {
            if let Type::Scalar { scalar }
            | Type::Vector { scalar, .. }
            | Type::Matrix { scalar, .. } = part
            {
                features.extend(match scalar.size() {
                    1 => of_8,
                    2 => of_16,
                    _ => None,
                });
            }
        });
    };
    for binding in typed_bindings(entry) {
        let names = match binding.resource {
            Resource::UniformBuffer { .. } => [
                "uniformAndStorageBuffer8BitAccess",
                "uniformAndStorageBuffer16BitAccess",
            ],
            _ => ["storageBuffer8BitAccess", "storageBuffer16BitAccess"],
        };
        if let Some(ty) = binding.resource.buffer_type() {
            add(ty, names.map(Some));
        }
    }
    if let Some(block) = typed_push_constants(entry) {
        let names = ["storagePushConstant8", "storagePushConstant16"];
        add(&block.ty, names.map(Some));
    }
    for varying in entry.inputs.iter().chain(&entry.outputs) {
        add(&varying.ty, [None, Some("storageInputOutput16")]);
    }
    features
}

/// The bindings that the module has with their declared types. Words need nothing of a device.
fn typed_bindings(entry: &EntryPoint) -> impl Iterator<Item = &Binding> {
    (entry.bindings.iter()).filter(|it| !entry.usage.word_buffers.contains(&it.slot()))
}

fn typed_push_constants(entry: &EntryPoint) -> Option<&Block> {
    (entry.push_constants.as_ref()).filter(|_| !entry.usage.word_push_constants)
}

/// The contents of each buffer and block, and whether it is a uniform buffer.
fn blocks(entry: &EntryPoint) -> impl Iterator<Item = (&Type, bool)> {
    let buffers = typed_bindings(entry).filter_map(|binding| {
        let is_uniform = matches!(binding.resource, Resource::UniformBuffer { .. });
        Some((binding.resource.buffer_type()?, is_uniform))
    });
    let others = typed_push_constants(entry)
        .into_iter()
        .chain(&entry.shader_record);
    buffers.chain(others.map(|block| (&block.ty, false)))
}

/// A type's alignment in Vulkan's standard buffer layout, or `None` if it breaks that layout.
/// `least` is the least alignment of an array, struct or matrix: 16 in a uniform buffer, and else 1.
fn alignment(ty: &Type, least: u32) -> Option<u32> {
    let strided = |stride: u32, element: u32| {
        Some(element.max(least)).filter(|align| stride.is_multiple_of(*align))
    };
    match *ty {
        Type::Scalar { scalar } => Some(scalar.size()),
        Type::Vector { scalar, length } => Some(scalar.size() * length.next_power_of_two()),
        Type::Matrix {
            scalar,
            columns,
            rows,
            stride,
            row_major,
        } => {
            let length = if row_major { columns } else { rows };
            strided(stride, scalar.size() * length.next_power_of_two())
        }
        Type::Array {
            stride,
            ref element,
            ..
        } => strided(stride, alignment(element, least)?),
        Type::Struct { ref fields, .. } => {
            let mut fields = Vec::from_iter(fields.iter().filter(|field| !field.ty.is_empty()));
            fields.sort_by_key(|field| field.offset);
            let (mut end, mut most) = (0, least);
            for field in fields {
                let (offset, size) = (field.offset, field.ty.size());
                let align = alignment(&field.ty, least)?;
                let (fits, padded) = match field.ty {
                    // A vector may start at any of its scalars, unless it then straddles 16 bytes.
                    Type::Vector { scalar, .. } => {
                        let is_whole = offset % 16 == 0 || offset % 16 + size <= 16;
                        (offset.is_multiple_of(scalar.size()) && is_whole, size)
                    }
                    _ => (offset.is_multiple_of(align), size.next_multiple_of(align)),
                };
                if !fits || offset < end {
                    return None;
                }
                (end, most) = (offset + padded, most.max(align));
            }
            Some(most)
        }
    }
}
