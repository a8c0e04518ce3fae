//! What the manifest of a shader's host says: its platforms, and its versions of wgpu and glam.
//!
//! Cargo unites a crate's features over a workspace, so the runtime cannot tell its hosts apart.
//! The bindings name their own host's versions instead.

use crate::config::settings::Platform;
use crate::util::files;
use cargo_metadata::cargo_platform;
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

/// The package that uses a shader. One that cannot be read asks for nothing.
#[derive(Default)]
pub(crate) struct Host {
    /// The manifests that were read.
    pub manifests: Vec<PathBuf>,
    package: Table,
    workspace: Table,
}

/// An entry of one of the host's tables of dependencies.
struct Dependency<'a> {
    key: &'a str,
    /// The platform of its `[target]` table.
    target: Option<&'a str>,
    /// The entry, and then any that it inherits from the workspace.
    entries: Vec<&'a Value>,
}

impl<'a> Dependency<'a> {
    fn field(&self, name: &str) -> Option<&'a Value> {
        self.entries.iter().find_map(|entry| entry.get(name))
    }

    fn package(&self) -> &'a str {
        (self.field("package").and_then(Value::as_str)).unwrap_or(self.key)
    }

    fn features(&self) -> impl Iterator<Item = &'a str> {
        (self.entries.iter()).flat_map(|entry| texts(entry.get("features")))
    }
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

    /// The platforms that the package implies, in the order of `runs-on`, when it is built for `triple`
    /// with `cfgs`. Those include its features, and one without a value has an empty one.
    pub(crate) fn platforms<'a>(
        &self,
        triple: &str,
        cfgs: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Vec<Platform> {
        let pairs = Vec::from_iter(cfgs);
        let cfgs = Vec::from_iter(pairs.iter().filter_map(|pair| match pair {
            (key, "") => key.parse().ok(),
            (key, value) => format!("{key} = {value:?}").parse().ok(),
        }));
        // The features that are on, and all that they turn on.
        let features = pairs.iter().filter(|pair| pair.0 == "feature");
        let enabled = Vec::from_iter(features.flat_map(|(_, name)| {
            texts(files::toml_at(&self.package, &["features", name])).chain([*name])
        }));
        let has_wgpu = self.dependencies(&["dependencies"]).any(|it| {
            let mentions = Vec::from_iter(enabled.iter().filter_map(|text| {
                let (name, feature) = text.split_once('/').unwrap_or((text, ""));
                let key = name.trim_start_matches("dep:").trim_end_matches('?');
                (key == it.key).then_some((name.ends_with('?'), feature))
            }));
            let is_optional = it.field("optional") == Some(&true.into());
            let is_on = !is_optional || mentions.iter().any(|(is_weak, _)| !is_weak);
            let target = it
                .target
                .and_then(|text| text.parse::<cargo_platform::Platform>().ok());
            let mut features = it.features().chain(mentions.iter().map(|it| it.1));
            let is_wgpu = match it.package() {
                RUNTIME => features.any(|feature| feature.starts_with(WGPU.name)),
                package => [WGPU.name, "gpu-kiln-bevy"].contains(&package),
            };
            is_wgpu && is_on && target.is_none_or(|target| target.matches(triple, &cfgs))
        });
        let is_web = triple.starts_with("wasm") && triple.contains("-unknown-");
        let web = is_web.then_some(Platform::Web).into_iter();
        web.chain(has_wgpu.then_some(Platform::Wgpu)).collect()
    }

    /// The versions whose features the package gives the runtime.
    fn asked(&self, library: &Library) -> BTreeSet<u32> {
        // A feature that only some targets have is missing on the others, so the first entry decides.
        let runtime = self.dependencies_on(RUNTIME).next();
        let version = |feature: &str| match feature {
            bare if bare == library.name => Some(library.default),
            _ => feature.strip_prefix(library.feature_prefix)?.parse().ok(),
        };
        (runtime.iter().flat_map(Dependency::features))
            .filter_map(version)
            .collect()
    }

    /// The versions that the package depends on itself.
    fn own(&self, library: &Library) -> BTreeSet<u32> {
        let version = |entry: &Value| {
            let requirement = entry.get("version").unwrap_or(entry).as_str()?;
            let version = requirement.trim_start_matches(['^', '~', '=', ' ']);
            let version = version.strip_prefix(library.version_prefix)?;
            version.split('.').next()?.parse().ok()
        };
        let entries = self.dependencies_on(library.name).flat_map(|it| it.entries);
        entries.filter_map(version).collect()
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

    fn dependencies_on(&self, package: &str) -> impl Iterator<Item = Dependency<'_>> {
        let all = self.dependencies(&["dependencies", "dev-dependencies"]);
        all.filter(move |it| it.package() == package)
    }

    fn dependencies(&self, kinds: &[&str]) -> impl Iterator<Item = Dependency<'_>> {
        let targets = self.package.get("target").and_then(Value::as_table);
        let targets = Vec::from_iter(targets.into_iter().flatten());
        let tables = kinds.iter().flat_map(move |kind| {
            let of_targets = (targets.clone().into_iter())
                .map(|(target, table)| (Some(&**target), table.get(*kind)));
            [(None, self.package.get(*kind))]
                .into_iter()
                .chain(of_targets)
        });
        tables.flat_map(move |(target, table)| {
            let entries = table.and_then(Value::as_table).into_iter().flatten();
            entries.map(move |(key, entry)| {
                let inherited =
                    files::toml_at(&self.workspace, &["workspace", "dependencies", key]);
                let entries = [entry]
                    .into_iter()
                    .chain(entry.get("workspace").and(inherited));
                Dependency {
                    key,
                    target,
                    entries: entries.collect(),
                }
            })
        })
    }
}

