//! The SPIR-V reader, on modules that are put together here.

use proptest::prelude::*;
use proptest::sample::Index;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{self, Decoration, ExecutionMode, ExecutionModel, StorageClass};

use super::*;

/// A compute shader whose entry function calls one that reads a buffer of `contents`.
fn module(contents: impl FnOnce(&mut Builder) -> u32) -> Vec<u8> {
    let mut b = Builder::new();
    b.capability(spirv::Capability::Shader);
    b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let contents = contents(&mut b);
    let block = b.id();
    b.type_struct_id(Some(block), [contents]);
    b.decorate(block, Decoration::Block, []);
    let pointer = b.type_pointer(None, StorageClass::StorageBuffer, block);
    let variable = b.variable(pointer, None, StorageClass::StorageBuffer, None);
    b.name(variable, "data");
    b.decorate(
        variable,
        Decoration::DescriptorSet,
        [Operand::LiteralBit32(1)],
    );
    b.decorate(variable, Decoration::Binding, [Operand::LiteralBit32(2)]);

    let void = b.type_void();
    let signature = b.type_function(void, []);
    let function = |b: &mut Builder, body: &dyn Fn(&mut Builder)| {
        let id = b.begin_function(void, None, spirv::FunctionControl::NONE, signature);
        b.begin_block(None).unwrap();
        body(b);
        b.ret().unwrap();
        b.end_function().unwrap();
        id.unwrap()
    };
    let callee = function(&mut b, &|b| drop(b.load(block, None, variable, None, [])));
    let main = function(&mut b, &|b| drop(b.function_call(void, None, callee, [])));
    // This literal equals the variable's id, but is no use of it.
    let idle = function(&mut b, &|b| {
        drop(b.composite_extract(void, None, void, [variable]))
    });
    for (function, name) in [(main, "main"), (idle, "idle")] {
        b.entry_point(ExecutionModel::GLCompute, function, name, []);
        b.execution_mode(function, ExecutionMode::LocalSize, [8, 4, 1]);
    }
    let words = b.module().assemble();
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn particles(b: &mut Builder) -> u32 {
    let float = b.type_float(32, None);
    let vector = b.type_vector(float, 3);
    let particle = b.type_struct([vector, float]);
    b.name(particle, "Particle");
    for (index, name, offset) in [(0, "position", 0), (1, "mass", 12)] {
        b.member_name(particle, index, name);
        b.member_decorate(
            particle,
            index,
            Decoration::Offset,
            [Operand::LiteralBit32(offset)],
        );
    }
    let slice = b.type_runtime_array(particle);
    b.decorate(slice, Decoration::ArrayStride, [Operand::LiteralBit32(32)]);
    slice
}

#[test]
fn an_entry_point_has_what_its_callees_use() {
    let bytes = module(particles);
    let interface = Interface::reflect(&bytes).unwrap();
    assert_eq!(
        interface.to_string(),
        "capabilities: Shader

compute idle, workgroup size 8 x 4 x 1

compute main, workgroup size 8 x 4 x 1
  set 1, binding 2  data  read-write storage buffer of [Particle], stride 32

struct Particle, 16 bytes
  offset 0   position  vec3<f32>
  offset 12  mass      f32
"
    );
    let names = [
        (Stage::Compute, "main".into()),
        (Stage::Compute, "idle".into()),
    ];
    assert_eq!(entry_points(&bytes).unwrap(), names);

    let swapped: Vec<_> = bytes
        .chunks(4)
        .flat_map(|w| w.iter().rev().copied())
        .collect();
    assert_eq!(Interface::reflect(&swapped).as_ref(), Ok(&interface));
    // The stub does not name the buffer, as with one declared in `asm!`.
    assert_eq!(Interface::declared(&[&bytes], &[&bytes]), Ok(interface));
}

#[test]
fn a_shipped_entry_point_that_was_not_declared_is_an_error() {
    let found = Interface::declared(&[], &[&module(particles)]);
    assert!(matches!(found, Err(Error::LinkMismatch(_))), "{found:?}");
}

#[test]
fn a_module_that_is_cut_short_is_refused() {
    let bytes = module(particles);
    for length in 0..bytes.len() {
        // Cut between instructions before the first entry point, it is a module with none.
        if let Ok(interface) = Interface::reflect(&bytes[..length]) {
            assert_eq!(interface.entry_points, [], "cut at {length}");
        }
    }
}

#[test]
fn types_that_hold_themselves_or_unfold_hugely_are_refused() {
    let circular = module(|b| {
        let id = b.id();
        b.type_struct_id(Some(id), [id])
    });
    let huge = module(|b| {
        let float = b.type_float(32, None);
        (0..30).fold(float, |inner, _| b.type_struct([inner; 100]))
    });
    for bytes in [circular, huge] {
        assert!(matches!(
            Interface::reflect(&bytes),
            Err(Error::Limit { .. })
        ));
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn changed_words_give_an_error_or_a_usable_interface(
        changes in proptest::collection::vec((any::<Index>(), prop_oneof![0..40_u32, any::<u32>(), (0..8_u32, 0..80_u32).prop_map(|(count, op)| count << 16 | op)]), 1..4),
    ) {
        let original = module(particles);
        let mut bytes = original.clone();
        for (index, word) in changes {
            *index.get_mut(bytes.as_chunks_mut().0) = word.to_le_bytes();
        }
        let listed = entry_points(&bytes);
        let declared = Interface::declared(&[&bytes], &[&original]);
        for interface in [Interface::reflect(&bytes), declared].into_iter().flatten() {
            prop_assert!(listed.is_ok());
            json::use_in_every_way(&interface, &Interface::reflect(&original).unwrap());
        }
    }
}
