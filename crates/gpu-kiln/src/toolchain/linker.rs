//! The linker that the user configured for the host. Some systems have no other, so it links all
//! that runs here: the backend, the shim, build scripts and proc macros.

use super::Toolchain;
use crate::cargo::Environment;
use crate::cargo::config::{Config, program_path};
use crate::util::{Context, process};
use cargo_metadata::cargo_platform::{Cfg, Platform};
use std::path::{Path, PathBuf};

impl Toolchain {
    /// The linker that cargo would use for this toolchain's host in `dir`, unless it is rustc's default.
    pub(crate) fn host_linker(&self, context: &Context, dir: &Path) -> Option<PathBuf> {
        let variable = |name: &str| context.non_empty_variable(name);
        // Cargo tells a build script its linker, even one that `--config` named.
        let of_outer_build =
            variable("RUSTC_LINKER").filter(|_| variable("TARGET").as_ref() == Some(&self.host));
        if let Some(linker) = of_outer_build.or_else(|| variable(&self.linker_variable())) {
            return Some(program_path(&context.dir, &linker));
        }
        let cfgs = || {
            let mut rustc = Environment::new(context).command(&self.rustc());
            process::stdout(context, rustc.arg("--print=cfg")).unwrap_or_default()
        };
        configured(&Config::load(context, dir), &self.host, cfgs).map(PathBuf::from)
    }

    /// The variable that gives cargo a linker for the host.
    pub(crate) fn linker_variable(&self) -> String {
        let host = self.host.to_uppercase().replace(['-', '.'], "_");
        format!("CARGO_TARGET_{host}_LINKER")
    }
}

/// `target.<host>.linker`, or else that of a `target.'cfg(…)'` that holds. `cfgs` gives the output
/// of `rustc --print=cfg`, and is called only if there is such a table.
fn configured<'a>(
    config: &'a Config,
    host: &str,
    cfgs: impl FnOnce() -> String,
) -> Option<&'a str> {
    let linker = |target: &str| config.get(&["target", target, "linker"])?.as_str();
    linker(host).or_else(|| {
        let tables = [&config.project, &config.home].map(|table| table.get("target")?.as_table());
        let conditional: Vec<&String> = (tables.into_iter().flatten())
            .flat_map(toml::Table::keys)
            .filter(|target| target.starts_with("cfg(") && linker(target).is_some())
            .collect();
        conditional.first()?;
        let cfgs: Vec<Cfg> = cfgs().lines().flat_map(str::parse).collect();
        let holds = |target: &&String| {
            (target.parse::<Platform>()).is_ok_and(|platform| platform.matches(host, &cfgs))
        };
        linker(conditional.into_iter().find(holds)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(home: &str, project: &str, expected: Option<&str>) {
        let config = Config {
            files: Vec::new(),
            home: home.parse().unwrap(),
            project: project.parse().unwrap(),
        };
        let cfgs = || "unix\ntarget_os=\"linux\"\n".to_owned();
        assert_eq!(configured(&config, "the-host", cfgs), expected);
    }

    #[test]
    fn the_hosts_own_table_beats_a_cfg_and_the_project_beats_the_home() {
        let (own, linux) = (
            "target.the-host.linker = 'own'",
            "target.'cfg(target_os = \"linux\")'.linker = 'linux'",
        );
        check(own, "target.the-host.linker = 'near'", Some("near"));
        check(own, linux, Some("own"));
        check(linux, "target.'cfg(windows)'.linker = 'w'", Some("linux"));
        check(
            "target.'cfg(unix)'.runner = 'r'",
            "target.other.linker = 'o'",
            None,
        );
    }
}
