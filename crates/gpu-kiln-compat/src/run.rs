//! Runs a builder, and turns the engine's shaders into files.

use crate::SpirvBuilderError::{self, Unsupported};
use crate::request::explain;
use crate::{CompileResult, ModuleResult, SpirvBuilder};
use gpu_kiln::compat::{Built, Script};
use gpu_kiln::{Analysis, Origin};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

impl SpirvBuilder {
    /// Gets the modules from a bundle that matches, or else compiles them.
    ///
    /// They are written to `OUT_DIR`, or outside a build script to the target directory. Builds with
    /// different options get different folders.
    pub fn build(&self) -> Result<CompileResult, SpirvBuilderError> {
        let (dir, script) = (self.dir()?, self.script()?);
        if let Some(analysis) = self.analysis()? {
            let engine = script.engine();
            for plan in engine.resolve().map_err(|error| explain(error, dir))? {
                engine.analyse(&plan, analysis, &[])?;
            }
            return Err(SpirvBuilderError::NoArtifactProduced {
                stdout: String::new(),
            });
        }
        let built = script.build().map_err(|error| explain(error, dir))?;
        self.write(&script, built.first().ok_or_else(no_shaders)?)
    }

    /// Runs `cargo check`. As in `spirv-builder`, success is [`SpirvBuilderError::NoArtifactProduced`].
    pub fn check(&mut self) -> Result<CompileResult, SpirvBuilderError> {
        self.with_subcommand("check").build()
    }

    /// Runs `cargo clippy`, with the same outcomes as [`check`](Self::check).
    pub fn clippy(&mut self) -> Result<CompileResult, SpirvBuilderError> {
        self.with_subcommand("clippy").build()
    }

    fn with_subcommand(&self, name: &str) -> Self {
        Self {
            cargo_cmd: Some(name.to_owned()),
            ..self.clone()
        }
    }

    /// The subcommand, unless it is one that makes modules.
    pub(crate) fn analysis(&self) -> Result<Option<Analysis>, SpirvBuilderError> {
        let name = self.cargo_cmd.as_deref().unwrap_or("rustc");
        if self.cargo_cmd_like_rustc == Some(name != "rustc") {
            return Err(Unsupported(format!(
                "`cargo_cmd_like_rustc` for `cargo {name}`: leave it unset"
            )));
        }
        match name {
            "rustc" | "build" => Ok(None),
            "check" => Ok(Some(Analysis::Check)),
            "clippy" => Ok(Some(Analysis::Clippy)),
            "doc" => Ok(Some(Analysis::Doc)),
            _ => Err(Unsupported(format!(
                "the `cargo_cmd` `{name}`: run `cargo gpu cargo -- {name}` instead"
            ))),
        }
    }

    pub(crate) fn write(
        &self,
        script: &Script,
        built: &Built,
    ) -> Result<CompileResult, SpirvBuilderError> {
        let shaders = built.shaders().ok_or_else(no_shaders)?;
        let compiler = &shaders.built_with.compiler;
        if let Some(version) = &self.toolchain_rustc_version
            && shaders.origin != Origin::Prebuilt
            && !compiler.starts_with(&format!("rustc {}.{}.", version.major, version.minor))
        {
            return Err(Unsupported(format!(
                "the `toolchain_rustc_version` {version}, because the toolchain is {compiler}: leave it unset"
            )));
        }

        let paths = built.write_modules(&script.private_dir(built))?;
        let (mut entry_points, mut by_name) = (Vec::new(), BTreeMap::new());
        for (module, path) in shaders.modules.iter().zip(&paths) {
            // Scripts for backend 0.10 look for the WGSL beside the file that is reported.
            if let Some(wgsl) = module.wgsl.as_ref().filter(|_| self.multimodule) {
                std::fs::write(path.with_extension("wgsl"), wgsl)?;
            }
            for entry in &module.entry_points {
                entry_points.push(entry.name.clone());
                by_name.insert(entry.name.clone(), path.clone());
            }
        }
        let module = match &paths[..] {
            [path] if !self.multimodule => {
                if self.sets_variable() {
                    set_variable(path);
                }
                ModuleResult::SingleModule(path.clone())
            }
            _ => ModuleResult::MultiModule(by_name),
        };
        Ok(CompileResult {
            entry_points,
            module,
        })
    }
}

/// Puts the module's path in a variable of its file's name. Where an earlier build has taken
/// `shader.spv`, that is `shader.2.spv`, and so on. One process is one run of one script.
fn set_variable(module: &Path) {
    static SET: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut set = SET.lock().unwrap_or_else(PoisonError::into_inner);
    let earlier = set.iter().take_while(|other| *other != module);
    let count = earlier
        .filter(|other| other.file_name() == module.file_name())
        .count();
    let mut name = module.file_name().unwrap_or_default().display().to_string();
    if count > 0 {
        let numbered = name.replacen('.', &format!(".{}.", count + 1), 1);
        println!(
            "cargo::warning=an earlier build set the variable `{name}`, so this one sets `{numbered}`"
        );
        name = numbered;
    }
    println!("cargo::rustc-env={name}={}", module.display());
    if !set.iter().any(|other| other == module) {
        set.push(module.to_owned());
    }
}

fn no_shaders() -> SpirvBuilderError {
    Unsupported(
        "the mode `skip` (the default on docs.rs) or optional shaders, because `build` must return modules: \
         leave the call out in that case, or use `gpu_kiln::BuildScript`"
            .to_owned(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_honoured_is_an_error_that_names_it() {
        let check = |change: fn(&mut SpirvBuilder), expected: &str| {
            let mut builder = SpirvBuilder::new("absent", "spirv-unknown-vulkan1.2");
            change(&mut builder);
            let message = builder.build().unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        };
        check(|_| {}, "folder `absent` does not exist");
        check(|builder| builder.target = None, "no `target`");
        check(|builder| builder.path_to_crate = None, "no `path_to_crate`");
        check(
            |builder| builder.target = Some("x86_64-unknown-none".into()),
            "must be a SPIR-V target",
        );
        check(
            |builder| builder.cargo_cmd = Some("miri".into()),
            "`cargo gpu cargo -- miri`",
        );
        check(
            |builder| builder.cargo_cmd_like_rustc = Some(false),
            "`cargo_cmd_like_rustc`",
        );
        check(
            |builder| {
                (
                    builder.multimodule,
                    builder.build_script.env_shader_spv_path,
                ) = (true, Some(true))
            },
            "turn off `env_shader_spv_path`",
        );
    }
}
