//! Sorts what a cargo build made by where it came from, and finds what each part read.

use super::Compiler;
use super::dep_info::DepInfo;
use crate::cargo::Environment;
use crate::cargo::messages::Report;
use crate::snapshot::Input;
use crate::{LockedPackage, files};
use cargo_metadata::{Artifact, BuildScript, PackageId};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What a cargo build read and made.
#[derive(Default)]
pub(super) struct Units {
    /// What each path package read, by name. The last crate is not among them.
    pub sources: BTreeMap<String, BTreeSet<Input>>,
    pub variables: BTreeSet<String>,
    pub packages: BTreeSet<LockedPackage>,
    /// The files that cargo made, which the last crate is linked from.
    pub artifacts: Vec<PathBuf>,
    /// The SPIR-V libraries that may hold entry points.
    pub libraries: Vec<PathBuf>,
    /// The units that any project could use: their owner in the pool, and one of their files.
    pub shareable: Vec<(String, PathBuf)>,
    /// The description that the backend wrote of the last crate's modules.
    pub result: Option<PathBuf>,
}

/// The pool's owner of `core` and its dependencies.
pub(super) const STD: &str = "std";

enum Owner<'a> {
    Std,
    Downloaded(&'a crate::resolve::Dependency),
    Local(String, PathBuf),
}

impl Units {
    pub(super) fn of(compiler: &Compiler, report: &Report) -> Self {
        let mut units = Self::default();
        let mut owners: BTreeMap<&PackageId, Owner<'_>> = BTreeMap::new();
        let target_dir = compiler.cargo_dir().join(&compiler.plan.settings.target);
        for artifact in &report.artifacts {
            let owner = owners
                .entry(&artifact.package_id)
                .or_insert_with(|| owner_of(compiler, artifact));
            let paths: Vec<PathBuf> = artifact.filenames.iter().cloned().map(Into::into).collect();
            let is_for_spirv = paths.iter().any(|path| path.starts_with(&target_dir));
            let is_shader = files::parent(artifact.manifest_path.as_std_path())
                == compiler.plan.package.dir
                || artifact.package_id.repr == compiler.plan.package.id;
            let result = paths
                .iter()
                .find(|path| files::name(path).ends_with(".spv.json"));
            // Where its call was only recorded, cargo finds no file to report.
            if is_shader && (result.is_some() || !paths.iter().any(|path| path.exists())) {
                units.result = result.cloned();
                continue;
            }
            let read = paths
                .first()
                .and_then(|path| dep_info(path, &artifact.target.name));
            units.add(
                compiler,
                owner,
                read.map(|info| {
                    (
                        info.files
                            .into_iter()
                            .map(|file| compiler.source_root().join(file))
                            .collect(),
                        info.variables,
                    )
                }),
                paths.first(),
            );
            if is_for_spirv && !matches!(owner, Owner::Std) {
                units.libraries.extend(
                    paths
                        .iter()
                        .filter(|path| files::name(path).ends_with(".rlib"))
                        .cloned(),
                );
            }
            units.artifacts.extend(paths);
        }
        for script in &report.scripts {
            if let Some(owner) = owners.get(&script.package_id) {
                units.add(
                    compiler,
                    owner,
                    script_inputs(script, owner),
                    Some(&script.out_dir.clone().into()),
                );
            }
        }
        let set_by_scripts: BTreeSet<&String> = report
            .scripts
            .iter()
            .flat_map(|script| &script.env)
            .map(|(name, _)| name)
            .collect();
        units
            .variables
            .retain(|name| !Environment::controls(name) && !set_by_scripts.contains(name));
        units
    }

    /// `read` is the files and variables that a unit read. Without it, its whole package counts.
    fn add(
        &mut self,
        compiler: &Compiler,
        owner: &Owner<'_>,
        read: Option<(Vec<PathBuf>, Vec<String>)>,
        file: Option<&PathBuf>,
    ) {
        let (paths, variables) = read.unzip();
        match owner {
            Owner::Std => self
                .shareable
                .extend(file.map(|file| (STD.to_owned(), file.clone()))),
            Owner::Downloaded(dependency) => {
                self.packages.insert(dependency.locked.clone());
                self.shareable.extend(
                    file.zip(super::pool::owner_name(compiler, dependency))
                        .map(|(file, owner)| (owner, file.clone())),
                );
            }
            Owner::Local(name, dir) => {
                let paths = paths.unwrap_or_else(|| vec![dir.clone()]);
                self.sources.entry(name.clone()).or_default().extend(
                    paths
                        .into_iter()
                        .filter_map(|path| classify(compiler, &path)),
                );
            }
        }
        if !matches!(owner, Owner::Std) {
            self.variables.extend(variables.into_iter().flatten());
        }
    }
}

