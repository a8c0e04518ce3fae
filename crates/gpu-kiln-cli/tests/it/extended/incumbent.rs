//! Both tools on the same crate, compiler and backend, over the options that they share.

use super::set_up;
use crate::support::{Printed, Project, disassemble, manifest};

const SOURCE: &str = r#"#![no_std]
use spirv_std::{glam::{UVec3, Vec4}, spirv};

#[spirv(compute(threads(64)))]
pub fn step(
    #[spirv(global_invocation_id)] id: UVec3,
    #[spirv(storage_buffer, descriptor_set = 0, binding = 0)] values: &mut [f32],
    #[spirv(storage_buffer, descriptor_set = 0, binding = 1)] _unread: &[u32],
) {
    values[id.x as usize] *= if cfg!(feature = "gpu") { 3.0 } else if cfg!(feature = "usual") { 2.0 } else { 4.0 };
}

pub mod draw {
    use super::*;
    #[spirv(fragment)]
    pub fn main_fs(tint: Vec4, colour: &mut Vec4) {
        *colour = tint.normalize();
    }
}
"#;

const FEATURES: &str = "[workspace]\n[features]\ndefault = [\"usual\"]\nusual = []\ngpu = []\n";

/// A module's lines, with each source's path cut to its file name. gpu-kiln's paths are not absolute, and
/// its sources come in another order, so the lines are sorted.
fn without_folders(module: &std::path::Path) -> Vec<u8> {
    let cut = |line: &str| match line.split_once("OpString ") {
        Some((id, path)) => [id, path.rsplit('/').next().unwrap()].concat(),
        None => line.to_owned(),
    };
    let mut lines = Vec::from_iter(disassemble(module).lines().map(cut));
    lines.sort();
    lines.concat().into_bytes()
}

/// The incumbent, set up by xtask to use the toolchain and backend that gpu-kiln uses.
fn incumbent(project: &Project, args: &str) -> snapbox::cmd::Command {
    project
        .run(set_up("incumbent/run"), args)
        .env_remove("CARGO")
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn both_tools_write_the_same_files() {
    let project = Project::kept("both-tools");
    project.write("src/lib.rs", SOURCE);
    let all_link_flags = "--preserve-bindings --relax-struct-store --relax-logical-pointer --relax-block-layout true \
                          --uniform-buffer-standard-layout --scalar-block-layout --skip-block-layout";
    let keys = "[workspace.metadata.rust-gpu.build]\nmultimodule = true\n\
                [package.metadata.rust-gpu.build]\nspirv_metadata = \"NameVariables\"\nmanifest-file = \"list.json\"\n\
                shader-panic-strategy = \"UNSOUND_DO_NOT_USE_UndefinedBehaviorViaUnreachable\"";
    let cases = [
        ("", ""),
        ("--no-default-features -m list.json", ""),
        ("--features=gpu -p shader", ""),
        (
            &format!(
                "--multimodule --spirv-metadata name-variables --deny-warnings {all_link_flags}"
            ),
            "",
        ),
        (
            "--debug --target spirv-unknown-vulkan1.1 --capabilities Int8 --extensions SPV_KHR_shader_clock",
            "",
        ),
        ("", keys),
    ];
    for (flags, keys) in cases {
        project.write("Cargo.toml", manifest("shader", &[FEATURES, keys].concat()));
        let outputs = |build: snapbox::cmd::Command| {
            project.remove("out");
            build.assert().success();
            let read = |name: String| {
                let path = format!("out/{name}");
                let has_paths = flags.contains("--debug") && name.ends_with(".spv");
                (
                    if has_paths {
                        without_folders(&project.path(path))
                    } else if name.ends_with(".spv") && name != "shader.spv" {
                        super::canonical(&project.bytes(&path))
                    } else {
                        project.bytes(&path)
                    },
                    name,
                )
            };
            project
                .list("out")
                .into_iter()
                .map(read)
                .collect::<Vec<_>>()
        };
        let args = format!("build -o out {flags}");
        let (theirs, ours) = (
            outputs(incumbent(&project, &args)),
            outputs(project.gpu(&args)),
        );
        assert!(
            theirs.len() >= 2 && theirs.len() == ours.len(),
            "{flags}{keys}"
        );
        for (theirs, ours) in theirs.iter().zip(&ours) {
            assert!(
                theirs == ours,
                "{} and {} differ with {flags}{keys}",
                theirs.1,
                ours.1
            );
        }
    }
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn every_flag_of_the_incumbent_exists_and_show_agrees() {
    let project = Project::shader();
    for command in ["build", "install", "check", "clippy", "show spirv-source"] {
        let help = format!("{command} --help");
        let (theirs, ours) = (
            incumbent(&project, &help).assert().success().out(),
            project.gpu(&help).assert().success().out(),
        );
        let declared = theirs
            .lines()
            .map(str::trim)
            .filter(|line| line.starts_with('-') && !line.starts_with("- "));
        let flags: Vec<&str> = declared
            .flat_map(|line| line.split([' ', ',']).filter(|word| word.starts_with('-')))
            .collect();
        assert!(flags.len() > 1);
        for flag in flags {
            assert!(
                ours.contains(&format!(" {flag}")),
                "`{command}` lacks {flag}"
            );
        }
    }
    let shown = |args: &str| {
        [incumbent(&project, args), project.gpu(args)].map(|show| show.assert().success().out())
    };
    let [theirs, ours] = shown("show spirv-source");
    assert_eq!(theirs.trim(), ours.trim());
    let [theirs, ours] = shown("show capabilities");
    for capability in theirs.lines().skip(1).map(str::trim) {
        assert!(ours.lines().any(|line| line == capability), "{capability}");
    }
}