/// The strings in a TOML array.
pub(super) fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    (list.and_then(Value::as_array).into_iter().flatten()).filter_map(Value::as_str)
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
    fn a_host_implies_wgpu_only_in_a_build_that_links_it() {
        let inherited = "gpu.workspace = true\n[workspace.dependencies]\ngpu.package = 'wgpu'";
        let optional = "wgpu.optional = true\n[features]\na = ['dep:wgpu']\nb = ['wgpu?/std']";
        let forwarded = "gpu-kiln-runtime = '1'\n[features]\na = ['gpu-kiln-runtime/wgpu']";
        for (manifest, feature, expected) in [
            ("wgpu = '31'", "", true),
            ("gpu.package = 'wgpu'", "", true),
            ("wgpu.package = 'ash'", "", false),
            (inherited, "", true),
            ("[workspace.dependencies]\nwgpu = '31'", "", false),
            ("gpu-kiln-runtime.features = ['wgpu-28']", "", true),
            ("gpu-kiln-runtime.features = ['ash']", "", false),
            ("gpu-kiln-bevy = '1'", "", true),
            ("[dev-dependencies]\nwgpu = '31'", "", false),
            ("[build-dependencies]\nwgpu = '31'", "", false),
            ("wgpu.optional = true", "wgpu", true),
            (optional, "a", true),
            (optional, "b", false),
            (forwarded, "a", true),
            (forwarded, "", false),
            ("[target.'cfg(unix)'.dependencies]\nwgpu = '31'", "", true),
            (
                "[target.'cfg(windows)'.dependencies]\nwgpu = '31'",
                "",
                false,
            ),
        ] {
            let cfgs = [("unix", ""), ("feature", feature)].into_iter();
            let found = host(manifest).platforms("x86_64-unknown-linux-gnu", cfgs);
            assert_eq!(
                found,
                Vec::from_iter(expected.then_some(Platform::Wgpu)),
                "{manifest}"
            );
        }
    }

    #[test]
    fn a_host_implies_the_web_if_it_is_built_for_a_browser() {
        let manifest = "[target.'cfg(target_os = \"unknown\")'.dependencies]\nwgpu = '31'";
        let found = |triple, os| host(manifest).platforms(triple, [("target_os", os)].into_iter());
        assert_eq!(
            found("wasm32-unknown-unknown", "unknown"),
            [Platform::Web, Platform::Wgpu]
        );
        assert_eq!(
            found("wasm32-unknown-emscripten", "emscripten"),
            [Platform::Web]
        );
        assert_eq!(found("wasm32-wasip2", "wasi"), []);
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
