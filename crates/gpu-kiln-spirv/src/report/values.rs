//! Turns a site's values, and the invocation that reached it, into 32-bit words.

use gpu_kiln_ir::{Id, Inst, Module, Section};
use spirv::{BuiltIn, Decoration, Op, StorageClass};

/// The built-in that identifies an invocation of the entry point at `index`. It is added if need be.
pub(super) fn invocation_variable(module: &mut Module, index: usize, is_fragment: bool) -> Id {
    let built_in = if is_fragment {
        BuiltIn::FragCoord
    } else {
        BuiltIn::GlobalInvocationId
    } as u32;
    let built_ins = module.decorated(Decoration::BuiltIn);
    let listed = module.section(Section::EntryPoints)[index].interface();
    if let Some(own) = (listed.iter()).find(|id| built_ins.get(id) == Some(&&[built_in][..])) {
        return *own;
    }
    let vector = if is_fragment {
        [module.intern(Op::TypeFloat, 0, &[32]), 4]
    } else {
        [module.u32_type(), 3]
    };
    let (input, vector) = (
        StorageClass::Input as u32,
        module.intern(Op::TypeVector, 0, &vector),
    );
    let pointer = module.intern(Op::TypePointer, 0, &[input, vector]);
    let variable = module.add_global(Op::Variable, pointer, &[input]);
    module.decorate(variable, Decoration::BuiltIn, &[built_in]);
    module.edit(Section::EntryPoints, |all| all[index].args.push(variable));
    variable
}

/// Loads x, y and z from an [`invocation_variable`].
pub(super) fn invocation(module: &mut Module, out: &mut Vec<Inst>, variable: Id) -> [Id; 3] {
    let vector = module.global(variable).and_then(|it| module.pointee(it.ty));
    let (vector, component) = vector.map_or((0, 0), |it| (it.id, it.arg(0)));
    let is_float = module.global_of(Op::TypeFloat, component).is_some();
    let (loaded, word) = (
        module.emit(out, Op::Load, vector, &[variable]),
        module.u32_type(),
    );
    [0, 1, 2].map(|axis| {
        let value = module.emit(out, Op::CompositeExtract, component, &[loaded, axis]);
        if is_float {
            module.emit(out, Op::ConvertFToU, word, &[value])
        } else {
            words(module, out, value, component)[0]
        }
    })
}

/// The bits of a scalar or vector, low word first. What `debug_printf!` cannot take counts as 0.
pub(super) fn words(module: &mut Module, out: &mut Vec<Inst>, value: Id, ty: Id) -> Vec<Id> {
    let word = module.u32_type();
    match module.global(ty).map(|it| (it.op, it.arg(0), it.arg(1))) {
        _ if ty == word => vec![value],
        Some((Op::TypeInt | Op::TypeFloat, 32, _)) => {
            vec![module.emit(out, Op::Bitcast, word, &[value])]
        }
        Some((Op::TypeInt, 64, _)) => {
            let shift = module.u32_constant(32);
            let high = module.emit(out, Op::ShiftRightLogical, ty, &[value, shift]);
            ([value, high].map(|half| module.emit(out, Op::UConvert, word, &[half]))).into()
        }
        Some((Op::TypeVector, component, length @ ..=4))
            if module
                .global(component)
                .is_some_and(|it| it.op != Op::TypeVector) =>
        {
            let of_component = |index| {
                let value = module.emit(out, Op::CompositeExtract, component, &[value, index]);
                words(module, out, value, component)
            };
            (0..length).flat_map(of_component).collect()
        }
        _ => vec![module.u32_constant(0)],
    }
}
