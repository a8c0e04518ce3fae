//! Tests that need no compiler. Those on the real backend are with the CLI's.

mod arbitrary;
mod compare;
mod generate;
mod json;
mod mutations;
mod spirv;
mod usage;

use proptest::test_runner::{Config, RngSeed};

use crate::*;

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x6b69_6c6e),
        failure_persistence: None,
        ..Config::default()
    }
}

const F32: Type = Type::Scalar {
    scalar: Scalar::F32,
};
const U32: Type = Type::Scalar {
    scalar: Scalar::U32,
};

fn vec(length: u32) -> Type {
    let scalar = Scalar::F32;
    Type::Vector { scalar, length }
}

fn array(element: Type, length: Option<u32>, stride: u32) -> Type {
    let element = Box::new(element);
    Type::Array {
        length,
        stride,
        element,
    }
}

fn structure(name: &str, fields: &[(&str, u32, Type)]) -> Type {
    let fields = fields.iter().cloned().map(|(name, offset, ty)| Field {
        name: name.into(),
        offset,
        ty,
    });
    Type::Struct {
        name: name.into(),
        fields: fields.collect(),
    }
}

fn entry(stage: Stage, name: &str) -> EntryPoint {
    EntryPoint {
        name: name.into(),
        stage,
        workgroup_size: (stage == Stage::Compute).then_some([64, 1, 1]),
        modes: Default::default(),
        bindings: Vec::new(),
        push_constants: None,
        spec_constants: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
        payloads: Vec::new(),
        shader_record: None,
        usage: Default::default(),
    }
}

fn buffer(binding: u32, name: &str, access: Access, ty: Type) -> Binding {
    Binding {
        set: 0,
        binding,
        name: name.into(),
        count: Count::Single,
        resource: Resource::StorageBuffer { access, ty },
    }
}

fn varying(location: u32, name: &str, ty: Type) -> Varying {
    Varying {
        location,
        name: name.into(),
        decorations: Default::default(),
        ty,
    }
}

fn shader(entry_points: impl Into<Vec<EntryPoint>>) -> Interface {
    Interface {
        entry_points: entry_points.into(),
        ..Interface::default()
    }
}

/// A compute shader with a buffer of each type.
fn kernel(types: &[Type]) -> Interface {
    let mut kernel = entry(Stage::Compute, "main");
    for (index, ty) in (0..).zip(types) {
        let name = format!("buffer{index}");
        let buffer = buffer(index, &name, Access::ReadWrite, ty.clone());
        kernel.bindings.push(buffer);
    }
    shader([kernel])
}
