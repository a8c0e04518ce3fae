//! The API of `cargo-gpu-install`.

use crate::{SpirvBuilder, SpirvBuilderError, request};
use gpu_kiln::compat::{Printing, Script};
use gpu_kiln::{ErrorKind, Request};
use std::path::{Path, PathBuf};

/// Which toolchain and backend to get.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Install {
    /// The folder of the shader crate, whose `spirv-std` picks both.
    pub shader_crate: PathBuf,
    /// A member or dependency of that folder's workspace, to take as the shader crate instead.
    pub package: Option<String>,
    /// A git URL to take the backend from.
    pub spirv_builder_source: Option<String>,
    /// The backend's version, or its git revision with `spirv_builder_source`.
    pub spirv_builder_version: Option<String>,
    /// Build the backend even if the cache has it.
    pub rebuild_codegen: bool,
    /// Let rustup install the nightly. It is on unless it is cleared.
    pub auto_install_rust_toolchain: bool,
    /// Delete the backend's intermediate files once it is built. It is on unless it is cleared.
    pub clear_target: bool,
    /// Becomes `build_script.defaults` of the builders.
    pub build_script: bool,
    /// Is never needed: a cargo that is too old for the lockfile always gets a private copy.
    pub force_overwrite_lockfiles_v4_to_v3: bool,
}

/// A toolchain and a backend. A builder gets by itself whichever is empty here.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InstalledBackend {
    /// The backend library.
    pub rustc_codegen_spirv_location: PathBuf,
    /// The name of a rustup toolchain, or the path of a sysroot.
    pub toolchain_channel: String,
    /// Becomes `build_script.defaults` of the builders.
    pub build_script: bool,
    origin: Option<Origin>,
}

/// The [`Install`] that a builder comes from, and what that reported.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub install: Install,
    pub backend: PathBuf,
    pub toolchain: String,
}

impl Install {
    /// The defaults, for the shader crate in this folder.
    #[must_use]
    pub const fn from_shader_crate(shader_crate: PathBuf) -> Self {
        Self {
            shader_crate,
            package: None,
            spirv_builder_source: None,
            spirv_builder_version: None,
            rebuild_codegen: false,
            auto_install_rust_toolchain: true,
            clear_target: true,
            build_script: false,
            force_overwrite_lockfiles_v4_to_v3: false,
        }
    }

    /// Turns on the field `build_script`.
    #[must_use]
    pub fn within_build_script(mut self) -> Self {
        self.build_script = true;
        self
    }

    /// Gets the toolchain and the backend.
    ///
    /// Where prebuilt shaders are configured, only the builder's options decide whether a compiler is
    /// needed. Then this gets nothing, and both fields of the result are empty.
    pub fn run(&self) -> anyhow::Result<InstalledBackend> {
        let installed = self.install()?;
        let mut install = self.clone();
        install.rebuild_codegen &= installed.is_none();
        let (backend, toolchain) = installed.unwrap_or_default();
        Ok(InstalledBackend {
            rustc_codegen_spirv_location: backend.clone(),
            toolchain_channel: toolchain.clone(),
            build_script: self.build_script,
            origin: Some(Origin {
                install,
                backend,
                toolchain,
            }),
        })
    }

    fn install(&self) -> Result<Option<(PathBuf, String)>, SpirvBuilderError> {
        let mut request = request::for_crate(&self.shader_crate)?;
        request.packages.extend(self.package.clone());
        self.apply(&mut request);
        let printing = Printing {
            inputs: self.build_script,
            warnings: self.build_script,
            colour: false,
        };
        let attempt = |request: &Request| Script::new(request.clone(), printing)?.install();
        let installed = attempt(&request).or_else(|error| {
            if error.kind() != ErrorKind::Resolve {
                return Err(error);
            }
            // The builder's features are not known yet, and `spirv-std` may be behind one.
            attempt(request.set("all-features", true)).map_err(|second| match second.kind() {
                ErrorKind::Resolve => error,
                _ => second,
            })
        });
        installed.map_err(|error| request::explain(error, &self.shader_crate))
    }

    pub(crate) fn apply(&self, request: &mut Request) {
        request
            .set("spirv-builder-source", &self.spirv_builder_source)
            .set("spirv-builder-version", &self.spirv_builder_version)
            .set("rebuild-codegen", self.rebuild_codegen)
            .set("clear-target", self.clear_target);
        // The field is on unless a script clears it, so the person who builds may still forbid it.
        if std::env::var_os("GPU_KILN_AUTO_INSTALL").is_none_or(|value| value.is_empty()) {
            request.set(
                "auto-install-rust-toolchain",
                self.auto_install_rust_toolchain,
            );
        }
    }
}

impl InstalledBackend {
    /// A builder for the crate in `path_to_crate` that uses this toolchain and backend.
    pub fn to_spirv_builder(
        &self,
        path_to_crate: impl AsRef<Path>,
        target: impl Into<String>,
    ) -> SpirvBuilder {
        let mut builder = SpirvBuilder::new(path_to_crate, target);
        self.configure(&mut builder);
        builder
    }

    /// Makes `builder` use this toolchain and backend. It never fails.
    pub fn configure_spirv_builder(&self, builder: &mut SpirvBuilder) -> anyhow::Result<()> {
        self.configure(builder);
        Ok(())
    }

    fn configure(&self, builder: &mut SpirvBuilder) {
        builder.origin.clone_from(&self.origin);
        builder.build_script.defaults = self.build_script;
        builder.toolchain_overwrite = Some(self.toolchain_channel.clone());
        builder.rustc_codegen_spirv_location = Some(self.rustc_codegen_spirv_location.clone());
    }
}
