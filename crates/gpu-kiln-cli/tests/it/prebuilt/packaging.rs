//! `examples/prebuilt` as a packager builds it, by hand and with Nix, and the workflow for users.

use super::files_in;
use super::server::Server;
use crate::support::{Printed, Project, checkout, kept_dir, std_command};
use snapbox::cmd::Command;
use std::path::{Path, PathBuf};

const BUNDLE: &str = "examples/prebuilt/shader.kiln";
const SHADER: &str = "examples/prebuilt/shader/src/lib.rs";
const MEMBERS: [&str; 8] = [
    "crates/gpu-kiln",
    "crates/gpu-kiln-ir",
    "crates/gpu-kiln-lower",
    "crates/gpu-kiln-interface",
    "crates/gpu-kiln-report",
    "crates/gpu-kiln-runtime",
    "crates/gpu-kiln-spirv",
    "examples/prebuilt",
];

#[test]
fn the_examples_committed_bundle_is_current() {
    let verify = std_command(crate::support::binary(), &checkout())
        .args(["verify", "--locked", BUNDLE])
        .output()
        .unwrap();
    assert!(
        verify.status.success(),
        "{}\nrun `cargo gpu bundle -p example-prebuilt-shader -o {BUNDLE}`, and commit it",
        String::from_utf8_lossy(&verify.stderr)
    );
}

/// The example and the crates that it uses, without `.git` and with all else vendored.
///
/// It lies at a fixed path, so that wgpu is compiled only once.
struct Export {
    source: Project,
    /// Empty homes and an empty cache.
    scratch: Project,
    _lock: std::fs::File,
}

impl Export {
    fn new() -> Self {
        let _lock = std::fs::File::create(kept_dir("packager").join("lock")).unwrap();
        _lock.lock().unwrap();
        let (source, root) = (Project::kept("packager/source"), checkout());
        for member in MEMBERS {
            for path in files_in(&source.path(member)) {
                let relative = path.strip_prefix(source.root()).unwrap();
                if !root.join(relative).exists() {
                    std::fs::remove_file(&path).unwrap();
                }
            }
            for path in files_in(&root.join(member)) {
                source.write(
                    path.strip_prefix(&root).unwrap(),
                    std::fs::read(&path).unwrap(),
                );
            }
        }
        let manifest = std::fs::read_to_string(root.join("Cargo.toml")).unwrap();
        let members = manifest.lines().find(|line| line.starts_with("members"));
        let manifest = manifest.replace(members.unwrap(), &format!("members = {MEMBERS:?}"));
        source
            .write("Cargo.toml", manifest)
            .with_our_lockfile()
            .remove(".cargo");
        let vendor = source.cargo("vendor --versioned-dirs --respect-source-config");
        source.write(".cargo/config.toml", vendor.assert().success().out());

        // All that is on PATH: the stable toolchain without rustup, and a linker.
        let bin = kept_dir("packager/bin");
        let stable = Path::new(env!("CARGO")).parent().unwrap();
        for name in ["cargo", "rustc", "cc", "ld", "cp"] {
            let path = std::env::var_os("PATH").unwrap();
            let mut dirs = std::iter::once(stable.to_owned()).chain(std::env::split_paths(&path));
            let dir = dirs.find(|dir| dir.join(name).exists()).unwrap();
            let _ = std::fs::remove_file(bin.join(name));
            std::os::unix::fs::symlink(dir.join(name), bin.join(name)).unwrap();
        }
        Self {
            source,
            scratch: Project::new(),
            _lock,
        }
    }

