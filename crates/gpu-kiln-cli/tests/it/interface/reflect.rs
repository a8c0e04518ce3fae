//! `cargo gpu reflect` and `diff`.

use super::{compile_glsl, spirv_cross};
use crate::support::{Printed, Project};
use gpu_kiln::interface::{Interface, Stage};
use snapbox::str;
use std::collections::BTreeSet;

/// Two structs of equal layout, which the linker merges, and things that it drops as unused.
const DECLARED: &str = r#"#![no_std]
use spirv_std::{Sampler, glam::Vec4, spirv};

#[repr(C)]
pub struct Camera { eye: Vec4, dir: Vec4 }
#[repr(C)]
pub struct Light { pos: Vec4, color: Vec4 }

#[spirv(fragment)]
pub fn shade(
    #[spirv(uniform, descriptor_set = 0, binding = 0)] light: &Light,
    #[spirv(uniform, descriptor_set = 0, binding = 1)] camera: &Camera,
    #[spirv(storage_buffer, descriptor_set = 1, binding = 0)] _unread: &mut [u32],
    #[spirv(descriptor_set = 1, binding = 1)] _idle: &Sampler,
    #[spirv(push_constant)] _time: &f32,
    #[spirv(spec_constant(id = 3, default = 9))] _sizes: [u32; 2],
    _normal: Vec4,
    colour: &mut Vec4,
) {
    *colour = light.color * camera.dir.dot(light.pos - camera.eye);
}
"#;

const TABLE: &str = "\
fragment shade
  set 0, binding 0  light      uniform buffer of Light
  set 0, binding 1  camera     uniform buffer of Camera
  set 1, binding 0  _unread    read-write storage buffer of [u32], stride 4
  set 1, binding 1  _idle      sampler
  push constants    _time      f32
  constant 3        _sizes[0]  u32 = 9
  constant 4        _sizes[1]  u32 = 9
  input 0           _normal    vec4<f32>
  output 0          colour     vec4<f32>

struct Light, 32 bytes
  offset 0   pos    vec4<f32>
  offset 16  color  vec4<f32>

struct Camera, 32 bytes
  offset 0   eye  vec4<f32>
  offset 16  dir  vec4<f32>
";

