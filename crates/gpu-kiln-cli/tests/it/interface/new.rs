//! `cargo gpu new`.

use crate::support::{Printed, Project, kept_dir};

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_new_project_runs_and_ships_no_engine() {
    // The folder is the same each time, so that the build stays cached.
    std::fs::remove_dir_all(kept_dir("my-new-app")).unwrap();
    let project = Project::kept("my-new-app");
    project.gpu("new .").assert().success();
    project.with_our_lockfile();
    // The app's own code for hot reload compiles without the feature, to a shader that stays.
    project.edit(
        "src/main.rs",
        "    let pipeline =",
        "    assert!(shader::live().poll().is_none());\n    let pipeline =",
    );

    let tree = project.cargo("tree --edges normal --prefix none");
    let tree = tree.assert().success().out();
    assert!(tree.contains("gpu-kiln-runtime v") && !tree.contains("gpu-kiln v"));

    let manifest = project.text("Cargo.toml") + &super::shared_dependencies();
    project.with_our_lockfile().write("Cargo.toml", manifest);
    let output = project
        .cargo("run")
        .assert()
        .success()
        .stdout_eq("[..] computed [10.5, 20.5, 30.5]\n");
    output.never_says("my-new-app-shader`");

    let program =
        kept_dir("host-target").join(format!("debug/my-new-app{}", std::env::consts::EXE_SUFFIX));
    let program = String::from_utf8_lossy(&std::fs::read(program).unwrap()).into_owned();
    assert!(program.contains("my_new_app_shader"));
    for trace in [
        "gpu-kiln-watch",
        "GPU_KILN_",
        project.root().to_str().unwrap(),
    ] {
        assert!(!program.contains(trace), "the binary has `{trace}`");
    }
}

#[test]
fn generate_is_an_alias_and_nothing_is_overwritten() {
    let project = Project::new();
    project
        .gpu("generate demo")
        .assert()
        .success()
        .says(&["Created `demo`"]);
    assert_eq!(
        project.list("demo"),
        [".gitignore", "Cargo.toml", "build.rs", "shader", "src"]
    );
    let members = project
        .cargo("metadata --no-deps --offline --format-version 1 --manifest-path demo/Cargo.toml");
    assert!(
        members
            .assert()
            .success()
            .out()
            .contains("\"name\":\"demo-shader\"")
    );

    project.write("demo/src/main.rs", "mine");
    project
        .gpu("new demo")
        .assert()
        .code(1)
        .says(&["`demo` already exists"]);
    assert_eq!(project.text("demo/src/main.rs"), "mine");
}

#[test]
fn the_version_of_wgpu_can_be_chosen() {
    let project = Project::new();
    project
        .gpu("new old --wgpu 26")
        .assert()
        .code(2)
        .says(&["27..=31"]);
    project.gpu("new old --wgpu 28").assert().success();
    let manifest = project.text("old/Cargo.toml");
    assert!(manifest.contains("[\"wgpu-28\"]") && manifest.contains("wgpu = { version = \"28\""));
}

#[test]
fn a_name_that_cargo_would_refuse_creates_nothing() {
    let project = Project::new();
    for name in ["3d", "my app", "a\"b", "build"] {
        project
            .gpu("new")
            .arg(name)
            .assert()
            .code(1)
            .says(&["--name"]);
    }
    assert_eq!(project.list("."), [""; 0]);
    project.gpu("new 3d --name viewer").assert().success();
    assert!(project.text("3d/src/main.rs").contains("\"viewer_shader\""));
}
