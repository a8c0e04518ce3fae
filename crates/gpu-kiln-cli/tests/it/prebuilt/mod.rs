//! Source keys, bundles and stores.
//!
//! Most tests start from the committed bundle in `format-1`, and so need no shader compiler.

mod backend;
mod bundles;
#[cfg(target_os = "linux")]
mod crashes;
mod directory;
mod git;
mod http;
mod key;
mod modes;
mod outdated;
#[cfg(target_os = "linux")]
mod packaging;
mod plain_http;
mod proxies;
mod requests;
mod s3;
pub mod server;
mod signatures;

use crate::support::{Printed, Project, checkout, copy_dir};
use gpu_kiln_spirv::REVISION;
use serde_json::Value;
use sha2::{Digest, Sha256};
use snapbox::cmd::{Command, OutputAssert};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The bundle in `format-1`, as if the present revision of the passes had made it.
static BUNDLE: LazyLock<&[u8]> =
    LazyLock::new(|| of_revision(include_bytes!("format-1/shader.kiln"), REVISION).leak());
const KEY: &str = "e4b9fcb7a96925043bd40e891e81f5c78c26ba3fb70f9927601e2c4b5e31ad5b";
/// The variable that the fixture's shader reads.
const VARIANT: &str = "FIXTURE_VARIANT";

/// A copy of the source in `format-1`, without its bundle.
struct Fixture {
    source: Project,
    /// For all that must not lie in the source: an empty cache, stores and keys.
    outside: Project,
}

impl Fixture {
    fn new() -> Self {
        let fixture = Self::of("format-1");
        fixture.outside.write("shader.kiln", *BUNDLE);
        fixture
    }

    /// The source in one of the folders beside this file. Its bundle is the outside `shader.kiln`.
    fn of(folder: &str) -> Self {
        let (source, outside) = (Project::new(), Project::new());
        let original = checkout().join("crates/gpu-kiln-cli/tests/it/prebuilt");
        copy_dir(&original.join(folder), source.root());
        outside
            .write("shader.kiln", source.bytes("shader.kiln"))
            .write("tmp/.keep", "");
        source.remove("shader.kiln").write(".gitignore", "target\n");
        Self { source, outside }
    }

    /// A path outside the source.
    fn at(&self, relative: &str) -> String {
        self.outside.path(relative).display().to_string()
    }

    /// `cargo gpu` with a cache that has no compiler. In `args`, `@/` is the outside folder.
    fn std_gpu(&self, args: &str) -> std::process::Command {
        let mut command = self.source.std_gpu("");
        let expand = |arg: &str| match arg.split_once("@/") {
            Some((head, path)) => format!("{head}{}", self.at(path)),
            None => arg.to_owned(),
        };
        command.args(args.split_whitespace().map(expand));
        for (name, _) in std::env::vars_os() {
            if ["AWS_", "GPU_KILN_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command.envs([
            ("GPU_KILN_CACHE_DIR", &*self.at("cache")),
            ("TMPDIR", &self.at("tmp")),
            ("GIT_CONFIG_GLOBAL", &self.at("gitconfig")),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("NO_PROXY", "127.0.0.1,localhost"),
            ("no_proxy", "127.0.0.1,localhost"),
        ]);
        command
    }

    fn gpu(&self, args: &str) -> Command {
        Command::from_std(self.std_gpu(args))
    }

    /// Builds from `store` into the outside folder `out`, with no compiling.
    fn build_from(&self, store: &str) -> Command {
        self.gpu(&format!(
            "build -p shader --mode prebuilt -o @/out --prebuilt {store}"
        ))
    }

    fn key(&self) -> String {
        let shown = self.gpu("show key -p shader").assert().success();
        shown.out().trim().to_owned()
    }

    /// Writes `<name>.kiln`: the bundle, as if it had been compiled with [`VARIANT`] set to `name`.
    fn variant(&self, name: &str) -> Vec<u8> {
        let bundle = edited(*BUNDLE, |manifest, _| {
            manifest["discovered"]["variables"][VARIANT] = sha256(name.as_bytes()).into();
        });
        self.outside.write(format!("{name}.kiln"), &bundle);
        bundle
    }

    /// Commits the source, and returns the commit.
    fn commit(&self) -> String {
        crate::support::compiler::commit_all(self.source.root());
        crate::support::compiler::git(self.source.root(), "rev-parse HEAD")
    }

    /// Asserts that no file that the tool may have written holds `secret`.
    #[track_caller]
    fn never_stored(&self, secret: &str) {
        for path in [files_in(self.source.root()), files_in(self.outside.root())].concat() {
            let content = std::fs::read(&path).unwrap_or_default();
            let has_it = String::from_utf8_lossy(&content).contains(secret);
            assert!(!has_it, "the secret is in {}", path.display());
        }
    }

