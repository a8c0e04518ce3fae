//! Generated bindings, compiled into host programs and run on a Vulkan driver.

use super::{compile_glsl, host, random_structs};
use crate::support::{Printed, Project, checkout};
use gpu_kiln::interface::{BindingOptions, Interface, ModuleCode, Stage};

/// The `bindings` table for `fixtures/features_shader.rs`.
pub const FEATURES_SETTINGS: &str = r#"[package.metadata.rust-gpu.bindings]
interface = "interface.json"
pipelines = { totals = ["fill", "sum"] }
dynamic-offsets = ["slot"]
non_filtering = ["level", "quad_fs::nearest"]
comparison-samplers = ["less"]
instance-inputs = ["place", "tint"]"#;

/// The bindings of `fixtures/tail.comp`.
pub fn glsl_bindings(project: &Project, options: &BindingOptions) -> String {
    compile_glsl(project);
    let spirv = project.bytes("tail.spv");
    let mut module = ModuleCode::default();
    (module.spirv, module.entry_points) = (Some(&spirv[..]), vec![(Stage::Compute, "main", None)]);
    let interface = Interface::reflect(&spirv).unwrap();
    interface.to_rust(&[module], options).unwrap()
}

fn features(name: &str, build: &str) -> Project {
    let settings = format!("[package.metadata.rust-gpu.build]\n{build}\n{FEATURES_SETTINGS}");
    let sources = [
        include_str!("fixtures/features_shader.rs"),
        include_str!("fixtures/features_host.rs"),
    ];
    let project = host(name, "features", &settings, sources);

    project.write("src/glsl.rs", glsl_bindings(&project, &Default::default()));
    project
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn wgpu_runs_a_shader_through_its_bindings() {
    let project = features("bindings-wgpu", "");
    project
        .cargo("run")
        .assert()
        .success()
        .stdout_eq("all as expected\n");
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn the_bindings_work_as_wgsl_modules_are_clean_under_clippy_and_compile_when_skipped() {
    let project = features("bindings-wgsl", "emit = [\"wgsl\"]\nmultimodule = true");
    project
        .cargo("run")
        .assert()
        .success()
        .stdout_eq("all as expected\n");
    project.cargo("clippy -- -D warnings").assert().success();

    project
        .gpu("bindings -p bindings-wgsl-shader")
        .assert()
        .success();
    project
        .cargo("run")
        .env("GPU_KILN_MODE", "skip")
        .assert()
        .failure()
        .says(&["NoCode(\"shapes\")"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn optional_features_are_asked_for_and_a_refused_module_names_runs_on() {
    let settings = r#"[package.metadata.rust-gpu.build]
multimodule = true
runs-on = []
extensions = ["SPV_KHR_non_semantic_info"]
capabilities = ["GroupNonUniformArithmetic", "StorageImageExtendedFormats"]"#;
    let sources = [
        include_str!("fixtures/optional_shader.rs"),
        include_str!("fixtures/optional_host.rs"),
    ];
    let features = "DEBUG_PRINTF SHADER_EARLY_DEPTH_TEST SUBGROUP SUBGROUP_BARRIER SUBGROUP_VERTEX \
        TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES TEXTURE_FORMAT_16BIT_NORM\n";
    host("bindings-optional", "optional", settings, sources)
        .cargo("run")
        .assert()
        .success()
        .stdout_eq(features)
        .says(&[
            "infinite",
            "`runs-on = [\"wgpu\"]`",
            "[package.metadata.rust-gpu.build]",
        ]);
}

fn pass_random_structs(name: &str, seed: u64) {
    let settings = r#"[package.metadata.rust-gpu.build]
runs-on = []
capabilities = ["Int8", "Int16", "Int64", "Float64"]
extensions = ["SPV_EXT_shader_stencil_export"]
scalar-block-layout = true
[package.metadata.rust-gpu.bindings]
glam = true"#;
    let (shader, checks) = random_structs::sources(seed, 40);
    let project = host(
        name,
        "random",
        settings,
        [&shader, include_str!("fixtures/random_host.rs")],
    );
    project
        .write("src/checks.rs", checks)
        .write("src/vulkan.rs", include_str!("fixtures/vulkan.rs"));
    project.cargo("run").assert().success().stdout_eq(
        "40 pipelines, and no validation error\n\
             each is needed: scalarBlockLayout shaderFloat64 shaderInt16 shaderInt64 shaderInt8 \
             storageBuffer16BitAccess storageBuffer8BitAccess vulkanMemoryModel VK_EXT_shader_stencil_export\n",
    );
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn random_structs_pass_through_ash_pipelines_with_no_validation_error() {
    pass_random_structs("bindings-random", 1);
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn more_random_structs_pass_through_ash_pipelines() {
    (2..5).for_each(|seed| pass_random_structs("bindings-more-random", seed));
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_wrong_type_or_layout_does_not_compile() {
    let settings = r#"[package.metadata.rust-gpu.bindings]
types = { Counts = "crate::Counts", Outer = "crate::Outer", Switch = "crate::Switch", Numbers = "crate::Numbers" }"#;
    let sources = [
        include_str!("fixtures/mistakes_shader.rs"),
        include_str!("fixtures/mistakes_host.rs"),
    ];
    let output = host("bindings-mistakes", "mistakes", settings, sources)
        .cargo("build")
        .assert()
        .failure();
    output.says(&[
        "expected `&Buffer<[Inner]>`, found `&Buffer<[[u32; 2]]>`",
        "`crate::Counts.x` has offset 8 on the host, but offset 4 in the shader",
        "`crate::Outer.inner[0].a` has offset 4 on the host, but offset 0 in the shader",
        "`Switch` is shared with a shader, so it must be `bytemuck::Pod`",
    ]);
    for (field, host, shader) in [
        ("scalar", "u32", "f32"),
        ("inner[0].b", "i32", "u32"),
        ("array[0]", "f32", "u32"),
        ("vector", "u32", "f32"),
        ("plain_vector", "i32", "f32"),
        ("rotation", "f32", "u32"),
        ("matrix", "u32", "f32"),
    ] {
        output.says(&[&format!(
            "`crate::Numbers.{field}` holds `{host}` on the host, but `{shader}` in the shader"
        )]);
    }
    output
        .never_says("`crate::Switch.")
        .never_says("`crate::Numbers.right");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_command_writes_the_build_scripts_file_and_checks_it() {
    let project = Project::workspace(&["shader", "app"], "");
    let settings = "[package.metadata.rust-gpu.bindings]\ninterface = \"interface.json\"";
    project
        .package("shader", settings, crate::support::SHADER)
        .with_our_lockfile();
    let [engine, runtime] =
        ["gpu-kiln", "gpu-kiln-runtime"].map(|name| checkout().join("crates").join(name));
    let dependencies = format!(
        "[dependencies]\ngpu-kiln-runtime.path = {runtime:?}\n[build-dependencies]\ngpu-kiln.path = {engine:?}"
    );
    let main = r#"mod committed;
        gpu_kiln_runtime::include_shader!(mod built = "shader");
        fn main() {
            let same = include_str!("committed.rs").starts_with(include_str!(concat!(env!("OUT_DIR"), "/shader.rs")));
            let magic = built::MODULES.first().map(|module| module.spirv.unwrap()[0]);
            println!("{same} {magic:x?} {:?} {}", built::entry_points::MAIN_FS.stage, committed::MODULES.len());
        }"#;
    project
        .write(
            "app/Cargo.toml",
            format!("[package]\nname = \"bindings-plain\"\nedition = \"2024\"\n{dependencies}"),
        )
        .write(
            "app/build.rs",
            "fn main() -> gpu_kiln::Result<()> { gpu_kiln::BuildScript::new(\"shader\").run() }",
        )
        .write("app/src/main.rs", main);
    let bindings = |flags: &str| {
        project
            .gpu(&format!("bindings -p shader -o app/src/{flags}"))
            .assert()
    };
    let run = |mode| {
        project
            .cargo("run -p bindings-plain")
            .env("GPU_KILN_MODE", mode)
            .assert()
    };

    bindings("committed.rs --check").code(1).says(&[
        "out of date",
        "committed.rs",
        "interface.json",
    ]);
    run("skip")
        .failure()
        .says(&["cannot use the committed interface", "cargo gpu bindings"]);
    bindings("main.rs")
        .code(1)
        .says(&["was not generated by gpu-kiln"]);
    assert_eq!(project.text("app/src/main.rs"), main);
    bindings("committed.rs").success();
    bindings("committed.rs --check").success();
    run("skip").success().stdout_eq("false None Fragment 1\n");
    run("compile")
        .success()
        .stdout_eq("true Some(7230203) Fragment 1\n")
        .never_says("present interface");

    let committed = project.text("app/src/committed.rs");
    let version = env!("CARGO_PKG_VERSION");
    assert!(committed.starts_with(&format!("// @generated by gpu-kiln {version} ")));
    project.edit(
        "app/src/committed.rs",
        "require_format! { 3,",
        "require_format! { 999,",
    );
    run("compile")
        .failure()
        .says(&["error: update gpu-kiln-runtime: it is too old"]);
    project.write("app/src/committed.rs", committed);

    project.edit("shader/src/lib.rs", "0.25", "0.5");
    bindings("committed.rs --check")
        .code(1)
        .says(&["committed.rs`"])
        .never_says("interface.json`");
    project.edit("shader/src/lib.rs", "colour", "paint");
    run("compile")
        .success()
        .says(&["interface.json` is not the shader's present interface"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_examples_committed_interfaces_are_current() {
    for example in ["compute", "render", "live"] {
        let manifest = checkout().join(format!("examples/{example}/shader/Cargo.toml"));
        let project = Project::kept("example-interfaces");
        project
            .gpu("bindings --check --target-dir target --manifest-path")
            .arg(manifest)
            .assert()
            .success();
    }
}
