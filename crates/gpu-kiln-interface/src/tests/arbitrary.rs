//! Random interfaces that a compiler could have made.

use proptest::collection::vec as list;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

fn ty() -> impl Strategy<Value = Type> {
    use Scalar::*;
    let scalars = || select(&[U8, U16, U32, U64, I8, I16, I32, I64, F32, F64][..]);
    let leaf = prop_oneof![
        scalars().prop_map(|scalar| Type::Scalar { scalar }),
        (scalars(), 2..=4_u32).prop_map(|(scalar, length)| Type::Vector { scalar, length }),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            (inner.clone(), 1..4_u32).prop_map(|(element, length)| {
                let stride = element.size().next_multiple_of(16);
                array(element, Some(length), stride)
            }),
            fields(inner),
        ]
    })
}

fn fields(types: impl Strategy<Value = Type>) -> impl Strategy<Value = Type> {
    (list((types, 0..2_u32), 1..5), any::<u32>()).prop_map(|(types, id)| {
        let mut end = 0_u32;
        let fields = types.into_iter().enumerate().map(|(index, (ty, gap))| {
            let offset = end.next_multiple_of(8) + 8 * gap;
            end = offset + ty.size();
            let name = format!("field{index}");
            Field { name, offset, ty }
        });
        Type::Struct {
            name: format!("S{id}"),
            fields: fields.collect(),
        }
    })
}

fn resource() -> impl Strategy<Value = Resource> {
    let image = any::<[bool; 3]>().prop_map(|[arrayed, multisampled, depth]| Image {
        dimension: Dimension::D2,
        scalar: Scalar::F32,
        arrayed,
        multisampled,
        depth,
        format: None,
    });
    let access = select(&[Access::Read, Access::ReadWrite][..]);
    prop_oneof![
        ty().prop_map(|ty| Resource::UniformBuffer { ty }),
        (access, ty()).prop_map(|(access, ty)| {
            let stride = ty.size().next_multiple_of(16);
            let ty = array(ty, None, stride);
            Resource::StorageBuffer { access, ty }
        }),
        image.prop_map(|image| Resource::SampledImage { image }),
        Just(Resource::Sampler),
    ]
}

/// Its first binding is a read-only buffer of a struct, and it has push and specialisation constants.
fn entry_point(stage: Stage, name: &'static str, set: u32) -> impl Strategy<Value = EntryPoint> {
    let parts = (fields(ty()), list(resource(), 0..4), ty(), 1..4_u32);
    parts.prop_map(move |(first, others, push, constants)| {
        let mut entry = entry(stage, name);
        entry.bindings.push(buffer(0, "first", Access::Read, first));
        for (binding, resource) in (1..).zip(others) {
            entry.bindings.push(Binding {
                set,
                binding,
                name: format!("binding{binding}"),
                count: Count::Single,
                resource,
            });
        }
        entry.bindings[0].set = set;
        entry.push_constants = Some(Block {
            name: "push".into(),
            ty: push,
        });
        entry
            .spec_constants
            .extend((0..constants).map(|id| SpecConstant {
                id,
                name: format!("constant{id}"),
                ty: Scalar::U32,
                default: 0,
            }));
        entry
    })
}

/// A compute, a vertex and a fragment shader, in that order. The last two agree.
pub fn interface() -> impl Strategy<Value = Interface> {
    let varyings = || {
        list(2..=4_u32, 1..4).prop_map(|lengths| {
            let numbered = (0..).zip(lengths);
            let varyings = numbered.map(|(at, length)| varying(at, &format!("v{at}"), vec(length)));
            varyings.collect::<Vec<_>>()
        })
    };
    let entries = (
        entry_point(Stage::Compute, "cs", 0),
        entry_point(Stage::Vertex, "vs", 0),
        entry_point(Stage::Fragment, "fs", 1),
    );
    let stages = (entries, varyings(), varyings(), varyings());
    stages.prop_map(|((cs, mut vs, mut fs), attributes, between, colours)| {
        (vs.inputs, vs.outputs) = (attributes, between.clone());
        (fs.inputs, fs.outputs) = (between, colours);
        shader([cs, vs, fs])
    })
}

/// Calls `change` for each name in the interface but those of entry points.
pub fn rename(interface: &mut Interface, change: &mut dyn FnMut(&mut String)) {
    fn in_type(ty: &mut Type, change: &mut dyn FnMut(&mut String)) {
        match ty {
            Type::Array { element, .. } => in_type(element, change),
            Type::Struct { name, fields } => {
                change(name);
                for field in fields {
                    change(&mut field.name);
                    in_type(&mut field.ty, change);
                }
            }
            _ => {}
        }
    }
    for entry in &mut interface.entry_points {
        for binding in &mut entry.bindings {
            change(&mut binding.name);
            if let Resource::UniformBuffer { ty } | Resource::StorageBuffer { ty, .. } =
                &mut binding.resource
            {
                in_type(ty, change);
            }
        }
        if let Some(block) = &mut entry.push_constants {
            change(&mut block.name);
            in_type(&mut block.ty, change);
        }
        entry
            .spec_constants
            .iter_mut()
            .for_each(|c| change(&mut c.name));
        let varyings = entry.inputs.iter_mut().chain(&mut entry.outputs);
        varyings.for_each(|varying| change(&mut varying.name));
    }
}
