//! The result of resolving: plain data.

use super::shadow::Shadow;
use super::{qualified, qualified_path};
use crate::config::settings::{self, Settings};
use crate::fingerprint::{Input, LockedPackage};
use crate::util::{Result, files, text};
use cargo_metadata::semver::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

/// One shader package, with its `spirv-std`, its settings and its dependencies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) package: Package,
    /// The variant that this plan builds.
    pub(crate) variant: Option<Variant>,
    /// The names of all variants of the package.
    pub(crate) declared_variants: Vec<String>,
    /// The folder of the manifest whose `[profile]`, `[patch]` and settings apply.
    pub(crate) workspace_root: PathBuf,
    /// The lockfile that pins the dependencies. It may not exist.
    pub(crate) lockfile: PathBuf,
    /// The folder whose `.cargo/config.toml` applies.
    pub(crate) config_dir: PathBuf,
    /// Cargo's target directory.
    pub(crate) target_dir: PathBuf,
    /// The private workspace to build in, if the package's own will not do.
    pub(crate) shadow: Option<Shadow>,
    pub(crate) spirv_std: RustGpu,
    /// The names of the packages that lead from the shader to `spirv-std`.
    pub(crate) route: Vec<String>,
    /// Where the backend comes from: the same as `spirv_std`, unless a setting says otherwise.
    pub(crate) rust_gpu: RustGpu,
    #[serde(with = "settings::as_given")]
    pub(crate) settings: Settings,
    /// The path packages that the SPIR-V build can reach, the shader's own among them.
    pub(crate) local_packages: Vec<LocalPackage>,
    /// The registry and git packages that it can reach.
    pub(crate) dependencies: Vec<Dependency>,
    /// For each `name@version` that is compiled to SPIR-V, the name of the package that leads to it.
    pub(crate) dependents: BTreeMap<String, Option<String>>,
    /// The manifests, lockfile and configuration files that shape the build, absent ones too.
    pub(crate) manifests: Vec<PathBuf>,
    /// A hash of those files' contents when they were resolved.
    pub(crate) manifests_digest: String,
    /// Whether having no entry point is an error: the package was named, or is marked.
    pub(crate) is_required: bool,
    /// Whether the request can select more than this package.
    pub(crate) is_one_of_many: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Package {
    /// Cargo's package id.
    pub id: String,
    pub name: String,
    pub version: Version,
    pub lib_name: String,
    pub dir: PathBuf,
    /// As `Cargo.lock` spells it. A path package has none.
    pub source: Option<String>,
    /// Whether its folder belongs to cargo, and must not be written to.
    pub is_downloaded: bool,
    pub rust_version: Option<Version>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub name: String,
    /// Whether `output-dir` comes from the variant's own table.
    pub has_output_dir: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LocalPackage {
    pub name: String,
    pub version: Version,
    pub dir: PathBuf,
    /// The manifest of the workspace that it inherits from.
    pub root_manifest: Option<PathBuf>,
    /// Whether it is, or could call, a proc macro that may read its files.
    pub has_macros: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dependency {
    pub id: String,
    pub locked: LockedPackage,
    pub dir: PathBuf,
    /// Whether a `[patch]` makes it depend on a path package.
    pub reaches_local: bool,
}

/// A release or checkout of rust-gpu.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RustGpu {
    pub version: Version,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Source {
    /// The default registry, or the one with this index.
    Registry { index: Option<String> },
    /// `commit` is any revision if `spirv-builder-version` gave it.
    Git { url: String, commit: String },
    /// The folder of `spirv-std`.
    Path(PathBuf),
}

impl Plan {
    /// The package's name.
    pub fn package_name(&self) -> &str {
        &self.package.name
    }

    /// The variant that it builds, unless it is the package's plain build.
    pub fn variant(&self) -> Option<&str> {
        self.variant.as_ref().map(|variant| variant.name.as_str())
    }

    /// `package`, or `package.variant`. Its bundle's file is named after this.
    pub fn name(&self) -> String {
        qualified(&self.package.name, self.variant())
    }

    /// `path`, with the name of any variant before the extension: `shader.fast.rs` for `shader.rs`.
    pub fn path_for_variant(&self, path: &Path) -> PathBuf {
        qualified_path(path, self.variant())
    }

    /// Cargo's id for the package.
    pub fn package_id(&self) -> &str {
        &self.package.id
    }

    /// The folder of its `Cargo.toml`.
    pub fn package_dir(&self) -> &Path {
        &self.package.dir
    }

    /// The name of its library, which a single module is named after.
    pub fn lib_name(&self) -> &str {
        &self.package.lib_name
    }

    /// The value of a setting, as the manifest would spell it.
    pub fn setting(&self, key: &str) -> serde_json::Value {
        self.settings.value(key)
    }

    /// The same plan with other values for settings that choose no package or compiler, such as `emit`.
    /// A null stands for the default.
    pub fn with_settings<'a>(
        &self,
        values: impl IntoIterator<Item = (&'a str, serde_json::Value)>,
    ) -> Result<Self> {
        let set = |(key, value): (&str, serde_json::Value)| {
            let origin = "this command".to_owned();
            (key.to_owned(), settings::SetValue { value, origin })
        };
        let settings =
            Settings::merge(&[&values.into_iter().map(set).collect(), &self.settings.given])?;
        Ok(Self {
            settings,
            ..self.clone()
        })
    }

    /// Whether its `watch` setting is on.
    pub fn wants_watch(&self) -> bool {
        self.settings.watch
    }

    /// The committed interface JSON. Each variant has its own.
    pub(crate) fn interface_path(&self) -> Option<PathBuf> {
        Some(self.path_for_variant(self.settings.interface.as_ref()?))
    }

    /// Whether `path` is the committed interface of any variant of the package.
    pub(crate) fn is_interface(&self, path: &Path) -> bool {
        let variants = self.declared_variants.iter().map(|name| Some(&**name));
        self.settings.interface.as_ref().is_some_and(|plain| {
            (variants.chain([None])).any(|variant| qualified_path(plain, variant) == path)
        })
    }

    /// What proc macros may have read, without saying so, for the library of the package in `dir`.
    pub(crate) fn macro_input(&self, dir: &Path) -> Option<Input> {
        let has_macros = (self.local_packages.iter()).any(|it| it.has_macros && it.dir == dir);
        has_macros.then(|| Input::ForMacros(dir.to_owned()))
    }

    /// The folder for all that is compiled. It is in cargo's target directory.
    pub fn build_dir(&self) -> PathBuf {
        files::absolute(&self.target_dir, &self.settings.target_dir_path)
    }

    /// Whether the shader's own package comes from a registry or from git.
    pub(crate) fn is_pinned(&self) -> bool {
        self.package.source.is_some()
    }

    /// `name v1.0.0`, as cargo prints it.
    pub(crate) fn label(&self) -> String {
        format!("{} v{}", self.name(), self.package.version)
    }
}

impl Source {
    /// Parses a source as `Cargo.lock` writes it. A path package has none, and is in `dir`.
    pub(crate) fn of(source: Option<&str>, dir: &Path) -> Self {
        let Some(source) = source else {
            return Self::Path(dir.to_owned());
        };
        if let Some(git) = source.strip_prefix("git+") {
            let (url, commit) = git.rsplit_once('#').unwrap_or((git, ""));
            return Self::Git {
                url: url.split('?').next().unwrap_or(url).to_owned(),
                commit: commit.to_owned(),
            };
        }
        let is_default = cargo_metadata::Source {
            repr: source.to_owned(),
        }
        .is_crates_io();
        Self::Registry {
            index: (!is_default).then(|| source.trim_start_matches("registry+").to_owned()),
        }
    }

    /// The manifest entry for a package of this source.
    pub(crate) fn dependency(&self, version: &Version) -> toml::Table {
        let fields = match self {
            Self::Registry { index: None } => vec![("version", format!("={version}"))],
            Self::Registry { index: Some(index) } => vec![
                ("version", format!("={version}")),
                ("registry-index", index.clone()),
            ],
            Self::Git { url, commit } => vec![("git", url.clone()), ("rev", commit.clone())],
            Self::Path(dir) => vec![("path", dir.display().to_string())],
        };
        fields
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value.into()))
            .collect()
    }
}

impl fmt::Display for RustGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.version)?;
        match &self.source {
            Source::Registry { index: None } => Ok(()),
            Source::Registry { index: Some(index) } => write!(f, " ({})", text::redact(index)),
            Source::Git { url, commit } => write!(f, " ({}#{commit:.8})", text::redact(url)),
            Source::Path(dir) => write!(f, " ({})", dir.display()),
        }
    }
}
