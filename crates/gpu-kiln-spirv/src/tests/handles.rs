//! Giving each entry point its own images and samplers.

use super::{assemble, assert_is};
use crate::separate_handles;

/// Two kernels that load the image `%9`, and another function that loads `other`.
fn module(other: u32) -> String {
    format!(
        "EntryPoint 5 %1 \"a\" %9
        EntryPoint 5 %2 \"b\" %9
        Decorate %9 33 7
        Variable %8 %9 0
        Function %4 %1 0 %5
        Load %7 %10 %9
        FunctionEnd
        Function %4 %2 0 %5
        Load %7 %11 %9 2 9
        FunctionEnd
        Function %4 %3 0 %5
        Load %7 %12 %{other}
        FunctionEnd"
    )
}

#[test]
fn the_second_entry_point_gets_a_copy_unless_another_function_names_the_variable() {
    let expected = module(20)
        .replace("\"b\" %9", "\"b\" %1000")
        .replace("%9 33 7", "%9 33 7\nDecorate %1000 33 7")
        .replace("%8 %9 0", "%8 %9 0\nVariable %8 %1000 0")
        .replace("%11 %9", "%11 %1000");
    assert_is(
        &separate_handles(&assemble(&module(20))).unwrap(),
        &expected,
    );
    assert_is(
        &separate_handles(&assemble(&module(9))).unwrap(),
        &module(9),
    );
}
