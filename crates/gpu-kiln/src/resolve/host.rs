//! The versions of wgpu and glam that the package which uses the bindings asks of the runtime.
//!
//! Cargo unites a crate's features over a workspace, so the runtime cannot tell its hosts apart.
//! The bindings name their own host's versions instead, from its manifest.

use crate::util::files;
use gpu_kiln_interface::BindingOptions;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

const RUNTIME: &str = "gpu-kiln-runtime";

/// A crate for whose versions the runtime has features.
struct Library {
    name: &'static str,
    /// What comes before the number that tells versions apart.
    version_prefix: &'static str,
    /// What comes before that number in the name of a feature.
    feature_prefix: &'static str,
    supported: RangeInclusive<u32>,
    /// The version that the feature with the crate's bare name stands for.
    default: u32,
}

const WGPU: Library = Library {
    name: "wgpu",
    version_prefix: "",
    feature_prefix: "wgpu-",
    supported: 27..=31,
    default: 31,
};
const GLAM: Library = Library {
    name: "glam",
    version_prefix: "0.",
    feature_prefix: "glam-0-",
    supported: 30..=34,
    default: 34,
};

/// The package that a file of bindings belongs to. One that cannot be read asks for nothing.
#[derive(Default)]
pub(crate) struct Host {
    /// The manifests that were read.
    pub manifests: Vec<PathBuf>,
    package: Table,
    workspace: Table,
}

impl Host {
    /// The package whose folder holds `dir`.
    pub(crate) fn around(dir: &Path) -> Self {
        let paths = dir.ancestors().map(|dir| dir.join("Cargo.toml"));
        let mut manifests = paths.filter_map(|path| Some((files::read_toml(&path).ok()?, path)));
        let Some((package, path)) = manifests.next() else {
            return Self::default();
        };
        let named = files::toml_at(&package, &["package", "workspace"]).and_then(Value::as_str);
        let root = match named {
            _ if package.contains_key("workspace") => Some((package.clone(), path.clone())),
            Some(dir) => {
                let root = files::absolute(files::parent(&path), dir).join("Cargo.toml");
                files::read_toml(&root).ok().zip(Some(root))
            }
            None => manifests.find(|(manifest, _)| manifest.contains_key("workspace")),
        };
        let (workspace, root) = root.unzip();
        Self {
            manifests: [path].into_iter().chain(root).collect(),
            package,
            workspace: workspace.unwrap_or_default(),
        }
    }

    /// Sets the versions in `options`, and returns a warning for each that is not the host's own.
    pub(crate) fn choose_versions(&self, options: &mut BindingOptions) -> Vec<String> {
        let (wgpu, glam) = (self.choose(&WGPU), self.choose(&GLAM));
        (options.wgpu_version, options.glam_version) = (wgpu.0, glam.0);
        wgpu.1
            .into_iter()
            .chain(glam.1.filter(|_| options.glam))
            .collect()
    }

    /// The oldest major version of wgpu that the package depends on, itself or through the runtime.
    /// Without any, it is the one that the runtime takes by default.
    pub(crate) fn oldest_wgpu(&self) -> u32 {
        let oldest = self.asked(&WGPU).union(&self.own(&WGPU)).next().copied();
        oldest.unwrap_or(WGPU.default)
    }

    /// The versions whose features the package gives the runtime.
    fn asked(&self, library: &Library) -> BTreeSet<u32> {
        let Library {
            name,
            feature_prefix,
            default,
            ..
        } = library;
        // A feature that only some targets have is missing on the others, so the first entry decides.
        let runtime = self.dependencies(RUNTIME).next().into_iter().flatten();
        let features = runtime
            .filter_map(|entry| entry.get("features")?.as_array())
            .flatten();
        features
            .filter_map(|feature| match feature.as_str()? {
                bare if bare == *name => Some(*default),
                feature => feature.strip_prefix(feature_prefix)?.parse().ok(),
            })
            .collect()
    }

    /// The versions that the package depends on itself.
    fn own(&self, library: &Library) -> BTreeSet<u32> {
        let Library {
            name,
            version_prefix,
            ..
        } = library;
        (self.dependencies(name).flatten())
            .filter_map(|entry| {
                let requirement = entry.get("version").unwrap_or(entry).as_str()?;
                let version = requirement.trim_start_matches(['^', '~', '=', ' ']);
                version
                    .strip_prefix(version_prefix)?
                    .split('.')
                    .next()?
                    .parse()
                    .ok()
            })
            .collect()
    }

