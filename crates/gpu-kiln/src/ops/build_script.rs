//! The API for `build.rs`. Its directives to cargo are the only thing that this crate prints.

use super::build::Provided;
use super::overwrite;
use super::{Engine, bindings, output};
use crate::config::settings::Mode;
use crate::config::{Request, settings};
use crate::fingerprint::{Input, Inputs};
use crate::link::Shaders;
use crate::resolve::Plan;
use crate::toolchain;
use crate::util::{Error, ErrorKind, Event, Result, env, files, text};
use serde::Serialize;
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

/// Builds a shader crate from a build script.
///
/// [`run`](Self::run) writes the modules and the bindings to `OUT_DIR`, sets the `gpu_shaders`
/// cfg, and tells cargo when to run the script again. Settings come from the shader's manifest,
/// as for `cargo gpu build`.
///
/// ```no_run
/// fn main() -> gpu_kiln::Result<()> {
///     gpu_kiln::BuildScript::new("my-shader").set("multimodule", true).run()
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `run` is called"]
pub struct BuildScript {
    request: Request,
}

impl BuildScript {
    /// The shader crate with this package name: a member of the workspace, a dependency, or the
    /// package of this build script itself.
    pub fn new(package: &str) -> Self {
        Self {
            request: Request {
                packages: vec![package.to_owned()],
                ..Request::default()
            },
        }
    }

