//! Fetches a rust-gpu release, and writes the two helper workspaces that build from it.

use super::profiles;
use crate::cache::{Area, Entry};
use crate::cargo::{self, helper::Helper};
use crate::fingerprint::{Input, Snapshot};
use crate::resolve::{Plan, RustGpu, Source};
use crate::toolchain::Pin;
use crate::util::{Context, Error, ErrorKind, Event, Lock, Result, TOOL_ID, files, hash};
use cargo_metadata::{Metadata, Package};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(super) const BACKEND: &str = "rustc_codegen_spirv";
const BUILDER: &str = "spirv-builder";

/// A fetched release.
#[derive(Debug)]
pub(crate) struct Release {
    dir: PathBuf,
    pub info: ReleaseInfo,
    _lease: Lock,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReleaseInfo {
    pub pin: Pin,
    /// The backend's version.
    pub version: String,
    /// Identifies the backend's sources and lockfile. Unless they are at a path, it is the same
    /// on every machine.
    pub backend_id: String,
    /// The same for `spirv-builder`.
    pub builder_id: String,
    /// For a path source: a hash of each of its packages, by name.
    pub local_packages: BTreeMap<String, String>,
    /// For a path source: its files.
    pub sources: Snapshot,
    /// The hashes of the helper workspaces' own files, to detect damage.
    written: BTreeMap<String, String>,
}

impl ReleaseInfo {
    fn read(context: &Context, dir: &Path) -> Option<Self> {
        let info: Self = files::read_sealed(&dir.join("release.json"))?;
        (info.sources.changed(context).is_none() && info.written == written_in(dir)).then_some(info)
    }
}

impl Release {
    /// Finds the release in the cache, or has cargo download it. It compiles nothing.
    pub(crate) fn get(context: &Context, plan: &Plan) -> Result<Self> {
        let rust_gpu = &plan.rust_gpu;
        let entry = Entry::new(context, Area::Releases, &hash::key(&(TOOL_ID, rust_gpu)));

        let read = |dir: &Path| ReleaseInfo::read(context, dir);
        let make = |dir: &Path| {
            context.emit(Event::Status("Fetching", &format!("rust-gpu {rust_gpu}")));
            let info = Fetch {
                context,
                plan,
                dir,
                key: &files::name(&entry.dir)[..10],
                host: cargo::host_triple(context)?,
            }
            .run()?;
            files::write_sealed(&dir.join("release.json"), &info)?;
            Ok(info)
        };
        let what = format!("the sources of rust-gpu {rust_gpu}");
        let doing = format!("could not get rust-gpu {rust_gpu}");
        let (info, lease) = entry
            .get_or_make(context, &what, read, make)
            .map_err(|error| error.context(ErrorKind::Backend, doing))?;
        Ok(Self {
            dir: entry.dir,
            info,
            _lease: lease,
        })
    }

    /// Whether the backend is older than `major.minor` and its pre-releases.
    pub(crate) fn is_older_than(&self, major: u64, minor: u64) -> bool {
        let version = self.info.version.parse::<cargo_metadata::semver::Version>();
        version.is_ok_and(|version| (version.major, version.minor) < (major, minor))
    }

    /// The workspace that depends on the backend.
    pub(crate) fn backend_manifest(&self) -> PathBuf {
        self.dir.join("backend/Cargo.toml")
    }

    /// The workspace of the program that runs `spirv-builder`.
    pub(crate) fn probe_manifest(&self) -> PathBuf {
        self.dir.join("probe/Cargo.toml")
    }
}

fn written_in(dir: &Path) -> BTreeMap<String, String> {
    let names = [
        "backend/Cargo.toml",
        "backend/lib.rs",
        "probe/Cargo.toml",
        "probe/main.rs",
    ];
    let digest = |name| hash::file(&dir.join(name)).unwrap_or_default();
    names.map(|name| (name.to_owned(), digest(name))).into()
}

struct Fetch<'a> {
    context: &'a Context,
    plan: &'a Plan,
    dir: &'a Path,
    /// Makes the names of packages unique. They are in paths three times, so it is short.
    key: &'a str,
    host: String,
}

