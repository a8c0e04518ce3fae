//! Hosts of one workspace that have different versions of wgpu and glam.

use super::bindings::{FEATURES_SETTINGS, glsl_bindings};
use crate::support::host::build_script;
use crate::support::{Printed, Project, checkout, manifest};
use gpu_kiln::interface::BindingOptions;

const DEMANDS_SETTINGS: &str = r#"[package.metadata.rust-gpu.bindings]
pipelines = { level = ["load", "store"] }
instance-inputs = ["model", "tint", "_tint"]
[package.metadata.rust-gpu.build]
runs-on = ["wgpu"]"#;

const REPORTS_SETTINGS: &str = r#"[package.metadata.rust-gpu.build]
runs-on = ["wgpu"]
shader-panic-strategy = "report""#;

const GLAM_SHADER: &str = "#![no_std]
use spirv_std::{glam::{Mat4, Vec3, Vec4}, spirv};
#[repr(C)]
pub struct Camera { view: Mat4, eye: Vec3, zoom: f32 }
#[spirv(fragment)]
pub fn main_fs(#[spirv(uniform, descriptor_set = 0, binding = 0)] camera: &Camera, out: &mut Vec4) {
    *out = camera.view * camera.eye.extend(camera.zoom);
}";

const GLAM_HOST: &str = r#"gpu_kiln_runtime::include_shader!(mod shader = "vectors");
fn main() {
    let camera = shader::types::Camera::new(glam::Mat4::IDENTITY, glam::Vec3::Y, 1.0);
    assert_eq!(camera.view.transform_point3(camera.eye), glam::Vec3::Y);
    println!("all as expected");
}"#;

/// A workspace whose hosts are built together, so that the runtime has all of their features.
struct Workspace {
    project: Project,
    name: &'static str,
    hosts: Vec<String>,
}

impl Workspace {
    fn new(name: &'static str) -> Self {
        let project = Project::kept(name);
        let [engine, runtime] =
            ["gpu-kiln", "gpu-kiln-runtime"].map(|name| checkout().join("crates").join(name));
        let root = format!(
            "[workspace]\nresolver = \"3\"\nmembers = [\"hosts/*\", \"shaders/*\"]\n\
             [patch.crates-io]\ngpu-kiln.path = {engine:?}\ngpu-kiln-runtime.path = {runtime:?}\n"
        );
        project.with_our_lockfile().write("Cargo.toml", root);
        Self {
            project,
            name,
            hosts: Vec::new(),
        }
    }

    fn shader(&self, name: &str, settings: &str, source: &str) {
        self.project
            .write(
                format!("shaders/{name}/Cargo.toml"),
                manifest(name, settings),
            )
            .write(format!("shaders/{name}/src/lib.rs"), source);
    }

    /// Adds a host with the runtime's `feature` and one more dependency, and returns its folder.
    fn host(&mut self, shader: &str, feature: &str, dependency: &str, main: &str) -> String {
        let name = format!("{}-{shader}-{feature}", self.name);
        let dir = format!("hosts/{name}");
        // These give the build script the features that other tests compile it with.
        let manifest = format!(
            "[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n{dependency}\n\
             gpu-kiln-runtime = {{ version = \"*\", features = [\"{feature}\"] }}\npollster = \"0.4\"\n\
             [build-dependencies]\n{}",
            super::SHARED_DEPENDENCIES
        );
        self.project
            .write(format!("{dir}/Cargo.toml"), manifest)
            .write(format!("{dir}/build.rs"), build_script(shader))
            .write(format!("{dir}/src/main.rs"), main);
        self.hosts.push(name);
        dir
    }

    /// Runs a cargo command on all hosts at once.
    fn cargo(&self, command: &str) {
        let packages = self.hosts.join(" -p ");
        let built = self
            .project
            .cargo(&format!("{command} -p {packages}"))
            .assert()
            .success();
        built.never_says("its shader bindings are for");
    }

    /// Builds the hosts, and runs each.
    fn run(&self) {
        self.cargo("build");
        for host in &self.hosts {
            let program = crate::support::kept_dir("host-target")
                .join("debug")
                .join(host);
            self.project
                .run(program, "")
                .assert()
                .success()
                .stdout_eq("all as expected\n");
        }
    }
}

