//! Compiles the backend from source.

use super::helper_build::HelperBuild;
use super::profiles::BIND_OWN_SYMBOLS;
use super::release::BACKEND;
use super::{Recipe, Tools, test_load};
use crate::cache::{Area, Entry};
use crate::cargo::Environment;
use crate::config::settings::SpirvTools;
use crate::shim::{OPTIMISED, Shim, program};
use crate::util::{Context, Error, ErrorKind, Event, Lock, Result, env, files, hash, process};
use cargo_metadata::Artifact;
use std::path::Path;

/// Builds the backend as the file `library`. With `rebuild`, cargo's earlier one is not taken.
pub(super) fn library(tools: &Tools<'_>, library: &Path, rebuild: bool) -> Result<()> {
    let (context, plan, release) = (tools.context, tools.plan, tools.release);
    if !tools.toolchain.has_compiler_crates() {
        let root = tools.toolchain.root.display();
        let message = format!("the toolchain `{root}` has no `rustc-dev` component");
        return Err(Error::new(ErrorKind::Toolchain, message)
            .with_help("add it, or name a backend that was built elsewhere with `--backend`"));
    }
    let step = format!("{BACKEND} v{}", release.info.version);
    context.emit(Event::Slow(
        "Building",
        &format!("{step}, once for this machine; it takes several minutes"),
    ));
    let mut helper = HelperBuild::open(tools, "backend", release.backend_manifest())?;
    let _leases = (plan.settings.spirv_tools == SpirvTools::Bundled && cfg!(unix))
        .then(|| use_cxx_shim(tools, &mut helper))
        .transpose()?;
    if cfg!(target_os = "linux") {
        let name = "CARGO_ENCODED_RUSTFLAGS".to_owned();
        helper.variables.push((name, BIND_OWN_SYMBOLS.into()));
    }
    if release.info.local_packages.contains_key(BACKEND) {
        // Cargo gives the libraries of all path sources one file name, and misses the overwriting.
        let name = program::source_variable(BACKEND);
        helper.variables.push((name, hash::nonce().into()));
    }

    let flags = [
        "--release",
        "--no-default-features",
        "--features",
        &plan.settings.spirv_tools.to_string(),
    ];
    let attempt = |from_clean: bool| -> Result<Result<()>> {
        if from_clean {
            let mut clean = helper.cargo("clean", &["--release", "--package", BACKEND]);
            process::stdout(context, &mut clean)?;
        }
        let artifacts = build_beside_recipe(tools, &helper, &step, &flags)?;
        let mut built = artifacts
            .iter()
            .filter(|artifact| artifact.target.name == BACKEND)
            .flat_map(|artifact| &artifact.filenames);
        let built = built.find(|path| path.as_str().ends_with(std::env::consts::DLL_SUFFIX));
        files::remove(library)?;
        let built =
            built.ok_or_else(|| Error::new(ErrorKind::Backend, "cargo built no library"))?;
        fs_err::copy(built, library)?;
        Ok(test_load(tools, library))
    };
    // Cargo's own copy may be the damaged one.
    attempt(rebuild)?.or_else(|_| attempt(true)?)?;
    if plan.settings.clear_target {
        helper.remove()?;
    }
    Ok(())
}

/// Builds the backend, and pre-builds the recipe probe on idle cores. Probe errors are ignored here:
/// the normal probe build runs next and reports them.
fn build_beside_recipe(
    tools: &Tools<'_>,
    helper: &HelperBuild<'_>,
    step: &str,
    flags: &[&str],
) -> Result<Vec<Artifact>> {
    let silent = tools.context.silent().with_own_cancellation();
    let beside = Tools {
        context: &silent,
        ..*tools
    };
    std::thread::scope(|scope| {
        let built = helper.build(step, flags, || {
            if silent.jobs() > 1 {
                scope.spawn(|| drop(Recipe::get(&beside)));
            }
        });
        silent.cancel();
        built
    })
}

/// Has the C++ compiled through the shim. Returns that, and the lease on its kept objects.
fn use_cxx_shim(tools: &Tools<'_>, helper: &mut HelperBuild<'_>) -> Result<(Shim, Lock)> {
    let context = tools.context;
    let (compiler, version) = cxx_compiler(context)?;
    let shim = Shim::get(context, tools.toolchain, tools.host_linker, OPTIMISED)?;
    let objects = Entry::new(context, Area::Objects, &hash::key(&(&compiler, &version)));
    let lease = objects.lease(context)?;
    objects.describe(&format!("SPIRV-Tools, compiled by {version}"))?;
    helper.variables.extend([
        (env::CXX.to_owned(), shim.cxx().into()),
        ("GPU_KILN_SHIM_CXX".to_owned(), compiler.into()),
        ("GPU_KILN_SHIM_CXX_VERSION".to_owned(), version.into()),
        ("GPU_KILN_SHIM_OBJECTS".to_owned(), objects.dir.into()),
    ]);
    Ok((shim, lease))
}

/// The C++ compiler's command line and version.
pub(crate) fn cxx_compiler(context: &Context) -> Result<(String, String)> {
    let line = context
        .variable(env::CXX)
        .filter(|line| !line.trim().is_empty())
        .unwrap_or_else(|| "c++".to_owned());
    let words: Vec<&str> = if Path::new(&line).is_file() {
        vec![&line]
    } else {
        line.split_whitespace().collect()
    };
    let mut command = Environment::new(context).command(Path::new(words[0]));
    let version = process::stdout(context, command.args(&words[1..]).arg("--version")).map_err(|error| {
        error
            .context(ErrorKind::Backend, "a C++ compiler is needed for SPIRV-Tools")
            .with_help("install one (`g++` on Debian, the command line tools on macOS) or set CXX, or use `--spirv-tools installed`")
    })?;
    let version = version.lines().next().unwrap_or_default().to_owned();
    Ok((line, version))
}