#[track_caller]
fn reflects_as_declared(project: &Project, flags: &str) {
    let table = project
        .gpu(&format!("reflect {flags}"))
        .assert()
        .success()
        .out();
    snapbox::assert_data_eq!(
        table.split_once("\n\n").unwrap().1,
        snapbox::Data::text(TABLE).raw()
    );
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn structs_of_equal_layout_keep_their_names_and_unused_variables_stay() {
    let project = Project::shader();
    project.write("src/lib.rs", DECLARED);
    reflects_as_declared(&project, "");
    assert_eq!(
        project.list("."),
        ["Cargo.lock", "Cargo.toml", "src", "target"]
    );

    // The shipped module alone would not have told.
    project.gpu("build").assert().success();
    let shipped = project.gpu("reflect shader.spv").assert().success().out();
    assert!(
        shipped.contains("set 0, binding 1") && !shipped.contains("set 1,"),
        "{shipped}"
    );
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn the_interface_is_the_same_for_every_vulkan_version_and_metadata_level() {
    let project = Project::shader();
    project.write("src/lib.rs", DECLARED);
    // rust-gpu 0.11.0 gives Vulkan 1.0 a memory model that its own validator refuses there.
    reflects_as_declared(
        &project,
        "--target vulkan1.0 --extra-args=--no-spirv-val --extra-args=--no-spirv-opt",
    );
    for version in ["1.1", "1.1-spv1.4", "1.2", "1.3", "1.4"] {
        reflects_as_declared(&project, &format!("--target vulkan{version}"));
    }
    for flags in [
        "--spirv-metadata name-variables",
        "--spirv-metadata full",
        "--preserve-bindings",
        "--multimodule",
    ] {
        reflects_as_declared(&project, flags);
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn entry_points_from_a_dependency_are_reflected() {
    let project = Project::workspace(&["app", "effects"], "");
    project.package("effects", "", DECLARED).package(
        "app",
        "effects = { path = \"../effects\" }",
        "#![no_std]\npub use effects::*;",
    );
    reflects_as_declared(&project, "-p app");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_stage_agrees_with_spirv_cross() {
    let project = Project::shader_with(
        r#"[package.metadata.rust-gpu.build]
multimodule = true
capabilities = ["Geometry", "Tessellation", "MeshShadingEXT", "RayTracingKHR", "RuntimeDescriptorArray", "InputAttachment"]
extensions = ["SPV_EXT_mesh_shader", "SPV_KHR_ray_tracing"]"#,
    );
    project.write("src/lib.rs", include_str!("fixtures/stages_shader.rs"));
    project.gpu("build").assert().success();
    let reflect = |file: &str| {
        Interface::from_json(
            &project
                .gpu(&format!("reflect --json {file}"))
                .assert()
                .success()
                .out(),
        )
        .unwrap()
    };

    let declared = reflect("");
    let stages: BTreeSet<_> = declared
        .entry_points
        .iter()
        .map(|entry| entry.stage)
        .collect();
    assert_eq!(stages.len(), 14);
    for entry in &declared.entry_points {
        let file = format!("{}.spv", entry.name);
        let expected = spirv_cross::theirs(&project.path(&file));
        assert_eq!(spirv_cross::ours(entry), expected);
        assert_eq!(spirv_cross::ours(&reflect(&file).entry_points[0]), expected);
        // The fixture names each entry point after its stage.
        assert_eq!(entry.stage.to_string(), entry.name);
    }

    // What spirv-cross does not report.
    let mesh = declared.entry_point(Stage::Mesh, "mesh").unwrap();
    assert_eq!(
        (mesh.workgroup_size, mesh.payloads[0].ty.to_string()),
        (Some([4, 1, 1]), "vec2<u32>".into())
    );
    assert!(declared.capabilities.contains("RayTracingKHR"));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_module_from_another_compiler_is_reflected() {
    let project = Project::new();
    compile_glsl(&project);
    project
        .gpu("reflect tail.spv")
        .assert()
        .success()
        .stdout_eq(str![[r#"
capabilities: Shader

compute main, workgroup size 1 x 1 x 1
  set 0, binding 0  list  read-write storage buffer of List

struct List, 64 bytes
  offset 0   scale   mat3x3<f32>, stride 16
  offset 48  count   u32
  offset 64  points  [vec4<f32>], stride 16

"#]]);
}

#[test]
fn a_file_that_is_not_spirv_is_named() {
    let project = Project::new();
    project.write("shader.wgsl", "@compute fn main() {}");
    project
        .gpu("reflect shader.wgsl")
        .assert()
        .code(1)
        .says(&["cannot read `shader.wgsl`", "not a valid SPIR-V module"]);
}

#[test]
fn diff_exits_with_0_if_compatible_1_if_not_and_2_on_an_error() {
    let interface = |name: &str, threads: u32| {
        let binding = serde_json::json!({ "set": 0, "binding": 0, "name": name, "resource": { "kind": "sampler" } });
        let entry = serde_json::json!({ "name": "blur", "stage": "compute", "workgroup_size": [threads, 1, 1], "bindings": [binding] });
        serde_json::json!({ "format": 1, "entry_points": [entry] }).to_string()
    };
    let project = Project::new();
    project
        .write("old.json", interface("linear", 64))
        .write("renamed.json", interface("smooth", 64));
    project
        .write("wider.json", interface("linear", 128))
        .write("cut.json", &interface("linear", 64)[..40]);

    project
        .gpu("diff old.json renamed.json")
        .assert()
        .success()
        .stdout_eq("");
    project
        .gpu("diff old.json wider.json")
        .assert()
        .code(1)
        .stdout_eq(str![[r#"
error: the workgroup size changed
  --> compute entry point `blur`
   = was: 64 x 1 x 1
   = now: 128 x 1 x 1
   = help: rebuild the app

"#]]);
    project
        .gpu("diff old.json cut.json")
        .assert()
        .code(2)
        .says(&["cannot read `cut.json`"]);
    project
        .gpu("diff absent.json old.json")
        .assert()
        .code(2)
        .says(&["cannot read `absent.json`"]);
}
