//! Takes this machine's paths out of a module, so that the same source gives the same bytes.
//!
//! Rustc's `--remap-path-prefix` would rebuild `core`, and would hide the sources of dependencies
//! from the backend's diagnostics and from `spirv-metadata = "full"`. So the module is edited.

use crate::resolve::Plan;
use crate::util::files;
use std::path::Path;

/// Each folder of this machine that a module may name, with what replaces it. The longest is first.
pub(super) struct Prefixes(Vec<(String, String)>);

impl Prefixes {
    pub(super) fn new(plan: &Plan, library_dir: &Path) -> Self {
        let local = plan.local_packages.iter().map(|package| {
            (
                &package.dir,
                format!("{}-{}", package.name, package.version),
            )
        });
        let downloaded = plan.dependencies.iter().map(|package| {
            (
                &package.dir,
                format!("{}-{}", package.locked.name, package.locked.version),
            )
        });
        let mut prefixes: Vec<(String, String)> = local
            .chain(downloaded)
            .map(|(dir, name)| (dir.display().to_string(), name))
            .collect();
        prefixes.push((library_dir.display().to_string(), "library".to_owned()));
        prefixes.push((plan.workspace_root.display().to_string(), ".".to_owned()));
        prefixes.sort_by_key(|(dir, _)| std::cmp::Reverse(dir.len()));
        Self(prefixes)
    }

    /// `module`, with each package's folder in its strings replaced by `name-version`.
    pub(super) fn remap(&self, module: Vec<u8>) -> Vec<u8> {
        gpu_kiln_spirv::replace_strings(&module, |text| {
            let text = real_path(text);
            self.0.iter().fold(text, |text, (dir, name)| {
                text.replace(
                    &format!("{dir}{}", std::path::MAIN_SEPARATOR),
                    &format!("{name}/"),
                )
            })
        })
        .unwrap_or(module)
    }
}

/// Resolves the links in a string that is a file's path, as vendored and sysroot sources have them.
fn real_path(text: &str) -> String {
    let path = Path::new(text);
    if path.is_absolute() && path.is_file() {
        files::real(path).display().to_string()
    } else {
        text.to_owned()
    }
}
