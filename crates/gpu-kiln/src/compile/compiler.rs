//! An installed toolchain and backend, and the cargo command that uses them.

use super::flags::{codegen_flag, link_arguments};
use super::{checks, vendored};
use crate::backend::{Backend, Release, Tools};
use crate::cache::gc;
use crate::cargo::{self, Environment};
use crate::config::settings::Manifest;
use crate::fingerprint::Input;
use crate::fingerprint::reads::Ignored;
use crate::resolve::Plan;
use crate::resolve::shadow::{Shadow, Subject, Template};
use crate::shim::{Shim, UNOPTIMISED, program};
use crate::toolchain::{self, Toolchain};
use crate::util::files::size_and_time;
use crate::util::{Context, Event, Result, System, files, hash};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::PoisonError;

/// Deep shaders overflow rustc's default stack.
const RUSTC_STACK: usize = 32 << 20;

/// The toolchain and backend for one [`Plan`]. While it lives, the cache keeps them.
pub struct Compiler {
    pub(crate) context: Context,
    pub(crate) plan: Plan,
    pub(crate) toolchain: Toolchain,
    pub(crate) release: Release,
    pub(crate) backend: Backend,
    shim: Shim,
    pub(crate) host_linker: Option<PathBuf>,
    /// Whether cargo's flags leave out the capabilities and extensions, for the last call to add.
    pub(crate) defers_features: bool,
}

/// The versions of the tools that made a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BuiltWith {
    /// gpu-kiln.
    pub tool: String,
    /// The output of `rustc --version`.
    pub compiler: String,
    /// `rustc_codegen_spirv`.
    pub backend: String,
    /// The installed SPIRV-Tools, where the backend does not use its own.
    pub spirv_tools: Option<String>,
}

impl Compiler {
    pub(crate) fn install(context: &Context, plan: &Plan, components: &[&str]) -> Result<Self> {
        let mut rebuilt = context
            .installing
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let release = Release::get(context, plan)?;
        let toolchain = toolchain::choose(context, plan, &release.info.pin, components)?;
        let host_linker = toolchain.host_linker(context, &plan.config_dir);
        let shim = Shim::get(context, &toolchain, host_linker.as_deref(), UNOPTIMISED)?;
        let rebuild = plan.settings.rebuild_codegen && !rebuilt.contains(&release.info.backend_id);
        let tools = Tools {
            context,
            plan,
            toolchain: &toolchain,
            release: &release,
            shim: &shim,
            host_linker: host_linker.as_deref(),
        };
        let backend = Backend::get(&tools, rebuild)?;
        rebuilt.extend(rebuild.then(|| release.info.backend_id.clone()));
        gc::collect_garbage_if_due(context);
        if let Some(warning) = System::CURRENT.check_target_dir(&plan.target_dir) {
            context.emit(Event::Warning(&warning));
        }
        Ok(Self {
            context: context.clone(),
            plan: plan.clone(),
            toolchain,
            release,
            backend,
            shim,
            host_linker,
            defers_features: false,
        })
    }

    /// A compiler for `cargo rustc`, which can give the last crate flags of its own.
    pub(crate) fn for_modules(context: &Context, plan: &Plan) -> Result<Self> {
        let mut compiler = Self::install(context, plan, &[])?;
        compiler.defers_features = super::features::are_for_last_crate(&compiler);
        Ok(compiler)
    }

    /// The Rust toolchain.
    pub fn toolchain(&self) -> &Toolchain {
        &self.toolchain
    }

    /// The `rustc_codegen_spirv` library.
    pub fn backend(&self) -> &Path {
        &self.backend.library
    }