    /// The shader crate in this folder, relative to the build script's package.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self {
            request: Request {
                manifest_path: Some(dir.into()),
                ..Request::default()
            },
        }
    }

    /// Gives a setting a value that beats variables and manifests. See [`Request::set`].
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        self.request.set(key, value);
        self
    }

    /// Lets rustup install the shader's nightly if it is missing.
    pub fn auto_install_rust_toolchain(self) -> Self {
        self.set("auto-install-rust-toolchain", true)
    }

    /// Builds the shader.
    ///
    /// A single module's path is also put in the variable `<lib_name>.spv`, as `spirv-builder`
    /// does. When the script runs for the SPIR-V target itself, this does nothing.
    pub fn run(mut self) -> Result<()> {
        directive("rustc-check-cfg", "cfg(gpu_shaders)");
        let given = |name: &str| {
            let missing = || {
                Error::new(
                    ErrorKind::Settings,
                    format!("{name} is not set: `BuildScript` works only in a build script"),
                )
            };
            std::env::var(name).map_err(|_| missing())
        };
        if given("CARGO_CFG_TARGET_ARCH")? == "spirv" {
            // Without any such line, cargo would run the script after every edit.
            directive("rerun-if-env-changed", "CARGO_CFG_TARGET_ARCH");
            return Ok(());
        }
        let out_dir = PathBuf::from(given("OUT_DIR")?);
        self.request.dir = given("CARGO_MANIFEST_DIR")?.into();
        self.request.target_dir = Some(outer_target_dir(&out_dir));
        let reporter = Reporter::default();
        let engine = Engine::new(self.request)?.on_event(move |event| reporter.report(event));
        let variables =
            settings::variables().chain([env::GPU_KILN_CACHE_DIR, env::GPU_KILN_NO_FAST_PATH]);
        variables.for_each(|name| directive("rerun-if-env-changed", name));

        let began = SystemTime::now();
        let plan = match engine.resolve() {
            Ok(mut plans) if plans.len() == 1 => plans.remove(0),
            Ok(_) => {
                return Err(Error::new(
                    ErrorKind::Resolve,
                    "a `BuildScript` builds one shader crate, but several were selected",
                ));
            }
            // Docs.rs has no network, and may lack what resolving needs.
            Err(error)
                if settings::Settings::merge(&[&settings::overrides(
                    &engine.context,
                    &engine.request,
                )?])?
                .prebuilt
                .mode
                    == Mode::Skip =>
            {
                warn(&format!("no shader bindings are generated: {error}"));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let (shaders, mut inputs) = match engine.provide(&plan)? {
            Provided::Shaders(shaders) => {
                write_modules(&plan, &shaders, &out_dir)?;
                directive("rustc-cfg", "gpu_shaders");
                let inputs = shaders.inputs.clone();
                (Some(*shaders), inputs)
            }
            Provided::Nothing(mut inputs) => {
                // A toolchain that is added later makes optional shaders possible.
                inputs.add([Input::File(toolchain::list_path(&engine.context))]);
                (None, inputs)
            }
        };
        let settings = plan
            .manifests
            .iter()
            .chain(&plan.settings.interface)
            .chain(&plan.settings.backend);
        inputs.add(settings.cloned().map(Input::File));
        let saved = saved_request(&engine, shaders.as_ref());
        files::write_if_changed(
            &out_dir.join(format!("{}.request", plan.lib_name())),
            saved.as_bytes(),
        )?;
        bindings::write_for_build_script(&engine, &plan, shaders.as_ref(), &out_dir)?;
        rerun_if_changed(&plan, &inputs, &out_dir, began);
        Ok(())
    }
}

fn write_modules(plan: &Plan, shaders: &Shaders, out_dir: &Path) -> Result<()> {
    let dir = out_dir.join(plan.lib_name());
    let contents: Vec<(String, &[u8])> = shaders
        .modules
        .iter()
        .flat_map(|module| output::files_of(plan, module))
        .collect();
    for old in files::list(&dir) {
        let is_current = contents.iter().any(|(name, _)| name == files::name(&old));
        if !is_current
            && std::fs::read(&old).is_ok_and(|content| overwrite::is_generated_module(&content))
        {
            files::remove(&old)?;
        }
    }
    for (name, content) in contents {
        files::write_if_changed(&dir.join(&name), content)?;
        if !plan.settings.multimodule {
            directive(
                "rustc-env",
                &format!("{name}={}", dir.join(&name).display()),
            );
        }
    }
    Ok(())
}

/// The request with this build's variables, so that hot reload repeats the same build.
fn saved_request(engine: &Engine, shaders: Option<&Shaders>) -> String {
    let mut request = Request::clone(&engine.request);
    request.cache_dir = Some(engine.cache_dir().to_owned());
    let read = shaders
        .iter()
        .flat_map(|shaders| shaders.inputs.variables.keys())
        .map(String::as_str);
    // A store's URL may hold a token, and this text is compiled into the app.
    let own = settings::variables()
        .filter(|name| *name != "GPU_KILN_PREBUILT")
        .chain([env::CARGO, env::CARGO_HOME, env::RUSTUP_HOME]);
    let with_value = |name: &str| (name.to_owned(), engine.context.variable(name));
    request.variables = own.map(with_value).chain(read.map(with_value)).collect();
    request.settings.remove("store");
    serde_json::to_string(&request).unwrap_or_default()
}

fn rerun_if_changed(plan: &Plan, inputs: &Inputs, out_dir: &Path, began: SystemTime) {
    inputs
        .variables
        .keys()
        .for_each(|name| directive("rerun-if-env-changed", name));
    // Cargo would run the script again for a lockfile that was written during this run.
    let written = plan
        .lockfile
        .metadata()
        .and_then(|metadata| metadata.modified());
    if written.is_ok_and(|time| time + Duration::from_millis(50) > began) {
        let _ = files::set_modified(&plan.lockfile, began - Duration::from_secs(2));
    }
    // Cargo takes a missing path for a changed one, and so runs the script every time.
    let path_for_cargo = |input: Input| match input {
        Input::Unknown(_) => Some(out_dir.join("unknown-inputs")),
        Input::Path(absent) if !absent.exists() => {
            let above = absent.ancestors().find(|dir| dir.exists());
            let is_quiet = |dir: &&Path| {
                dir.starts_with(&plan.workspace_root) && !plan.target_dir.starts_with(dir)
            };
            Some(above.filter(is_quiet).unwrap_or(&absent).to_owned())
        }
        _ => input
            .path()
            .filter(|path| path.exists() && !path.starts_with(&plan.target_dir))
            .map(Path::to_owned),
    };
    for path in BTreeSet::from_iter(inputs.set().into_iter().filter_map(path_for_cargo)) {
        // A directive cannot spell a name that is not UTF-8, so the folder above it is watched.
        let spelt = path.ancestors().find_map(Path::to_str);
        directive("rerun-if-changed", spelt.unwrap_or_default());
    }
}

/// The target directory of the cargo that runs this script. A folder of our own in it is shared
/// by all profiles and build scripts, and has no lock in common with that cargo.
fn outer_target_dir(out_dir: &Path) -> PathBuf {
    let is_root = |dir: &&Path| dir.join(".rustc_info.json").exists();
    let tagged = || {
        out_dir
            .ancestors()
            .take(7)
            .filter(|dir| dir.join("CACHEDIR.TAG").exists())
            .last()
    };
    out_dir
        .ancestors()
        .take(7)
        .find(is_root)
        .or_else(tagged)
        .map_or_else(|| out_dir.join("target"), Path::to_owned)
}

/// Prints a directive. Line breaks are replaced, so that no name from a shader can add another.
fn directive(key: &str, value: &str) {
    println!("cargo::{key}={}", value.replace(['\n', '\r'], " "));
}

fn warn(message: &str) {
    text::strip_colour(message)
        .trim_end()
        .lines()
        .for_each(|line| directive("warning", line));
}

/// Passes events on. Cargo shows a build script's output only after it has ended, so the start of
/// a long step is printed straight to the terminal.
#[derive(Default)]
struct Reporter {
    last_progress: Mutex<Option<Instant>>,
}

impl Reporter {
    fn report(&self, event: Event<'_>) {
        match event {
            Event::Diagnostic(message) | Event::Warning(message) => warn(message),
            Event::Slow(verb, what) => tell_now(&format!("{verb:>12} {what}")),
            Event::Progress(step, done, total) if done < total && self.is_progress_due() => {
                tell_now(&format!("{:>12} {step}: {done}/{total} crates", "Building"));
            }
            Event::Linked(name, done, total) if done < total && self.is_progress_due() => {
                tell_now(&format!(
                    "{:>12} {done}/{total} entry points, the last `{name}`",
                    "Linked"
                ));
            }
            Event::Status(verb, what) => eprintln!("{verb:>12} {what}"),
            Event::ToolOutput(line) => eprintln!("{line}"),
            _ => {}
        }
    }

    /// Whether half a minute has passed since progress began, or was last shown.
    fn is_progress_due(&self) -> bool {
        let mut last = self
            .last_progress
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        let is_due = last.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(30);
        last.take_if(|_| is_due).is_some()
    }
}

fn tell_now(line: &str) {
    let terminal = std::fs::OpenOptions::new()
        .write(true)
        .open(if cfg!(windows) { "CONOUT$" } else { "/dev/tty" });
    // This clears cargo's progress bar, which cargo then draws again.
    if terminal
        .and_then(|mut terminal| writeln!(terminal, "\r\x1b[K{line} (gpu-kiln)"))
        .is_err()
    {
        warn(line.trim_start());
    }
}