    fn variables(&self) -> [(&'static str, PathBuf); 3] {
        [
            ("PATH", kept_dir("packager/bin")),
            ("HOME", self.scratch.path("home")),
            ("CARGO_TARGET_DIR", kept_dir("packager/target")),
        ]
    }

    /// Builds the example with no network, and with no variable but these.
    fn build(&self, variables: &str) -> snapbox::cmd::OutputAssert {
        let fixed = self
            .variables()
            .map(|(name, path)| format!("{name}={}", path.display()));
        let isolated = self.source.run("unshare", "--map-root-user --net env -i");
        let build = format!("{variables} {BUILD}");
        isolated.args(fixed).args(build.split_whitespace()).assert()
    }

    /// Runs a build of the example, and returns what it printed and drew.
    fn run(&self, program: &Path) -> (String, Vec<u8>) {
        self.scratch.remove("filtered.png");
        let run = self
            .scratch
            .run(program, "filtered.png")
            .env("WGPU_BACKEND", "vulkan");
        (
            run.assert().success().out(),
            self.scratch.bytes("filtered.png"),
        )
    }
}

const BUILD: &str = "cargo build --frozen -p example-prebuilt --config=build.incremental=false";

fn program() -> PathBuf {
    kept_dir("packager/target").join("debug/example-prebuilt")
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_packager_builds_the_example_with_stable_cargo_and_nothing_else() {
    let export = Export::new();
    let strict = "GPU_KILN_MODE=prebuilt GPU_KILN_OPTIONAL=false";
    export.build(strict).success().never_says("warning");
    let (said, on_gpu) = export.run(&program());
    assert!(
        said.contains("on the GPU") && said.contains("Vulkan"),
        "{said}"
    );

    export
        .source
        .edit(SHADER, "STRENGTH: i32 = 2", "STRENGTH: i32 = 3");
    export
        .build(strict)
        .failure()
        .says(&["`shader/src/lib.rs` differs"]);

    export
        .source
        .edit(SHADER, "STRENGTH: i32 = 3", "STRENGTH: i32 = 2")
        .remove(BUNDLE);
    export
        .build("")
        .success()
        .says(&["building without the optional shaders"]);
    let (said, on_cpu) = export.run(&program());
    assert!(said.contains("on the CPU"), "{said}");
    assert!(on_gpu == on_cpu);
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn nix_fetches_by_the_printed_hash_and_hands_the_bundle_to_the_build() {
    let export = Export::new();
    let scratch = &export.scratch;
    let server = Server::of_folder(scratch.path("published"));
    let publish = format!("publish {BUNDLE} --public-url {} --store", server.url);
    let publish = export.source.gpu(&publish).arg(scratch.path("published"));
    let printed = publish.assert().success().out();
    export.source.remove(BUNDLE);

    let variables = export
        .variables()
        .map(|(name, path)| format!("{name} = {path:?};"));
    let (variables, source, program) = (variables.join(" "), export.source.root(), program());
    let nix_build = |fetch: &str| {
        let expression = format!(
            r#"let fetchurl = import <nix/fetchurl.nix>; in derivation {{
                 name = "example-prebuilt";
                 system = builtins.currentSystem;
                 builder = "/bin/sh";
                 args = [ "-ec" ''cd {source:?}; {BUILD}; cp {program:?} $out'' ];
                 GPU_KILN_PREBUILT = {fetch};
                 GPU_KILN_MODE = "prebuilt";
                 GPU_KILN_OPTIONAL = "false";
                 {variables}
               }}"#
        );
        scratch.write("default.nix", expression);
        let private = ["STORE", "STATE", "LOG", "CONF"].map(|part| {
            (
                format!("NIX_{part}_DIR"),
                scratch.path("nix").join(part.to_lowercase()),
            )
        });
        let config = "substituters =\nhashed-mirrors =\nsandbox = false\nbuild-users-group =";
        let nix = scratch.run("nix-build", "--no-out-link").envs(private);
        let nix = nix
            .env("HOME", scratch.path("home"))
            .env("NIX_REMOTE", "local");
        nix.env("NIX_CONFIG", config)
            .env("no_proxy", "127.0.0.1")
            .assert()
    };
    let (head, tail) = printed.split_once("sha256-").unwrap();
    let wrong = format!("{head}sha256-AAAAAAAA{}", &tail[8..]);
    nix_build(&wrong).failure().says(&["hash mismatch"]);
    let built = nix_build(&printed).success().out();
    let (said, _) = export.run(Path::new(built.trim()));
    assert!(said.contains("on the GPU"), "{said}");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_workflow_for_users_passes_actionlint() {
    let workflow = checkout().join("docs/publish-shaders.yml");
    Command::new("actionlint").arg(workflow).assert().success();
}

#[test]
fn the_job_with_the_secrets_compiles_nothing() {
    let workflow = std::fs::read_to_string(checkout().join("docs/publish-shaders.yml")).unwrap();
    let (others, publish) = workflow.split_once("\n  publish:\n").unwrap();
    assert!(!others.contains("secrets.ARTIFACTS") && publish.contains("secrets.ARTIFACTS"));
    for compiles in ["cargo install", " bundle ", " build ", "actions/cache"] {
        assert!(!publish.contains(compiles), "{compiles}");
    }
}

/// Anyone could register these names, and their code would then run on our users' machines.
#[test]
fn no_page_takes_our_crates_from_a_registry() {
    let pages = super::files_in(&checkout().join("docs"));
    for page in pages.into_iter().chain([checkout().join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap_or_default();
        for line in text.lines().filter(|line| line.contains("gpu-kiln")) {
            let is_command = line.contains("cargo install ") || line.contains("cargo add ");
            let is_dependency = line.contains("package = \"gpu-kiln")
                || line.starts_with("gpu-kiln") && line.split(' ').nth(1) == Some("=");
            let has_source = ["--git ", "--path ", "git = ", "path = ", "workspace = "]
                .iter()
                .any(|source| line.contains(source));
            assert!(
                has_source || !(is_command || is_dependency),
                "{}: {line}",
                page.display()
            );
        }
    }
}
