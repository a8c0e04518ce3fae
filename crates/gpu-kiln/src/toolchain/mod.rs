//! Compilers that can host a backend. However one was got, it is a folder with `bin/rustc`.

mod choose;
pub(crate) mod known;
mod linker;
mod pin;
pub(crate) mod rustup;

pub(crate) use choose::{any_cargo, choose, find};
pub use known::KnownToolchain;
pub(crate) use known::list_path;
pub(crate) use pin::Pin;

use crate::cargo::Environment;
use crate::fingerprint::{self, Input, Snapshot};
use crate::util::process::executable;
use crate::util::{Context, Error, ErrorKind, Result, env, files, hash, process};
use cargo_metadata::semver::Version;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A distribution's rustc allocates with glibc, which by default takes memory from the system a
/// page at a time. This has it take huge pages, in large steps. Other allocators ignore it.
const ALLOCATOR_SETTINGS: &str =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.mmap_threshold=33554432";

/// A Rust compiler, with the cargo beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Toolchain {
    /// The folder that holds `bin`. Where that has only launchers, the sysroot is elsewhere.
    pub(crate) root: PathBuf,
    pub(crate) sysroot: PathBuf,
    pub(crate) version: Version,
    pub(crate) description: String,
    pub(crate) commit: String,
    pub(crate) host: String,
    /// A hash of the compiler's library. Two builds of one version cannot share a backend.
    pub(crate) id: String,
    driver: Vec<PathBuf>,
}

impl Toolchain {
    /// The compiler.
    pub fn rustc(&self) -> PathBuf {
        self.program("rustc")
    }

    /// Its cargo.
    pub fn cargo(&self) -> PathBuf {
        self.program("cargo")
    }

    /// Its sysroot.
    pub fn sysroot(&self) -> &Path {
        &self.sysroot
    }

    /// What `rustc --version` prints.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Looks at the toolchain in `root`. While its files stay the same, this starts no process.
    pub(crate) fn at(context: &Context, root: &Path) -> Result<Self> {
        let is_sysroot = |dir: &Path| dir.join("bin").join(executable("rustc")).is_file();
        // People also name the `bin` folder, the compiler itself, or the parent of `usr`.
        let above = root.ancestors().skip(1).take(2);
        let above = above.filter(|dir| root.starts_with(dir.join("bin")));
        let usr = root.join("usr");
        let mut candidates = [root, &usr].into_iter().chain(above);
        let Some(root) = candidates.find(|dir| is_sysroot(dir)) else {
            let root = root.display();
            let message = format!("`{root}` is not a Rust toolchain: it has no `bin/rustc`");
            return Err(Error::new(ErrorKind::Toolchain, message));
        };
        fingerprint::remember(context, &("toolchain", &root), || {
            let toolchain = Self::inspect(context, root).map_err(|error| {
                error.context(ErrorKind::Toolchain, "the compiler does not work")
            })?;
            let inputs = Snapshot::take(context, toolchain.files());
            Ok((toolchain, inputs))
        })
    }

    fn inspect(context: &Context, root: &Path) -> Result<Self> {
        let rustc = root.join("bin").join(executable("rustc"));
        let ask =
            |flag| process::stdout(context, Environment::new(context).command(&rustc).arg(flag));
        let (verbose, sysroot) = (ask("-vV")?, PathBuf::from(ask("--print=sysroot")?.trim()));
        let field = |name: &str| {
            let value = verbose.lines().find_map(|line| line.strip_prefix(name));
            value.unwrap_or_default().trim().to_owned()
        };
        let host = field("host:");
        let version = field("release:").parse().map_err(|_| {
            let message = format!("`rustc -vV` printed no version:\n{verbose}");
            Error::new(ErrorKind::Toolchain, message)
        })?;

        let lib = sysroot.join("lib");
        let places = [
            lib.clone(),
            sysroot.join("bin"),
            sysroot.join("lib64"),
            lib.join("rustlib").join(&host).join("lib"),
        ];
        let drivers_in = |dir: PathBuf| {
            let mut found = files::list(&dir);
            found.retain(|path| {
                files::name(path).contains("rustc_driver-")
                    && files::name(path).ends_with(std::env::consts::DLL_SUFFIX)
            });
            (!found.is_empty()).then_some(found)
        };
        let mut places = places.into_iter().chain(files::list(&lib));
        let Some(driver) = places.find_map(drivers_in) else {
            let message = format!(
                "`{}` has no `rustc_driver` library, so it cannot load a backend",
                sysroot.display()
            );
            return Err(Error::new(ErrorKind::Toolchain, message));
        };
        let hashes = driver
            .iter()
            .map(|path| hash::file(path))
            .collect::<std::io::Result<Vec<_>>>()?;
        Ok(Self {
            root: root.to_owned(),
            description: verbose.lines().next().unwrap_or_default().to_owned(),
            commit: field("commit-hash:"),
            id: hash::key(&(hashes, &host)),
            sysroot,
            version,
            host,
            driver,
        })
    }

    /// The files that change when the toolchain is replaced or removed.
    pub(crate) fn files(&self) -> Vec<Input> {
        self.driver
            .iter()
            .cloned()
            .chain([self.rustc(), self.cargo()])
            .map(Input::Artifact)
            .collect()
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(executable(name))
    }

    /// The sources of `core`, from the `rust-src` component.
    pub(crate) fn library_dir(&self) -> PathBuf {
        self.sysroot.join("lib/rustlib/src/rust/library")
    }

    /// Whether it has the `rustc-dev` component, which a backend is built against.
    pub(crate) fn has_compiler_crates(&self) -> bool {
        let of_host = self.sysroot.join("lib/rustlib").join(&self.host);
        files::list(&of_host.join("lib"))
            .iter()
            .any(|path| files::name(path).starts_with("librustc_middle-"))
    }

    pub(crate) fn is_stable(&self) -> bool {
        self.version.pre.is_empty()
    }

    /// Runs one of its programs that acts as cargo, in the sanitised environment.
    pub(crate) fn cargo_command(&self, environment: &Environment, program: &str) -> Command {
        let mut cargo = environment.cargo(&self.program(program), &self.rustc());
        cargo
            .env("RUSTDOC", self.program("rustdoc"))
            .env("CARGO", self.cargo());
        cargo.env("PATH", environment.path_with(&[&self.root.join("bin")]));
        self.unlock_nightly_features(&mut cargo);
        if cfg!(target_os = "linux") && environment.get(env::GLIBC_TUNABLES).is_none() {
            cargo.env(env::GLIBC_TUNABLES, ALLOCATOR_SETTINGS);
        }
        cargo
    }

    /// Runs its compiler with the backend `library`, in the sanitised environment.
    pub(crate) fn with_backend(&self, context: &Context, library: &Path) -> Command {
        let mut rustc = Environment::new(context).command(&self.rustc());
        self.unlock_nightly_features(&mut rustc);
        rustc.arg(format!("-Zcodegen-backend={}", library.display()));
        rustc
    }

    fn unlock_nightly_features(&self, command: &mut Command) {
        if !self.version.pre.starts_with("nightly") {
            command.env("RUSTC_BOOTSTRAP", "1");
        }
    }
}
