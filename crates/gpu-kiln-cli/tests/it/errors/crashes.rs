//! Code that rustc crashes on, or would take minutes for.

use super::Fix::Edit;
use super::{CASE, Case, check};
use crate::support::{Printed, Project, manifest};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_long_array_and_an_async_function_are_refused_at_their_line() {
    const POLL: &str = "let mut context = core::task::Context::from_waker(core::task::Waker::noop());\n\
        let _ = core::pin::pin!(next(values[i])).poll(&mut context);";
    const LONG: Case = Case {
        at: "let mut local",
        says: &["16777216 elements", "at most 65532"],
        fixes: &[Edit(&[("1 << 24", "16")])],
        ..CASE
    };
    check(&[
        Case {
            body: "let mut local = [0; 1 << 24];\nlocal[i] = 1;\nvalues[i] = local[i + 1];",
            fixes: &[Edit(&[("1 << 24", "§65532§")])],
            ..LONG
        },
        // rustc would write a store for each element.
        Case {
            body: "let mut local = [values[0]; 1 << 24];\nlocal[i] = 1;\nvalues[i] = local[i + 1];",
            ..LONG
        },
        Case {
            items: "struct Row<const N: usize>([u32; N], u32);\n\
                    fn pick<const N: usize>(i: usize) -> u32 {\n\
                    let mut local = Row([0; N], 1);\nlocal.0[i] = 2;\nlocal.0[i + 1] }",
            body: "values[i] = pick::<65533>(i);",
            says: &["65533 elements", "used by `main`"],
            fixes: &[
                Edit(&[("65533", "16")]),
                Edit(&[
                    ("pick::<65533>(i)", "0"),
                    (
                        "fn pick<const N: usize>",
                        "const N: usize = 65533; pub fn pick",
                    ),
                ]),
            ],
            ..LONG
        },
        Case {
            items: "const TABLE: [u32; 70000] = [3; 70000];",
            body: "values[i] = TABLE[i];",
            at: "TABLE[i]",
            says: &["70000 elements"],
            fixes: &[Edit(&[
                ("= TABLE[i]", "= table[i]"),
                (
                    "&mut [u32],",
                    "&mut [u32], #[spirv(§storage_buffer§, descriptor_set = 0, binding = 1)] table: &[u32; 70000],",
                ),
            ])],
            ..CASE
        },
        Case {
            items: "async fn next(value: u32) -> u32 { value + 1 }",
            body: POLL,
            at: "async fn",
            says: &["cannot poll an `async` function"],
            fixes: &[Edit(&[
                ("async fn", "fn"),
                (POLL, "values[i] = next(values[i]);"),
            ])],
            ..CASE
        },
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn any_other_crash_names_its_function_and_leaves_nothing_in_the_package() {
    const CRASHES: &str = "#![no_std]\n#![allow(internal_features)]\n\
        #![feature(link_llvm_intrinsics, abi_unadjusted)]\n\
        unsafe extern \"unadjusted\" { #[link_name = \"llvm.ctpop.i32\"] fn ones(x: u32) -> u32; }\n\
        #[inline(never)] pub fn count(x: u32) -> u32 { unsafe { ones(x) } }\n";
    let project = Project::shader();
    let assert_crash = |package: &str, name: &str, place: &str| {
        let failed = project.gpu("build").assert().failure();
        let headline = format!("error: the compiler crashed on `{name}`\n --> {place}");
        let saved = format!("target/gpu-kiln/crashes/{package}.txt");
        failed
            .says(&[&headline, &saved, "due to 1 previous error"])
            .never_says("backtrace");
        assert!(project.text(&saved).contains(" panicked at "));
        for dir in [".", "helper"] {
            assert!(project.list(dir).iter().all(|it| !it.contains("rustc-ice")));
        }
    };
    let helper = "[package]\nname = \"helper\"\nedition = \"2021\"\n";
    project.write("helper/Cargo.toml", helper);

    let in_linker = "[package.metadata.rust-gpu.build]\nextra-args = [\"--spirt-passes=absent\"]";
    project.write("Cargo.toml", manifest("shader", in_linker));
    assert_crash("shader", "main_fs", "src/lib.rs:");

    project.write("src/lib.rs", CRASHES.to_owned() + "use spirv_std as _;");
    assert_crash("shader", "shader::count", "src/lib.rs:5:");

    project
        .write("helper/src/lib.rs", CRASHES)
        .write("Cargo.toml", manifest("shader", "helper.path = \"helper\""));
    assert_crash("helper", "helper::count", "helper/src/lib.rs:5:");
}

/// The backend crashes on this, and so tells no line of the user's.
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_known_crash_gives_its_remedy_instead_of_a_backtrace() {
    let body = "values[i] = values.get(i + 1).ok_or(id.y).map_or(3, |it| *it);";
    let project = Project::shader();
    project.write("src/lib.rs", Case { body, ..CASE }.source());
    let failed = project.gpu("build").assert().failure();
    failed
        .says(&["a reference in one variant", "put the integer in an array"])
        .never_says("bug report");
    project
        .edit("src/lib.rs", "(id.y)", "([id.y])")
        .gpu("build")
        .assert()
        .success();
}
