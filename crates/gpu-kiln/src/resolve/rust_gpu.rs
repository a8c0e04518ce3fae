//! Which rust-gpu a shader crate means.

use super::error;
use super::graph::{Graph, Reach, dir_of};
use super::plan::{RustGpu, Source};
use crate::config::settings::Settings;
use crate::util::{Error, ErrorKind, Result, files};
use cargo_metadata::Package;
use std::path::{Path, PathBuf};

const SPIRV_STD: &str = "spirv-std";

/// The one `spirv-std` that is compiled for the target, and the names that lead to it.
pub(super) fn find_spirv_std(
    graph: &Graph,
    root: &Package,
    reach: &Reach<'_>,
    is_required: bool,
) -> Result<Option<(RustGpu, Vec<String>)>> {
    let identity = |package: &Package| RustGpu {
        version: package.version.clone(),
        source: Source::of(
            package.source.as_ref().map(|source| source.repr.as_str()),
            dir_of(package),
        ),
    };
    let names = |route: &[&Package]| Vec::from_iter(route.iter().map(|it| it.name.to_string()));
    let show = |route: &[&Package]| {
        let last = identity(route[route.len() - 1]);
        format!("\n  {} {last}", names(route).join(" → "))
    };
    let is_spirv_std = |package: &Package| package.name.as_str() == SPIRV_STD;
    let routes: Vec<Vec<&Package>> = reach
        .for_target()
        .filter(|id| is_spirv_std(graph.package(id)))
        .map(|id| reach.route(id).iter().map(|id| graph.package(id)).collect())
        .collect();
    let name = &root.name;
    match &routes[..] {
        [route] => Ok(Some((identity(route[route.len() - 1]), names(route)))),
        [] if !is_required => Ok(None),
        [] => {
            let mut message =
                format!("`{name}` does not depend on `{SPIRV_STD}` when it is built for SPIR-V");
            if let Some(route) = graph.any_route(root, is_spirv_std) {
                message += "\nthis path leads to it only for tests, build scripts, another platform or another feature:";
                message += &show(&route);
            }
            Err(error(message).with_help(format!(
                "add it with `cargo add {SPIRV_STD} -p {name}`, or name the shader crate with `-p`"
            )))
        }
        _ => {
            let paths: String = routes.iter().map(|route| show(route)).collect();
            let count = routes.len();
            let message = format!("`{name}` depends on {count} versions of `{SPIRV_STD}`:{paths}");
            Err(error(message)
                .with_help("each needs its own compiler, so make these paths agree on one"))
        }
    }
}

/// Where the backend comes from.
pub(super) fn backend_source(spirv_std: &RustGpu, settings: &Settings) -> Result<RustGpu> {
    match (&settings.spirv_builder_source, &settings.spirv_builder_version) {
        (None, None) => Ok(spirv_std.clone()),
        (Some(url), Some(revision)) => Ok(RustGpu { version: spirv_std.version.clone(), source: Source::Git { url: url.clone(), commit: revision.clone() } }),
        (None, Some(version)) => match version.parse() {
            Ok(version) => Ok(RustGpu { version, source: Source::Registry { index: None } }),
            Err(error) => Err(Error::new(ErrorKind::Settings, format!("`spirv-builder-version` `{version}` is not a version: {error}"))
                .with_help("give a whole version such as `0.11.0`, or add `spirv-builder-source` for a git revision")),
        },
        (Some(_), None) => Err(Error::new(ErrorKind::Settings, "`spirv-builder-source` is given without a revision")
            .with_help("add `spirv-builder-version` with a commit, tag or branch")),
    }
}

/// The name and folder of each package beside `spirv_std`, in a checkout of rust-gpu.
pub(crate) fn checkout_packages(spirv_std: &Path) -> Vec<(String, PathBuf)> {
    let dirs = files::list(files::parent(spirv_std)).into_iter();
    dirs.filter_map(|dir| Some((package_name_in(&dir)?, dir)))
        .collect()
}

/// The name of the package in `dir`.
pub(crate) fn package_name_in(dir: &Path) -> Option<String> {
    let manifest = files::read_toml(&dir.join("Cargo.toml")).ok()?;
    let name = files::toml_at(&manifest, &["package", "name"])?.as_str()?;
    Some(name.to_owned())
}