    /// The version for the bindings to name, unless it is the default, and a warning.
    fn choose(&self, library: &Library) -> (Option<u32>, Option<String>) {
        let Library {
            name,
            version_prefix,
            feature_prefix,
            supported,
            default,
        } = library;
        let (asked, own) = (self.asked(library), self.own(library));
        let shared = asked.intersection(&own).last();
        let chosen = shared.or(asked.last());
        let warning = own.last().zip(chosen).filter(|_| shared.is_none()).map(|(own, chosen)| {
            let fix = match supported.contains(own) {
                true => format!("give {RUNTIME} the feature `{feature_prefix}{own}` instead"),
                false => format!(
                    "{RUNTIME} has features only from `{feature_prefix}{}` to `{feature_prefix}{}`",
                    supported.start(),
                    supported.end()
                ),
            };
            format!(
                "this package uses {name} {version_prefix}{own}, but its shader bindings are for \
                 {name} {version_prefix}{chosen}: {fix}"
            )
        });
        (
            chosen.copied().filter(|version| version != default),
            warning,
        )
    }

    /// The entries of each dependency on a package: its own, and any that it inherits.
    fn dependencies<'a>(&'a self, package: &'a str) -> impl Iterator<Item = Vec<&'a Value>> {
        let targets = self.package.get("target").and_then(Value::as_table);
        let targets = targets
            .into_iter()
            .flat_map(Table::values)
            .filter_map(Value::as_table);
        let tables = Vec::from_iter([&self.package].into_iter().chain(targets)).into_iter();
        let tables = ["dependencies", "dev-dependencies"]
            .into_iter()
            .flat_map(move |kind| {
                tables
                    .clone()
                    .filter_map(move |table| table.get(kind)?.as_table())
            });
        tables.flatten().filter_map(move |(key, entry)| {
            let inherited = entry
                .get("workspace")
                .and_then(|_| files::toml_at(&self.workspace, &["workspace", "dependencies", key]));
            let renamed = inherited
                .unwrap_or(entry)
                .get("package")
                .and_then(Value::as_str);
            (renamed.unwrap_or(key) == package)
                .then(|| [entry].into_iter().chain(inherited).collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(manifest: &str) -> Host {
        let package: Table = format!("[dependencies]\n{manifest}").parse().unwrap();
        Host {
            workspace: package.clone(),
            package,
            manifests: Vec::new(),
        }
    }

    #[track_caller]
    fn check(manifest: &str, versions: [Option<u32>; 2], warnings: &[&str]) {
        let mut options = BindingOptions::default();
        options.glam = true;
        let found = host(manifest).choose_versions(&mut options);
        assert_eq!([options.wgpu_version, options.glam_version], versions);
        assert_eq!(found.len(), warnings.len(), "{found:?}");
        for (found, expected) in found.iter().zip(warnings) {
            assert!(found.contains(expected), "{found}");
        }
    }

    #[test]
    fn the_versions_are_those_of_the_hosts_own_features() {
        check("wgpu = '29'\ngpu-kiln-runtime = '0.1'", [None; 2], &[]);
        check(
            "wgpu = '31'\ngpu-kiln-runtime.features = ['wgpu', 'glam']",
            [None; 2],
            &[],
        );
        check(
            "gpu-kiln-runtime.features = ['wgpu-27', 'glam-0-30']",
            [Some(27), Some(30)],
            &[],
        );
        let inherited =
            "gpu = { workspace = true }\nrt = { workspace = true, features = ['wgpu-28'] }
            [workspace.dependencies]
            gpu = { package = 'wgpu', version = '=28.0.0' }
            rt = { package = 'gpu-kiln-runtime', features = ['wgpu', 'glam-0-32'] }";
        check(inherited, [Some(28), Some(32)], &[]);
    }

    #[test]
    fn the_oldest_wgpu_is_found_with_or_without_the_runtime() {
        assert_eq!(host("ash = '0.38'").oldest_wgpu(), 31);
        assert_eq!(host("[dev-dependencies]\nwgpu = '28.0'").oldest_wgpu(), 28);
        let both = "wgpu = '30'\ngpu-kiln-runtime.features = ['wgpu', 'wgpu-29']";
        assert_eq!(host(both).oldest_wgpu(), 29);
    }

    #[test]
    fn a_mismatch_names_the_feature_to_choose() {
        let manifest = "gpu-kiln-runtime.features = ['wgpu', 'glam']\nglam = '0.30.9'
            [target.'cfg(unix)'.dependencies]\nwgpu = '^29.0'";
        check(
            manifest,
            [None; 2],
            &["feature `wgpu-29`", "feature `glam-0-30`"],
        );
        let too_old = "gpu-kiln-runtime.features = ['wgpu-27']\nwgpu = '25'";
        check(
            too_old,
            [Some(27), None],
            &["only from `wgpu-27` to `wgpu-31`"],
        );
    }
}
