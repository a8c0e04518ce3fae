//! Makes the plans for one package.

use super::graph::{Graph, Reach, dir_of, requested_features, shader_library};
use super::plan::{Dependency, LocalPackage, Plan};
use super::rust_gpu::{backend_source, find_spirv_std};
use super::shadow::{Shadow, Subject, Template};
use super::variants::{self, Variants};
use super::workspace::{Workspace, is_downloaded};
use super::{Host, error, plan};
use crate::cargo::config::Config;
use crate::config::Request;
use crate::config::settings::{Layer, Manifest, Platform, Settings};
use crate::fingerprint::{Digests, Input, LockedPackage, Snapshot};
use crate::util::{Context, Result, files, hash, text};
use cargo_metadata::{DependencyKind, Package};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub(super) struct Planner<'a> {
    context: &'a Context,
    request: &'a Request,
    workspace: &'a Workspace,
    overrides: &'a Layer,
    shared: Layer,
    shared_variants: Variants,
    is_many: bool,
    /// Whether the manifest in a folder has a `[workspace]` table.
    roots: HashMap<PathBuf, bool>,
    /// Every plan has the lockfile among its manifests, and that grows with the workspace.
    digests: Digests,
    pub warnings: Vec<String>,
    /// The variants of all packages so far, and the manifests that could declare one.
    pub declared_variants: BTreeSet<String>,
    pub read_manifests: Vec<PathBuf>,
    /// What was read, apart from the manifests of the plans.
    pub inputs: Vec<Input>,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        context: &'a Context,
        request: &'a Request,
        workspace: &'a Workspace,
        overrides: &'a Layer,
        is_many: bool,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let root = &workspace.root;
        let is_downloaded = is_downloaded(context, root.dir());
        Ok(Self {
            context,
            request,
            workspace,
            overrides,
            shared: root.settings(context, "workspace", is_downloaded, &mut warnings)?,
            shared_variants: root.variants(context, "workspace", is_downloaded, &mut warnings)?,
            declared_variants: BTreeSet::new(),
            read_manifests: vec![root.path.clone()],
            is_many,
            roots: HashMap::new(),
            digests: Digests::default(),
            warnings,
            inputs: Vec::new(),
        })
    }

    /// A plan for each requested variant of the package.
    pub(super) fn plans(&mut self, package: &'a Package, is_named: bool) -> Result<Vec<Plan>> {
        let context = self.context;
        let manifest = Manifest::read(package.manifest_path.as_std_path())?;
        let is_downloaded = package.source.is_some() || is_downloaded(context, manifest.dir());
        let own = manifest.settings(context, "package", is_downloaded, &mut self.warnings)?;
        let declared = variants::merge(
            manifest.variants(context, "package", is_downloaded, &mut self.warnings)?,
            &self.shared_variants,
        );
        self.declared_variants.extend(declared.keys().cloned());
        // A package that lacks a requested variant has no plan, but may gain one.
        self.inputs.push(Input::File(manifest.path.clone()));
        self.read_manifests.push(manifest.path);

        let (mut plans, none) = (Vec::new(), Layer::new());
        for name in variants::select(self.request, &declared) {
            let variant = name.map_or(&none, |name| &declared[name]);
            let settings = Settings::merge(&[self.overrides, variant, &own, &self.shared])?;
            let plan = self.plan(package, is_named, is_downloaded, settings)?;
            plans.extend(plan.map(|plan| Plan {
                variant: name.map(|name| plan::Variant {
                    name: name.to_owned(),
                    has_output_dir: variant.contains_key("output-dir")
                        && !self.overrides.contains_key("output-dir"),
                }),
                declared_variants: declared.keys().cloned().collect(),
                ..plan
            }));
        }
        Ok(plans)
    }

    /// The plan with `settings`. A package that was not named has none unless it may be a shader crate.
    fn plan(
        &mut self,
        package: &'a Package,
        is_named: bool,
        is_downloaded: bool,
        mut settings: Settings,
    ) -> Result<Option<Plan>> {
        let (context, workspace) = (self.context, self.workspace);
        let (name, dir) = (&package.name, dir_of(package));
        let is_required = is_named || settings.shader == Some(true);
        if !is_required && (settings.shader == Some(false) || !self.looks_like_a_shader(package)) {
            return Ok(None);
        }
        let library = shader_library(package).ok_or_else(|| {
            error(format!(
                "`{name}` has no library, so it is not a shader crate"
            ))
            .with_help("name the shader crate with `-p`, or build all of them with `--workspace`")
        })?;
        if self.is_many
            && let Some(given) = settings.given.get_mut("features")
        {
            // As with cargo, a feature need only exist in one of several packages.
            settings.features.retain(|it| has_feature(package, it));
            given.value = settings.features.into();
            settings = Settings::merge(&[&settings.given])?;
        }

        if let Some((platforms, host)) = self.host_of(package) {
            settings.imply_platforms(platforms, host);
        }

        let is_member = workspace.is_usable && workspace.graph.is_member(&package.id);
        let config_dir = if is_downloaded {
            &workspace.config_dir
        } else {
            dir
        };
        let shadow = if is_member {
            None
        } else {
            Some(self.shadow(package, &settings)?)
        };
        let shadow_graph = shadow
            .as_ref()
            .map(|shadow| shadow.resolve(context, config_dir))
            .transpose()?;
        let mut graph = shadow_graph.as_ref().unwrap_or(&workspace.graph);
        if is_member && graph.reach(package, &settings).is_incomplete {
            graph = workspace.with_all_features(context)?;
        }
        let root = graph.counterpart(package).ok_or_else(|| {
            let dir = dir.display();
            error(format!(
                "cargo resolved `{name}` to another package than `{dir}`"
            ))
        })?;
        let reach = graph.reach(root, &settings);
        let Some((spirv_std, route)) = find_spirv_std(graph, root, &reach, is_required)? else {
            return Ok(None);
        };

        let (local_packages, dependencies) = self.split(graph, &reach);
        let dependents = reach.for_target().map(|id| {
            let (package, dependent) = (graph.package(id), reach.route(id).into_iter().nth_back(1));
            let dependent = dependent.map(|id| graph.package(id).name.to_string());
            (format!("{}@{}", package.name, package.version), dependent)
        });
        let dependents = dependents.collect();
        if shadow.is_some() && context.options.locked {
            check_locked(&workspace.lockfile, &dependencies)?;
        }
        let mut manifests = vec![workspace.root.path.clone(), workspace.lockfile.clone()];
        manifests.extend(shadow.as_ref().map(Shadow::lockfile));
        manifests.extend(Config::load(context, config_dir).files);
        let mut scripts = Vec::new();
        for local in &local_packages {
            manifests.push(local.dir.join("Cargo.toml"));
            manifests.extend(local.root_manifest.clone());
            scripts.push(Input::Exists(local.dir.join("build.rs")));
        }
        manifests.sort();
        manifests.dedup();
        let read = manifests.iter().cloned().map(Input::File);
        let state = Snapshot::take_once(context, read.chain(scripts.clone()), &mut self.digests);
        self.inputs.extend(scripts);

        Ok(Some(Plan {
            package: plan::Package {
                id: root.id.repr.clone(),
                name: package.name.to_string(),
                version: package.version.clone(),
                lib_name: library.name.replace('-', "_"),
                dir: dir.to_owned(),
                source: package.source.as_ref().map(|source| source.repr.clone()),
                is_downloaded,
                rust_version: package.rust_version.clone(),
            },
            variant: None,
            declared_variants: Vec::new(),
            workspace_root: workspace.root.dir().to_owned(),
            lockfile: workspace.lockfile.clone(),
            config_dir: config_dir.to_owned(),
            target_dir: workspace.target_dir.clone(),
            shadow,
            rust_gpu: backend_source(&spirv_std, &settings)?,
            spirv_std,
            route,
            settings,
            local_packages,
            dependencies,
            dependents,
            manifests,
            manifests_digest: hash::key(&state),
            is_required,
            is_one_of_many: self.is_many,
        }))
    }

    /// The platforms that the shader's host implies, and its folder. Unless a build script asks, the
    /// hosts are the members whose build script names the shader, and the one that implies least counts.
    fn host_of(&mut self, shader: &Package) -> Option<(Vec<Platform>, &'a Path)> {
        let (request, graph) = (self.request, &self.workspace.graph);
        if let Some(platforms) = &request.host_platforms {
            return Some((platforms.clone(), &request.dir));
        }
        let folder = files::name(dir_of(shader));
        let is_name = |text: &str| shader.name == text || Path::new(text).ends_with(folder);
        let hosts = graph.members().filter_map(|member| {
            let script = member.targets.iter().find(|it| it.is_custom_build())?;
            (member.dependencies.iter())
                .find(|it| it.kind == DependencyKind::Build && it.name.starts_with("gpu-kiln"))?;
            self.inputs
                .push(Input::File(script.src_path.clone().into()));
            let text = fs_err::read_to_string(&script.src_path).ok()?;
            (member.id == shader.id || text.split('"').any(is_name)).then(|| {
                let dir = dir_of(member);
                let features = graph.features(&member.id).map(|it| ("feature", it));
                let mut platforms = Host::around(dir).platforms("", features);
                platforms.retain(|_| !text.contains("\"runs-on\""));
                (platforms, dir)
            })
        });
        hosts.min()
    }

    /// SPIR-V has no `std`, so the root of a shader's library must say `no_std` in some way.
    fn looks_like_a_shader(&mut self, package: &Package) -> bool {
        shader_library(package).is_some_and(|library| {
            let input = Input::SaysNoStd(library.src_path.clone().into());
            self.inputs.push(input);
            crate::fingerprint::says_no_std(library.src_path.as_std_path())
        })
    }

    fn shadow(&self, package: &Package, settings: &Settings) -> Result<Shadow> {
        let subject = Subject {
            name: &package.name,
            version: &package.version,
            dir: dir_of(package),
            source: package.source.as_ref().map(|source| source.repr.as_str()),
            features: requested_features(package, settings),
            default_features: settings.default_features,
        };
        let workspace = self.workspace;
        let template = Template {
            root: &workspace.root,
            lockfile: &workspace.lockfile,
            for_old_cargo: false,
        };
        Shadow::write(self.context, &workspace.target_dir, &subject, &template)
    }

    /// The reached packages: those at a path, and the others.
    fn split(&mut self, graph: &Graph, reach: &Reach<'_>) -> (Vec<LocalPackage>, Vec<Dependency>) {
        let (mut local, mut downloaded) = (Vec::new(), Vec::new());
        let with_macros = reach.with_macros();
        for package in reach.packages().into_iter().map(|id| graph.package(id)) {
            let dir = dir_of(package).to_owned();
            let name = package.name.to_string();
            match &package.source {
                None => local.push(LocalPackage {
                    name,
                    version: package.version.clone(),
                    root_manifest: self.root_of(&dir),
                    has_macros: with_macros.contains(&package.id),
                    dir,
                }),
                Some(source) => downloaded.push(Dependency {
                    id: package.id.repr.clone(),
                    locked: LockedPackage {
                        name,
                        version: package.version.to_string(),
                        source: text::redact(&source.repr),
                    },
                    dir,
                    reaches_local: graph
                        .any_route(package, |other| other.source.is_none())
                        .is_some(),
                }),
            }
        }
        (local, downloaded)
    }

    fn root_of(&mut self, dir: &Path) -> Option<PathBuf> {
        if is_downloaded(self.context, dir) {
            return None;
        }
        let mut is_root = |dir: &&Path| {
            let read = || {
                files::read_toml(&dir.join("Cargo.toml"))
                    .is_ok_and(|manifest| manifest.contains_key("workspace"))
            };
            *self.roots.entry(dir.to_path_buf()).or_insert_with(read)
        };
        dir.ancestors()
            .find(&mut is_root)
            .map(|root| root.join("Cargo.toml"))
    }
}

fn has_feature(package: &Package, feature: &str) -> bool {
    match feature.split_once('/') {
        Some((name, _)) => {
            name == package.name.as_str()
                || package.dependencies.iter().any(|dependency| {
                    dependency.rename.as_ref().unwrap_or(&dependency.name) == name
                })
        }
        None => package.features.contains_key(feature),
    }
}

/// Cargo prunes a shadow's lockfile, so `--locked` cannot be left to it.
fn check_locked(lockfile: &Path, dependencies: &[Dependency]) -> Result<()> {
    let locked = crate::cargo::lockfile::packages(lockfile);
    for LockedPackage { name, version, .. } in dependencies.iter().map(|it| &it.locked) {
        if !(locked.iter()).any(|it| it.name == *name && it.version == *version) {
            return Err(error(format!(
                "`{}` does not lock `{name} v{version}`, and `--locked` was given",
                lockfile.display()
            )));
        }
    }
    Ok(())
}