    /// A cargo `subcommand`, such as `check`, for the plan's package and SPIR-V target.
    ///
    /// It has the recipe's flags, the plan's features and profile, and a target directory of its
    /// own. Add your own arguments and run it. A subcommand that compiles nothing, such as `tree`,
    /// gets those flags that it accepts.
    pub fn command(&self, subcommand: &str) -> Result<Command> {
        // Nothing records what this command reads, so no other build may reuse what it compiles.
        let generation = hash::nonce();
        let local = self.plan.local_packages.iter();
        cargo::create_target_dir(&self.plan.target_dir)?;
        let mut cargo = self.cargo(
            subcommand,
            local.map(|package| (&*package.name, &*generation)),
        )?;
        let mut rustflags = self.rustflags();
        rustflags.extend(
            codegen_flag(&link_arguments(&self.plan.settings)).filter(|_| subcommand == "build"),
        );
        cargo
            .env("CARGO_ENCODED_RUSTFLAGS", rustflags.join("\x1f"))
            .args(self.context.options.offline.then_some("--offline"));
        Ok(cargo)
    }

    /// `generations` has the name and generation of each package that has one.
    pub(crate) fn cargo<'a>(
        &self,
        subcommand: &str,
        generations: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Command> {
        let (plan, recipe, options) = (&self.plan, &self.backend.recipe, &self.context.options);
        let settings = &plan.settings;
        let environment = Environment::new(&self.context);
        // Cargo would find rustup's `cargo-clippy` proxy first.
        let program = match subcommand {
            "clippy" => "cargo-clippy",
            _ => "cargo",
        };
        let mut cargo = self.toolchain.cargo_command(&environment, program);
        cargo::home::enter(&self.context, cargo.arg(subcommand), &plan.config_dir)?;
        cargo::set_target_dir(&mut cargo, &self.cargo_dir());
        if let Some(linker) = &self.host_linker {
            cargo.env(self.toolchain.linker_variable(), linker);
        }

        let profile = settings.profile.to_uppercase().replace('-', "_");
        let prefix = format!("CARGO_PROFILE_{profile}_");
        for (name, value) in &recipe.variables {
            cargo.env(name.replace("CARGO_PROFILE_RELEASE_", &prefix), value);
        }
        // The recipe turns this cache off in case the backend changes. Here each backend has its own
        // target directory, so the cache is safe.
        cargo.env_remove("CARGO_CACHE_RUSTC_INFO");
        let rustdocflags = self.rustdocflags().join("\x1f");
        cargo
            .env("CARGO_ENCODED_RUSTFLAGS", self.rustflags().join("\x1f"))
            .env("CARGO_ENCODED_RUSTDOCFLAGS", rustdocflags)
            .env("RUSTC_WRAPPER", self.shim.rustc_wrapper());
        if settings.deny_warnings {
            cargo.env("GPU_KILN_SHIM_DENY_WARNINGS", "1");
        }
        if !self.release.is_older_than(0, 10) {
            cargo.env(program::EDITS_LIBRARIES, "1");
        }
        // Overflow checks link only after a pass over each slice.
        checks::allow(self, &mut cargo, &[checks::ASSERTIONS]);
        for (name, generation) in generations {
            cargo.env(
                program::source_variable(name),
                format!("{generation}-{}", settings.deny_warnings),
            );
        }
        if environment.get("RUST_MIN_STACK").is_none() {
            cargo.env("RUST_MIN_STACK", RUSTC_STACK.to_string());
        }

        let shadow = self.shadow()?;
        cargo.arg("--manifest-path");
        if let Some(manifest) = shadow.as_ref().map(Shadow::manifest) {
            cargo.arg(&manifest);
            cargo::lockfile::keep_beside(&self.context, &mut cargo, &plan.config_dir, &manifest);
        } else {
            cargo.arg(plan.package.dir.join("Cargo.toml"));
            cargo.args(options.locked.then_some("--locked"));
        }
        let compiles = ![
            "clean", "fetch", "fmt", "metadata", "pkgid", "tree", "update", "vendor",
        ]
        .contains(&subcommand);
        if compiles || subcommand == "tree" {
            cargo
                .args(&recipe.cargo_flags)
                .arg("--target")
                .arg(&self.backend.target);
            if shadow.is_some() {
                let package = &plan.package;
                cargo.arg(format!("--package={}@{}", package.name, package.version));
            } else {
                for feature in &settings.features {
                    cargo.arg(format!("--features={feature}"));
                }
                cargo.args(settings.all_features.then_some("--all-features"));
                cargo.args((!settings.default_features).then_some("--no-default-features"));
            }
            cargo.args(vendored::overlay(self)?);
        }
        if compiles {
            cargo
                .arg(format!("--profile={}", settings.profile))
                .args(checks::without_host_settings(settings))
                .args(&settings.cargo_flags);
        }
        Ok(cargo)
    }

