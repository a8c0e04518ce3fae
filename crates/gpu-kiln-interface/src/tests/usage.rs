//! What is inferred from an entry point's code.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{self, Decoration, Dim, ExecutionModel, ImageFormat, StorageClass};

use super::*;

/// A kernel with 20 floats of workgroup memory and three storage images. It writes the first in a
/// callee, reads the second, and does both to the third.
fn module() -> Vec<u8> {
    let mut b = Builder::new();
    b.capability(spirv::Capability::Shader);
    b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let (void, float, int) = (b.type_void(), b.type_float(32, None), b.type_int(32, 0));
    let image = b.type_image(float, Dim::Dim1D, 0, 0, 0, 2, ImageFormat::R32f, None);
    let pointer = b.type_pointer(None, StorageClass::UniformConstant, image);
    let images = [0, 1, 2].map(|binding| {
        let id = b.variable(pointer, None, StorageClass::UniformConstant, None);
        b.decorate(id, Decoration::DescriptorSet, [Operand::LiteralBit32(0)]);
        b.decorate(id, Decoration::Binding, [Operand::LiteralBit32(binding)]);
        id
    });
    b.decorate(images[0], Decoration::NonReadable, []);
    b.decorate(images[1], Decoration::NonWritable, []);
    let (twenty, zero) = (b.constant_bit32(int, 20), b.constant_bit32(float, 0));
    let floats = b.type_array(float, twenty);
    let pointer = b.type_pointer(None, StorageClass::Workgroup, floats);
    let shared = b.variable(pointer, None, StorageClass::Workgroup, None);

    let signature = b.type_function(void, [image]);
    let write = b
        .begin_function(void, None, spirv::FunctionControl::NONE, signature)
        .unwrap();
    let target = b.function_parameter(image).unwrap();
    b.begin_block(None).unwrap();
    b.image_write(target, twenty, zero, None, []).unwrap();
    b.ret().unwrap();
    b.end_function().unwrap();

    let signature = b.type_function(void, []);
    let main = b
        .begin_function(void, None, spirv::FunctionControl::NONE, signature)
        .unwrap();
    b.begin_block(None).unwrap();
    b.load(floats, None, shared, None, []).unwrap();
    let [first, second, third] = images.map(|id| b.load(image, None, id, None, []).unwrap());
    for (written, read) in [(first, second), (third, third)] {
        b.function_call(void, None, write, [written]).unwrap();
        b.image_read(float, None, read, twenty, None, []).unwrap();
    }
    b.ret().unwrap();
    b.end_function().unwrap();
    b.entry_point(ExecutionModel::GLCompute, main, "main", []);
    b.execution_mode(main, spirv::ExecutionMode::LocalSize, [1, 1, 1]);
    b.module()
        .assemble()
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .collect()
}

#[test]
fn a_storage_image_has_the_access_that_it_is_declared_with() {
    let entry = Interface::reflect(&module())
        .unwrap()
        .entry_points
        .remove(0);
    let access = Vec::from_iter(entry.bindings.iter().map(|it| it.resource.access()));
    assert_eq!(access, [Access::Write, Access::Read, Access::ReadWrite]);
}

#[test]
fn an_interface_of_the_first_release_gets_its_usage_from_the_module() {
    let current = Interface::reflect(&module()).unwrap();
    assert_eq!(current.entry_points[0].usage.workgroup_memory, 80);
    let mut old = current.clone();
    old.entry_points[0].usage = Usage::default();
    old.add_usage(&module());
    assert_eq!(old, current);
}
