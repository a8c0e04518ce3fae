//! The parameters and attributes of entry points.

use super::Fix::{Edit, Layout, Setting};
use super::{CASE, Case, check};
use crate::support::{Printed, Project};

const UNIFORM: Case = Case {
    parameters: "#[spirv(uniform, descriptor_set = 0, binding = 1)] params: &Params,",
    ..CASE
};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_layout_that_is_given_compiles() {
    check(&[
        Case {
            items: "#[repr(C)]\npub struct Params {\n    pub scale: f32,\n    pub weights: [f32; 6],\n    pub bias: f32,\n}",
            element: "f32",
            body: "values[i] = params.weights[i] * params.scale + params.bias;",
            at: "weights:",
            says: &[
                "the field `weights` of `Params`",
                "a multiple of 16 bytes",
                "[Vec4; 2]",
            ],
            fixes: &[
                Layout(&[("weights[i]", "§weights[i / 4].to_array()[i % 4]§")]),
                Setting,
            ],
            ..UNIFORM
        },
        // The linker would give the names of `Twin` to `Params`.
        Case {
            items: "#[repr(C)]\npub struct Twin { pub first: [u32; 4] }\n#[repr(C)]\npub struct Params { pub counts: [u32; 4] }",
            element: "Twin",
            body: "values[i].first[0] = params.counts[i];",
            at: "counts:",
            says: &["`counts` of `Params` has elements that are 4 bytes apart"],
            fixes: &[Edit(&[
                ("counts: [u32; 4]", "§counts: [UVec4; 1]§"),
                ("counts[i]", "§counts[i / 4].to_array()[i % 4]§"),
            ])],
            ..UNIFORM
        },
        Case {
            items: "#[repr(C)]\npub struct Inner { x: u32 }\n#[repr(C)]\npub struct Params {\n    a: u32,\n    inner: Inner,\n    b: u32,\n    list: [Inner; 2],\n}",
            body: "values[i] = params.a + params.inner.x + params.b + params.list[i].x;",
            at: "inner:",
            says: &["is at offset 4", "must start at a multiple of 16"],
            fixes: &[Layout(&[])],
            ..UNIFORM
        },
        Case {
            items: "#[repr(C)]\npub struct Params {\n    rotation: Mat3,\n    view: Mat4,\n    near: f32,\n    centre: Vec3A,\n    size: Vec2,\n}",
            element: "f32",
            body: "values[i] = (params.rotation * Vec3::ONE).x + params.view.x_axis.x + params.near + params.centre.x + params.size.x;",
            at: "rotation:",
            says: &["rotation: Mat3A"],
            fixes: &[Layout(&[])],
            ..UNIFORM
        },
        Case {
            items: "#[repr(C)]\npub struct Params {\n    a: f32,\n    b: f32,\n    normal: Vec3,\n}",
            element: "f32",
            parameters: "#[spirv(push_constant)] params: &Params,",
            body: "values[i] = params.normal.x;",
            at: "normal:",
            says: &["bytes 8 to 19"],
            fixes: &[Layout(&[]), Setting],
        },
        Case {
            items: "#[derive(Clone, Copy)]\n#[repr(C)]\npub struct Params { position: Vec3, mass: f32, age: f32 }",
            element: "f32",
            parameters: "#[spirv(uniform, descriptor_set = 0, binding = 1)] params: &[Params; 4],",
            body: "values[i] = params[i].position.x;",
            at: "params:",
            says: &["20 bytes apart"],
            fixes: &[Layout(&[])],
        },
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_a_parameter_cannot_be() {
    check(&[
        Case {
            items: "#[repr(C)]\npub struct Flags {\n    on: bool,\n}\n#[repr(C)]\npub struct Params { flags: Flags }",
            body: "if params.flags.on { values[i] = 1; }",
            at: "on: bool",
            fixes: &[Edit(&[
                ("on: bool", "on: §u32§"),
                ("flags.on", "flags.on §!= 0§"),
            ])],
            ..UNIFORM
        },
        Case {
            parameters: "#[spirv(uniform)] scale: &u32,",
            body: "values[i] *= *scale;",
            at: "scale:",
            fixes: &[Edit(&[(
                "#[spirv(uniform)]",
                "§#[spirv(uniform, descriptor_set = 0, binding = 1)]§",
            )])],
            ..CASE
        },
        Case {
            element: "Vec4",
            parameters: "#[spirv(uniform, descriptor_set = 0, binding = 1)] table: &[Vec4],",
            body: "values[i] = table[i];",
            at: "table:",
            fixes: &[
                Edit(&[("uniform", "§storage_buffer§")]),
                Edit(&[("&[Vec4]", "§&[Vec4; 16]§")]),
            ],
            ..CASE
        },
        Case {
            items: "const SIZE: u32 = 64;\n#[spirv(compute(threads(SIZE)))]\npub fn other(#[spirv(global_invocation_id)] id: UVec3) {}",
            at: "threads(SIZE)",
            fixes: &[Edit(&[(
                "#[spirv(compute(threads(SIZE)))]",
                "§const _: () = assert!(SIZE == 64);§ #[spirv(compute(threads(§64§)))]",
            )])],
            ..CASE
        },
        Case {
            items: "const SLOT: u32 = 1;",
            parameters: "#[spirv(uniform, descriptor_set = 0, binding = SLOT)] scale: &u32,",
            body: "values[i] *= *scale;",
            at: "= SLOT",
            says: &["write `1` here"],
            fixes: &[Edit(&[("= SLOT", "= 1")])],
            ..CASE
        },
    ]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn an_entry_point_that_is_left_out_is_named_until_it_is_built() {
    let items = "mod hidden;\n#[cfg(feature = \"extra\")]\n#[spirv(fragment)]\npub fn extra() {}\n#[spirv(fragment)]\npub fn generic<T>() {}";
    let project = Project::shader_with("[features]\nextra = []");
    project
        .write("src/lib.rs", Case { items, ..CASE }.source())
        .write(
            "src/hidden.rs",
            "#[spirv_std::spirv(fragment)]\nfn clear() {}\n",
        );
    let warning = "warning: the entry point `hidden::clear` is left out of the shader";
    // The second build does nothing, and shows the warnings of the first.
    for _ in 0..2 {
        let built = project.gpu("build").assert().success();
        built
            .says(&[
                warning,
                "--> src/hidden.rs:2:4",
                "`pub mod hidden;`",
                "remove its generic parameters",
            ])
            .never_says("extra");
    }
    let json = project
        .gpu("build --message-format json")
        .assert()
        .success();
    let warnings = super::routes::diagnostics(&json.out());
    assert!(
        warnings
            .iter()
            .any(|found| found["rendered"].as_str().unwrap().starts_with(warning)),
        "{warnings:?}"
    );

    project
        .edit("src/lib.rs", "mod hidden", "pub mod hidden")
        .edit("src/lib.rs", "<T>", "");
    project.gpu("build -q").assert().success().stderr_eq("");
    assert!(project.text("manifest.json").contains("hidden::clear"));
}
