use super::{assemble, canonical};
use crate::merge;
use gpu_kiln_ir::Binary;

/// `%8` and `%9` are bindings that no code uses.
pub(super) const MODULE: &str = r#"
    Capability 1
    MemoryModel 0 1
    EntryPoint 5 %20 "main" %9 %7 %8
    Decorate %8 33 0
    Decorate %9 33 1
    TypeVoid %1
    TypeFunction %2 %1
    TypeInt %3 32 0
    TypePointer %4 12 %3
    Constant %3 %5 1
    Variable %4 %7 12
    Variable %4 %8 12
    Variable %4 %9 12
    Function %1 %20 0 %2
    Label %21
    Variable %4 %22 7
    Variable %4 %23 7
    Store %22 %5
    Store %7 %5 2 4
    Store %23 %5
    Return
    FunctionEnd
"#;

#[test]
fn the_canonical_form_forgets_ids_and_order_and_nothing_else() {
    let form = |text: &str| canonical(&assemble(text)).unwrap();
    let reordered = MODULE
        .replace("Constant %3 %5 1", "")
        .replace("Variable %4 %9 12", "Variable %4 %9 12\nConstant %3 %5 1")
        .replace(
            "%22 7\n    Variable %4 %23 7",
            "%23 7\n    Variable %4 %22 7",
        )
        .replace("%9 %7 %8", "%7 %8 %9")
        .replace("%8", "%80")
        .replace("%3", "%30");
    assert_eq!(form(&reordered), form(MODULE));
    assert_eq!(canonical(&form(MODULE)).unwrap(), form(MODULE));
    assert_eq!(form(MODULE).len(), assemble(MODULE).len());
    for (old, new) in [
        ("%5 1", "%5 2"),
        ("33 1", "33 2"),
        ("Store %7", "Store %8"),
        ("%5 2 4", "%5 2 8"),
    ] {
        assert_ne!(form(&MODULE.replace(old, new)), form(MODULE), "{new}");
    }
}

#[test]
fn merged_modules_share_types_and_plain_variables_but_one_modules_stay_apart() {
    use spirv::Op::{Constant, EntryPoint, Function, MemoryModel, TypeInt, Variable};
    // Each has two local variables, and two equal global ones.
    let module = MODULE.replace("Decorate %9 33 1", "");
    let other = module.replace("\"main\"", "\"other\"");
    let with_atomic = other.replace("Return", "AtomicStore %7 %5 %5 %5\nReturn");
    for (other, variables) in [(other, 3 + 4), (with_atomic, 6 + 4)] {
        let merged = merge(&[&assemble(&module), &assemble(&other)]).unwrap();
        let merged = Binary::parse(&merged).unwrap();
        let count = |op| merged.instructions().filter(|it| it.is(op)).count();
        let counts = [
            MemoryModel,
            TypeInt,
            Constant,
            EntryPoint,
            Function,
            Variable,
        ]
        .map(count);
        assert_eq!(counts, [1, 1, 1, 2, 2, variables]);
        for entry in merged.instructions().filter(|it| it.is(EntryPoint)) {
            assert_eq!(
                std::collections::BTreeSet::from_iter(entry.after_string(3)).len(),
                3
            );
        }
    }
}

#[test]
fn a_module_with_lines_has_no_canonical_form() {
    let with_line = assemble(&MODULE.replace("Return", "Line %6 1 1\nReturn"));
    assert_eq!(canonical(&with_line), Ok(with_line));
}
