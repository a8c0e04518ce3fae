//! The tool as users install it.

use crate::support::compiler::commit_all;
use crate::support::{Printed, Project, checkout, validate};

/// The tests share one target directory, and each removes files from it.
static INSTALLING: std::sync::Mutex<()> = std::sync::Mutex::new(());

/// The files that git tracks or would track, in a folder of their own.
fn exported() -> Project {
    let export = Project::new();
    let list = export
        .run("git", "ls-files --cached --others --exclude-standard")
        .current_dir(checkout());
    for file in list.assert().success().out().lines() {
        if let Ok(content) = std::fs::read(checkout().join(file)) {
            export.write(file, content);
        }
    }
    export
}

/// Runs `cargo install` with `args`, and has the result build a shader through cargo. It is installed in
/// the folder `installed` of the returned project.
fn install_and_build(from: &Project, args: &str) -> Project {
    // Cargo would take our own crates from an earlier run's install for fresh.
    let target = Project::kept("install-target");
    for name in target.list("debug/.fingerprint") {
        if name.starts_with("gpu-kiln-") {
            target.remove(&format!("debug/.fingerprint/{name}"));
        }
    }
    let project = Project::shader();
    let install = from
        .cargo(&format!("install --debug {args} --root"))
        .arg(project.path("installed"));
    install
        .env("CARGO_TARGET_DIR", target.root())
        .assert()
        .success();
    let path = format!(
        "{}:{}",
        project.path("installed/bin").display(),
        std::env::var("PATH").unwrap()
    );
    let build = project
        .cargo("gpu build")
        .env("PATH", path)
        .env_remove("CARGO_TARGET_DIR");
    build.assert().success().says(&["Finished shader"]);
    validate(&project.path("shader.spv"));
    project
}

/// A new project, made by the program that [`install_and_build`] installed.
fn new_project(installed: &Project) -> Project {
    let project = Project::new();
    let program = installed.path("installed/bin/cargo-gpu");
    let made = project.run(program, "new . --name made-elsewhere").assert();
    made.success().never_says("warning");
    project
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn installed_from_git_it_builds_a_shader_and_makes_a_project_that_needs_no_checkout() {
    let _guard = INSTALLING.lock();
    let export = exported();
    commit_all(export.root());
    let installed = install_and_build(
        &Project::new(),
        &format!(
            "--locked --git file://{} gpu-kiln-cli",
            export.root().display()
        ),
    );
    // Cargo names its checkout after the repository's folder, and deletes it when it is long unused.
    let usual = std::env::home_dir().unwrap().join(".cargo");
    let home = std::env::var_os("CARGO_HOME").map_or(usual, Into::into);
    let name = export.root().file_name().unwrap().to_str().unwrap();
    let checkouts = std::fs::read_dir(home.join("git/checkouts")).unwrap();
    let own = checkouts
        .map(Result::unwrap)
        .find(|entry| entry.file_name().to_string_lossy().starts_with(name));
    std::fs::remove_dir_all(own.unwrap().path()).unwrap();

    let project = new_project(&installed);
    let manifest = project.text("Cargo.toml") + &crate::interface::shared_dependencies();
    project.with_our_lockfile().write("Cargo.toml", manifest);
    let ran = project.cargo("run").assert().success();
    ran.stdout_eq("[..] computed [10.5, 20.5, 30.5]\n");
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn every_crate_is_packaged_and_the_installed_packages_build_a_shader() {
    let _guard = INSTALLING.lock();
    let (export, unpacked) = (exported(), Project::new());
    let target = Project::kept("install-target");
    target.remove("package");
    // Cargo takes the packages for a registry that never changes, so each run needs a new path to them.
    std::os::unix::fs::symlink(target.root(), unpacked.path("target")).unwrap();
    let package = export.cargo("package --locked");
    let package = package.env("CARGO_TARGET_DIR", unpacked.path("target"));
    package.assert().success();

    let mut patches = "[patch.crates-io]\n".to_owned();
    for name in export.list("crates") {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let unpack = unpacked.run("tar", "--touch -xf");
        let archive = target.path(format!("package/{folder}.crate"));
        unpack.arg(archive).assert().success();
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            assert!(unpacked.bytes(&format!("{folder}/{licence}")) == export.bytes(licence));
        }
        patches += &format!("{name} = {{ path = {:?} }}\n", unpacked.path(folder));
    }
    drop(export);
    unpacked.write("patches.toml", patches);
    let installed = install_and_build(
        &unpacked,
        &format!(
            "--config patches.toml --path gpu-kiln-cli-{}",
            env!("CARGO_PKG_VERSION")
        ),
    );
    assert!(
        !new_project(&installed)
            .text("Cargo.toml")
            .contains("[patch")
    );
}
