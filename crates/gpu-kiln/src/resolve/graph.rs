//! Which packages one shader crate's SPIR-V build reaches.
//!
//! `cargo metadata` unifies features over the whole workspace and cannot filter for SPIR-V, so
//! this follows features and `cfg`s itself, and takes only the versions from cargo.

use crate::config::settings::Settings;
use crate::util::files;
use cargo_metadata::cargo_platform::{Cfg, Platform};
use cargo_metadata::{Dependency, DependencyKind, Metadata, Node, Package, PackageId, Target};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::Path;

/// The proc macros of nearly every shader. They are known to read no files.
const PURE_MACROS: [&str; 3] = [
    "spirv-std-macros",
    "bytemuck_derive",
    "gpu-kiln-test-macros",
];

/// A resolved workspace.
pub(super) struct Graph {
    pub metadata: Metadata,
    packages: HashMap<PackageId, usize>,
    nodes: HashMap<PackageId, Node>,
    members: HashSet<PackageId>,
}

/// A package, and whether it is built for the host as part of a build script or proc macro.
type Unit<'a> = (&'a PackageId, bool);

/// What a walk from one package found.
#[derive(Default)]
pub(super) struct Reach<'a> {
    /// Each unit, with the one that first led to it.
    parents: BTreeMap<Unit<'a>, Option<Unit<'a>>>,
    /// The proc macros that may read files.
    macros: Vec<Unit<'a>>,
    /// The libraries that each unit could pass a macro on to.
    dependents: BTreeMap<Unit<'a>, Vec<Unit<'a>>>,
    /// Whether an enabled optional dependency is missing, because cargo had it switched off.
    pub is_incomplete: bool,
}

impl Graph {
    pub(super) fn new(mut metadata: Metadata) -> Self {
        let ids = metadata.packages.iter().map(|package| package.id.clone());
        let nodes = metadata.resolve.take().into_iter().flat_map(|it| it.nodes);
        Self {
            packages: ids.zip(0..).collect(),
            nodes: nodes.map(|node| (node.id.clone(), node)).collect(),
            members: metadata.workspace_members.iter().cloned().collect(),
            metadata,
        }
    }

    pub(super) fn package(&self, id: &PackageId) -> &Package {
        &self.metadata.packages[self.packages[id]]
    }

    /// The package in this graph that has the manifest of `package`, which is from any graph.
    pub(super) fn counterpart(&self, package: &Package) -> Option<&Package> {
        let all = &self.metadata.packages;
        let same_id = self.packages.get(&package.id).map(|&index| &all[index]);
        let mut candidates = same_id.into_iter().chain(all);
        candidates.find(|other| other.manifest_path == package.manifest_path)
    }

    pub(super) fn is_member(&self, id: &PackageId) -> bool {
        self.members.contains(id)
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &Package> {
        self.metadata
            .workspace_members
            .iter()
            .map(|id| self.package(id))
    }

    /// The features that a build of the whole workspace gives the package.
    pub(super) fn features(&self, id: &PackageId) -> impl Iterator<Item = &str> {
        let all = self.nodes.get(id).into_iter().flat_map(|it| &it.features);
        all.map(|feature| feature.as_str())
    }

    /// Walks from `root`, with the features and target of `settings`.
    pub(super) fn reach<'a>(&'a self, root: &'a Package, settings: &Settings) -> Reach<'a> {
        // Some compilers set `cfg(target_feature)` for SPIR-V and some do not, so both count.
        let cfgs = [settings.target_features(), Vec::new()].map(|set| target_cfgs(settings, &set));
        let is_for_target = |platform: &Platform| {
            (cfgs.iter()).any(|cfgs| platform.matches(settings.target.triple(), cfgs))
        };
        let mut reach = Reach::default();
        let mut enabled: BTreeMap<Unit<'a>, BTreeSet<String>> = BTreeMap::new();
        let mut requested = requested_features(root, settings);
        requested.extend(settings.default_features.then(|| "default".to_owned()));
        let mut queue = VecDeque::from([((&root.id, false), requested, None)]);
        while let Some((unit @ (id, is_host), requested, parent)) = queue.pop_front() {
            let package = self.package(id);
            let is_new = !reach.parents.contains_key(&unit);
            reach.parents.entry(unit).or_insert(parent);
            let features = enabled.entry(unit).or_default();
            if !enable(package, features, requested) && !is_new {
                continue;
            }
            for dependency in &package.dependencies {
                let name = dependency.rename.as_ref().unwrap_or(&dependency.name);
                let for_host = is_host || dependency.kind == DependencyKind::Build;
                // Every host is taken to match, so that the result is the same on all of them.
                let applies = for_host || dependency.target.as_ref().is_none_or(is_for_target);
                let is_on = !dependency.optional || features.contains(&format!("dep:{name}"));
                if dependency.kind == DependencyKind::Development || !applies || !is_on {
                    continue;
                }
                let Some(target) = self.resolved(id, dependency) else {
                    reach.is_incomplete |= dependency.optional;
                    continue;
                };
                let forwarded = features.iter().filter_map(|feature| {
                    let (dependency, feature) = feature.split_once('/')?;
                    (dependency.trim_end_matches('?') == name).then(|| feature.to_owned())
                });
                let mut requested = dependency.features.clone();
                requested.extend(forwarded);
                if dependency.uses_default_features {
                    requested.push("default".to_owned());
                }
                let is_macro = target.targets.iter().any(Target::is_proc_macro);
                let next = (&target.id, for_host || is_macro);
                if dependency.kind == DependencyKind::Normal
                    && !PURE_MACROS.contains(&target.name.as_str())
                {
                    reach.dependents.entry(next).or_default().push(unit);
                    reach.macros.extend(is_macro.then_some(next));
                }
                queue.push_back((next, requested, Some(unit)));
            }
        }
        reach
    }

    /// The package that cargo chose for a declared dependency.
    fn resolved(&self, from: &PackageId, dependency: &Dependency) -> Option<&Package> {
        self.nodes.get(from)?.deps.iter().find_map(|edge| {
            let package = self.package(&edge.pkg);
            if package.name.as_str() != dependency.name {
                return None;
            }
            let name = match &dependency.rename {
                Some(rename) => rename,
                None => &library(package)?.name,
            };
            let is_declared_so = (edge.dep_kinds.iter())
                .any(|kind| kind.kind == dependency.kind && kind.target == dependency.target);
            (is_declared_so && edge.name == name.replace('-', "_")).then_some(package)
        })
    }

    /// The shortest chain of dependencies of any kind from `root` to a package that is `wanted`.
    pub(super) fn any_route<'a>(
        &'a self,
        root: &'a Package,
        wanted: impl Fn(&Package) -> bool,
    ) -> Option<Vec<&'a Package>> {
        let mut seen = BTreeSet::from([&root.id]);
        let mut routes = VecDeque::from([vec![root]]);
        while let Some(route) = routes.pop_front() {
            for edge in &self.nodes.get(&route.last()?.id)?.deps {
                let next = self.package(&edge.pkg);
                if seen.insert(&next.id) {
                    let longer = [route.as_slice(), &[next]].concat();
                    if wanted(next) {
                        return Some(longer);
                    }
                    routes.push_back(longer);
                }
            }
        }
        None
    }
}

