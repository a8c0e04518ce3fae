//! Turns what cargo and rustc recorded of a unit into inputs. It works on text alone.

use super::dep_info::DepInfo;
use super::{Input, InputSet};
use crate::util::files;
use std::path::{Path, PathBuf};

/// How to read the records of one package's units.
pub(crate) struct PackageReads<'a> {
    pub name: &'a str,
    pub dir: &'a Path,
    /// Whether the package is at a path, as opposed to one from a registry or git.
    pub is_local: bool,
    /// The folder that rustc ran in.
    pub rustc_dir: &'a Path,
    pub ignored: &'a Ignored,
}

/// Places whose files are not inputs.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Ignored {
    /// Cargo's target directory. Its files follow from other inputs.
    pub generated: PathBuf,
    /// The sysroot and the backend. Only their libraries are ignored, because a sysroot such as
    /// `/usr` may hold the user's sources too.
    pub tools: Vec<PathBuf>,
    /// Cargo's downloads. They are ignored only when a downloaded package reads them.
    pub downloads: Vec<PathBuf>,
}

impl PackageReads<'_> {
    /// The inputs of one rustc call, from its dep-info. `is_set_by_build` picks the variables that
    /// cargo or a build script gave to that call, and that the user's environment cannot change.
    pub(crate) fn of_rustc(
        &self,
        dep_info: Option<DepInfo>,
        is_set_by_build: impl Fn(&str) -> bool,
    ) -> InputSet {
        let Some(dep_info) = dep_info else {
            return self.unknown();
        };
        let paths = dep_info
            .files
            .iter()
            .filter_map(|file| self.path(self.rustc_dir, file));
        let variables = dep_info
            .variables
            .iter()
            .filter(|name| !is_set_by_build(name));
        paths
            .chain(variables.cloned().map(Input::Variable))
            .collect()
    }

    /// The inputs of one run of the build script, from what it printed.
    pub(crate) fn of_script(
        &self,
        stdout: Option<&[u8]>,
        is_set_by_build: impl Fn(&str) -> bool,
    ) -> InputSet {
        let Some(stdout) = stdout else {
            return self.unknown();
        };
        let (mut inputs, mut declares_any) = (InputSet::new(), false);
        // Cargo skips the lines that are not UTF-8.
        let lines = stdout
            .split(|&byte| byte == b'\n')
            .filter_map(|line| std::str::from_utf8(line).ok());
        let directives = lines.filter_map(|line| line.trim().strip_prefix("cargo:"));
        for directive in directives {
            match directive.trim_start_matches(':').split_once('=') {
                Some(("rerun-if-changed", path)) => {
                    inputs.extend(self.path(self.dir, Path::new(path)))
                }
                Some(("rerun-if-env-changed", name)) => {
                    inputs
                        .extend((!is_set_by_build(name)).then(|| Input::Variable(name.to_owned())));
                }
                _ => continue,
            }
            declares_any = true;
        }
        if !declares_any && self.is_local {
            inputs.insert(Input::Package(self.dir.to_owned()));
        }
        inputs
    }

    fn unknown(&self) -> InputSet {
        InputSet::from([Input::Unknown(self.name.to_owned())])
    }

    fn path(&self, base: &Path, path: &Path) -> Option<Input> {
        let (path, ignored) = (files::absolute(base, path), self.ignored);
        let is_library = path.extension().is_some_and(|extension| {
            ["rlib", "rmeta", std::env::consts::DLL_EXTENSION]
                .iter()
                .any(|known| extension == *known)
        });
        // rustc names a library by its real path.
        let is_under = |dir: &Path| {
            path.starts_with(dir) || (is_library && path.starts_with(files::real(dir)))
        };
        let is_tool = is_library && ignored.tools.iter().any(|dir| is_under(dir));
        // A unit from the shared cache names the target directory of the project that built it. That
        // has the same name as ours, which is a hash of the compiler.
        let is_in_other_project = || {
            path.iter()
                .any(|part| Some(part) == ignored.generated.file_name())
        };
        let is_pinned = !self.is_local
            && (is_under(self.dir)
                || is_in_other_project()
                || ignored.downloads.iter().any(|dir| is_under(dir)));
        (!is_tool && !is_pinned && !is_under(&ignored.generated)).then_some(Input::Path(path))
    }
}
