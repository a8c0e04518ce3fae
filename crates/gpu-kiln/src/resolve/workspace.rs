//! Finds and resolves the workspace that a request starts in.

use super::error;
use super::graph::{Graph, dir_of};
use super::host::texts;
use super::select::is_glob;
use super::shadow::{Shadow, Subject, Template};
use crate::cargo;
use crate::cargo::config::Config;
use crate::config::Request;
use crate::config::settings::Manifest;
use crate::fingerprint::Input;
use crate::util::{Context, Result, env, files, hash};
use cargo_metadata::semver::Version;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

pub(super) struct Workspace {
    /// The manifest that the request starts at.
    pub start: PathBuf,
    /// The manifest whose `[profile]`, `[patch]` and settings apply.
    pub root: Manifest,
    pub lockfile: PathBuf,
    pub target_dir: PathBuf,
    pub config_dir: PathBuf,
    pub graph: Graph,
    /// Whether cargo can build members here. If not, each package gets a shadow.
    pub is_usable: bool,
    with_all_features: OnceCell<Graph>,
}

/// Cargo's errors for when it could resolve one shader's dependencies, but cannot write the
/// lockfile or download those of the whole workspace for every platform.
const RECOVERABLE: &[&str] = &[
    "failed to write",
    "Read-only file system",
    "Permission denied",
    "failed to download",
];

impl Workspace {
    pub(super) fn load(context: &Context, request: &Request, start: &Path) -> Result<Self> {
        let dir = files::parent(start);
        if is_downloaded(context, dir) {
            return Self::around_download(context, request, start);
        }
        let (graph, is_resolved) = match metadata(context, start, &[]) {
            Ok(graph) => (graph, true),
            Err(error) if RECOVERABLE.iter().any(|it| error.to_string().contains(it)) => {
                let members_only = metadata(context, start, &["--no-deps"]);
                (members_only.map_err(|_| error)?, false)
            }
            Err(error) => {
                return Err(error.with_files(dir.ancestors().map(|dir| dir.join("Cargo.toml"))));
            }
        };
        let root_dir = graph.metadata.workspace_root.as_std_path();
        let root = Manifest::read(&root_dir.join("Cargo.toml"))?;
        let moved = cargo::lockfile::configured(context, dir);
        let lockfile = match &moved {
            Some(path) if cargo::lockfile::is_honoured(context)? => path.clone(),
            _ => root_dir.join("Cargo.lock"),
        };
        Ok(Self {
            start: start.to_owned(),
            lockfile,
            target_dir: request
                .target_dir
                .clone()
                .unwrap_or_else(|| graph.metadata.target_directory.clone().into()),
            config_dir: dir.to_owned(),
            is_usable: is_resolved && moved.is_none() && !uses_resolver_1(&root),
            root,
            graph,
            with_all_features: OnceCell::new(),
        })
    }

    /// Cargo would write into a downloaded package's folder, so it is resolved from a shadow.
    /// Where the target directory belongs to a workspace that uses the package, as in a build
    /// script, that workspace's lockfile and settings apply.
    fn around_download(context: &Context, request: &Request, start: &Path) -> Result<Self> {
        let own = Manifest::read(start)?;
        let field = |name: &str| {
            files::toml_at(&own.table, &["package", name])
                .and_then(toml::Value::as_str)
                .unwrap_or_default()
        };
        let name = field("name").to_owned();
        let version = field("version").parse().unwrap_or(Version::new(0, 0, 0));

        let in_download = request.dir.starts_with(own.dir());
        let target_dir = request.target_dir.clone().unwrap_or_else(|| {
            if in_download {
                let key = hash::key(&(&context.cache_dir, start));
                std::env::temp_dir().join(format!("gpu-kiln-{key}"))
            } else {
                request.dir.join("target")
            }
        });
        let uses_it = |dir: &&Path| {
            let locked = cargo::lockfile::packages(&dir.join("Cargo.lock"));
            locked.iter().any(|package| {
                package.name == name
                    && package.version == version.to_string()
                    && package.source.is_some()
            })
        };
        let user = target_dir
            .ancestors()
            .chain(own.dir().ancestors().skip(1))
            .find(uses_it)
            .map(Path::to_owned);
        let config_dir = user.clone().unwrap_or_else(|| request.dir.clone());
        let dir = own.dir().to_owned();
        let root = match user {
            Some(user) => Manifest::read(&user.join("Cargo.toml"))?,
            None => own,
        };
        let lockfile = root.dir().join("Cargo.lock");

        let subject = Subject {
            name: &name,
            version: &version,
            dir: &dir,
            source: None,
            features: Vec::new(),
            default_features: true,
        };
        let template = Template {
            root: &root,
            lockfile: &lockfile,
            for_old_cargo: false,
        };
        let graph = Shadow::write(context, &target_dir, &subject, &template)?
            .resolve(context, &config_dir)?;
        Ok(Self {
            start: start.to_owned(),
            root,
            lockfile,
            target_dir,
            config_dir,
            graph,
            is_usable: false,
            with_all_features: OnceCell::new(),
        })
    }

