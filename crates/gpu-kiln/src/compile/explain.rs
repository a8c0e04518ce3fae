//! Reads the files that [`diagnostics`] needs to explain a compile.

use crate::diagnostics::{self, ListSetting, Notice, Package, Project, SourceFile, Style};
use crate::fingerprint::Input;
use crate::resolve::Plan;
use crate::shim::Call;
use crate::util::{Context, files};
use cargo_metadata::diagnostic::Diagnostic;
use gpu_kiln_interface::{EntryPoint, Interface};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Rewrites the diagnostics of one plan's compiles.
pub(crate) struct Explainer<'a> {
    context: &'a Context,
    plan: &'a Plan,
    /// The folder that rustc's relative paths start from.
    root: PathBuf,
    /// Whether the user is outside that folder, and so could not open such a path.
    needs_absolute_paths: bool,
}

/// The crate that a compile failed on.
pub(super) struct FailedCrate<'a> {
    pub package: &'a str,
    pub root_file: &'a Path,
    /// Its unlinked modules, if it got as far as the link.
    pub objects: &'a [Vec<u8>],
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(context: &'a Context, plan: &'a Plan) -> Self {
        let root = files::real(&plan.workspace_root);
        Self {
            context,
            plan,
            needs_absolute_paths: !files::real(&context.dir).starts_with(&root),
            root,
        }
    }

    /// `diagnostic`, with paths that the user can open.
    pub(super) fn with_usable_paths(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        let root = self.needs_absolute_paths.then_some(&*self.root);
        diagnostics::fix_paths(&mut diagnostic, root);
        diagnostic
    }

    /// What to show for the diagnostics of one crate. Files are read only if there is an error.
    pub(super) fn explain(&self, failed: &FailedCrate<'_>, raw: &[Diagnostic]) -> Vec<Diagnostic> {
        let mut all = raw.to_vec();
        if all.iter().any(diagnostics::is_error) {
            (all.iter_mut()).for_each(|diagnostic| diagnostics::fix_paths(diagnostic, None));
            all = diagnostics::explain(&all, &self.project(failed, &all));
        }
        all.into_iter()
            .map(|diagnostic| self.with_usable_paths(diagnostic))
            .collect()
    }

    /// Warnings for the entry points that the shader crate's `call` read and that are not `linked`.
    pub(crate) fn left_out<'i>(
        &self,
        call: &Call,
        read: impl IntoIterator<Item = &'i Input>,
        linked: &[&str],
    ) -> Vec<Diagnostic> {
        let paths = read.into_iter().filter_map(Input::path);
        let sources: Vec<SourceFile> = (paths.filter(|path| is_rust(path)))
            .filter_map(|path| self.read(path))
            .collect();
        let cfgs = call.args.windows(2).filter(|pair| pair[0] == "--cfg");
        let cfgs: Vec<&str> = cfgs.map(|pair| &*pair[1]).collect();
        let warnings = diagnostics::left_out(&sources, &cfgs, linked, self.style());
        warnings
            .into_iter()
            .map(|it| self.with_usable_paths(it))
            .collect()
    }

    pub(super) fn notice(&self, notice: &Notice<'_>) -> Diagnostic {
        self.with_usable_paths(notice.diagnostic(|file| self.read(Path::new(file)), self.style()))
    }

    /// Colours are removed later, where they are not wanted.
    fn style(&self) -> Style {
        Style {
            has_colour: true,
            is_short: self.context.options.message_format.is_short(),
        }
    }

    /// The name that rustc has for a file.
    fn name(&self, path: &Path) -> String {
        let relative =
            (path.strip_prefix(&self.root)).or(path.strip_prefix(&self.plan.workspace_root));
        relative.unwrap_or(path).display().to_string()
    }

    fn read(&self, path: &Path) -> Option<SourceFile> {
        let text = std::fs::read_to_string(self.root.join(path)).ok()?;
        Some(SourceFile::new(self.name(path), text))
    }

    fn project(&self, failed: &FailedCrate<'_>, all: &[Diagnostic]) -> Project {
        let settings = &self.plan.settings;
        let list = |key: &str, values: &[String]| ListSetting {
            values: values.to_vec(),
            origin: settings.given.get(key).map(|given| given.origin.clone()),
        };
        let modules: BTreeMap<String, Vec<u8>> =
            (all.iter().filter_map(diagnostics::failed_module))
                .filter_map(|path| Some((path.to_owned(), std::fs::read(path).ok()?)))
                .collect();
        let manifest = self.plan.package.dir.join("Cargo.toml");
        Project {
            package: failed.package.to_owned(),
            root: self.root.clone(),
            crate_root: self.name(failed.root_file),
            packages: self.packages(failed.package),
            files: self.own_files(failed, all),
            shader_manifest: match self.needs_absolute_paths {
                true => manifest.display().to_string(),
                false => self.name(&manifest),
            },
            capabilities: list("capabilities", &settings.capabilities),
            extensions: list("extensions", &settings.extensions),
            entry_points: declared_entry_points(&modules, failed.objects),
            modules,
            style: self.style(),
        }
    }

    /// The packages that are compiled to SPIR-V.
    fn packages(&self, failed: &str) -> Vec<Package> {
        let plan = self.plan;
        let local = (plan.local_packages.iter()).map(|package| {
            (
                &package.name,
                package.version.to_string(),
                &package.dir,
                true,
            )
        });
        let downloaded = plan.dependencies.iter().map(|package| {
            let (name, version) = (&package.locked.name, package.locked.version.clone());
            (name, version, &package.dir, package.id == plan.package.id)
        });
        let package = |(name, version, dir, is_own): (&String, String, &PathBuf, bool)| {
            let manifest = dir.join("Cargo.toml");
            let table = (name == failed)
                .then(|| files::read_toml(&manifest).ok())
                .flatten();
            let features = table
                .as_ref()
                .and_then(|table| table.get("features")?.as_table());
            Some(Package {
                dependent: plan.dependents.get(&format!("{name}@{version}"))?.clone(),
                name: name.clone(),
                version: version.parse().ok()?,
                manifest: is_own.then(|| self.name(&manifest)),
                features: features
                    .into_iter()
                    .flat_map(toml::Table::keys)
                    .cloned()
                    .collect(),
            })
        };
        local.chain(downloaded).filter_map(package).collect()
    }

    /// The files of the path packages, and any other of the workspace that a diagnostic names. A
    /// failed compile may leave no list of what it read.
    fn own_files(&self, failed: &FailedCrate<'_>, all: &[Diagnostic]) -> Vec<SourceFile> {
        let plan = self.plan;
        let others = plan.local_packages.iter().map(|package| &package.dir);
        let mut paths = Vec::new();
        for dir in
            std::iter::once(&plan.package.dir).chain(others.filter(|dir| **dir != plan.package.dir))
        {
            let mut found = Input::Package(dir.clone()).paths();
            found.retain(|path| is_rust(path) || *path == dir.join("Cargo.toml"));
            // A struct of the same name in a test or an example comes later.
            found.sort_by_key(|path| !path.starts_with(files::parent(failed.root_file)));
            paths.extend(found);
        }
        let with_children = all
            .iter()
            .chain(all.iter().flat_map(|parent| &parent.children));
        for span in with_children.flat_map(|diagnostic| &diagnostic.spans) {
            let path = self.root.join(&span.file_name);
            let is_vendored =
                (plan.dependencies.iter()).any(|package| path.starts_with(&package.dir));
            let is_library =
                path.iter().any(|part| part == "rustlib") || path.starts_with(&plan.target_dir);
            if path.starts_with(&self.root) && !is_vendored && !is_library && !paths.contains(&path)
            {
                paths.push(path);
            }
        }
        paths.iter().filter_map(|path| self.read(path)).collect()
    }
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

/// The root of the crate that `call` compiles.
pub(super) fn root_file(call: &Call) -> PathBuf {
    let file = call.args.iter().find(|arg| is_rust(Path::new(arg)));
    call.dir.join(file.map_or("", String::as_str))
}

/// The entry points of the refused `modules`. The unlinked ones come first, because the linker
/// gives one struct's names to another of equal layout.
fn declared_entry_points(
    modules: &BTreeMap<String, Vec<u8>>,
    objects: &[Vec<u8>],
) -> Vec<EntryPoint> {
    if modules.is_empty() {
        return Vec::new();
    }
    let unlinked: Vec<&[u8]> = objects.iter().map(Vec::as_slice).collect();
    let mut entry_points = Interface::declared(&unlinked, &[])
        .unwrap_or_default()
        .entry_points;
    // Those of a dependency are in no object of this crate.
    for linked in modules
        .values()
        .filter_map(|module| Interface::reflect(module).ok())
    {
        for entry_point in linked.entry_points {
            if entry_points
                .iter()
                .all(|known| known.name != entry_point.name)
            {
                entry_points.push(entry_point);
            }
        }
    }
    entry_points
}
