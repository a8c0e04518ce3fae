//! The environment of every nested cargo, rustc and rustup. It is built here and nowhere else.

use crate::util::{Context, env};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

/// This process's variables, without those that configure an outer build.
#[derive(Debug)]
pub(crate) struct Environment(BTreeMap<OsString, OsString>);

/// Cargo's variables that say how to reach registries or how many jobs to run. All its others
/// describe or configure the outer build.
const KEPT_CARGO_PREFIXES: &[&str] = &[
    "CARGO_HOME",
    "CARGO_HTTP_",
    "CARGO_NET_",
    "CARGO_REGISTRY_",
    "CARGO_REGISTRIES_",
    "CARGO_CREDENTIAL_",
    "CARGO_RESOLVER_",
    "CARGO_CACHE_AUTO_",
    "CARGO_BUILD_JOBS",
    "CARGO_MAKEFLAGS",
];

/// `CLIPPY_ARGS` also makes `spirv-tools-sys` skip its C++, which gives a backend that cannot load.
const DROPPED_PREFIXES: &[&str] = &[
    "CARGO_",
    "__CARGO_",
    "RUSTC_",
    "CLIPPY_ARGS",
    "CLIPPY_TERMINAL_",
    "GPU_KILN_SHIM_",
    "GPU_KILN_SIGNING_",
    "RUSTUP_TOOLCHAIN",
];

const DROPPED: &[&str] = &[
    "CARGO",
    env::CARGO_RESOLVER_LOCKFILE_PATH,
    "RUSTC",
    "RUSTDOC",
    "RUSTFLAGS",
    "RUSTDOCFLAGS",
    "SYSROOT",
    "RUSTGPU_SKIP_TOOLCHAIN_CHECK",
];

/// What cargo tells a build script. Elsewhere these names are the user's own.
const BUILD_SCRIPT_INPUTS: &[&str] = &[
    "OUT_DIR",
    "TARGET",
    "HOST",
    "PROFILE",
    "OPT_LEVEL",
    "DEBUG",
    "NUM_JOBS",
];

impl Environment {
    pub(crate) fn new(context: &Context) -> Self {
        let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        for (name, value) in &context.variables.0 {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(OsStr::new(name)),
            };
        }
        let in_build_script = ["OUT_DIR", "TARGET"]
            .iter()
            .all(|name| variables.contains_key(OsStr::new(name)));
        variables.retain(|name, _| {
            let mut name = name.to_string_lossy();
            if cfg!(windows) {
                // There, cargo reads `rustflags` as RUSTFLAGS.
                name.to_mut().make_ascii_uppercase();
            }
            let is_input = BUILD_SCRIPT_INPUTS.contains(&&*name) || name.starts_with("DEP_");
            !(Self::drops(&name) || (in_build_script && is_input))
        });
        if let Some(home) = variables.get_mut(OsStr::new(env::CARGO_HOME)) {
            // Nested commands run in other folders.
            *home = context.cargo_home().into();
        }
        // A toolchain is installed only after the user agreed.
        variables.insert("RUSTUP_AUTO_INSTALL".into(), "0".into());
        // A crash would leave its dump in the user's package.
        variables.insert("RUSTC_ICE".into(), "0".into());
        Self(variables)
    }

    fn drops(name: &str) -> bool {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        DROPPED.contains(&name) || (starts(DROPPED_PREFIXES) && !starts(KEPT_CARGO_PREFIXES))
    }

    /// Whether cargo or clippy sets this variable for build scripts.
    pub(crate) fn is_set_for_build_scripts(name: &str) -> bool {
        ["CARGO_FEATURE_", "CARGO_CFG_", "CLIPPY_ARGS"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    }

    /// Whether gpu-kiln or cargo decides the value of `name` in a nested build, and not the user.
    pub(crate) fn controls(name: &str) -> bool {
        Self::drops(name) || ["OUT_DIR", "CARGO_MAKEFLAGS"].contains(&name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.0
            .get(OsStr::new(name))
            .map(|value| value.to_string_lossy().into_owned())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0
            .retain(|known, _| !(cfg!(windows) && known.eq_ignore_ascii_case(name)));
        self.0.insert(name.into(), value.into());
    }

    pub(crate) fn remove_prefixed(&mut self, prefix: &str) {
        self.0
            .retain(|name, _| !name.to_string_lossy().starts_with(prefix));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }

    /// A command with exactly these variables.
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.0);
        command
    }

    /// A cargo that runs `rustc` directly. Each variable overrides a key of `.cargo/config.toml`.
    pub(crate) fn cargo(&self, cargo: &Path, rustc: &Path) -> Command {
        let mut command = self.command(cargo);
        command.env("RUSTC", rustc).envs([
            ("RUSTC_WRAPPER", ""),
            ("RUSTC_WORKSPACE_WRAPPER", ""),
            ("CARGO_ENCODED_RUSTFLAGS", ""),
            ("CARGO_ENCODED_RUSTDOCFLAGS", ""),
            ("CARGO_INCREMENTAL", "0"),
            ("CARGO_BUILD_WARNINGS", "warn"),
            ("CARGO_TERM_PROGRESS_WHEN", "never"),
            ("CARGO_TERM_VERBOSE", "false"),
            ("CARGO_TERM_QUIET", "false"),
        ]);
        command
    }

    /// `PATH` with `dirs` in front.
    pub(crate) fn path_with(&self, dirs: &[&Path]) -> OsString {
        let is_path = |(name, _): &(&OsString, _)| name.eq_ignore_ascii_case("PATH");
        let old = self.iter().find(is_path).map(|(_, value)| value.clone());
        let old = old.unwrap_or_default();
        let dirs = dirs.iter().map(|dir| dir.to_path_buf());
        std::env::join_paths(dirs.chain(std::env::split_paths(&old))).unwrap_or(old)
    }
}
