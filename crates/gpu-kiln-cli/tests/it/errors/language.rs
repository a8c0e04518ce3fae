//! Rust that the backend cannot compile.

use super::Fix::Edit;
use super::{CASE, Case, check};
use crate::support::{Printed, Project};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn slices_iterators_and_references() {
    check(&[
        Case {
            items: "fn total(values: &[f32]) -> f32 { values.iter().sum() }",
            element: "f32",
            body: "values[i] = total(&[values[i], 2.0, 3.0]);",
            at: "= total",
            says: &["an array cannot become a slice"],
            fixes: &[Edit(&[
                (
                    "fn total(values: &[f32])",
                    "§fn total<const N: usize>(values: &[f32; N])§",
                ),
                (
                    "values.iter().sum()",
                    "let mut sum = 0.0; §for i in 0..N { sum += values[i]; }§ sum",
                ),
            ])],
            ..CASE
        },
        Case {
            body: "let mut sum = 0;\nfor x in values.iter() { sum += x; }\nvalues[i] = sum;",
            at: "for x",
            says: &["this iterator"],
            fixes: &[Edit(&[(
                "for x in values.iter() { sum += x; }",
                "§for i in 0..values.len() { sum += values[i]; }§",
            )])],
            ..CASE
        },
        Case {
            body: "let array = [values[0], 2];\nfor x in array { values[i] += x; }",
            at: "for x",
            says: &["this iterator"],
            fixes: &[Edit(&[(
                "for x in array {",
                "for j in 0..array.len() { let x = array[j];",
            )])],
            ..CASE
        },
        Case {
            body: "let sum = (0..4).map(|j| values[i + j]).sum();\nvalues[0] = sum;",
            at: ".sum()",
            says: &["this iterator"],
            fixes: &[Edit(&[(
                "let sum = (0..4).map(|j| values[i + j]).sum();",
                "let mut sum = 0; §for i in 0..values.len() { sum += values[i]; }§",
            )])],
            ..CASE
        },
        Case {
            items: "const N: usize = 2;\nfn f(x: u32) -> u32 { x + 1 }",
            body: "let input = [values[0], 2];\nlet out = input.map(f);\nvalues[i] = out[i];",
            at: ".map(",
            fixes: &[Edit(&[(
                "let out = input.map(f);",
                "§let mut out = [0; N]; for i in 0..N { out[i] = f(input[i]); }§",
            )])],
            ..CASE
        },
        Case {
            body: "let start = 1;\nvalues[0] = values[start..4][i];",
            at: "start..4",
            fixes: &[Edit(&[("values[start..4][i]", "§values[start + i]§")])],
            ..CASE
        },
        Case {
            body: "if let Some(x) = values.get_mut(i) { *x = 1; }",
            at: "get_mut",
            fixes: &[Edit(&[(
                "if let Some(x) = values.get_mut(i) { *x = 1; }",
                "§if i < values.len() { values[i] = 1; }§",
            )])],
            ..CASE
        },
        Case {
            body: "let (from, to) = ([1, 2], values);\nto.copy_from_slice(&from);",
            at: "copy_from",
            fixes: &[Edit(&[(
                "to.copy_from_slice(&from);",
                "§for i in 0..from.len() { to[i] = from[i]; }§",
            )])],
            ..CASE
        },
        Case {
            body: "values.fill(0);",
            at: "fill",
            says: &["this method of slices"],
            fixes: &[Edit(&[(
                "values.fill(0);",
                "for i in 0..values.len() { values[i] = 0; }",
            )])],
            ..CASE
        },
        Case {
            items: "const TABLE: &[u32] = &[4, 5];",
            body: "values[i] = TABLE[i];",
            at: "= TABLE",
            fixes: &[Edit(&[(
                "const TABLE: &[u32] = &[4, 5];",
                "§const TABLE: [u32; 2] = [4, 5];§",
            )])],
            ..CASE
        },
        Case {
            items: "const TEXT: &[u8] = \"hi\".as_bytes();",
            body: "values[i] = TEXT[i] as u32;",
            at: "= TEXT",
            fixes: &[Edit(&[(
                "const TEXT: &[u8] = \"hi\".as_bytes();",
                "§const TEXT: [u32; 2] = ['h' as u32, 'i' as u32];§",
            )])],
            ..CASE
        },
        Case {
            body: "let vector = UVec4::splat(values[0]);\nlet x = vector[i];\nvalues[i] = x;",
            at: "vector[i]",
            fixes: &[Edit(&[("vector[i]", "§vector.to_array()[i]§")])],
            ..CASE
        },
        Case {
            body: "let (a, b) = (values[0], values[1]);\nlet chosen = if a > 1 { &a } else { &b };\nvalues[i] = *chosen;",
            at: "let chosen",
            says: &["choose between values"],
            fixes: &[Edit(&[
                ("{ &a } else { &b }", "{ a } else { b }"),
                ("*chosen", "chosen"),
            ])],
            ..CASE
        },
        Case {
            body: "let bits: [u32; 4] = unsafe { core::mem::transmute(Vec4::splat(i as f32)) };\nvalues[i] = bits[i];",
            at: "transmute",
            fixes: &[Edit(&[
                (
                    "bits: [u32; 4] = unsafe { core::mem::transmute(Vec4::splat(i as f32)) }",
                    "floats = Vec4::splat(i as f32).§to_array§()",
                ),
                ("bits[i]", "floats[i].§to_bits§()"),
            ])],
            ..CASE
        },
        Case {
            body: "let first = if i > 1 { Some(&values[0]) } else { None };\nlet x = first.map_or(0, |x| *x);\nvalues[i] = x;",
            at: "let first",
            says: &["use values and indices"],
            fixes: &[Edit(&[("Some(&", "Some("), ("*x", "x")])],
            ..CASE
        },
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn arithmetic_atomics_and_calls() {
    check(&[
        Case {
            body: "let (a, b) = (values[0], values[1]);\nvalues[i] = a.checked_mul(b).unwrap_or(0);",
            at: "checked_mul",
            fixes: &[Edit(&[(
                "a.checked_mul(b).unwrap_or(0)",
                "if §b != 0 && a > u32::MAX / b§ { 0 } else { §a.wrapping_mul(b)§ }",
            )])],
            ..CASE
        },
        Case {
            body: "let (base, exponent) = (values[0], values[1]);\nlet power = base.pow(exponent);\nvalues[i] = power;",
            at: ".pow(",
            fixes: &[Edit(&[(
                "let power = base.pow(exponent);",
                "§let mut power = 1; for _ in 0..exponent { power *= base; }§",
            )])],
            ..CASE
        },
        Case {
            body: "let (a, b) = (values[0], values[1]);\nvalues[i] = a.saturating_add(b);",
            at: "saturating",
            fixes: &[Edit(&[(
                "a.saturating_add(b)",
                "(§a + b.min(u32::MAX - a)§) ^ (§a - b.min(a)§) ^ (a as i32).§checked_sub§(b as i32).unwrap_or(0) as u32",
            )])],
            ..CASE
        },
        Case {
            body: "values[i] = ((values[0] as u128 * 3) >> 32) as u32;",
            at: "u128",
            says: &["no 128-bit integers"],
            fixes: &[Edit(&[(
                "((values[0] as u128 * 3) >> 32) as u32",
                "values[0] / 0x5555_5556",
            )])],
            ..CASE
        },
        Case {
            items: "use spirv_std::num_traits::Float;",
            element: "f32",
            body: "let (a, b) = (values[0], values[1]);\nvalues[i] = a.hypot(b);",
            at: "hypot",
            fixes: &[Edit(&[("a.hypot(b)", "§Vec2::new(a, b).length()§")])],
            ..CASE
        },
        Case {
            items: "use core::sync::atomic::{AtomicU32, Ordering};",
            parameters: "#[spirv(storage_buffer, descriptor_set = 0, binding = 1)] counts: &[AtomicU32],",
            body: "counts[i].fetch_add(1, Ordering::Relaxed);",
            at: "fetch_add",
            says: &["`spirv_std::arch`"],
            fixes: &[Edit(&[
                (
                    "use core::sync::atomic::{AtomicU32, Ordering};",
                    "§use spirv_std::{arch::atomic_i_add, memory::{Scope, Semantics}};§",
                ),
                ("counts: &[AtomicU32]", "§counts: &mut [u32]§"),
                (
                    "counts[i].fetch_add(1, Ordering::Relaxed);",
                    "§unsafe { atomic_i_add::<u32, { Scope::QueueFamily as u32 }, { Semantics::NONE.bits() }>(&mut counts[i], 1) };§",
                ),
            ])],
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
            at: "= read(",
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
            items: "static TABLE: [u32; 2] = [4, 5];",
            body: "values[i] = TABLE[i];",
            at: "static",
            fixes: &[Edit(&[("static", "§const§")])],
            ..CASE
        },
        Case {
            body: "let (a, b) = (values[0], 1);\nassert_eq!(a, b);",
            at: "assert_eq",
            fixes: &[Edit(&[(
                "assert_eq!(a, b);",
                "§assert!(a == b)§; assert!(a > 0, \"a is {}\", a);",
            )])],
            ..CASE
        },
        Case {
            body: "let option = values[0].checked_add(1);\nvalues[i] = option.expect(\"too large\");",
            at: "expect",
            fixes: &[Edit(&[(
                "option.expect(\"too large\")",
                "§option.unwrap()§",
            )])],
            ..CASE
        },
        Case {
            body: "let result = if i > 1 { Ok(values[0]) } else { Err(7u32) };\nvalues[i] = result.expect(\"too small\");",
            at: "expect",
            fixes: &[Edit(&[(
                "result.expect(\"too small\")",
                "§result.ok().unwrap()§",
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

/// `docs/rust-in-shaders.md` has one listing of all that it says works.
#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_the_docs_say_works_compiles() {
    let page = std::fs::read_to_string(crate::support::checkout().join("docs/rust-in-shaders.md"))
        .unwrap();
    let listing = page
        .split("```rust")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let project = Project::shader();
    project
        .write("src/lib.rs", listing)
        .gpu("build -q")
        .assert()
        .success()
        .stderr_eq("");

    // No smaller case keeps the closure's references in memory.
    let failed = project
        .edit("src/lib.rs", "move |", "|")
        .gpu("build")
        .assert();
    failed
        .failure()
        .says(&["write `move` before a closure", "let read = |step|"]);
}
