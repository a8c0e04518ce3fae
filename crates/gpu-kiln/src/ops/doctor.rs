//! Checks whether this machine can build shaders.

use super::Engine;
use crate::backend::Release;
use crate::resolve::Plan;
use crate::toolchain::rustup;
use crate::util::{Error, Result, files, process};
use crate::{backend, toolchain};

/// The outcome of one check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// What was checked.
    pub subject: String,
    /// What was found.
    pub finding: String,
    /// How to fix it. A check that passed has none.
    pub fixes: Vec<String>,
}

impl Check {
    fn new(subject: &str, outcome: std::result::Result<String, (String, Vec<String>)>) -> Self {
        let (finding, fixes) = outcome.map_or_else(|fault| fault, |finding| (finding, Vec::new()));
        Self {
            subject: subject.to_owned(),
            finding,
            fixes,
        }
    }
}

fn fault(error: Error) -> (String, Vec<String>) {
    let fixes = if error.help().is_empty() {
        vec!["fix the cause, and run this again".to_owned()]
    } else {
        error.help().to_vec()
    };
    (error.to_string(), fixes)
}

impl Engine {
    /// Checks rustup, the C++ compiler, the cache, and the toolchain of each plan. It installs
    /// nothing.
    pub fn diagnose(&self, plans: &[Plan]) -> Vec<Check> {
        let mut checks = vec![Check::new("rustup", self.check_rustup())];
        if cfg!(unix) {
            checks.push(Check::new(
                "C++ compiler",
                backend::cxx_compiler(&self.context)
                    .map(|(_, version)| version)
                    .map_err(fault),
            ));
        }
        checks.push(Check::new("cache", self.check_cache().map_err(fault)));
        for entry in self
            .cache_entries()
            .iter()
            .filter(|entry| entry.area == "backends" && entry.path.exists())
        {
            let damaged = || {
                (
                    format!("{} is damaged", entry.description),
                    vec!["run `cargo gpu install` in a project that uses it".to_owned()],
                )
            };
            checks.push(Check::new(
                "backend",
                backend::undamaged_library(&entry.path)
                    .map(|_| entry.description.clone())
                    .ok_or_else(damaged),
            ));
        }
        for known in self
            .toolchains()
            .into_iter()
            .filter(|known| known.description.is_none())
        {
            let path = known.path.display();
            checks.push(Check::new(
                "toolchain",
                Err((
                    format!("`{path}` is gone or broken"),
                    vec![format!("cargo gpu toolchain remove {path}")],
                )),
            ));
        }
        let mut seen = Vec::new();
        for plan in plans {
            let key = (&plan.rust_gpu, &plan.settings.toolchain);
            if !seen.contains(&key) {
                seen.push(key);
                checks.push(Check::new(
                    &format!("toolchain for rust-gpu {}", plan.rust_gpu.version),
                    self.check_toolchain(plan).map_err(fault),
                ));
            }
        }
        checks
    }

    fn check_rustup(&self) -> std::result::Result<String, (String, Vec<String>)> {
        match rustup::command(&self.context) {
            Some(mut rustup) => process::stdout(&self.context, rustup.arg("--version"))
                .map(|version| version.trim().to_owned())
                .map_err(fault),
            None if self
                .toolchains()
                .iter()
                .any(|known| known.description.is_some()) =>
            {
                Ok("not on PATH; the added toolchains are used".to_owned())
            }
            None => Err((
                "not on PATH".to_owned(),
                vec![
                    "install rustup, or add a sysroot with `cargo gpu toolchain add PATH`"
                        .to_owned(),
                ],
            )),
        }
    }

    fn check_cache(&self) -> Result<String> {
        files::Staged::write(&self.cache_dir().join("probe"), b"")?;
        Ok(format!("`{}` is writable", self.cache_dir().display()))
    }

    fn check_toolchain(&self, plan: &Plan) -> Result<String> {
        let release = Release::get(&self.context, plan)?;
        let mut plan = plan.clone();
        plan.settings.auto_install_rust_toolchain = false;
        let mut context = self.context.clone();
        context.prompt = None;
        let toolchain = toolchain::choose(&context, &plan, &release.info.pin, &[])?;
        Ok(format!(
            "{} in `{}`",
            toolchain.description,
            toolchain.root.display()
        ))
    }
}
