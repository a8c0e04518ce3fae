//! Rust that cannot be compiled.

use super::Fix::{Edit, Setting};
use super::{CASE, Case, check};
use crate::support::{Printed, Project};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_lowering_cannot_resolve() {
    check(&[
        Case {
            body: "let pointer = if i > 1 { (&raw const values[0] as usize + 4) as *const u32 } else { &values[i] };\nvalues[i] = unsafe { *pointer };",
            at: "*pointer",
            fixes: &[Edit(&[(
                "(&raw const values[0] as usize + 4) as *const u32",
                "unsafe { values.as_ptr().§byte_add§(4) }",
            )])],
            ..CASE
        },
        Case {
            items: "const TABLE: &[u32] = [3, 4, 5].split_at(1).1;",
            body: "values[i] = TABLE[i];",
            at: "= TABLE",
            fixes: &[Edit(&[(
                "const TABLE: &[u32] = [3, 4, 5].split_at(1).1;",
                "§const TABLE: [u32; 2] = [4, 5];§",
            )])],
            ..CASE
        },
        // The backend gives both slices one pointer.
        Case {
            items: "const ALL: &[u32] = &[3, 4, 5];\nconst TAIL: &[u32] = ALL.split_at(1).1;",
            body: "values[0] = ALL[i] + ALL[1];\nvalues[i] = TAIL[1];",
            at: "= TAIL",
            fixes: &[Edit(&[("TAIL[1]", "ALL[1..][1]")])],
            ..CASE
        },
        Case {
            items: "#[derive(Clone, Copy)] enum Shape { Ball(f32), Box([u32; 3]) }\nconst SHAPES: [Shape; 2] = [Shape::Ball(1.0), Shape::Box([1, 2, 3])];",
            body: "let shapes = SHAPES;\nif let Shape::Box(size) = shapes[i] { values[i] = size[2]; }",
            at: "let shapes",
            says: &["make an enum with fields in the function"],
            fixes: &[Edit(&[(
                "= SHAPES;",
                "= [Shape::Ball(1.0), Shape::Box([1, 2, 3])];",
            )])],
            ..CASE
        },
        Case {
            items: "static mut COUNT: u32 = 0;",
            body: "values[i] = unsafe { COUNT += 1; COUNT };",
            at: "COUNT += 1",
            says: &["make it a local variable"],
            fixes: &[Edit(&[(
                "values[i] = unsafe { COUNT += 1; COUNT }",
                "let mut count = 0; count += 1; values[i] = count",
            )])],
            ..CASE
        },
        Case {
            body: "let mut seen = [false; 9];\nseen[i] = true;\nvalues[i] = seen[2] as u32;",
            at: "[false",
            fixes: &[Edit(&[(
                "seen = [false; 9]",
                "seen: [bool; 9] = §core::array::from_fn(|_| false)§",
            )])],
            ..CASE
        },
        Case {
            body: "values[i] = ((values[0] as u128 * 3) >> 32) as u32;",
            at: "u128",
            fixes: &[Edit(&[("values[0] as u128", "§u128::from§(values[0])")])],
            ..CASE
        },
        Case {
            element: "f32",
            parameters: "#[spirv(descriptor_set = 0, binding = 1)] a: &spirv_std::Image!(2D, type = f32, sampled),\n#[spirv(descriptor_set = 0, binding = 2)] b: &spirv_std::Image!(2D, type = f32, sampled),",
            body: "let image = if i > 1 { a } else { b };\nvalues[i] = image.fetch(id.xy()).x;",
            at: "image.fetch",
            says: &["a branch of its own"],
            fixes: &[Edit(&[
                (
                    "{ a } else { b }",
                    "{ a.fetch(id.xy()) } else { b.fetch(id.xy()) }",
                ),
                ("image.fetch(id.xy())", "image"),
            ])],
            ..CASE
        },
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn atomics_calls_and_allocation() {
    check(&[
        Case {
            items: "use core::sync::atomic::{AtomicU32, Ordering};",
            parameters: "#[spirv(storage_buffer, descriptor_set = 0, binding = 1)] counts: &[AtomicU32],",
            body: "counts[i].fetch_add(1, Ordering::SeqCst);",
            at: "fetch_add",
            says: &["`spirv_std::arch`"],
            fixes: &[Edit(&[
                (
                    "use core::sync::atomic::{AtomicU32, Ordering};",
                    "§use spirv_std::{arch::atomic_i_add, memory::{Scope, Semantics}};§",
                ),
                ("counts: &[AtomicU32]", "§counts: &mut [u32]§"),
                (
                    "counts[i].fetch_add(1, Ordering::SeqCst);",
                    "§unsafe { atomic_i_add::<u32, { Scope::QueueFamily as u32 }, { Semantics::ACQUIRE_RELEASE.bits() | Semantics::UNIFORM_MEMORY.bits() }>(&mut counts[i], 1) };§",
                ),
            ])],
            ..CASE
        },
        Case {
            items: "use core::sync::atomic::{AtomicU32, Ordering};",
            parameters: "#[spirv(storage_buffer, descriptor_set = 0, binding = 1)] counts: &[AtomicU32],",
            body: "counts[i].fetch_add(1, Ordering::Relaxed);",
            at: "fetch_add",
            fixes: &[Setting],
            ..CASE
        },
        Case {
            items: "use spirv_std::{arch, memory::*};",
            body: "unsafe { arch::atomic_i_add::<u32, { Scope::QueueFamily as u32 }, { Semantics::SEQUENTIALLY_CONST.bits() }>(&mut values[0], 1) };",
            at: "atomic_i_add",
            fixes: &[Edit(&[(
                "Semantics::SEQUENTIALLY_CONST.bits()",
                "§Semantics::ACQUIRE_RELEASE.bits() | Semantics::UNIFORM_MEMORY.bits()§",
            )])],
            ..CASE
        },
        Case {
            items: "trait Get { fn get(&self) -> u32; }\nimpl Get for u32 { fn get(&self) -> u32 { *self } }\nfn read(from: &dyn Get) -> u32 { from.get() }",
            body: "values[i] = read(&(i as u32));",
            at: "from.get",
            fixes: &[Edit(&[("&dyn Get", "&§impl§ Get")])],
            ..CASE
        },
        Case {
            items: "fn sum(n: u32) -> u32 {\nif n == 0 { return 0; }\nn + sum(n - 1)\n}",
            body: "values[i] = sum(values[i]);",
            at: "n + sum",
            says: &["use a loop"],
            fixes: &[Edit(&[(
                "n + sum(n - 1)",
                "let mut all = 0; for j in 0..=n { all += j; } all",
            )])],
            ..CASE
        },
        Case {
            element: "f32",
            parameters: "#[spirv(descriptor_set = 0, binding = 1)] image: &spirv_std::Image!(2D, type = f32, sampled),\n#[spirv(descriptor_set = 0, binding = 2)] sampler: &spirv_std::Sampler,",
            body: "let (sampler, coordinate) = (*sampler, Vec2::ZERO);\nvalues[i] = image.sample(sampler, coordinate).x;",
            at: ".sample(",
            fixes: &[Edit(&[(
                "image.sample(sampler, coordinate)",
                "§image.sample_by_lod(sampler, coordinate, 0.0)§",
            )])],
            ..CASE
        },
        Case {
            body: "values[i] = std::cmp::min(values[0], 1);",
            at: "std::cmp",
            fixes: &[Edit(&[("std::cmp", "§core::§cmp")])],
            ..CASE
        },
        Case {
            body: "let list = vec![1, 2];\nvalues[i] = list[i];",
            at: "vec!",
            says: &["use an array"],
            fixes: &[Edit(&[("vec!", "")])],
            ..CASE
        },
    ]);
}

/// The backend gives this error no place.
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_constant_whose_variant_overlaps_a_bool() {
    let case = Case {
        items: "#[derive(Clone, Copy, PartialEq)] enum Token { Flag(u32, bool), Word(u32, u8) }",
        body: "let all = const { [Token::Word(5, 5); 2] };\nvalues[i] = (all[i] == all[values[0] as usize]) as u32;",
        ..CASE
    };
    let project = Project::shader();
    project.write("src/lib.rs", case.source());
    let failed = project.gpu("build").assert().failure();
    failed.says(&[
        "another variant has a `bool`",
        "make the value in the function",
    ]);
    project.write("src/lib.rs", case.source().replace("const {", "{"));
    project.gpu("build").assert().success();
}

/// `docs/rust-in-shaders.md` has one listing of what works.
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_the_docs_say_works_compiles_but_not_for_plain_rust_gpu() {
    let page = crate::support::checkout().join("docs/rust-in-shaders.md");
    let page = std::fs::read_to_string(page).unwrap();
    let (listing, _) = page
        .split_once("```rust")
        .unwrap()
        .1
        .split_once("```")
        .unwrap();
    let project = Project::shader();
    project.write("src/lib.rs", listing);
    project
        .gpu("build -q --runs-on web")
        .assert()
        .success()
        .stderr_eq("");

    let failed = project.gpu("build --strict-rust-gpu").assert().failure();
    failed.says(&[
        "error: plain rust-gpu cannot compile this",
        "--> src/lib.rs:",
        "unless `strict-rust-gpu` is set",
    ]);
}
