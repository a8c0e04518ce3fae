//! A machine whose only linker is one that the user must configure.

use crate::support::{Printed, Project};
use std::path::Path;

/// The configured linker's name. It is in the project's `bin`, and logs its arguments.
pub const LINKER: &str = "only-linker";
/// The longest name of a Windows target.
const WINDOWS: &str = "aarch64-pc-windows-msvc";

/// Writes [`LINKER`] and a `cc` that fails, and returns a `PATH` that has both first.
pub fn install(project: &Project) -> String {
    let (path, log) = (std::env::var("PATH").unwrap(), project.path("linked"));
    let body = format!("printf '%s\\n' \"$@\" >> {log:?}; PATH={path:?} exec cc \"$@\"");
    project.script(&format!("bin/{LINKER}"), &body);
    project.script("bin/cc", "echo there is no cc >&2; exit 1");
    format!("{}:{path}", project.path("bin").display())
}

/// The target that the tests run on.
pub fn host(project: &Project) -> String {
    let printed = project.run("rustc", "--print host-tuple").assert();
    printed.success().out().trim().to_owned()
}

/// The most characters after `root` in a path that was linked, as Windows would spell it.
pub fn longest_below(project: &Project, root: &Path) -> usize {
    let (log, host) = (project.text("linked"), host(project));
    let below = log
        .lines()
        .filter_map(|arg| Some(arg.split_once(root.to_str()?)?.1));
    // A real crate has up to 16 codegen units.
    let on_windows = |path: &str| {
        path.replace(&host, WINDOWS)
            .replace("-cgu.0.", "-cgu.15.")
            .len()
    };
    below.map(on_windows).max().unwrap()
}