fn classify(compiler: &Compiler, path: &Path) -> Option<Input> {
    let tools = [
        compiler.toolchain.sysroot.clone(),
        compiler.backend.library.clone(),
    ];
    source_input(path, &compiler.cargo_dir(), &tools)
}

/// The input for a path that was read, unless it is a tool's or was generated in `cargo_dir`.
/// Those follow from other inputs.
pub(super) fn source_input(path: &Path, cargo_dir: &Path, tools: &[PathBuf]) -> Option<Input> {
    let path = files::absolute(cargo_dir, path);
    let is_library = path.extension().is_some_and(|extension| {
        ["rlib", "rmeta", std::env::consts::DLL_EXTENSION]
            .iter()
            .any(|known| extension == *known)
    });
    let is_under =
        |dir: &Path| path.starts_with(dir) || (is_library && path.starts_with(files::real(dir)));
    // A sysroot such as `/usr` may hold the user's sources too.
    let is_tool = is_library && tools.iter().any(|tool| is_under(tool));
    (!is_tool && !is_under(cargo_dir)).then(|| Input::at(path))
}

fn owner_of<'a>(compiler: &'a Compiler, artifact: &Artifact) -> Owner<'a> {
    let (plan, id) = (&compiler.plan, &artifact.package_id.repr);
    let dir = files::parent(artifact.manifest_path.as_std_path());
    let is_meant =
        |dependency: &&crate::resolve::Dependency| dependency.id == *id || dependency.dir == dir;
    if let Some(dependency) = plan.dependencies.iter().find(is_meant) {
        return Owner::Downloaded(dependency);
    }
    if let Some(package) = plan
        .local_packages
        .iter()
        .find(|package| package.dir == dir)
    {
        return Owner::Local(package.name.clone(), package.dir.clone());
    }
    let in_library = files::real(dir).starts_with(files::real(&compiler.toolchain.library_dir()));
    if in_library || !id.contains("path+") {
        Owner::Std
    } else {
        Owner::Local(String::new(), dir.to_owned())
    }
}

/// The dep-info of the unit that made `artifact`.
fn dep_info(artifact: &Path, target: &str) -> Option<DepInfo> {
    let suffix = super::pool::unit_hash(artifact)
        .map(|hash| format!("-{hash}"))
        .unwrap_or_default();
    let name = format!("{}{suffix}.d", target.replace('-', "_"));
    // A dylib is reported by its copy one folder up.
    let dir = files::parent(artifact);
    let text = [dir.join("deps").join(&name), dir.join(&name)]
        .iter()
        .find_map(|path| std::fs::read_to_string(path).ok())?;
    Some(DepInfo::parse(&text))
}

/// What a build script declared that it reads. If nothing, cargo takes its whole package.
fn script_inputs(script: &BuildScript, owner: &Owner<'_>) -> Option<(Vec<PathBuf>, Vec<String>)> {
    let unit = files::parent(script.out_dir.as_std_path());
    let output = ["output", "run/stdout"]
        .iter()
        .find_map(|name| std::fs::read(unit.join(name)).ok())?;
    let output = String::from_utf8_lossy(&output);
    let declared = |key: &'static str| {
        output.lines().filter_map(move |line| {
            line.trim()
                .strip_prefix("cargo:")?
                .trim_start_matches(':')
                .strip_prefix(key)
        })
    };
    let base = match owner {
        Owner::Local(_, dir) => dir,
        _ => Path::new(""),
    };
    let paths: Vec<PathBuf> = declared("rerun-if-changed=")
        .map(|path| base.join(path))
        .collect();
    let variables: Vec<String> = declared("rerun-if-env-changed=")
        .map(str::to_owned)
        .collect();
    (!paths.is_empty() || !variables.is_empty()).then_some((paths, variables))
}