impl<'a> Reach<'a> {
    /// Every package reached.
    pub(super) fn packages(&self) -> BTreeSet<&'a PackageId> {
        self.parents.keys().map(|(id, _)| *id).collect()
    }

    /// The proc macros that may read files, and the packages that could call one.
    pub(super) fn with_macros(&self) -> BTreeSet<&'a PackageId> {
        let (mut found, mut queue) = (BTreeSet::new(), self.macros.clone());
        while let Some(unit) = queue.pop() {
            if found.insert(unit) {
                queue.extend(self.dependents.get(&unit).into_iter().flatten());
            }
        }
        found.into_iter().map(|(id, _)| id).collect()
    }

    /// The packages that are compiled to SPIR-V.
    pub(super) fn for_target(&self) -> impl Iterator<Item = &'a PackageId> {
        self.parents
            .keys()
            .filter(|(_, is_host)| !is_host)
            .map(|(id, _)| *id)
    }

    /// The chain of packages from the root to one of [`for_target`](Self::for_target).
    pub(super) fn route(&self, id: &'a PackageId) -> Vec<&'a PackageId> {
        let mut route: Vec<_> =
            std::iter::successors(Some((id, false)), |unit| *self.parents.get(unit)?)
                .map(|(id, _)| id)
                .collect();
        route.reverse();
        route
    }
}

/// The folder of the package's manifest.
pub(crate) fn dir_of(package: &Package) -> &Path {
    files::parent(package.manifest_path.as_std_path())
}

/// The package's library, unless it is a proc macro.
pub(super) fn shader_library(package: &Package) -> Option<&Target> {
    library(package).filter(|library| !library.is_proc_macro())
}

fn library(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|target| {
        target.is_lib()
            || target.is_rlib()
            || target.is_dylib()
            || target.is_cdylib()
            || target.is_staticlib()
            || target.is_proc_macro()
    })
}

/// The features of `root` that the settings name, apart from its default ones.
pub(super) fn requested_features(root: &Package, settings: &Settings) -> Vec<String> {
    let own = format!("{}/", root.name);
    let mut features: Vec<String> = settings
        .features
        .iter()
        .map(|feature| feature.trim_start_matches(&own).to_owned())
        .collect();
    if settings.all_features {
        features.extend(root.features.keys().cloned());
    }
    features
}

/// Adds `requested` and all that they imply to `features`, and returns whether any was new.
fn enable(package: &Package, features: &mut BTreeSet<String>, mut requested: Vec<String>) -> bool {
    let before = features.len();
    while let Some(feature) = requested.pop() {
        if features.contains(&feature) {
            continue;
        }
        match feature.split_once('/') {
            Some((name, _)) if !name.ends_with('?') => {
                requested.extend([format!("dep:{name}"), name.to_owned()])
            }
            _ => requested.extend(package.features.get(&feature).cloned().unwrap_or_default()),
        }
        features.insert(feature);
    }
    features.len() > before
}

fn target_cfgs(settings: &Settings, features: &[String]) -> Vec<Cfg> {
    let triple = settings.target.triple();
    let fixed = [
        ("target_arch", "spirv"),
        ("target_env", triple.trim_start_matches("spirv-unknown-")),
        ("target_os", "none"),
        ("target_vendor", "unknown"),
        ("target_endian", "little"),
        ("target_pointer_width", "32"),
        ("panic", "abort"),
    ];
    let features = features
        .iter()
        .map(|name| ("target_feature", name.as_str()));
    let pairs = fixed
        .into_iter()
        .chain((settings.targets_wgsl()).then_some(("target_env", "naga-wgsl")))
        .chain(features)
        .map(|(key, value)| format!("{key} = \"{value}\""));
    let flags = settings.rustflags.join(" ").replace("--cfg=", "--cfg ");
    let custom = flags
        .split("--cfg ")
        .skip(1)
        .filter_map(|rest| rest.split(' ').next().map(str::to_owned));
    pairs
        .chain(custom)
        .filter_map(|cfg| cfg.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests;
