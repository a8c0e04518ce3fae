//! Which rust-gpu a shader crate means.

use super::graph::{Graph, Reach};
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
            files::parent(package.manifest_path.as_std_path()),
        ),
    };
    let names = |route: &[&Package]| {
        route
            .iter()
            .map(|package| package.name.to_string())
            .collect::<Vec<_>>()
    };
    let show = |route: &[&Package]| {
        format!(
            "\n  {} {}",
            names(route).join(" → "),
            identity(route[route.len() - 1])
        )
    };
    let is_spirv_std = |package: &Package| package.name.as_str() == SPIRV_STD;
    let found = reach
        .for_target()
        .filter(|id| is_spirv_std(graph.package(id)));
    let routes: Vec<Vec<&Package>> = found
        .map(|id| {
            reach
                .route(id)
                .into_iter()
                .map(|id| graph.package(id))
                .collect()
        })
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
            Err(Error::new(ErrorKind::Resolve, message).with_help(format!(
                "add it with `cargo add {SPIRV_STD} -p {name}`, or name the shader crate with `-p`"
            )))
        }
        _ => {
            let paths: String = routes.iter().map(|route| show(route)).collect();
            Err(Error::new(
                ErrorKind::Resolve,
                format!(
                    "`{name}` depends on {} versions of `{SPIRV_STD}`:{paths}",
                    routes.len()
                ),
            )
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
    let named = |dir: PathBuf| {
        let manifest = files::read_toml(&dir.join("Cargo.toml")).ok()?;
        let name = files::toml_at(&manifest, &["package", "name"])?.as_str()?;
        Some((name.to_owned(), dir))
    };
    files::list(files::parent(spirv_std))
        .into_iter()
        .filter_map(named)
        .collect()
}
