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
    let body = "values[1] = (values[2] as f64 * 0.3) as u32;\nvalues[3] = image.query_levels();";
    let parameters = "#[spirv(descriptor_set = 0, binding = 1)] image: &spirv_std::Image!(2D, type = f32, sampled),";
    let project =
        Project::shader_with("[package.metadata.rust-gpu.build]\ncapabilities = [\"Int16\"]");
    project.write(
        "src/lib.rs",
        Case {
            parameters,
            body,
            ..CASE
        }
        .source(),
    );
    let failed = project.gpu("build").assert().failure();
    let list = "[\"Int16\", \"Float64\", \"ImageQuery\"]";
    failed.says(&[
        &format!("set `capabilities = {list}` at "),
        "Cargo.toml:12",
        "due to 2 previous errors",
    ]);
    let by_flag = project
        .gpu("build --capabilities Int16,ImageQuery")
        .assert()
        .failure();
    by_flag.says(&["`--capabilities Int16,ImageQuery,Float64`"]);
    project
        .gpu("build --capabilities Int16,ImageQuery,Float64")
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
