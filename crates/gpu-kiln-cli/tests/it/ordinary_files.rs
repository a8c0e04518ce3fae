//! Files and folders as users really have them.

use crate::support::compiler::INSTALLED;
use crate::support::{Printed, Project, SHADER, manifest};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn every_spelling_of_a_manifest_gives_the_same_module() {
    let base = manifest("shader", "");
    let table = format!(
        "{base}[package.metadata.rust-gpu.build]\nspirv-metadata = \"name-variables\"\ntarget = \"spirv-unknown-vulkan1.2\"\n"
    );
    let in_package = |line: &str| base.replace("edition", &format!("{line}\nedition"));
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let project = Project::shader();
    let build = |manifest: &str, source: &str| {
        project
            .write("Cargo.toml", manifest)
            .write("src/lib.rs", source);
        project.gpu("build").assert().success();
        project.bytes("shader.spv")
    };
    let expected = build(&table, SHADER);
    assert!(expected != build(&base, SHADER));
    for (manifest, source) in [
        (windows(&table), windows(SHADER)),
        (
            in_package("metadata.rust-gpu.build.spirv_metadata = \"NameVariables\""),
            SHADER.to_owned(),
        ),
        (
            in_package(
                "metadata = { \"rust-gpu\" = { build = { spirv-metadata = 'name-variables', target = \"vulkan1.2\" } } }",
            ),
            SHADER.to_owned(),
        ),
    ] {
        assert!(build(&manifest, &source) == expected, "{manifest}");
    }
    project.write(
        "Cargo.toml",
        windows(&table.replace("target =", "tagret =")),
    );
    project
        .gpu("build")
        .assert()
        .failure()
        .says(&["Cargo.toml:14", "did you mean `target`?"]);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn folders_may_have_spaces_accents_commas_and_links() {
    let project = Project::new();
    let dir = "mes données, v2/it's {here}";
    let source = SHADER.replace("0.25", "include!(\"../a b, é.in\")");
    project
        .write(format!("{dir}/Cargo.toml"), manifest("shader", ""))
        .write(format!("{dir}/src/lib.rs"), source)
        .write("elsewhere.in", "0.5");
    let link = |original: &str, link: &str| {
        std::os::unix::fs::symlink(project.path(original), project.path(link)).unwrap()
    };
    link(dir, "link");
    link("elsewhere.in", &format!("{dir}/a b, é.in"));
    let build = |from: &str| {
        project
            .gpu("build -o")
            .arg("sortie é, 1")
            .arg("--shader-crate")
            .arg(from)
            .assert()
            .success()
    };
    build(dir);
    project.assert_constant("sortie é, 1/shader.spv", 0.5);
    build("link").says(&["unchanged"]);
    project.write("elsewhere.in", "1.5");
    build("link");
    project.assert_constant("sortie é, 1/shader.spv", 1.5);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_read_only_source_tree_and_a_warm_read_only_cache_work() {
    let project = Project::new();
    project.package("shader", "", SHADER);
    let read_only = format!(
        "for dir in shader '{}'; do mount --bind \"$dir\" \"$dir\"; mount -o remount,bind,ro \"$dir\"; done",
        INSTALLED.cache.display()
    );
    let refused = project
        .gpu_after_mounting(&read_only, "build --shader-crate shader")
        .assert();
    refused
        .failure()
        .says(&["Read-only file system", "--target-dir"]);
    let build = project.gpu_after_mounting(
        &read_only,
        "build --shader-crate shader --target-dir target",
    );
    build.assert().success();
    project.assert_constant("shader.spv", 0.25);
    assert_eq!(project.list("shader"), ["Cargo.toml", "src"]);
}
