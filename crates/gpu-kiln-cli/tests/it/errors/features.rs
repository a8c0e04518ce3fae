//! Missing capabilities and extensions.

use super::Fix::{Edit, Setting};
use super::{CASE, Case, check, settings_in};
use crate::support::{Printed, Project, manifest};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_setting_that_is_given_compiles() {
    check(&[
        Case {
            element: "f64",
            body: "values[i] *= 2.0;",
            at: "values:",
            says: &["`capabilities = [\"Float64\"]`"],
            fixes: &[Setting, Edit(&[("f64", "§f32§")])],
            ..CASE
        },
        Case {
            element: "u8",
            body: "values[i] += 1;",
            at: "values:",
            says: &["`capabilities = [\"Int8\"]`"],
            fixes: &[
                Setting,
                Edit(&[
                    ("[u8]", "§[u32]§"),
                    (
                        "values[i] += 1",
                        "let words = &*values; values[0] = §(words[i / 4] >> (i % 4 * 8)) & 0xff§",
                    ),
                ]),
            ],
            ..CASE
        },
        Case {
            body: "if values[i].cmp(&3).is_lt() { values[i] = 1; }",
            at: ".cmp(",
            says: &["`Ordering` is an `i8`"],
            fixes: &[Edit(&[(".cmp(&3).is_lt()", " §<§ 3")])],
            ..CASE
        },
        Case {
            body: "let x = values[i];\nvalues[i] = x.to_le_bytes()[1] as u32;",
            at: "to_le_bytes",
            fixes: &[Edit(&[("x.to_le_bytes()[1] as u32", "§(x >> 8) & 0xff§")])],
            ..CASE
        },
        Case {
            body: "let x = values[i] as i32;\nvalues[i] = u32::try_from(x).unwrap_or(0);",
            at: "try_from",
            says: &["check the range"],
            fixes: &[Edit(&[(
                "u32::try_from(x).unwrap_or(0)",
                "if x >= 0 { x §as§ u32 } else { 0 }",
            )])],
            ..CASE
        },
        Case {
            items: "enum Kind { A, B, C }\n#[inline(never)]\nfn weight(kind: Kind) -> u32 { match kind { Kind::A => 3, Kind::B => 9, Kind::C => 1 } }",
            body: "values[i] = weight(if values[i] > 1 { Kind::A } else { Kind::B });",
            at: "fn main",
            fixes: &[Edit(&[("enum Kind", "§#[repr(u32)]§ enum Kind")])],
            ..CASE
        },
        Case {
            items: "use spirv_std::{arch, memory::*};",
            body: "unsafe { arch::atomic_i_add::<u32, { Scope::Device as u32 }, { Semantics::NONE.bits() }>(&mut values[0], 1) };",
            at: "atomic_i_add",
            says: &["`capabilities = [\"VulkanMemoryModelDeviceScope\"]`"],
            fixes: &[Setting, Edit(&[("Scope::Device", "§Scope::QueueFamily§")])],
            ..CASE
        },
        Case {
            body: "spirv_std::arch::workgroup_memory_barrier();\nspirv_std::arch::device_memory_barrier();\nvalues[i] = 1;",
            at: "device_memory_barrier",
            fixes: &[Setting],
            ..CASE
        },
        Case {
            items: "use spirv_std::{arch, memory::*};",
            element: "f32",
            body: "unsafe { arch::atomic_f_add::<f32, { Scope::QueueFamily as u32 }, { Semantics::NONE.bits() }>(&mut values[0], 1.0) };",
            at: "atomic_f_add",
            says: &[
                "AtomicFloat32AddEXT",
                "`extensions = [\"SPV_EXT_shader_atomic_float_add\"]`",
            ],
            fixes: &[Setting],
            ..CASE
        },
        Case {
            body: "values[i] = spirv_std::arch::subgroup_i_add(values[i]);",
            at: "subgroup_i_add",
            fixes: &[Setting],
            ..CASE
        },
        Case {
            parameters: "#[spirv(subgroup_id)] subgroup: u32,",
            body: "values[i] = subgroup;",
            at: "subgroup_id",
            fixes: &[Setting],
            ..CASE
        },
        Case {
            parameters: "#[spirv(descriptor_set = 0, binding = 1)] image: &spirv_std::Image!(2D, type = f32, sampled = false),",
            body: "unsafe { image.write(id.xy(), Vec4::ONE) };",
            at: ".write(",
            fixes: &[
                Setting,
                Edit(&[(
                    "Image!(2D, type = f32, sampled = false)",
                    "§Image!(2D, format = rgba8, sampled = false)§",
                )]),
            ],
            ..CASE
        },
        Case {
            parameters: "#[spirv(descriptor_set = 0, binding = 1)] image: &spirv_std::Image!(2D, type = f32, sampled),",
            body: "let size: UVec2 = image.query_size_lod(0);\nvalues[i] = size.x;",
            at: "query_size_lod",
            says: &["[\"ImageQuery\"]"],
            fixes: &[Setting],
            ..CASE
        },
        Case {
            element: "f32",
            parameters: "#[spirv(descriptor_set = 0, binding = 1)] images: &spirv_std::RuntimeArray<spirv_std::Image!(2D, type = f32, sampled)>,",
            body: "values[i] = unsafe { images.index(i) }.fetch(id.xy()).x;",
            at: "images:",
            fixes: &[Setting],
            ..CASE
        },
        Case {
            items: "#[spirv(miss)]\npub fn miss(#[spirv(incoming_ray_payload)] out: &mut Vec4) { *out = Vec4::ONE; }",
            at: "pub fn miss",
            says: &["RayTracingKHR", "[\"SPV_KHR_ray_tracing\"]"],
            fixes: &[Setting],
            ..CASE
        },
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_new_list_has_the_old_values_and_all_that_is_missing() {
    let body = "values[i] = (values[0] as u16 * 3) as u32;\nvalues[1] = (values[2] as f64 * 0.3) as u32;\nvalues[3] = ((values[4] as u64 * 7) >> 32) as u32;";
    let project =
        Project::shader_with("[package.metadata.rust-gpu.build]\ncapabilities = [\"Int16\"]");
    project.write("src/lib.rs", Case { body, ..CASE }.source());
    let failed = project.gpu("build").assert().failure();
    let list = "[\"Int16\", \"Float64\", \"Int64\"]";
    failed.says(&[
        &format!("set `capabilities = {list}` at "),
        "Cargo.toml:12",
        "due to 2 previous errors",
    ]);
    let by_flag = project
        .gpu("build --capabilities Int16,Int64")
        .assert()
        .failure();
    by_flag.says(&["`--capabilities Int16,Int64,Float64`"]);
    project
        .gpu("build --capabilities Int16,Int64,Float64")
        .assert()
        .success();
    project
        .edit("Cargo.toml", "[\"Int16\"]", list)
        .gpu("build")
        .assert()
        .success();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn debug_printf_is_told_what_to_enable_and_not_that_the_compiler_is_old() {
    let body = "unsafe { spirv_std::macros::debug_printf!(\"%u\", values[i]) };";
    let (project, source) = (Project::shader(), Case { body, ..CASE }.source());
    let failed = project
        .write("src/lib.rs", &source)
        .gpu("build")
        .assert()
        .failure();
    let attribute = "#![cfg_attr(target_arch = \"spirv\", feature(asm_experimental_arch))]";
    failed
        .says(&[attribute, "--> src/lib.rs:14:"])
        .never_says("older")
        .never_says("upgrading");

    project.write("src/lib.rs", format!("{attribute}\n{source}"));
    let halfway = project.gpu("build").assert().failure();
    halfway.says(&["--> src/lib.rs:15:", "due to 1 previous error"]);
    let settings = settings_in(&failed.err());
    assert_eq!(settings, settings_in(&halfway.err()));
    project.write(
        "Cargo.toml",
        manifest(
            "shader",
            &format!("[package.metadata.rust-gpu.build]\n{settings}"),
        ),
    );
    project.gpu("build").assert().success();
}
