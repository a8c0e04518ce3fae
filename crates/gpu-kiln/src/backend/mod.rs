//! The `rustc_codegen_spirv` library: found in the cache, taken from a store, or built.

mod build;
mod helper_build;
mod profiles;
pub(crate) mod published;
mod recipe;
pub(crate) mod release;

pub(crate) use build::cxx_compiler;
pub(crate) use recipe::Recipe;
pub(crate) use release::Release;

use crate::cache::{Area, Entry};
use crate::cargo::Environment;
use crate::config::settings::SpirvTools;
use crate::fingerprint::{self, Input, Snapshot};
use crate::resolve::Plan;
use crate::shim::Shim;
use crate::toolchain::Toolchain;
use crate::util::files::size_and_time;
use crate::util::{Context, Error, ErrorKind, Event, Lock, Result, files, hash, process};
use release::{BACKEND, ReleaseInfo};
use serde::{Deserialize, Serialize};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};

/// What a backend and its recipe are made with.
#[derive(Clone, Copy)]
pub(crate) struct Tools<'a> {
    pub context: &'a Context,
    pub plan: &'a Plan,
    pub toolchain: &'a Toolchain,
    pub release: &'a Release,
    pub shim: &'a Shim,
    pub host_linker: Option<&'a Path>,
}

/// A backend that loads, with its recipe for the plan's target.
#[derive(Debug)]
pub(crate) struct Backend {
    pub library: PathBuf,
    /// The hash of the library.
    pub hash: String,
    /// Its cache entry, whose name is its key. One given with `--backend` has none.
    pub entry: Option<Entry>,
    /// The version and programs of the installed SPIRV-Tools, if it uses them.
    pub spirv_tools: Option<(String, Vec<PathBuf>)>,
    pub recipe: Recipe,
    /// The folder of this release's `*.recipe` files.
    pub recipes: Entry,
    /// The value for cargo's `--target`.
    pub target: PathBuf,
    _leases: Vec<Lock>,
}

/// The file `backend.json`, which shows whether the library beside it is undamaged.
#[derive(Serialize, Deserialize)]
struct Seal {
    hash: String,
    size_and_time: Option<String>,
}

impl Backend {
    /// Gets the backend. With `rebuild`, it is compiled even if the cache has it.
    pub(crate) fn get(tools: &Tools<'_>, rebuild: bool) -> Result<Self> {
        let (context, settings) = (tools.context, &tools.plan.settings);
        let spirv_tools = (settings.spirv_tools == SpirvTools::Installed)
            .then(|| installed_spirv_tools(context))
            .transpose()?;
        let mut leases = Vec::new();
        let (library, hash, entry) = match &settings.backend {
            Some(library) => (library.clone(), given(tools, library)?, None),
            None => {
                let entry = entry(context, tools.plan, &tools.release.info, tools.toolchain);
                let (hash, lease) = cached(tools, &entry, rebuild)?;
                leases.push(lease);
                (entry.dir.join(library_name()), hash, Some(entry))
            }
        };
        let (recipe, target, lease) = Recipe::get(tools)?;
        leases.push(lease);
        Ok(Self {
            library,
            hash,
            entry,
            spirv_tools,
            recipe,
            recipes: recipe::entry(tools),
            target,
            _leases: leases,
        })
    }
}

fn entry(context: &Context, plan: &Plan, release: &ReleaseInfo, toolchain: &Toolchain) -> Entry {
    let key = hash::key(&(
        &release.backend_id,
        &plan.settings.spirv_tools,
        &toolchain.id,
    ));
    Entry::new(context, Area::Backends, &key)
}

/// Whether the plan has its toolchain and backend already. Nothing is downloaded or reported.
pub(crate) fn is_installed(context: &Context, plan: &Plan) -> bool {
    let context = &mut context.silent();
    context.options.offline = true;
    // Each build of gpu-kiln reads a release anew, from sources that cargo kept for an earlier one.
    let may_be = plan.settings.backend.is_some() || is_any_cached(context);
    let Some(Ok(Release { info: release, .. })) = may_be.then(|| Release::get(context, plan))
    else {
        return false;
    };
    let Ok(Some(toolchain)) = crate::toolchain::find(context, plan, &release.pin) else {
        return false;
    };
    match &plan.settings.backend {
        Some(library) => library.is_file(),
        None => undamaged_library(&entry(context, plan, &release, &toolchain).dir).is_some(),
    }
}

pub(crate) fn is_any_cached(context: &Context) -> bool {
    let entry = Entry::new(context, Area::Backends, "any");
    !files::list(files::parent(&entry.dir)).is_empty()
}