    /// The graph with the optional dependencies that no member enables by default.
    pub(super) fn with_all_features(&self, context: &Context) -> Result<&Graph> {
        if let Some(graph) = self.with_all_features.get() {
            return Ok(graph);
        }
        let graph = metadata(context, &self.start, &["--all-features"])?;
        Ok(self.with_all_features.get_or_init(|| graph))
    }

    /// All that decides which packages exist and how they resolve, apart from the lockfile.
    pub(super) fn inputs(&self, context: &Context) -> Vec<Input> {
        let config = Config::load(context, &self.config_dir);
        let mut inputs = Vec::from_iter(config.files.into_iter().map(Input::File));
        let above = files::parent(&self.start).ancestors();
        inputs.extend(above.map(|dir| Input::File(dir.join("Cargo.toml"))));
        inputs.push(Input::File(self.root.path.clone()));
        inputs.push(Input::Variable(
            env::CARGO_RESOLVER_LOCKFILE_PATH.to_owned(),
        ));
        for package in &self.graph.metadata.packages {
            let dir = dir_of(package);
            if package.source.is_none() && !dir.starts_with(&self.target_dir) {
                inputs.push(Input::File(dir.join("Cargo.toml")));
                inputs.extend(
                    ["build.rs", "src/lib.rs", "src/main.rs"]
                        .map(|target| Input::Exists(dir.join(target))),
                );
            }
        }
        let patterns = texts(files::toml_at(&self.root.table, &["workspace", "members"]));
        for pattern in patterns.filter(|pattern| is_glob(pattern)) {
            // A new package can appear in any folder that the glob passes through.
            let mut dirs = vec![self.root.dir().to_owned()];
            for part in pattern.split('/') {
                if is_glob(part) {
                    inputs.extend(dirs.iter().cloned().map(Input::Members));
                    dirs = dirs.iter().flat_map(|dir| files::list(dir)).collect();
                    dirs.retain(|dir| dir.is_dir());
                } else {
                    dirs.iter_mut().for_each(|dir| dir.push(part));
                    inputs.extend(dirs.iter().map(|dir| Input::Exists(dir.join("Cargo.toml"))));
                }
            }
        }
        inputs
    }
}

/// The manifest that the request names, or the nearest above its folder.
pub(crate) fn find_start(request: &Request) -> Result<PathBuf> {
    let found = match &request.manifest_path {
        Some(path) if path.is_dir() => Some(path.join("Cargo.toml")),
        Some(path) => Some(path.clone()),
        None => request
            .dir
            .ancestors()
            .map(|dir| dir.join("Cargo.toml"))
            .find(|path| path.is_file()),
    };
    match found {
        Some(path) if path.is_file() => Ok(files::real(files::parent(&path)).join(files::name(&path))),
        Some(path) => Err(error(format!("the manifest `{}` does not exist", path.display())).with_files([path])),
        None => Err(error(format!("there is no `Cargo.toml` in `{}` or any folder above it", request.dir.display()))
            .with_help("run this in a shader crate, name one with `--shader-crate`, or start one with `cargo gpu new`")),
    }
}

/// Whether cargo unpacked or vendored the package in `dir`.
pub(super) fn is_downloaded(context: &Context, dir: &Path) -> bool {
    let home = context.home_of(env::CARGO_HOME, ".cargo");
    let is_in = |folder| dir.starts_with(files::real(&home.join(folder)));
    is_in("registry") || is_in("git") || dir.join(".cargo-checksum.json").exists()
}

fn metadata(context: &Context, manifest: &Path, flags: &[&str]) -> Result<Graph> {
    let mut cargo = cargo::host(context)?;
    let dir = files::parent(manifest);
    let moved = cargo::lockfile::configured(context, dir);
    cargo
        .current_dir(dir)
        .envs(moved.map(|path| (env::CARGO_RESOLVER_LOCKFILE_PATH, path)));
    let mut flags = flags.to_vec();
    flags.extend(context.options.locked.then_some("--locked"));
    cargo::metadata(context, cargo, manifest, &flags).map(Graph::new)
}

/// Resolver 1 turns on the host's `std` features for SPIR-V too.
fn uses_resolver_1(root: &Manifest) -> bool {
    let text = |path: &[&str]| files::toml_at(&root.table, path).and_then(toml::Value::as_str);
    let inherited = text(&["workspace", "package", "edition"]);
    let edition = text(&["package", "edition"]).or(root.table.get("package").and(inherited));
    match text(&["workspace", "resolver"]).or_else(|| text(&["package", "resolver"])) {
        Some(resolver) => resolver == "1",
        None => edition.is_none_or(|edition| edition < "2021"),
    }
}
