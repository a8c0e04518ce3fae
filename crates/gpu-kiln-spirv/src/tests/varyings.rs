//! Splitting a stage's inputs and outputs.

use super::{assemble, assert_is};
use crate::{Error, split_varyings};

/// A vertex shader whose flat output, at location 3, has the type `%6`. It writes the first part.
fn shader(ty: &str) -> Vec<u8> {
    assemble(&format!(
        "EntryPoint 0 %1 \"vs\" %9
        Decorate %9 30 3
        Decorate %9 14
        TypeFloat %2 32
        TypeInt %3 32 0
        Constant %3 %4 0
        Constant %3 %5 4000000000
        {ty}
        TypePointer %7 3 %6
        TypePointer %8 3 %2
        Variable %7 %9 3
        Function %10 %1 0 %11
        Label %12
        AccessChain %8 %13 %9 %4
        Store %13 %14
        Return
        FunctionEnd"
    ))
}

#[test]
fn each_member_gets_a_location_and_the_decorations() {
    assert_is(
        &split_varyings(&shader("TypeStruct %6 %2 %3")).unwrap(),
        "EntryPoint 0 %1 \"vs\" %1001 %1003 %9
        Decorate %1001 30 3
        Decorate %1003 30 4
        Decorate %1001 14
        Decorate %1003 14
        TypeFloat %2 32
        TypeInt %3 32 0
        Constant %3 %4 0
        Constant %3 %5 4000000000
        TypeStruct %6 %2 %3
        TypePointer %7 3 %6
        TypePointer %8 3 %2
        TypePointer %1000 3 %2
        Variable %1000 %1001 3
        TypePointer %1002 3 %3
        Variable %1002 %1003 3
        TypePointer %1004 6 %6
        Variable %1004 %9 6
        TypePointer %1005 6 %2
        Function %10 %1 0 %11
        Label %12
        AccessChain %1005 %13 %9 %4
        Store %13 %14
        Load %6 %1006 %9
        CompositeExtract %2 %1007 %1006 0
        Store %1001 %1007
        CompositeExtract %3 %1008 %1006 1
        Store %1003 %1008
        Return
        FunctionEnd",
    );
}

#[test]
fn a_vector_stays_and_a_huge_or_circular_type_is_refused() {
    let vector = shader("TypeVector %6 %2 4");
    assert_eq!(split_varyings(&vector), Ok(vector));
    for ty in ["TypeArray %6 %2 %5", "TypeStruct %6 %6"] {
        assert!(matches!(
            split_varyings(&shader(ty)),
            Err(Error::Unsupported(_))
        ));
    }
}
