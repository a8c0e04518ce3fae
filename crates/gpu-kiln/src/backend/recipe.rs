//! How a release's own `spirv-builder` would run cargo.
//!
//! Its flags and target description change from release to release. Recording them, rather than
//! keeping a table, lets a newer rust-gpu work with no newer gpu-kiln.

use super::helper_build::HelperBuild;
use super::{Tools, library_name};
use crate::cache::{Area, Entry};
use crate::cargo::Environment;
use crate::shim::{Call, program};
use crate::util::files::size_and_time;
use crate::util::process::executable;
use crate::util::{Error, ErrorKind, Event, Lock, Result, files, hash, process};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Stands for the backend library in a recorded flag.
const BACKEND_PLACEHOLDER: &str = "{backend}";

/// A recording for one target and profile. It holds no path, so machines can share it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    /// Cargo's flags, apart from those that select a package, profile, target or output.
    pub cargo_flags: Vec<String>,
    pub crate_type: String,
    rustflags: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// The target's description, unless the backend has it built in.
    target_spec: Option<String>,
}

impl Recipe {
    /// The recipe for the plan's target and profile, and the value for cargo's `--target`.
    pub(super) fn get(tools: &Tools<'_>) -> Result<(Self, PathBuf, Lock)> {
        let (context, settings) = (tools.context, &tools.plan.settings);
        let target = settings.target.triple();
        let entry = entry(tools);
        let lease = entry.lease(context)?;
        let profile = match settings.profile.as_str() {
            "dev" => "dev",
            _ => "release",
        };
        let path = entry.dir.join(format!("{target}.{profile}.recipe"));
        let recipe = match files::read_sealed::<Self>(&path) {
            Some(recipe) => recipe,
            None => {
                let what = format!(
                    "the recipe of rust-gpu {} for Rust {}",
                    tools.release.info.version, tools.toolchain.version
                );
                let _lock = entry.lock_for_writing(context, &what)?;
                entry.describe(&what)?;
                let record = || {
                    record(tools, &entry.dir, profile)
                        .and_then(|recipe| files::write_sealed(&path, &recipe).map(|()| recipe))
                };
                files::read_sealed(&path)
                    .map_or_else(record, Ok)
                    .map_err(|error| {
                        error.context(ErrorKind::Backend, format!("could not record {what}"))
                    })?
            }
        };
        let Some(spec) = &recipe.target_spec else {
            return Ok((recipe, target.into(), lease));
        };
        // Cargo names the target after the file.
        let spec_path = entry
            .dir
            .join(hash::key(spec))
            .join(format!("{target}.json"));
        files::write_if_changed(&spec_path, spec.as_bytes())?;
        Ok((recipe, spec_path, lease))
    }

    pub(crate) fn rustflags(&self, backend: &Path) -> Vec<String> {
        self.rustflags
            .iter()
            .map(|flag| flag.replace(BACKEND_PLACEHOLDER, &backend.to_string_lossy()))
            .collect()
    }
}

/// Where the recipes of this release and compiler are.
pub(super) fn entry(tools: &Tools<'_>) -> Entry {
    let key = hash::key(&(&tools.release.info.builder_id, &tools.toolchain.id));
    Entry::new(tools.context, Area::Recipes, &key)
}

fn record(tools: &Tools<'_>, dir: &Path, profile: &str) -> Result<Recipe> {
    let (context, toolchain, shim) = (tools.context, tools.toolchain, tools.shim);
    let probe = probe(tools, dir)?;
    let scratch = dir.join("scratch");
    files::remove(&scratch)?;
    files::write_atomic(
        &scratch.join("Cargo.toml"),
        b"[package]\nname = \"empty\"\nversion = \"0.0.0\"\n[workspace]\n",
    )?;
    files::write_atomic(&scratch.join("src/lib.rs"), b"")?;
    // Any file will do as the backend. Old releases look for it on the library path.
    let backend = scratch.join(library_name());
    files::write_atomic(&backend, b"")?;

    let mut environment = Environment::new(context);
    environment.remove_prefixed("RUSTGPU_");
    let path =
        environment.path_with(&[&shim.recorder_dir(), &toolchain.root.join("bin"), &scratch]);
    environment.set("PATH", path);
    environment.set("CARGO_BUILD_TARGET_DIR", scratch.join("target"));
    environment.set("CARGO_BUILD_RUSTC", toolchain.rustc());
    for name in ["LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"] {
        environment.set(name, &scratch);
    }
    let mut command = environment.command(&probe);
    command
        .arg(&scratch)
        .args([tools.plan.settings.target.triple(), profile])
        .arg(&backend)
        .current_dir(&scratch)
        .env(program::CARGO, toolchain.cargo());
    Call::expect(&mut command, &scratch.join("call"), &environment)?;
    let output = process::output(context, &mut command)?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let mut call = Call::read(&scratch.join("call"))
        .ok_or_else(|| process::failure(&command, output.status, &stderr))?;

    let target = call.take("--target").unwrap_or_default();
    let target_spec = target
        .ends_with(".json")
        .then(|| fs_err::read_to_string(scratch.join(&target)))
        .transpose()?;
    let crate_type = call
        .take("--crate-type")
        .unwrap_or_else(|| "dylib".to_owned());
    for flag in ["--target-dir", "--profile", "--message-format", "--color"] {
        call.take(flag);
    }
    let mut variables: BTreeMap<String, String> = call.variables.into_iter().collect();
    let rustflags = variables.remove("CARGO_ENCODED_RUSTFLAGS").ok_or_else(|| {
        let message = "`spirv-builder` passed cargo no rustc flags";
        Error::new(ErrorKind::Backend, message)
    })?;
    files::remove(&scratch)?;
    let mut cargo_flags: Vec<String> = call.args.into_iter().skip(1).collect();
    cargo_flags.retain(|flag| !["--lib", "--release", "--quiet"].contains(&flag.as_str()));
    Ok(Recipe {
        cargo_flags,
        crate_type,
        rustflags: rustflags
            .split('\x1f')
            .map(|flag| flag.replace(&*backend.to_string_lossy(), BACKEND_PLACEHOLDER))
            .collect(),
        variables,
        target_spec,
    })
}

/// The program that runs `spirv-builder`. It is kept, so that another target costs no build.
fn probe(tools: &Tools<'_>, dir: &Path) -> Result<PathBuf> {
    let (path, seal) = (dir.join(executable("probe")), dir.join("probe.json"));
    if path.exists() && files::read_sealed(&seal) == Some(size_and_time(&path)) {
        return Ok(path);
    }
    let (context, release) = (tools.context, tools.release);
    let step = format!("spirv-builder v{}", release.info.version);
    context.emit(Event::Slow(
        "Building",
        &format!("{step}, to learn how it runs the compiler"),
    ));
    let helper = HelperBuild::open(tools, "spirv-builder", release.probe_manifest())?;
    let built = helper
        .build(&step, &[], || ())?
        .into_iter()
        .rev()
        .find_map(|artifact| artifact.executable);
    let built = built.ok_or_else(|| Error::new(ErrorKind::Backend, "cargo built no program"))?;
    files::Staged::copy(built.as_std_path(), &path)?.commit()?;
    files::write_sealed(&seal, &size_and_time(&path))?;
    if tools.plan.settings.clear_target {
        helper.remove()?;
    }
    Ok(path)
}
