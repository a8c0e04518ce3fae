use super::{assemble, assert_is};
use crate::{Error, Lines, Object, Program, index};

/// Two entry points, of which `first` calls the library's `helper`. Decoration 41 is a symbol, and
/// 5636 a source location.
pub(super) const CRATE: &str = r#"
    Capability 1
    ExtInstImport %1 PRIVATE
    MemoryModel 0 1
    EntryPoint 5 %20 "first"
    EntryPoint 5 %30 "second"
    ExecutionMode %20 17 64 1 1
    String %2 "lib.rs"
    Source 0 0 %2 "source"
    Name %23 "result"
    Decorate %10 41 "helper" 1
    DecorateString %30 5636 "Llib.rs:7:0-7:1"
    TypeVoid %3
    TypeFunction %4 %3
    TypeInt %5 32 0
    Constant %5 %6 7
    Constant %5 %7 42
    Function %3 %10 0 %4
    FunctionEnd
    Function %3 %20 0 %4
    Label %21
    ExtInst %3 %22 %1 0 %2 %6 %6 %6 %6
    FunctionCall %3 %23 %10
    Return
    FunctionEnd
    Function %3 %30 0 %4
    Label %31
    IAdd %5 %32 %7 %7
    Return
    FunctionEnd
"#;

pub(super) const LIBRARY: &str = r#"
    Capability 11
    MemoryModel 0 1
    Decorate %10 41 "helper" 0
    Decorate %20 41 "unused" 0
    TypeVoid %1
    TypeFunction %2 %1
    TypeInt %3 64 0
    Constant %3 %4 9 0
    Function %1 %10 0 %2
    Label %11
    Switch %4 %12 11 12 %12
    Label %12
    Return
    FunctionEnd
    Function %1 %20 0 %2
    Label %21
    Return
    FunctionEnd
"#;

/// A slice's digest and module.
type Cut = ([u8; 32], Vec<u8>);

fn slices(texts: &[&str], lines: Lines) -> Result<Vec<Cut>, Error> {
    let indexes = texts
        .iter()
        .map(|text| index(&assemble(text)))
        .collect::<Result<Vec<_>, _>>()?;
    let objects: Vec<Object<'_>> = indexes
        .iter()
        .map(|index| Object::from_bytes(index).unwrap())
        .collect();
    let mut program = Program::new(&objects.iter().collect::<Vec<_>>(), lines)?;
    program.check_symbols(1)?;
    let cut = |index| {
        program
            .slice([index])
            .map(|slice| (slice.digest, program.assemble(&slice)))
    };
    (0..2).map(cut).collect()
}

/// Asserts which of the two slices change when `old` becomes `new` in both objects.
#[track_caller]
fn check(lines: Lines, old: &str, new: &str, expected: [bool; 2]) {
    assert!(CRATE.contains(old) || LIBRARY.contains(old));
    let before = slices(&[CRATE, LIBRARY], lines).unwrap();
    let after = slices(
        &[&CRATE.replace(old, new), &LIBRARY.replace(old, new)],
        lines,
    )
    .unwrap();
    assert_eq!(
        [0, 1].map(|index| before[index].0 != after[index].0),
        expected,
        "digests"
    );
    assert_eq!(
        [0, 1].map(|index| before[index].1 != after[index].1),
        expected,
        "modules"
    );
}

#[test]
fn a_slice_has_what_its_entry_point_reaches_with_imports_resolved() {
    let expected = r#"
        Capability 1
        Capability 11
        MemoryModel 0 1
        EntryPoint 5 %3 "first"
        ExecutionMode %3 17 64 1 1
        Name %5 "result"
        TypeVoid %1
        TypeFunction %2 %1
        TypeInt %6 64 0
        Constant %6 %7 9 0
        Function %1 %3 0 %2
        Label %4
        FunctionCall %1 %5 %8
        Return
        FunctionEnd
        Function %1 %8 0 %2
        Label %9
        Switch %7 %10 11 12 %10
        Label %10
        Return
        FunctionEnd
    "#;
    assert_is(
        &slices(&[CRATE, LIBRARY], Lines::Strip).unwrap()[0].1,
        expected,
    );
}

#[test]
fn a_slice_changes_exactly_when_its_code_does() {
    check(Lines::Strip, "%7 42", "%7 43", [false, true]);
    check(Lines::Strip, "%4 9 0", "%4 9 1", [true, false]);
    check(Lines::Strip, "17 64 1 1", "17 32 1 1", [true, false]);
    check(Lines::Strip, "Capability 11", "Capability 22", [true, true]);
    check(Lines::Strip, "%3", "%9", [false, false]);
    check(Lines::Strip, "\"unused\"", "\"renamed\"", [false, false]);
}

#[test]
fn a_moved_line_counts_only_where_lines_are_kept() {
    for (lines, counts) in [
        (Lines::Strip, false),
        (Lines::FilesOnly, false),
        (Lines::Keep, true),
    ] {
        check(lines, "%6 7", "%6 8", [counts, false]);
        check(lines, "\"source\"", "\"comment\"", [counts, false]);
        check(lines, "7:0-7:1", "8:0-8:1", [false, counts]);
        check(
            lines,
            "%2 \"lib.rs\"",
            "%2 \"other.rs\"",
            [lines != Lines::Strip, false],
        );
    }
}

#[test]
fn what_only_a_whole_link_gets_right_is_refused() {
    let recursive = CRATE.replace("TypeVoid %3", "TypeForwardPointer %5 7\nTypeVoid %3");
    let unused_import = CRATE.replace("FunctionCall %3 %23 %10", "Undef %3 %23");
    for texts in [
        &[CRATE, LIBRARY, LIBRARY][..],
        &[&unused_import],
        &[&recursive, LIBRARY],
    ] {
        assert!(matches!(
            slices(texts, Lines::Strip),
            Err(Error::Unsupported(_))
        ));
    }
    let newer = CRATE.replace("PRIVATE", "\"Rust.rustc_codegen_spirv.0_12_0.1234\"");
    assert_eq!(
        slices(&[&newer, LIBRARY], Lines::Strip),
        Err(Error::UnknownBackend)
    );
}

#[test]
fn a_damaged_index_never_gives_another_slice() {
    let (whole, library) = (
        index(&assemble(CRATE)).unwrap(),
        index(&assemble(LIBRARY)).unwrap(),
    );
    let cut = |bytes: &[u8]| {
        let objects = [Object::from_bytes(bytes)?, Object::from_bytes(&library)?];
        let mut program = Program::new(&[&objects[0], &objects[1]], Lines::Keep)?;
        program.slice(0..2).map(|slice| slice.digest)
    };
    for position in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[position] ^= 4;
        for damaged in [&flipped[..], &whole[..position]] {
            assert_eq!(cut(damaged), Err(Error::DamagedIndex), "{position}");
        }
    }
}
