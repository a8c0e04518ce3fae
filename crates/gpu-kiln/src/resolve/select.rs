//! Which packages a request means.

use super::error;
use super::workspace::Workspace;
use crate::config::Request;
use crate::util::{Result, files, text};
use cargo_metadata::Package;

/// Each selected package, and whether it was named, as opposed to selected by a glob or `--workspace`.
pub(super) fn select<'a>(
    workspace: &'a Workspace,
    request: &Request,
    specs: &[String],
) -> Result<Vec<(&'a Package, bool)>> {
    let graph = &workspace.graph;
    let is_start = |package: &&Package| {
        files::real(package.manifest_path.as_std_path()) == files::real(&workspace.start)
    };
    let members = || graph.members().map(|package| (package, false));
    let mut packages = Vec::new();
    if request.workspace {
        packages.extend(members());
    } else if !specs.is_empty() {
        for spec in specs {
            if is_glob(spec) {
                packages.extend(members().filter(|(package, _)| matches(spec, &package.name)));
            } else {
                packages.push((find(workspace, spec)?, true));
            }
        }
    } else if let Some(own) = graph.metadata.packages.iter().find(is_start) {
        packages.push((own, true));
    } else {
        let defaults = &graph.metadata.workspace_default_members;
        let is_default = |id| !defaults.is_available() || defaults.contains(id);
        packages.extend(members().filter(|(package, _)| is_default(&package.id)));
    }
    for pattern in &request.exclude {
        packages.retain(|(package, _)| !matches(pattern, &package.name));
    }
    packages.sort_by_key(|(package, is_named)| (&package.name, &package.id, !is_named));
    packages.dedup_by_key(|(package, _)| package.id.clone());
    Ok(packages)
}

/// The member, or else the dependency, that `name` or `name@version` means.
fn find<'a>(workspace: &'a Workspace, spec: &str) -> Result<&'a Package> {
    let graph = &workspace.graph;
    let (name, version) = spec.split_once('@').unwrap_or((spec, ""));
    let is_meant = |package: &&Package| {
        let has_version = version.is_empty()
            || format!("{}.", package.version).starts_with(&format!("{version}."));
        (package.name.as_str() == name && has_version) || package.id.repr == spec
    };
    if let Some(member) = graph.members().find(is_meant) {
        return Ok(member);
    }
    let found: Vec<&Package> = graph.metadata.packages.iter().filter(is_meant).collect();
    match found[..] {
        [only] => Ok(only),
        [] => {
            let root = workspace.root.dir().display();
            let missing = error(format!(
                "no package `{spec}` is a member or a dependency of the workspace at `{root}`"
            ));
            let names = graph.metadata.packages.iter().map(|it| it.name.as_str());
            Err(match text::nearest(name, names) {
                Some(nearest) => missing.with_help(format!("did you mean `{nearest}`?")),
                None => missing,
            })
        }
        _ => {
            let specs: Vec<String> = found
                .iter()
                .map(|package| format!("{name}@{}", package.version))
                .collect();
            Err(error(format!("several packages are named `{spec}`"))
                .with_help(format!("use one of: {}", specs.join(", "))))
        }
    }
}

pub(super) fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Whether `name` matches a glob. An invalid pattern matches nothing.
fn matches(pattern: &str, name: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn globs() {
        let fitting = [
            "blur-shader",
            "*",
            "*-shader",
            "blur*",
            "b?ur-*r",
            "*u*h*",
            "[a-c]lur-*",
        ];
        let others = ["blur", "*-shaders", "?", "blur-shader?", ""];
        assert_eq!(
            fitting.map(|pattern| super::matches(pattern, "blur-shader")),
            [true; 7]
        );
        assert_eq!(
            others.map(|pattern| super::matches(pattern, "blur-shader")),
            [false; 5]
        );
    }
}
