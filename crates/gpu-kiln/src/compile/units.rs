//! Sorts the units of a cargo build by package, and finds the records of what each read.

use super::Compiler;
use super::shared_units::{STD, owner_name, unit_hash};
use crate::cargo::messages::Report;
use crate::cargo::{self, Environment};
use crate::fingerprint::dep_info::DepInfo;
use crate::fingerprint::reads::PackageReads;
use crate::fingerprint::{Input, InputSet, LockedPackage};
use crate::resolve::Dependency;
use crate::util::files;
use cargo_metadata::{Artifact, BuildScript, PackageId};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What a cargo build read and made.
#[derive(Default)]
pub(crate) struct Units {
    /// Each package's input set, by its name. `core` and its dependencies have none.
    pub inputs: BTreeMap<String, InputSet>,
    pub packages: BTreeSet<LockedPackage>,
    /// The files that cargo made, which the shader crate is linked from.
    pub artifacts: Vec<PathBuf>,
    /// The SPIR-V libraries that may hold entry points.
    pub libraries: Vec<PathBuf>,
    /// The units that any project could use: their owner in the shared cache, and one of their files.
    pub shareable: Vec<(String, PathBuf)>,
    /// The variables that the shader crate's build script set for it.
    pub script_variables: Vec<(String, String)>,
    /// The SPIR-V libraries at a path, in the order built.
    pub path_units: Vec<PathUnit>,
    /// What all other units and the build scripts read.
    pub other_inputs: InputSet,
    /// Whether another SPIR-V unit may depend on one of those.
    pub others_use_path_units: bool,
}

/// A SPIR-V library of a package at a path.
pub(crate) struct PathUnit {
    pub name: String,
    pub package_dir: PathBuf,
    pub root_file: PathBuf,
    pub rlib: PathBuf,
    pub inputs: InputSet,
    /// The variables that its build script set for it.
    pub script_variables: Vec<(String, String)>,
}

/// The package that a unit belongs to.
struct Owner<'a> {
    name: String,
    dir: PathBuf,
    kind: Kind<'a>,
    is_shader: bool,
}

enum Kind<'a> {
    Std,
    /// The plan may not know of it.
    Downloaded(Option<&'a Dependency>),
    Local,
}

