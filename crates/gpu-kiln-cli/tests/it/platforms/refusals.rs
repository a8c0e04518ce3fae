//! What cannot be repaired is refused at its line, and only if the platform would refuse it.

use super::refused_by_chromium;
use crate::support::{Printed, Project};

const SOURCE: &str = include_str!("fixtures/refused.rs");
const CAPABILITIES: &str = "--capabilities Int64,StorageImageExtendedFormats";

/// Asserts that `text` has one diagnostic of `level` for each `// refused:` comment, at that line.
#[track_caller]
fn assert_at_their_lines(text: &str, level: &str, source: &str) {
    let marked = (1..).zip(source.lines());
    let marked =
        marked.filter_map(|(number, line)| Some((number, line.split_once("// refused: ")?.1)));
    let lines: Vec<&str> = text.lines().collect();
    let shown: Vec<&[&str]> = lines
        .windows(2)
        .filter(|it| it[1].contains("--> "))
        .collect();
    assert_eq!(shown.len(), marked.clone().count(), "{text}");
    for (number, reason) in marked {
        let is_wanted = |it: &&[&str]| {
            it[0].starts_with(level)
                && it[0].contains(reason)
                && it[1].contains(&format!("--> src/lib.rs:{number}:"))
        };
        assert!(
            shown.iter().any(is_wanted),
            "`{reason}` is not at line {number}:\n{text}"
        );
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_web_refuses_what_chromium_does() {
    let project = Project::shader();
    project.write("src/lib.rs", SOURCE);
    let build = |flags: &str| {
        project
            .gpu(&format!("build -o out {CAPABILITIES} {flags}"))
            .assert()
    };
    let refused = build("--runs-on web").failure();
    assert_at_their_lines(&refused.err(), "error", SOURCE);
    assert_eq!(project.list("out"), [""; 0]);
    let json = build("--runs-on web --message-format json").failure().out();
    assert_eq!(json.matches(r#""level":"error""#).count(), 7, "{json}");

    // The second build is fresh, and repeats the warnings.
    for _ in 0..2 {
        let warned = build("--runs-on wgpu --emit wgsl --multimodule").success();
        assert_at_their_lines(&warned.err(), "warning", SOURCE);
    }
    let refused = refused_by_chromium(&project);
    let names: Vec<&str> = refused.iter().map(|(name, _)| &name[..]).collect();
    let expected = "bound_in_buffer crowded early_return far_set in_place roomy wide";
    assert_eq!(names.join(" "), expected, "{refused:#?}");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn wgpu_refuses_stages_types_and_what_the_hosts_version_lacks() {
    let source = r#"#![no_std]
use spirv_std::{glam::*, image::SampledImage, spirv, Image};

#[spirv(geometry(input_points, output_points, output_vertices = 1))]
pub fn expand() {} // refused: geometry shaders

#[spirv(fragment)]
pub fn combined(#[spirv(descriptor_set = 0, binding = 0)] image: &SampledImage<Image!(2D, type=f32, sampled)>, colour: &mut Vec4) {
    *colour = image.sample(Vec2::ZERO); // refused: an image and its sampler in one binding
}

#[spirv(compute(threads(1)))]
pub fn short(#[spirv(storage_buffer, descriptor_set = 0, binding = 0)] data: &mut [u32]) {
    data[0] = (data[0] as u16 / data[1] as u16) as u32; // refused: wgpu 29, which the host uses
}
"#;
    let project = Project::shader();
    project.write("src/lib.rs", source).write(
        "host/Cargo.toml",
        "[package]\nname = \"host\"\n[dependencies]\nwgpu = \"29\"\n",
    );
    let build = |dir: &str, more: &str| {
        let flags = format!(
            "build -o out --runs-on wgpu --capabilities Geometry,Int16{more} --shader-crate"
        );
        project
            .gpu(&flags)
            .arg(project.root())
            .current_dir(project.path(dir))
            .assert()
    };
    assert_at_their_lines(&build("host", "").failure().err(), "error", source);
    build(".", "").failure().never_says("16-bit");

    project.write("src/lib.rs", crate::support::SHADER);
    build(".", ",Tessellation")
        .failure()
        .says(&["remove `Tessellation` from the setting `capabilities`"]);
    build(".", "").success();
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn what_naga_would_turn_into_something_else_is_refused_wherever_it_would() {
    let source = include_str!("fixtures/changed.rs");
    let project = Project::shader();
    project.write("src/lib.rs", source);
    let build = |flags: &str| project.gpu(&format!("build -o out {flags}")).assert();
    // The lines that are refused in every form, and those that are in this one.
    let only = |form: &str| source.replace(&format!("// {form}: "), "// refused: ");
    build("--runs-on vulkan").success().never_says("warning");
    for (flags, form) in [
        ("--runs-on wgpu", "as SPIR-V"),
        ("--runs-on wgpu --emit spirv,wgsl", "as WGSL"),
        ("--emit wgsl", "as WGSL"),
    ] {
        assert_at_their_lines(&build(flags).failure().err(), "error", &only(form));
    }
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn settings_that_defeat_a_platform_are_refused() {
    let project = Project::shader();
    for (flags, help) in [
        ("vulkan --target spv1.3", "set a target such as `vulkan1.2`"),
        ("vulkan --emit wgsl", "add `spirv` to `emit`"),
        ("vulkan --skip-block-layout", "remove `skip-block-layout`"),
        ("vulkan --target naga-wgsl", "set a target such as"),
        ("metal", "use one of: vulkan, wgpu, web"),
    ] {
        let build = project.gpu(&format!("build --runs-on {flags}"));
        build.assert().failure().says(&[help]);
    }
}