fn wgpu_dependency(version: u32) -> String {
    let features = r#"["std", "vulkan", "metal", "dx12"]"#;
    format!("wgpu = {{ version = \"{version}\", default-features = false, features = {features} }}")
}

/// Hosts that compute, render and report, for each of these versions.
fn wgpu_hosts(name: &'static str, versions: &[u32]) -> Workspace {
    let mut workspace = Workspace::new(name);
    let settings = FEATURES_SETTINGS.replace("interface = \"interface.json\"", "");
    let as_wgsl =
        "[lib]\nname = \"features\"\n[package.metadata.rust-gpu.build]\nemit = [\"wgsl\"]\n";
    for (name, more) in [("features", ""), ("as-wgsl", as_wgsl)] {
        workspace.shader(
            name,
            &format!("{more}{settings}"),
            include_str!("fixtures/features_shader.rs"),
        );
    }
    workspace.shader(
        "demands",
        DEMANDS_SETTINGS,
        include_str!("fixtures/demands_shader.rs"),
    );
    workspace.shader(
        "reports",
        REPORTS_SETTINGS,
        include_str!("../report/fixtures/shader.rs"),
    );
    let template = |file: &str| {
        let path = checkout().join("crates/gpu-kiln-cli/templates").join(file);
        std::fs::read_to_string(path).unwrap()
    };
    workspace.shader("template", "", &template("shader.rs.in"));
    // These are more elements than one row of workgroups has threads.
    let template = template("main.rs.in")
        .replace("{{lib_name}}_shader", "template")
        .replace("&[1.0, 2.0, 3.0]", "&vec![1.0; 5_000_000]")
        .replace(
            "println!(\"{} computed {results:?}\", adapter.get_info().name);",
            "assert!(results == vec![10.5; 5_000_000]);\nprintln!(\"all as expected\");",
        );

    for &version in versions {
        let mut gpu = include_str!("fixtures/gpu.rs").to_owned();
        if version < 31 {
            gpu = gpu.replace("texture_binding_view_dimension: None,", "");
        }
        let mut options = BindingOptions::default();
        options.wgpu_version = Some(version);
        let glsl = glsl_bindings(&workspace.project, &options);
        for (shader, main) in [
            ("features", include_str!("fixtures/features_host.rs")),
            ("as-wgsl", include_str!("fixtures/features_host.rs")),
            ("demands", include_str!("fixtures/demands_host.rs")),
            ("reports", include_str!("fixtures/reports_host.rs")),
            ("template", &template),
        ] {
            let dir = workspace.host(
                shader,
                &format!("wgpu-{version}"),
                &wgpu_dependency(version),
                main,
            );
            (workspace.project)
                .write(format!("{dir}/src/gpu.rs"), &gpu)
                .write(format!("{dir}/src/glsl.rs"), &glsl);
        }
    }
    workspace
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_oldest_and_newest_wgpu_compute_and_render_side_by_side() {
    wgpu_hosts("two-wgpus", &[27, 31]).run();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_hosts_of_the_other_wgpus_type_check() {
    wgpu_hosts("other-wgpus", &[28, 29, 30]).cargo("check");
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn every_wgpu_computes_and_renders() {
    wgpu_hosts("all-wgpus", &[27, 28, 29, 30, 31]).run();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn each_host_gets_its_own_glam_and_a_mismatch_names_the_feature() {
    let mut workspace = Workspace::new("glams");
    workspace.shader(
        "vectors",
        "[package.metadata.rust-gpu.bindings]\nglam = true",
        GLAM_SHADER,
    );
    let minors = if cfg!(feature = "test-extended") {
        &[30, 31, 32, 33, 34][..]
    } else {
        &[30, 34]
    };
    let hosts = minors.iter().map(|minor| {
        workspace.host(
            "vectors",
            &format!("glam-0-{minor}"),
            &format!("glam = \"0.{minor}\""),
            GLAM_HOST,
        )
    });
    let oldest = hosts.collect::<Vec<_>>().remove(0);
    workspace.run();

    (workspace.project)
        .edit(
            &format!("{oldest}/Cargo.toml"),
            "[\"glam-0-30\"]",
            "[\"glam\"]",
        )
        .cargo("build -p glams-vectors-glam-0-30")
        .assert()
        .failure()
        .says(&[
            "uses glam 0.30, but its shader bindings are for glam 0.34",
            "feature `glam-0-30`",
        ]);
}