impl Units {
    /// Reads cargo's `report`. If `is_recorded`, the shader crate's call was only recorded.
    pub(super) fn of(compiler: &Compiler, report: &Report, is_recorded: bool) -> Self {
        let spirv_dir = compiler
            .cargo_dir()
            .join(compiler.plan.settings.target.triple());
        let (ignored, source_root) = (compiler.ignored(), compiler.source_root());
        let mut owners: BTreeMap<&PackageId, Owner<'_>> = BTreeMap::new();
        for artifact in &report.artifacts {
            owners
                .entry(&artifact.package_id)
                .or_insert_with(|| Owner::of(compiler, artifact));
        }
        let reads = |id: &PackageId| {
            let owner = &owners[id];
            let is_local = matches!(owner.kind, Kind::Local);
            let rustc_dir = if is_local { &source_root } else { &owner.dir };
            PackageReads {
                name: &owner.name,
                dir: &owner.dir,
                is_local,
                rustc_dir,
                ignored: &ignored,
            }
        };
        let script_variables = |id: &PackageId| -> Vec<(String, String)> {
            let own = report
                .scripts
                .iter()
                .filter(|script| script.package_id == *id);
            own.flat_map(|script| script.env.clone()).collect()
        };

        let mut units = Self::default();
        for artifact in &report.artifacts {
            let (id, owner) = (&artifact.package_id, &owners[&artifact.package_id]);
            let paths: Vec<PathBuf> = artifact.filenames.iter().cloned().map(Into::into).collect();
            let is_for_spirv = paths.iter().any(|path| path.starts_with(&spirv_dir));
            // Where its call was only recorded, cargo finds no file to report.
            if owner.is_shader && (is_for_spirv || paths.is_empty()) {
                units.script_variables = script_variables(id);
                if is_recorded {
                    continue;
                }
            }
            let inputs = units.add(compiler, owner, paths.first(), || {
                // Rustdoc leaves no dep-info.
                if paths
                    .iter()
                    .all(|path| files::name(path).ends_with(".html"))
                {
                    return reads(id).of_script(Some(b""), |_| false);
                }
                let (from_script, for_macros) = match artifact.target.is_custom_build() {
                    true => Default::default(),
                    false => (script_variables(id), compiler.plan.macro_input(&owner.dir)),
                };
                let dep_info = paths
                    .iter()
                    .find_map(|path| dep_info(path, &artifact.target.name));
                let mut inputs = reads(id).of_rustc(dep_info, |name| {
                    Environment::controls(name) || from_script.iter().any(|(set, _)| set == name)
                });
                inputs.extend(for_macros);
                inputs
            });
            let is_library = is_for_spirv && !matches!(owner.kind, Kind::Std);
            let rlib = (paths.iter()).find(|it| is_library && files::name(it).ends_with(".rlib"));
            units.libraries.extend(rlib.cloned());
            match (rlib, &owner.kind) {
                (Some(rlib), Kind::Local) => units.path_units.push(PathUnit {
                    name: owner.name.clone(),
                    package_dir: owner.dir.clone(),
                    root_file: artifact.target.src_path.clone().into(),
                    rlib: rlib.clone(),
                    script_variables: script_variables(id),
                    inputs,
                }),
                (_, kind) => {
                    units.other_inputs.extend(inputs);
                    let is_apart = matches!(kind, Kind::Downloaded(Some(it)) if !it.reaches_local);
                    units.others_use_path_units |= is_library && !is_apart;
                }
            }
            units.artifacts.extend(paths);
        }
        for script in &report.scripts {
            if let Some(owner) = owners.get(&script.package_id) {
                let (id, out_dir) = (&script.package_id, script.out_dir.clone().into());
                let inputs = units.add(compiler, owner, Some(&out_dir), || {
                    reads(id).of_script(script_stdout(script).as_deref(), Environment::controls)
                });
                units.other_inputs.extend(inputs);
            }
        }

        // A downloaded package that reads this project's files is not the same in another project,
        // and neither is any that depends on it.
        let reads_files = |owner: &Owner<'_>| {
            let mut inputs = units.inputs.get(&owner.name).into_iter().flatten();
            matches!(owner.kind, Kind::Downloaded(_))
                && inputs.any(|input| !matches!(input, Input::Variable(_)))
        };
        if owners.values().any(reads_files) {
            units.shareable.retain(|(owner, _)| owner == STD);
        }
        units
    }

    /// Adds a unit, of which `file` is any output, and returns its inputs.
    fn add(
        &mut self,
        compiler: &Compiler,
        owner: &Owner<'_>,
        file: Option<&PathBuf>,
        inputs: impl FnOnce() -> InputSet,
    ) -> InputSet {
        let shared_as = match owner.kind {
            Kind::Std => Some(STD.to_owned()),
            Kind::Downloaded(Some(dependency)) => {
                self.packages.insert(dependency.locked.clone());
                owner_name(compiler, dependency)
            }
            Kind::Downloaded(None) | Kind::Local => None,
        };
        self.shareable.extend(shared_as.zip(file.cloned()));
        if matches!(owner.kind, Kind::Std) {
            return InputSet::new();
        }
        let inputs = inputs();
        (self.inputs.entry(owner.name.clone()).or_default()).extend(inputs.iter().cloned());
        inputs
    }
}

impl<'a> Owner<'a> {
    fn of(compiler: &'a Compiler, artifact: &Artifact) -> Self {
        let (plan, id) = (&compiler.plan, &artifact.package_id.repr);
        let dir = files::parent(artifact.manifest_path.as_std_path());
        let downloaded = plan
            .dependencies
            .iter()
            .find(|package| package.id == *id || package.dir == dir);
        let local = plan
            .local_packages
            .iter()
            .find(|package| package.dir == dir);
        let (name, kind) = match (downloaded, local) {
            (Some(package), _) => (package.locked.name.clone(), Kind::Downloaded(Some(package))),
            (None, Some(package)) => (package.name.clone(), Kind::Local),
            (None, None) => Self::unplanned(compiler, id, dir),
        };
        let is_shader = dir == plan.package.dir || *id == plan.package.id;
        Self {
            name,
            dir: dir.to_owned(),
            kind,
            is_shader,
        }
    }