/// The file name of a backend on this system.
pub(crate) fn library_name() -> String {
    format!("{DLL_PREFIX}{BACKEND}{DLL_SUFFIX}")
}

/// Checks a library that the user named, and returns its hash.
fn given(tools: &Tools<'_>, library: &Path) -> Result<String> {
    let key = ("backend", library, &tools.toolchain.id);
    fingerprint::remember(tools.context, &key, || {
        let inputs = Snapshot::take(tools.context, [Input::Artifact(library.to_owned())]);
        let unusable = |error: Error| {
            let compiler = &tools.toolchain.description;
            error
                .context(ErrorKind::Backend, "the given backend cannot be used")
                .with_help(format!("name a `{}` that {compiler} built", library_name()))
        };
        let hash = hash::file(library).map_err(|error| unusable(error.into()))?;
        test_load(tools, library).map_err(unusable)?;
        Ok((hash, inputs))
    })
}

/// The hash of the library in the cache entry `dir`, unless it is missing or damaged.
pub(crate) fn undamaged_library(dir: &Path) -> Option<String> {
    let seal: Seal = files::read_sealed(&dir.join("backend.json"))?;
    let library = dir.join(library_name());
    let is_whole = seal.size_and_time == size_and_time(&library)
        || hash::file(&library).is_ok_and(|hash| hash == seal.hash);
    is_whole.then_some(seal.hash)
}

/// Fills the entry unless it holds an undamaged library, and returns the library's hash and a lease.
fn cached(tools: &Tools<'_>, entry: &Entry, rebuild: bool) -> Result<(String, Lock)> {
    let context = tools.context;
    let what = format!(
        "{BACKEND} {} for Rust {}",
        tools.plan.rust_gpu, tools.toolchain.version
    );
    let read = |dir: &Path| undamaged_library(dir).filter(|_| !rebuild);
    let make = |dir: &Path| {
        if entry.dir.exists() && !rebuild {
            context.emit(Event::Warning(&format!(
                "the cached {what} is damaged, and is being replaced"
            )));
        }
        let library = dir.join(library_name());
        if rebuild || !from_store(tools, files::name(&entry.dir), dir)? {
            build::library(tools, &library, rebuild)?;
        }
        // The entry is about to be renamed into place, and must survive a power cut.
        files::open_as_owner(&library)?.sync_all()?;
        let seal = Seal {
            hash: hash::file(&library)?,
            size_and_time: size_and_time(&library),
        };
        files::write_sealed(&dir.join("backend.json"), &seal)?;
        Ok(seal.hash)
    };
    entry
        .get_or_make(context, &what, read, make)
        .map_err(|error| error.context(ErrorKind::Backend, format!("could not build {what}")))
}

/// Takes a signed backend and its recipes from a store, if one has it and it loads.
fn from_store(tools: &Tools<'_>, key: &str, dir: &Path) -> Result<bool> {
    if !published::fetch(tools.context, tools.plan, key, dir)? {
        return Ok(false);
    }
    if let Err(error) = test_load(tools, &dir.join(library_name())) {
        tools.context.emit(Event::Warning(&format!(
            "the store's backend does not load here, so it is built instead: {error}"
        )));
        return Ok(false);
    }
    let recipes = recipe::entry(tools);
    let _lease = recipes.lease(tools.context)?;
    for path in files::list(dir) {
        if files::name(&path).ends_with(".recipe") {
            files::Staged::copy(&path, &recipes.dir.join(files::name(&path)))?.commit()?;
        }
    }
    Ok(true)
}

fn installed_spirv_tools(context: &Context) -> Result<(String, Vec<PathBuf>)> {
    let find = |name: &str| {
        process::find(context, name).ok_or_else(|| {
            let message = format!("`spirv-tools` is `installed`, but `{name}` is not on PATH");
            Error::new(ErrorKind::Backend, message)
                .with_help("install SPIRV-Tools, or use `bundled`")
        })
    };
    let programs = vec![find("spirv-opt")?, find("spirv-val")?];
    let mut optimiser = Environment::new(context).command(&programs[0]);
    let output = process::stdout(context, optimiser.arg("--version"))?;
    let version = output.lines().next().unwrap_or_default();
    Ok((version.to_owned(), programs))
}

/// Has the compiler load the library, as it does to print its version.
fn test_load(tools: &Tools<'_>, library: &Path) -> Result<()> {
    let mut rustc = tools.toolchain.with_backend(tools.context, library);
    process::stdout(tools.context, rustc.arg("-vV")).map(drop)
}
