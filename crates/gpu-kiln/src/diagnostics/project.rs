//! What the rules know about a build, apart from its errors.

use super::render::Style;
use super::source::{Item, SourceFile};
use cargo_metadata::diagnostic::DiagnosticSpan;
use cargo_metadata::semver::Version;
use gpu_kiln_interface::EntryPoint;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The facts about one failed compile.
#[derive(Default)]
pub(crate) struct Project {
    /// The name of the package that failed.
    pub package: String,
    /// The root of its library.
    pub crate_root: String,
    /// The folder that relative file names start from.
    pub root: PathBuf,
    /// The packages that are compiled to SPIR-V, the shader's own among them.
    pub packages: Vec<Package>,
    /// The user's sources and manifests. A location in any other file is in a library.
    pub files: Vec<SourceFile>,
    /// The shader's manifest, as it is shown.
    pub shader_manifest: String,
    pub capabilities: ListSetting,
    pub extensions: ListSetting,
    /// The modules that the validator refused, by their path.
    pub modules: BTreeMap<String, Vec<u8>>,
    /// The entry points as they were declared, if the validator refused a module.
    pub entry_points: Vec<EntryPoint>,
    /// What the compiler printed that is no diagnostic, and the file that has it after a crash.
    pub output: String,
    pub saved_output: Option<PathBuf>,
    pub style: Style,
}

/// A package in the shader's dependency graph.
pub(crate) struct Package {
    pub name: String,
    pub version: Version,
    /// The name of its manifest in [`Project::files`], if it is the user's.
    pub manifest: Option<String>,
    /// The name of a package that depends on it, on the shortest route from the shader.
    pub dependent: Option<String>,
    /// The features that it declares. Only those of the package that failed are needed.
    pub features: Vec<String>,
}

/// A setting that is a list of names.
#[derive(Default)]
pub(crate) struct ListSetting {
    pub values: Vec<String>,
    /// Where it was given: `flag`, or a file and line.
    pub origin: Option<String>,
}

impl Project {
    pub(super) fn file(&self, name: &str) -> Option<&SourceFile> {
        (self.files.iter()).find(|file| self.root.join(&file.name) == self.root.join(name))
    }

    pub(super) fn is_own(&self, span: &DiagnosticSpan) -> bool {
        self.file(&span.file_name).is_some()
    }

    /// The first package of this name.
    pub(super) fn find_package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// Where a new build setting goes, as the end of a sentence.
    pub(super) fn settings_table(&self) -> String {
        format!(
            "under `[package.metadata.rust-gpu.build]` in {}",
            self.shader_manifest
        )
    }

    /// The versions of the packages of this name.
    pub(super) fn versions(&self, name: &str) -> Vec<&Version> {
        let named = self.packages.iter().filter(|package| package.name == name);
        named.map(|package| &package.version).collect()
    }

    /// The packages from the shader to `name`.
    pub(super) fn route(&self, name: &str) -> Vec<&Package> {
        let dependent = |package: &&Package| self.find_package(package.dependent.as_ref()?);
        let mut route: Vec<&Package> = std::iter::successors(self.find_package(name), dependent)
            .take(self.packages.len())
            .collect();
        route.reverse();
        route
    }

    /// The item that `path` most likely names, as in `shader::blur::Kernel<4>`.
    pub(super) fn item(&self, keyword: &str, path: &str) -> Option<Item<'_>> {
        let segments = segments(path);
        let (name, modules) = segments.split_last()?;
        let files = (self.files.iter()).filter(|file| file.text.contains(name));
        let named = files
            .flat_map(SourceFile::items)
            .filter(|item| item.keyword == keyword && item.name.text == *name);
        let is_named = |it: &&Package| modules.first() == Some(&it.name.replace('-', "_"));
        let package = self.packages.iter().find(is_named);
        let dir = package.and_then(|it| Path::new(it.manifest.as_ref()?).parent());
        named.min_by_key(|item| {
            let is_elsewhere = dir.is_some_and(|dir| !Path::new(&item.file.name).starts_with(dir));
            let own = item.module_path();
            let matching = own.iter().filter(|own| modules.iter().any(|m| m == *own));
            (
                is_elsewhere,
                own.len() as isize - 2 * matching.count() as isize,
            )
        })
    }
}

/// The segments of a path, without generic arguments, `<Self>` types and closures.
pub(super) fn segments(path: &str) -> Vec<String> {
    let mut depth = 0;
    let outside: String = (path.replace("->", "").chars())
        .filter(|c| {
            depth += i32::from(*c == '<') - i32::from(*c == '>');
            depth == 0 && *c != '>'
        })
        .collect();
    let names = outside.split("::").map(str::trim);
    names
        .filter(|name| !name.is_empty() && !name.starts_with('{'))
        .map(str::to_owned)
        .collect()
}
