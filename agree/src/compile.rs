//! Builds a batch with `cargo gpu`, and compiles and runs it for the CPU.

use crate::batch::{Batch, Built, Module, Profile};
use crate::case::{Case, Tier};
use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The release of spirv-std whose code the CPU runs.
pub const CURRENT_SPIRV_STD: &str = "0.11.0";

/// A case that does not compile for the GPU, and the first error about it.
pub struct Refused {
    pub case: Case,
    pub error: String,
}

pub struct Compiler {
    /// `cargo-gpu`
    tool: PathBuf,
    dir: PathBuf,
    spirv_std: String,
    /// The flags with which rustc finds spirv-std and libm for the CPU.
    cpu_flags: Vec<String>,
    /// The folder of the glam that it has.
    pub glam: PathBuf,
}

impl Compiler {
    /// Compiles the CPU's dependencies in `dir`, which keeps them for the next run.
    pub fn new(tool: PathBuf, dir: PathBuf, spirv_std: String) -> Result<Self> {
        let cpu = dir.join("cpu");
        write_package(&cpu, CURRENT_SPIRV_STD, "", "")?;
        let mut cargo = Command::new("cargo");
        cargo.args([
            "build",
            "--quiet",
            "--message-format=json",
            "--target-dir=target",
        ]);
        let messages = succeed(
            cargo
                .env("CARGO_PROFILE_DEV_DEBUG", "false")
                .current_dir(&cpu),
        )?;
        let messages = serde_json::Deserializer::from_slice(&messages.stdout).into_iter::<Value>();
        let messages = Vec::from_iter(messages.flatten());
        let path = |name: &str, pointer: &str| {
            let artifact = messages.iter().find(|it| it["target"]["name"] == name);
            (artifact.and_then(|it| it.pointer(pointer)?.as_str()))
                .with_context(|| format!("cargo built no `{name}`"))
        };
        let library = path("spirv_std", "/filenames/0")?;
        let beside = Path::new(library).with_file_name("");
        Ok(Self {
            cpu_flags: vec![
                format!("--extern=spirv_std={library}"),
                format!("--extern=libm={}", path("libm", "/filenames/0")?),
                format!("-Ldependency={}", beside.display()),
            ],
            glam: Path::new(path("glam", "/manifest_path")?).with_file_name(""),
            tool,
            dir,
            spirv_std,
        })
    }

    /// Builds as many of the batch's cases as compile, in the folders of one `worker`.
    pub fn build(
        &self,
        worker: usize,
        mut batch: Batch,
        refused: &mut Vec<Refused>,
    ) -> Result<Vec<Built>> {
        let (tier, profile) = (batch.tier(), batch.profile);
        let dir = self
            .dir
            .join(format!("{}/{worker}-{tier:?}-{profile:?}", self.spirv_std));
        while !batch.cases.is_empty() {
            let Some(errors) = self.for_gpu(&dir, &batch)? else {
                let (modules, expected) = (modules(&dir, &batch)?, self.on_cpu(&dir, &batch)?);
                return Ok(vec![Built {
                    batch,
                    modules,
                    expected,
                }]);
            };
            let blamed = blame(&batch, &errors);
            if blamed.is_empty() && batch.cases.len() == 1 {
                bail!("`{}` does not build:\n{errors}", batch.cases[0].name);
            } else if blamed.is_empty() {
                let half = batch.cases.split_off(batch.cases.len() / 2);
                let mut built = self.build(worker, batch.with(half), refused)?;
                built.extend(self.build(worker, batch, refused)?);
                return Ok(built);
            }
            for (index, error) in blamed.into_iter().rev() {
                let case = batch.cases.remove(index);
                refused.push(Refused { case, error });
            }
        }
        Ok(Vec::new())
    }

    /// Returns what `cargo gpu` printed if it failed.
    fn for_gpu(&self, dir: &Path, batch: &Batch) -> Result<Option<String>> {
        let platforms = match batch.tier() {
            Tier::Web => "runs-on = ['vulkan', 'wgpu', 'web']\nemit = ['spirv', 'wgsl']",
            Tier::Wgpu => {
                "runs-on = ['vulkan', 'wgpu']\nemit = ['spirv', 'wgsl']\ncapabilities = ['Int64', 'Float64']"
            }
            Tier::Vulkan => "capabilities = ['Int8', 'Int16', 'Int64', 'Float64']",
        };
        let profile = match batch.profile {
            Profile::Release => "",
            Profile::Unoptimised => "opt-level = 0",
            Profile::OverflowChecks => "overflow-checks = true",
        };
        let settings = format!(
            "[package.metadata.rust-gpu.build]\nmultimodule = true\n{platforms}\n\
             [profile.release.package.cases]\n{profile}\n"
        );
        write_package(dir, &self.spirv_std, &settings, &batch.source())?;
        let _ = fs_err::remove_dir_all(dir.join("out"));
        let mut build = Command::new(&self.tool);
        build
            .args(["build", "--output-dir=out", "--target-dir=target"])
            .current_dir(dir);
        if self.spirv_std != CURRENT_SPIRV_STD {
            build.args(["--spirv-tools=installed"]);
            resolve_for_old_release(dir, &self.spirv_std)?;
        }
        let output = build.output().context("could not run `cargo gpu`")?;
        Ok(
            (!output.status.success())
                .then(|| String::from_utf8_lossy(&output.stderr).into_owned()),
        )
    }