    /// The name and kind of a package that the plan lacks, as it does `core` and its dependencies.
    fn unplanned(compiler: &Compiler, id: &str, dir: &Path) -> (String, Kind<'a>) {
        let library = compiler.toolchain.library_dir();
        if files::real(dir).starts_with(files::real(&library)) {
            return (String::new(), Kind::Std);
        }
        let package = cargo::read_table(dir, "package");
        let name = package.get("name").and_then(toml::Value::as_str);
        let name = name.unwrap_or_default();
        let for_core = cargo::lockfile::packages(&library.join("Cargo.lock"));
        let kind = if id.contains("path+") {
            Kind::Local
        } else if for_core.is_empty() || for_core.iter().any(|package| package.name == name) {
            // Older toolchains keep that lockfile elsewhere.
            Kind::Std
        } else {
            Kind::Downloaded(None)
        };
        (name.to_owned(), kind)
    }
}

/// The dep-info of the rustc call that made `artifact`. rustc writes it beside its outputs, in every
/// layout of cargo's. But cargo reports a dylib by a copy in a folder above.
fn dep_info(artifact: &Path, target: &str) -> Option<DepInfo> {
    let name = target.replace('-', "_");
    let beside = |output: &Path| {
        let hashed = unit_hash(output).map(|hash| format!("{name}-{hash}.d"));
        (hashed.into_iter().chain([format!("{name}.d")]))
            .filter_map(|name| std::fs::read_to_string(output.with_file_name(name)).ok())
            .map(|text| DepInfo::parse(&text))
            // Cargo writes a `.d` file of its own beside the copy, without a rule for each file.
            .find(|dep_info| !dep_info.files.is_empty())
    };
    beside(artifact).or_else(|| {
        let state = files::size_and_time(artifact)?;
        let mut originals = files::walk(files::parent(artifact), &|_| true)
            .into_iter()
            .filter(|path| {
                files::name(path).contains(&name)
                    && files::size_and_time(path).as_ref() == Some(&state)
            });
        originals.find_map(|path| beside(&path))
    })
}

/// What a build script printed, from cargo's old or new layout.
fn script_stdout(script: &BuildScript) -> Option<Vec<u8>> {
    let unit = files::parent(script.out_dir.as_std_path());
    ["output", "run/stdout"]
        .iter()
        .find_map(|name| std::fs::read(unit.join(name)).ok())
}

#[cfg(test)]
mod tests {
    use crate::util::files;

    #[test]
    fn dep_info_is_found_in_both_layouts() {
        const HASH: &str = "0123456789abcdef";
        // The target, the file that cargo reports, the one that it is a copy of, and the dep-info.
        for (target, reported, original, dep_info) in [
            ("a-b", "deps/liba_b-HASH.rlib", None, "deps/a_b-HASH.d"),
            (
                "a",
                "build/a/HASH/out/liba-HASH.rlib",
                None,
                "build/a/HASH/out/a-HASH.d",
            ),
            (
                "build-script-build",
                "build/a-HASH/build-script-build",
                None,
                "build/a-HASH/build_script_build-HASH.d",
            ),
            (
                "build-script-build",
                "build/a/HASH/out/build_script_build",
                None,
                "build/a/HASH/out/build_script_build.d",
            ),
            ("a", "liba.rlib", Some("deps/liba.rlib"), "deps/a.d"),
            (
                "a",
                "liba.rlib",
                Some("build/a/HASH/out/liba.rlib"),
                "build/a/HASH/out/a.d",
            ),
        ] {
            let dir = tempfile::tempdir().unwrap();
            let write = |name: &str, text: &str| {
                let path = dir.path().join(name.replace("HASH", HASH));
                files::write_atomic(&path, text.as_bytes()).unwrap();
                path
            };
            let artifact = write(reported, "code");
            write("a.d", "liba.rlib: wrong.rs\n");
            write("build/a/fedcba9876543210/out/liba.rlib", "other code");
            write("build/a/fedcba9876543210/out/a.d", "wrong.rs:\n");
            if let Some(original) = original {
                let copy = files::Staged::copy(&artifact, &write(original, ""));
                copy.unwrap().commit().unwrap();
            }
            assert_eq!(super::dep_info(&artifact, target), None, "{reported}");
            write(dep_info, "right.rs:\n");
            let found = super::dep_info(&artifact, target).unwrap();
            assert_eq!(
                found.files,
                [std::path::Path::new("right.rs")],
                "{reported}"
            );
        }
    }
}
