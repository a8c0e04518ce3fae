//! Checks whether this machine can build shaders.

use super::Engine;
use crate::backend::Release;
use crate::cache::gc::CacheEntry;
use crate::resolve::Plan;
use crate::toolchain::rustup;
use crate::util::{Error, ErrorKind, Result, files, process};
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
    fn new(subject: &str, outcome: Result<String>) -> Self {
        let (finding, fixes) = match outcome {
            Ok(finding) => (finding, Vec::new()),
            Err(error) if error.help().is_empty() => {
                let fix = "fix the cause, and run this again".to_owned();
                (error.to_string(), vec![fix])
            }
            Err(error) => (error.to_string(), error.help().to_vec()),
        };
        Self {
            subject: subject.to_owned(),
            finding,
            fixes,
        }
    }
}

impl Engine {
    /// Checks rustup, the C++ compiler, the cache, and the toolchain of each plan. It installs
    /// nothing.
    pub fn diagnose(&self, plans: &[Plan]) -> Vec<Check> {
        let mut checks = vec![Check::new("rustup", self.check_rustup())];
        if cfg!(unix) {
            let version = backend::cxx_compiler(&self.context).map(|(_, version)| version);
            checks.push(Check::new("C++ compiler", version));
        }
        checks.push(Check::new("cache", self.check_cache()));
        for entry in self.cache_entries() {
            if entry.area == "backends" && entry.path.exists() {
                checks.push(Check::new("backend", check_backend(entry)));
            }
        }
        for known in self.toolchains() {
            if known.description.is_none() {
                let path = known.path.display();
                let error = Error::new(ErrorKind::Toolchain, format!("`{path}` is gone or broken"))
                    .with_help(format!("cargo gpu toolchain remove {path}"));
                checks.push(Check::new("toolchain", Err(error)));
            }
        }
        let mut seen = Vec::new();
        for plan in plans {
            let key = (&plan.rust_gpu, &plan.settings.toolchain);
            if !seen.contains(&key) {
                seen.push(key);
                let subject = format!("toolchain for rust-gpu {}", plan.rust_gpu.version);
                checks.push(Check::new(&subject, self.check_toolchain(plan)));
            }
        }
        checks
    }

    fn check_rustup(&self) -> Result<String> {
        if let Some(mut rustup) = rustup::command(&self.context) {
            let version = process::stdout(&self.context, rustup.arg("--version"))?;
            Ok(version.trim().to_owned())
        } else if self.toolchains().iter().any(|it| it.description.is_some()) {
            Ok("not on PATH; the added toolchains are used".to_owned())
        } else {
            Err(Error::new(ErrorKind::Toolchain, "not on PATH")
                .with_help("install rustup, or add a sysroot with `cargo gpu toolchain add PATH`"))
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
        let root = toolchain.root.display();
        Ok(format!("{} in `{root}`", toolchain.description))
    }
}

fn check_backend(entry: CacheEntry) -> Result<String> {
    if backend::undamaged_library(&entry.path).is_some() {
        return Ok(entry.description);
    }
    let message = format!("{} is damaged", entry.description);
    Err(Error::new(ErrorKind::Backend, message)
        .with_help("run `cargo gpu install` in a project that uses it"))
}
