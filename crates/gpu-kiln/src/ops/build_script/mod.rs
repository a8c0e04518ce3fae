//! The API for `build.rs`. Its directives to cargo are the only thing that this crate prints.

mod built;
mod directives;
mod outer;
pub(super) mod records;
mod script;
pub(super) mod shipped;

pub use built::Built;
pub(super) use outer::OuterCargo;
pub use script::{Printing, Script};

use super::bindings;
use super::output::files_of;
use crate::config::Request;
use crate::util::{Error, ErrorKind, Result, files};
use directives::directive;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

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
        let mut request = Request::default();
        request.packages.push(package.to_owned());
        Self { request }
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

    /// Builds this variant in place of the plain build. It may be called for several.
    ///
    /// A variant's files are named `<lib_name>.<variant>`, so that is the name for `include_shader!`.
    pub fn variant(mut self, name: &str) -> Self {
        self.request.variants.push(name.to_owned());
        self
    }

    /// Builds the crate plainly, and in every variant that it has.
    pub fn all_variants(mut self) -> Self {
        self.request.all_variants = true;
        self
    }

    /// Sets `shader-panic-strategy` to `report` if the app's profile is `dev` or inherits from it.
    pub fn report_in_debug_builds(self) -> Self {
        match std::env::var("PROFILE").as_deref() {
            Ok("debug") => self.set("shader-panic-strategy", "report"),
            _ => self,
        }
    }

    /// Lets rustup install the shader's nightly if it is missing.
    pub fn auto_install_rust_toolchain(self) -> Self {
        self.set("auto-install-rust-toolchain", true)
    }

    /// Builds the shader.
    ///
    /// A single module's path is also put in the variable `<lib_name>.spv`, as `spirv-builder`
    /// does, or in `<lib_name>.<variant>.spv`. When the script runs for the SPIR-V target itself,
    /// this does nothing.
    ///
    /// It is an error if an earlier call wrote the same files with other settings.
    pub fn run(self) -> Result<()> {
        directive("rustc-check-cfg", "cfg(gpu_shaders)");
        let given = |name: &str| {
            std::env::var(name).map_err(|_| {
                let message =
                    format!("{name} is not set: `BuildScript` works only in a build script");
                Error::new(ErrorKind::Settings, message)
            })
        };
        if given("CARGO_CFG_TARGET_ARCH")? == "spirv" {
            // Without any such line, cargo would run the script after every edit.
            directive("rerun-if-env-changed", "CARGO_CFG_TARGET_ARCH");
            return Ok(());
        }
        let out_dir = PathBuf::from(given("OUT_DIR")?);
        let printing = Printing {
            inputs: true,
            warnings: true,
            colour: false,
        };
        let script = Script::new(self.request, printing)?;
        for built in script.build()? {
            let name = built.name();
            claim(&name, &built)?;
            if let Some(shaders) = built.shaders() {
                let dir = out_dir.join(&name);
                built.write_modules(&dir)?;
                directive("rustc-cfg", "gpu_shaders");
                if !built.settings.multimodule {
                    let modules = shaders.modules.iter();
                    for (file, _) in modules.flat_map(|module| files_of(&built.settings, module)) {
                        let variable = file.replacen(&built.lib_name, &name, 1);
                        let path = dir.join(file);
                        directive("rustc-env", &format!("{variable}={}", path.display()));
                    }
                }
            }
            files::write_if_changed(
                &out_dir.join(format!("{name}.request")),
                script.request_for_hot_reload(&built).as_bytes(),
            )?;
            bindings::write_for_build_script(script.engine(), &built, &script.host, &out_dir)?;
        }
        Ok(())
    }
}

/// Reserves the files that are called `name` for `built`. One process is one run of one script.
fn claim(name: &str, built: &Built) -> Result<()> {
    static CLAIMED: Mutex<BTreeMap<String, BTreeMap<String, String>>> = Mutex::new(BTreeMap::new());
    let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
    let now = built.identity();
    let first = claimed
        .entry(name.to_owned())
        .or_insert_with(|| now.clone());
    let differs = |key: &&String| first.get(*key) != now.get(*key);
    let Some(key) = first.keys().chain(now.keys()).find(differs) else {
        return Ok(());
    };
    let message =
        format!("two builds that differ in `{key}` would both write `{name}.rs` and its modules");
    Err(Error::new(ErrorKind::Output, message).with_help(if key == built::PACKAGE {
        "give one of the two crates another `name` in its `[lib]`"
    } else {
        "declare one as `[package.metadata.rust-gpu.variants.NAME]` in the shader's manifest, and build it with `.variant(\"NAME\")`"
    }))
}
