//! Splitting a stage's inputs and outputs.

use super::{assemble, repair};
use crate::Error;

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
fn a_vector_stays_and_a_huge_or_circular_type_is_refused() {
    let vector = shader("TypeVector %6 %2 4");
    assert_eq!(repair(&vector), Ok(vector));
    for ty in ["TypeArray %6 %2 %5", "TypeStruct %6 %6"] {
        assert!(matches!(
            repair(&shader(ty)),
            Err(Error::Pass("split-varyings", cause)) if matches!(*cause, Error::Unsupported(_))
        ));
    }
}