    /// The shadow to build in. Cargo before 1.78 cannot read today's lockfiles, so it gets one.
    fn shadow(&self) -> Result<Option<Shadow>> {
        let plan = &self.plan;
        let (package, settings, shadow) = (&plan.package, &plan.settings, &plan.shadow);
        if self.toolchain.version.minor >= 78 {
            return Ok(shadow.clone());
        }
        let own = Manifest::read(&package.dir.join("Cargo.toml"))?;
        let mut features = settings.features.clone();
        if settings.all_features {
            features.extend(cargo::table_of(&own.table, "features").keys().cloned());
        }
        let subject = Subject {
            name: &package.name,
            version: &package.version,
            dir: &package.dir,
            source: package.source.as_deref(),
            features,
            default_features: settings.default_features,
        };
        let template = Template {
            root: &Manifest::read(&plan.workspace_root.join("Cargo.toml"))?,
            lockfile: &shadow
                .as_ref()
                .map_or_else(|| plan.lockfile.clone(), Shadow::lockfile),
            for_old_cargo: true,
        };
        Shadow::write(&self.context, &plan.target_dir, &subject, &template).map(Some)
    }

    /// Identifies the compiler, the backend and the shim. Paths and times count, as they do for cargo.
    pub(crate) fn key(&self) -> String {
        let backend = &self.backend;
        hash::key(&(
            &self.toolchain.id,
            &self.toolchain.root,
            &backend.library,
            &backend.hash,
            size_and_time(&backend.library),
            Shim::source_hash(),
        ))
    }

    /// The nested cargo's target directory.
    pub(crate) fn cargo_dir(&self) -> PathBuf {
        self.plan.build_dir().join(&self.key()[..10])
    }

    /// The inputs whose change means that the compiler must be chosen again.
    pub(crate) fn inputs(&self) -> Vec<Input> {
        let mut inputs = self.toolchain.files();
        inputs.push(Input::Artifact(self.backend.library.clone()));
        if let Some((_, programs)) = &self.backend.spirv_tools {
            inputs.extend(programs.iter().cloned().map(Input::Artifact));
            inputs.push(Input::Variable("PATH".to_owned()));
        }
        let list = toolchain::list_path(&self.context);
        let paths = [list, self.backend.target.clone()].into_iter();
        inputs.extend(paths.filter(|path| path.is_absolute()).map(Input::File));
        inputs
    }

    pub(crate) fn built_with(&self) -> BuiltWith {
        BuiltWith {
            tool: env!("CARGO_PKG_VERSION").to_owned(),
            compiler: self.toolchain.description.clone(),
            backend: self.release.info.version.clone(),
            spirv_tools: self.backend.spirv_tools.clone().map(|(version, _)| version),
        }
    }

    /// The folder that rustc's relative paths start from.
    pub(crate) fn source_root(&self) -> PathBuf {
        files::real(&self.plan.workspace_root)
    }

    /// The places whose files are not inputs of a compile.
    pub(crate) fn ignored(&self) -> Ignored {
        let home = self.context.cargo_home();
        let packages = self
            .plan
            .dependencies
            .iter()
            .map(|package| package.dir.clone());
        Ignored {
            generated: self.cargo_dir(),
            tools: vec![self.toolchain.sysroot.clone(), self.backend.library.clone()],
            downloads: packages
                .chain([home.join("registry"), home.join("git")])
                .collect(),
        }
    }
}