    /// What every store that can be written to must do. `variables` go to each command.
    fn check_store(&self, store: &str, variables: &[(&str, &str)]) {
        let gpu = |args: &str| {
            let mut command = self.std_gpu(&format!("{args} --store {store}"));
            command.envs(variables.iter().copied());
            command
        };
        let run = |command| Command::from_std(command).assert();
        let commit = self.commit();
        let first = run(gpu("publish @/shader.kiln --json")).success();
        let published = json(first.says(&["Published shader"]));
        assert_eq!(
            published["file"]["path"],
            format!("rev/{commit}/shader.kiln")
        );
        let again = run(gpu("publish @/shader.kiln --json")).success();
        assert_eq!(
            json(again.says(&["is already in"]))["file"],
            published["file"]
        );

        // Two of them race with the same bundle, and all for the same places.
        let names = ["a", "b", "c", "d", "a"];
        let bundles = names.map(|name| self.variant(name));
        let racers = names.map(|name| {
            let mut command = gpu(&format!("publish @/{name}.kiln --json"));
            command.env(VARIANT, name);
            std::thread::spawn(move || json(&Command::from_std(command).assert().success()))
        });
        let mut places = racers.map(|racer| racer.join().unwrap()["file"]["path"].to_string());
        assert_eq!(places[0], places[4]);
        places[..4].sort();
        let expected = [1, 2, 3, 4].map(|place| format!("\"rev/{commit}/shader.{place}.kiln\""));
        assert_eq!(places[..4], expected);

        for (name, bundle) in names.iter().zip(&bundles).take(4) {
            let mut fetch = gpu("fetch -p shader -o @/got.kiln");
            fetch.env(VARIANT, name);
            run(fetch).success();
            assert!(self.outside.bytes("got.kiln") == *bundle, "variant {name}");
        }
        run(gpu(&format!(
            "fetch -p shader -o @/got.kiln --rev {commit}"
        )))
        .success();
        assert!(self.outside.bytes("got.kiln") == *BUNDLE);

        self.source.edit("helper/src/lib.rs", "0.5", "0.6");
        run(gpu("fetch -p shader")).failure().says(&[
            "no bundle for the source key",
            "`helper/src/lib.rs` differs",
        ]);
        self.source.edit("helper/src/lib.rs", "0.6", "0.5");
    }
}

type Entries = BTreeMap<String, Vec<u8>>;

fn unpack(archive: &[u8]) -> Entries {
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    let read = |entry: std::io::Result<tar::Entry<'_, _>>| {
        let (mut entry, mut content) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        (entry.path().unwrap().display().to_string(), content)
    };
    tar.entries().unwrap().map(read).collect()
}

/// Names are written as they are, also those that tar would refuse.
fn pack(entries: &Entries) -> Vec<u8> {
    let gzip = flate2::GzBuilder::new().comment("gpu-kiln");
    let gzip = gzip.write(Vec::new(), flate2::Compression::fast());
    let mut tar = tar::Builder::new(gzip);
    for (name, content) in entries {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, &content[..]).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// A bundle after `change` to its manifest and its other entries, with hashes that fit again.
pub fn edited(bundle: &[u8], change: impl FnOnce(&mut Value, &mut Entries)) -> Vec<u8> {
    let mut entries = unpack(bundle);
    let mut manifest = serde_json::from_slice(&entries.remove("bundle.json").unwrap()).unwrap();
    change(&mut manifest, &mut entries);
    let hashed = |(name, content): (&String, &Vec<u8>)| (name.clone(), sha256(content));
    manifest["hashes"] = entries.iter().map(hashed).collect();
    entries.insert("bundle.json".to_owned(), manifest.to_string().into());
    pack(&entries)
}

fn of_revision(bundle: &[u8], revision: u32) -> Vec<u8> {
    edited(bundle, |manifest, _| manifest["revision"] = revision.into())
}

fn sha256(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The fixture's SPIR-V.
fn module() -> Vec<u8> {
    unpack(*BUNDLE).remove("modules/0.spv").unwrap()
}

fn json(output: &OutputAssert) -> Value {
    serde_json::from_str(&output.out()).unwrap()
}

/// Everything under `dir` but folders.
fn files_in(dir: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let inside = |entry: std::fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => files_in(&entry.path()),
        _ => vec![entry.path()],
    };
    entries.flat_map(inside).collect()
}

/// Makes `<name>.key` in `project` with minisign itself, and returns the public key.
fn make_key(project: &Project, name: &str) -> String {
    let args = format!("-G -W -p {name}.pub -s {name}.key");
    project.run("minisign", &args).assert().success();
    let file = project.text(&format!("{name}.pub"));
    file.lines().nth(1).unwrap().to_owned()
}
