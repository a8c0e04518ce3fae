//! Compatibility, on random interfaces.

use proptest::prelude::*;

use super::*;

/// What the first finding must say, the entry points that it is tried on, and the change.
type Mutation = (&'static str, &'static [usize], fn(&mut EntryPoint));

const ALL: &[usize] = &[0, 1, 2];
const BREAKING: &[Mutation] = &[
    ("entry point was removed", ALL, |e| e.name.push('2')),
    ("stage changed", ALL, |e| e.stage = Stage::Miss),
    ("workgroup size", &[0], |e| {
        e.workgroup_size = Some([64, 2, 1])
    }),
    ("binding was added", ALL, |e| {
        e.bindings.push(buffer(9, "new", Access::Read, U32))
    }),
    ("binding moved", ALL, |e| e.bindings[0].binding = 9),
    ("binding moved", ALL, |e| e.bindings[0].set = 3),
    ("binding's type", ALL, |e| {
        e.bindings[0].resource = Resource::Sampler
    }),
    ("binding's type", ALL, |e| {
        let ty = first(e).clone();
        e.bindings[0].resource = Resource::UniformBuffer { ty };
    }),
    ("number of descriptors", ALL, |e| {
        e.bindings[0].count = Count::Array(2)
    }),
    ("access widened", ALL, |e| {
        let ty = first(e).clone();
        let access = Access::ReadWrite;
        e.bindings[0].resource = Resource::StorageBuffer { access, ty };
    }),
    ("field moved", ALL, |e| {
        fields(e).last_mut().unwrap().offset += 8
    }),
    ("field was added", ALL, |e| {
        let offset = first(e).size();
        let (name, ty) = ("new".into(), F32);
        fields(e).push(Field { name, offset, ty });
    }),
    ("field was removed", ALL, |e| drop(fields(e).pop())),
    ("a type changed", ALL, |e| retype(first(e))),
    ("a type changed", ALL, |e| {
        retype(&mut e.push_constants.as_mut().unwrap().ty)
    }),
    ("push constants changed", ALL, |e| e.push_constants = None),
    ("constant's id", ALL, |e| e.spec_constants[0].id = 9),
    ("constant's type", ALL, |e| {
        e.spec_constants[0].ty = Scalar::F32
    }),
    ("constant was removed", ALL, |e| {
        drop(e.spec_constants.pop())
    }),
    ("vertex input was added", &[1], |e| {
        e.inputs.push(varying(9, "new", F32))
    }),
    ("vertex input was removed", &[1], |e| drop(e.inputs.pop())),
    ("vertex input moved", &[1], |e| e.inputs[0].location = 9),
    ("a type changed", &[1], |e| retype(&mut e.inputs[0].ty)),
    ("colour output was added", &[2], |e| {
        e.outputs.push(varying(9, "new", F32))
    }),
    ("a type changed", &[2], |e| retype(&mut e.outputs[0].ty)),
    ("no longer agree", &[1], |e| retype(&mut e.outputs[0].ty)),
    ("no longer agree", &[1], |e| drop(e.outputs.pop())),
    ("no longer agree", &[2], |e| {
        e.inputs.push(varying(9, "new", F32))
    }),
];

fn first(entry: &mut EntryPoint) -> &mut Type {
    match &mut entry.bindings[0].resource {
        Resource::StorageBuffer { ty, .. } => ty,
        other => panic!("{other}"),
    }
}

fn fields(entry: &mut EntryPoint) -> &mut Vec<Field> {
    match first(entry) {
        Type::Struct { fields, .. } => fields,
        other => panic!("{other}"),
    }
}

/// Gives the innermost last number another type of the same size.
fn retype(ty: &mut Type) {
    use Scalar::*;
    match ty {
        Type::Array { element, .. } => retype(element),
        Type::Struct { fields, .. } => retype(&mut fields.last_mut().unwrap().ty),
        Type::Scalar { scalar } | Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => {
            let others = [U8, I8, U16, I16, U32, I32, U64, I64].into_iter();
            let mut others = others.filter(|other| other.size() == scalar.size());
            *scalar = others.find(|other| other != scalar).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn every_interface_fits_itself(old in arbitrary::interface()) {
        prop_assert_eq!(old.incompatibilities(&old), []);
    }

    #[test]
    fn renaming_everything_fits(old in arbitrary::interface()) {
        let mut new = old.clone();
        arbitrary::rename(&mut new, &mut |name| name.push_str("_renamed"));
        prop_assert_eq!(old.incompatibilities(&new), []);
    }

    #[test]
    fn asking_less_of_the_app_fits(old in arbitrary::interface()) {
        let mut new = old.clone();
        for entry in &mut new.entry_points {
            entry.bindings.remove(0);
            entry.spec_constants[0].default = 7;
            for binding in &mut entry.bindings {
                if let Resource::StorageBuffer { access, .. } = &mut binding.resource {
                    *access = Access::Read;
                }
            }
        }
        new.entry_points.push(entry(Stage::Compute, "another"));
        prop_assert_eq!(old.incompatibilities(&new), []);
    }

    #[test]
    fn every_breaking_mutation_is_caught(old in arbitrary::interface()) {
        for &(expected, entries, mutate) in BREAKING {
            for &index in entries {
                let mut new = old.clone();
                mutate(&mut new.entry_points[index]);
                let found = old.incompatibilities(&new);
                prop_assert!(!found.is_empty(), "missed: {}", expected);
                prop_assert!(found[0].summary.contains(expected), "{}: {}", expected, found[0]);
                let blamed = &found[0].entry_point.as_ref().unwrap().1;
                prop_assert_eq!(blamed, &old.entry_points[index].name);
            }
        }
    }
}
