//! The tool as users install it.

use crate::support::compiler::commit_all;
use crate::support::{Printed, Project, checkout, kept_dir, validate};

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

/// Runs `cargo install` with `args`, and has the result build a shader through cargo.
fn install_and_build(from: &Project, args: &str) {
    let project = Project::shader();
    let install = from
        .cargo(&format!("install --debug {args} --root"))
        .arg(project.path("installed"));
    install
        .env("CARGO_TARGET_DIR", kept_dir("install-target"))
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
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn installed_from_git_it_builds_a_shader() {
    let export = exported();
    commit_all(export.root());
    install_and_build(
        &Project::new(),
        &format!(
            "--locked --git file://{} gpu-kiln-cli",
            export.root().display()
        ),
    );
}

#[test]
#[cfg_attr(
    not(feature = "test-extended"),
    ignore = "run by `cargo xtask test --all`"
)]
fn installed_from_its_packages_it_builds_a_shader() {
    let (export, unpacked) = (exported(), Project::new());
    export
        .cargo("package --no-verify --target-dir packaged")
        .assert()
        .success();
    let mut patches = "[patch.crates-io]\n".to_owned();
    for name in [
        "gpu-kiln",
        "gpu-kiln-interface",
        "gpu-kiln-runtime",
        "gpu-kiln-cli",
    ] {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let archive = export.path(format!("packaged/package/{folder}.crate"));
        unpacked
            .run("tar", "--touch -xf")
            .arg(archive)
            .assert()
            .success();
        patches += &format!("{name} = {{ path = {:?} }}\n", unpacked.path(folder));
    }
    drop(export);
    unpacked.write("patches.toml", patches);
    install_and_build(
        &unpacked,
        &format!(
            "--config patches.toml --path gpu-kiln-cli-{}",
            env!("CARGO_PKG_VERSION")
        ),
    );
}
