//! Turns a site's values, and the invocation that reached it, into 32-bit words.

use crate::edit::{Editor, Id, Inst};
use crate::module::Section;
use spirv::{BuiltIn, Decoration, Op, StorageClass};

/// The built-in that identifies an invocation of the entry point at `index`. It is added if need be.
pub(super) fn invocation_variable(editor: &mut Editor, index: usize, is_fragment: bool) -> Id {
    let built_in = if is_fragment {
        BuiltIn::FragCoord
    } else {
        BuiltIn::GlobalInvocationId
    } as u32;
    let built_ins = editor.decorated(Decoration::BuiltIn);
    let mut listed = editor.section(Section::EntryPoints)[index].operands();
    if let Some(own) = listed.find(|id| built_ins.get(id).is_some_and(|it| **it == [built_in])) {
        return own;
    }
    drop(listed);
    let vector = if is_fragment {
        [editor.intern(Op::TypeFloat, 0, &[32]), 4]
    } else {
        [editor.u32_type(), 3]
    };
    let (input, vector) = (
        StorageClass::Input as u32,
        editor.intern(Op::TypeVector, 0, &vector),
    );
    let pointer = editor.intern(Op::TypePointer, 0, &[input, vector]);
    let variable = editor.add_global(Op::Variable, pointer, &[input]);
    let decoration = [variable, Decoration::BuiltIn as u32, built_in];
    editor.push(Section::Decorations, Inst::new(Op::Decorate, &decoration));
    editor.edit(Section::EntryPoints, |all| all[index].args.push(variable));
    variable
}

/// Loads x, y and z from an [`invocation_variable`].
pub(super) fn invocation(editor: &mut Editor, out: &mut Vec<Inst>, variable: Id) -> [Id; 3] {
    let pointer = editor.global(variable).and_then(|it| editor.global(it.ty));
    let vector = pointer.map_or(0, |pointer| pointer.arg(1));
    let component = editor.global(vector).map_or(0, |vector| vector.arg(0));
    let is_float = editor
        .global(component)
        .is_some_and(|it| it.op == Op::TypeFloat);
    let (loaded, word) = (
        editor.emit(out, Op::Load, vector, &[variable]),
        editor.u32_type(),
    );
    [0, 1, 2].map(|axis| {
        let value = editor.emit(out, Op::CompositeExtract, component, &[loaded, axis]);
        if is_float {
            editor.emit(out, Op::ConvertFToU, word, &[value])
        } else {
            words(editor, out, value, component)[0]
        }
    })
}

/// The bits of a scalar or vector, low word first. What `debug_printf!` cannot take counts as 0.
pub(super) fn words(editor: &mut Editor, out: &mut Vec<Inst>, value: Id, ty: Id) -> Vec<Id> {
    let word = editor.u32_type();
    match editor.global(ty).map(|it| (it.op, it.arg(0), it.arg(1))) {
        _ if ty == word => vec![value],
        Some((Op::TypeInt | Op::TypeFloat, 32, _)) => {
            vec![editor.emit(out, Op::Bitcast, word, &[value])]
        }
        Some((Op::TypeInt, 64, _)) => {
            let shift = editor.u32_constant(32);
            let high = editor.emit(out, Op::ShiftRightLogical, ty, &[value, shift]);
            ([value, high].map(|half| editor.emit(out, Op::UConvert, word, &[half]))).into()
        }
        Some((Op::TypeVector, component, length @ ..=4))
            if editor
                .global(component)
                .is_some_and(|it| it.op != Op::TypeVector) =>
        {
            let of_component = |index| {
                let value = editor.emit(out, Op::CompositeExtract, component, &[value, index]);
                words(editor, out, value, component)
            };
            (0..length).flat_map(of_component).collect()
        }
        _ => vec![editor.u32_constant(0)],
    }
}