    fn on_cpu(&self, dir: &Path, batch: &Batch) -> Result<Vec<u32>> {
        let checks = batch.profile == Profile::OverflowChecks;
        let mut rustc = Command::new("rustc");
        rustc.args([
            "src/lib.rs",
            "-o",
            "target/cpu.exe",
            "--edition=2021",
            "-Cdebug-assertions=no",
        ]);
        rustc.arg(format!("-Coverflow-checks={checks}"));
        succeed(rustc.args(&self.cpu_flags).current_dir(dir))?;
        let target = dir.join("target");
        fs_err::write(target.join("input"), bytemuck::cast_slice(&batch.input()))?;
        succeed(Command::new(target.join("cpu.exe")).current_dir(&target))?;
        Ok(bytemuck::pod_collect_to_vec(&fs_err::read(
            target.join("output"),
        )?))
    }
}

fn write_package(dir: &Path, spirv_std: &str, settings: &str, source: &str) -> Result<()> {
    let rust = if spirv_std == "0.9.0" { "1.71" } else { "1.95" };
    let manifest = format!(
        "[package]\nname = 'cases'\nversion = '0.1.0'\nedition = '2021'\nrust-version = '{rust}'\n\
         [dependencies]\nspirv-std = '={spirv_std}'\nlibm = '0.2'\n[workspace]\n{settings}"
    );
    fs_err::create_dir_all(dir.join("src"))?;
    fs_err::write(dir.join("Cargo.toml"), manifest)?;
    Ok(fs_err::write(dir.join("src/lib.rs"), source)?)
}

/// Locks the dependencies whose newest versions an older release cannot compile.
fn resolve_for_old_release(dir: &Path, spirv_std: &str) -> Result<()> {
    let update = match spirv_std {
        _ if dir.join("Cargo.lock").exists() => return Ok(()),
        "0.9.0" => "update libm --precise 0.2.8",
        _ => "update glam --precise 0.32.1",
    };
    for args in ["generate-lockfile", update] {
        let mut cargo = Command::new("cargo");
        cargo.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        succeed(cargo.args(args.split(' ')).current_dir(dir))?;
    }
    Ok(())
}

fn succeed(command: &mut Command) -> Result<Output> {
    let output = (command.output()).with_context(|| format!("could not run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{errors}");
    Ok(output)
}

/// The title of the first error about each case that `errors` names. A case that is alone gets any.
fn blame(batch: &Batch, errors: &str) -> BTreeMap<usize, String> {
    let (mut blamed, mut title) = (BTreeMap::new(), None);
    for line in errors.lines() {
        if line.starts_with("error") || line.starts_with("warning") {
            title = line.starts_with("error").then_some(line);
        }
        let place = line
            .split_once("--> src/lib.rs:")
            .and_then(|(_, it)| it.split_once(':'));
        let case = place.and_then(|(line, _)| batch.case_on(line.parse().ok()?));
        let is_alone = batch.cases.len() == 1
            && ["src/lib.rs", "`cases`"]
                .iter()
                .any(|it| errors.contains(it));
        if let Some((case, title)) = case.or(is_alone.then_some(0)).zip(title) {
            blamed.entry(case).or_insert_with(|| title.to_owned());
        }
    }
    blamed
}

fn modules(dir: &Path, batch: &Batch) -> Result<Vec<Module>> {
    let out = dir.join("out");
    let manifest: Vec<Value> = serde_json::from_slice(&fs_err::read(out.join("manifest.json"))?)?;
    let mut modules = Vec::new();
    for kernel in batch.kernels() {
        let item = manifest.iter().find(|it| it["entry_point"] == kernel.name);
        let field = |name: &str| {
            (item.and_then(|it| it[name].as_str()))
                .with_context(|| format!("`{}` has no `{name}`", kernel.name))
        };
        let file = out.join(
            Path::new(field("source_path")?)
                .file_name()
                .unwrap_or_default(),
        );
        modules.push(Module {
            spirv: bytemuck::pod_collect_to_vec(&fs_err::read(file.with_extension("spv"))?),
            wgsl: match batch.tier() {
                Tier::Vulkan => None,
                _ => Some((
                    fs_err::read_to_string(file.with_extension("wgsl"))?,
                    field("wgsl_entry_point")?.to_owned(),
                )),
            },
        });
    }
    Ok(modules)
}
