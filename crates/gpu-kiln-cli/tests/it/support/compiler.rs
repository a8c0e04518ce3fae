//! The real toolchain and backend, and copies of rust-gpu's published crates.

use super::{Printed, Project, copy_dir};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What builds a shader of spirv-std 0.11.0 on this machine.
pub struct Installed {
    pub cache: PathBuf,
    pub toolchain: PathBuf,
    pub backend: PathBuf,
}

pub static INSTALLED: LazyLock<Installed> = LazyLock::new(|| {
    let project = Project::shader();
    let print = |args: &str| project.gpu(args).assert().success().out();
    let explanation: serde_json::Value = serde_json::from_str(&print("explain --json")).unwrap();
    Installed {
        cache: print("show cache-directory").trim().into(),
        toolchain: explanation["toolchain"].as_str().unwrap().into(),
        backend: print("install").trim().into(),
    }
});

/// A cache in `dir` that has all that the user's has compiled, but knows of no toolchain.
#[cfg(unix)]
pub fn cache_without_toolchains(dir: &Path) -> PathBuf {
    std::fs::create_dir_all(dir).unwrap();
    let _ = std::fs::remove_file(dir.join("toolchains.json"));
    for area in [
        "backends",
        "builds",
        "dependencies",
        "locks",
        "recipes",
        "releases",
        "shims",
    ] {
        std::fs::create_dir_all(INSTALLED.cache.join(area)).unwrap();
        let _ = std::os::unix::fs::symlink(INSTALLED.cache.join(area), dir.join(area));
    }
    dir.to_owned()
}

/// The folder in which cargo unpacked a registry crate.
pub fn published(name: &str, version: &str) -> PathBuf {
    let project = Project::new();
    project.write("src/lib.rs", "").write(
        "Cargo.toml",
        format!(
            "[package]\nname = \"fetch\"\nedition = \"2021\"\n[dependencies]\n\
             {name} = {{ version = \"={version}\", default-features = false }}\n"
        ),
    );
    let json = project.cargo("metadata --format-version 1").assert();
    let metadata: serde_json::Value = serde_json::from_str(&json.success().out()).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let package = packages.iter().find(|package| package["name"] == name);
    let manifest = Path::new(package.unwrap()["manifest_path"].as_str().unwrap());
    manifest.parent().unwrap().to_owned()
}

/// A checkout of rust-gpu 0.11.0, made from the published crates and kept under `name`. The
/// first time, `change` may edit it.
pub fn rust_gpu_checkout(name: &str, change: impl FnOnce(&Project)) -> Project {
    static MAKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _guard = MAKING.lock();
    let checkout = Project::kept(name);
    if !checkout.path("complete").exists() {
        for name in ["spirv-std", "spirv-builder", "rustc_codegen_spirv"] {
            let copy = checkout.path("crates").join(name);
            copy_dir(&published(name, "0.11.0"), &copy);
            for marker in [".cargo-ok", ".cargo-checksum.json"] {
                let _ = std::fs::remove_file(copy.join(marker));
            }
        }
        // In a checkout, the backend's build script compares this file with its own copy.
        let script = checkout.text("crates/rustc_codegen_spirv/build.rs");
        let pin = script.split("r#\"").nth(1).unwrap().split("\"#").next();
        checkout.write("rust-toolchain.toml", pin.unwrap());
        change(&checkout);
        checkout.write("complete", "");
    }
    checkout
}

/// Publishes the package at the root of `source` in a registry under it, and returns the index.
pub fn publish_locally(source: &Project, name: &str) -> String {
    if source.path("registry/index/.git").exists() {
        return format!("file://{}", source.path("registry/index").display());
    }
    publish(source, source, name)
}

/// Packages the member `name` of `source` unverified, and calls [`add_to_registry`].
pub fn publish(owner: &Project, source: &Project, name: &str) -> String {
    let package = "package --no-verify --allow-dirty --exclude-lockfile --target-dir target -p";
    source.cargo(package).arg(name).assert().success();
    add_to_registry(owner, source, name, &source.path("target"))
}

/// Adds version 0.1.0 of the member `name` of `source`, which cargo has packaged in `target_dir`, to the
/// registry in the folder `registry` of `owner`. Returns the index.
pub fn add_to_registry(owner: &Project, source: &Project, name: &str, target_dir: &Path) -> String {
    use serde_json::{Value, json};
    let download = format!("registry/{name}/0.1.0/download");
    let archive = target_dir.join(format!("package/{name}-0.1.0.crate"));
    owner.write(&download, std::fs::read(archive).unwrap());
    let checksum = owner.run("sha256sum", &download).assert().success().out();

    let metadata = source.cargo("metadata --no-deps --format-version 1");
    let metadata: Value = serde_json::from_str(&metadata.assert().success().out()).unwrap();
    let mut members = metadata["packages"].as_array().unwrap().iter();
    let package = members.find(|package| package["name"] == name).unwrap();
    let dependency = |given: &Value| {
        let source = given["source"].as_str().unwrap_or_default();
        json!({
            "name": given["rename"].as_str().or(given["name"].as_str()), "package": given["name"],
            "req": given["req"], "features": given["features"], "optional": given["optional"],
            "default_features": given["uses_default_features"], "target": given["target"],
            "kind": given["kind"], "registry": source.strip_prefix("registry+"),
        })
    };
    let entry = json!({
        "name": name, "vers": "0.1.0", "cksum": checksum[..64], "features": package["features"],
        "links": package["links"],
        "deps": Vec::from_iter(package["dependencies"].as_array().unwrap().iter().map(dependency)),
    });
    let url = format!("file://{}", owner.path("registry").display());
    owner
        .write(
            "registry/index/config.json",
            json!({ "dl": url }).to_string(),
        )
        .write(
            format!("registry/index/{}/{}/{name}", &name[..2], &name[2..4]),
            entry.to_string(),
        );
    commit_all(&owner.path("registry/index"));
    url + "/index"
}

/// Commits everything in `dir`, which becomes a git repository if it is none.
pub fn commit_all(dir: &Path) {
    for args in ["init -b main", "add -A", "commit --allow-empty -m change"] {
        git(dir, args);
    }
}

/// Runs git in `dir`, and returns what it printed.
#[track_caller]
pub fn git(dir: &Path, args: &str) -> String {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"];
    let git = snapbox::cmd::Command::new("git").current_dir(dir);
    let output = git.args(identity).args(args.split(' ')).assert().success();
    output.out().trim().to_owned()
}