impl Fetch<'_> {
    fn run(&self) -> Result<ReleaseInfo> {
        let began = SystemTime::now();
        let rust_gpu = &self.plan.rust_gpu;
        let builder_dir = match &rust_gpu.source {
            Source::Path(spirv_std) => sibling(spirv_std, BUILDER)?,
            _ => {
                self.write("probe", self.probe_manifest(&[])?, None)?;
                dir_of(package(&self.resolve("probe")?, BUILDER)?).to_owned()
            }
        };
        // A published `spirv-builder` has a lockfile that covers the backend. A checkout has one
        // at its root, and perhaps patches.
        let is_published = matches!(rust_gpu.source, Source::Registry { .. });
        let roots = builder_dir
            .ancestors()
            .take(if is_published { 1 } else { 4 });
        let lockfile = roots
            .clone()
            .map(|dir| dir.join("Cargo.lock"))
            .find(|path| path.is_file());
        let locked = lockfile.as_ref().map(fs_err::read_to_string).transpose()?;
        let root = roots
            .filter_map(|dir| Some((dir, files::read_toml(&dir.join("Cargo.toml")).ok()?)))
            .find(|(_, manifest)| manifest.contains_key("workspace"));
        let mut patches = root
            .as_ref()
            .map(|(dir, manifest)| cargo::patches_of(manifest, dir))
            .unwrap_or_default();

        let mut backend = self.backend_manifest()?;
        backend.insert("patch".to_owned(), patches.clone().into());
        self.write("backend", backend.clone(), locked.as_deref())?;
        let mut backend_graph = self.resolve("backend")?;
        let script = dir_of(package(&backend_graph, BACKEND)?).join("build.rs");
        let pin = Pin::parse(&fs_err::read_to_string(&script)?).ok_or_else(|| {
            let script = script.display();
            let message = format!("`{script}` names no toolchain in a `channel = \"…\"` line");
            Error::new(ErrorKind::Backend, message)
        })?;

        // Before this field, `spirv-builder` refused to build without the backend crate.
        let is_old = !fs_err::read_to_string(builder_dir.join("src/lib.rs"))?
            .contains("rustc_codegen_spirv_location");
        let mut probe = self.probe_manifest(if is_old {
            &["use-installed-tools"]
        } else {
            &[]
        })?;
        let version = package(&backend_graph, BACKEND)?.version.to_string();
        if is_old {
            self.stub_backend(&mut patches, &version)?;
        }
        probe.insert("patch".to_owned(), patches.into());
        if let Some(minor) = pin.stable_minor() {
            // Cargo then picks dependencies, and a lockfile version, that this compiler can use.
            for manifest in [&mut backend, &mut probe] {
                manifest["package"].as_table_mut().map(|package| {
                    package.insert("rust-version".to_owned(), format!("1.{minor}").into())
                });
            }
        }
        self.write("backend", backend, locked.as_deref())?;
        backend_graph = self.resolve("backend")?;
        self.write("probe", probe, locked.as_deref())?;
        let locate = if is_old {
            ""
        } else {
            "builder.rustc_codegen_spirv_location = args.next().map(Into::into);"
        };
        fs_err::write(
            self.dir.join("probe/main.rs"),
            include_str!("probe.rs.txt").replace("// LOCATE", locate),
        )?;
        let probe_graph = self.resolve("probe")?;

        let mut inputs: Vec<Input> = Vec::new();
        let mut local_packages = BTreeMap::new();
        if matches!(rust_gpu.source, Source::Path(_)) {
            inputs.extend(root.map(|(dir, _)| Input::File(dir.join("Cargo.toml"))));
            inputs.extend(lockfile.map(Input::File));
        }
        let mut identify = |graph: &Metadata, name: &str| -> Result<String> {
            let locked = locked.as_ref().map(|text| text.replace('\r', ""));
            let mut parts = vec![hash::key(&locked)];
            for local in graph.packages.iter().filter(|package| {
                package.source.is_none() && !dir_of(package).starts_with(self.dir)
            }) {
                let tree = Input::Package(dir_of(local).to_owned());
                let digest = hash::key(&Snapshot::take(self.context, [tree.clone()]));
                local_packages.insert(local.name.to_string(), digest.clone());
                parts.push(digest);
                inputs.push(tree);
            }
            let main = package(graph, name)?;
            let source = main.source.as_ref().map(|source| source.repr.as_str());
            let source = match Source::of(source, dir_of(main)) {
                Source::Git { commit, .. } => commit,
                other => format!("{other:?}"),
            };
            Ok(hash::key(&(&main.version, source, parts)))
        };
        Ok(ReleaseInfo {
            pin,
            version,
            backend_id: identify(&backend_graph, BACKEND)?,
            builder_id: identify(&probe_graph, BUILDER)?,
            local_packages,
            sources: Snapshot::since(self.context, began, inputs),
            written: written_in(self.dir),
        })
    }

    fn backend_manifest(&self) -> Result<toml::Table> {
        let mut manifest = self.manifest("backend", BACKEND, &[])?;
        manifest.insert("profile".to_owned(), profiles::of_backend().into());
        manifest.extend(toml::toml! {
            [lib]
            path = "lib.rs"
            [features]
            default = ["bundled"]
            bundled = ["rustc_codegen_spirv/use-compiled-tools"]
            installed = ["rustc_codegen_spirv/use-installed-tools"]
        });
        Ok(manifest)
    }

    fn probe_manifest(&self, features: &[&str]) -> Result<toml::Table> {
        let mut manifest = self.manifest("probe", BUILDER, features)?;
        let name = format!("probe-{}", self.key);
        manifest.extend(toml::toml! {
            [[bin]]
            name = name
            path = "main.rs"
        });
        manifest.insert("profile".to_owned(), profiles::of_probe().into());
        Ok(manifest)
    }

    /// A workspace with one dependency. Helpers share a target directory, so its name is unique.
    fn manifest(&self, helper: &str, name: &str, features: &[&str]) -> Result<toml::Table> {
        let RustGpu { version, source } = &self.plan.rust_gpu;
        let mut dependency = match source {
            Source::Path(spirv_std) => Source::Path(sibling(spirv_std, name)?).dependency(version),
            other => other.dependency(version),
        };
        dependency.insert("default-features".to_owned(), false.into());
        dependency.insert("features".to_owned(), features.to_vec().into());
        let dependencies = toml::Table::from_iter([(name.to_owned(), dependency.into())]);
        let name = format!("{helper}-{}", self.key);
        Ok(toml::toml! {
            dependencies = dependencies
            [package]
            name = name
            version = "0.0.0"
            edition = "2021"
            [workspace]
        })
    }

    /// Adds a patch that replaces the backend crate with an empty one.
    fn stub_backend(&self, patches: &mut toml::Table, version: &str) -> Result<()> {
        let manifest = format!(
            "[package]\nname = \"{BACKEND}\"\nversion = \"{version}\"\n[lib]\npath = \"lib.rs\"\n\
             [features]\nuse-installed-tools = []\nuse-compiled-tools = []\nskip-toolchain-check = []\n"
        );
        files::write_atomic(&self.dir.join("probe/stub/Cargo.toml"), manifest.as_bytes())?;
        files::write_atomic(&self.dir.join("probe/stub/lib.rs"), b"")?;
        let source = match &self.plan.rust_gpu.source {
            Source::Git { url, .. } | Source::Registry { index: Some(url) } => url,
            _ => "crates-io",
        };
        patches.insert(
            source.to_owned(),
            toml::toml! { rustc_codegen_spirv = { path = "stub" } }.into(),
        );
        Ok(())
    }

    fn write(&self, helper: &str, manifest: toml::Table, lockfile: Option<&str>) -> Result<()> {
        let dir = self.dir.join(helper);
        files::write_atomic(&dir.join("Cargo.toml"), manifest.to_string().as_bytes())?;
        let root = match helper {
            "probe" => "main.rs",
            _ => "lib.rs",
        };
        fs_err::write(dir.join(root), "")?;
        files::remove(&dir.join("Cargo.lock"))?;
        Ok(lockfile.map_or(Ok(()), |text| fs_err::write(dir.join("Cargo.lock"), text))?)
    }

    fn resolve(&self, helper: &str) -> Result<Metadata> {
        let manifest = self.dir.join(helper).join("Cargo.toml");
        let cargo = || cargo::host(self.context);
        let dir = &self.plan.config_dir;
        Ok(Helper::resolve(self.context, dir, &cargo, &manifest, &self.host)?.1)
    }
}

/// The package `name` in the rust-gpu checkout that holds `spirv_std`.
fn sibling(spirv_std: &Path, name: &str) -> Result<PathBuf> {
    let parent = files::parent(spirv_std);
    let found = crate::resolve::checkout_packages(spirv_std)
        .into_iter()
        .find(|(other, _)| other == name);
    found.map(|(_, dir)| dir).ok_or_else(|| {
        Error::new(ErrorKind::Backend, format!("`spirv-std` is a path dependency, but there is no `{name}` beside it in `{}`", parent.display()))
            .with_help("point at a whole rust-gpu checkout, or take the backend from the registry with `--spirv-builder-version`")
    })
}

fn package<'a>(metadata: &'a Metadata, name: &str) -> Result<&'a Package> {
    let found = metadata
        .packages
        .iter()
        .find(|package| package.name.as_str() == name);
    found.ok_or_else(|| {
        let message = format!("cargo did not resolve `{name}`");
        Error::new(ErrorKind::Backend, message)
    })
}

fn dir_of(package: &Package) -> &Path {
    files::parent(package.manifest_path.as_std_path())
}
