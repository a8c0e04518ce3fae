//! Builds the shim, the helper program in [`program`].

mod call;
#[allow(
    dead_code,
    reason = "only its constants and hashes are used here; the rest is linted"
)]
#[clippy::msrv = "1.71"]
pub(crate) mod program;

pub(crate) use call::Call;

use crate::cache::{Area, Entry};
use crate::cargo;
use crate::toolchain::Toolchain;
use crate::util::process::executable;
use crate::util::{Context, ErrorKind, Lock, Result, System, files, hash, process};
use std::path::{Path, PathBuf};

const SOURCES: [(&str, &str); 6] = [
    ("main.rs", include_str!("program/mod.rs")),
    ("checks.rs", include_str!("program/checks.rs")),
    ("crash.rs", include_str!("program/crash.rs")),
    ("cxx.rs", include_str!("program/cxx.rs")),
    ("library.rs", include_str!("program/library.rs")),
    ("rustc.rs", include_str!("program/rustc.rs")),
];

/// The names that the shim is run under. `cargo` has a folder to itself, which goes on `PATH`.
const NAMES: [&str; 3] = ["kiln-rustc", "kiln-cxx", "recorder/cargo"];

/// How the shim is compiled. Optimising would take four times as long.
pub(crate) const UNOPTIMISED: &str = "-Copt-level=0";
/// The same for the C++ compiler's place, where each call scans megabytes of source.
pub(crate) const OPTIMISED: &str = "-Copt-level=1";

/// The compiled shim.
#[derive(Debug)]
pub(crate) struct Shim {
    dir: PathBuf,
    _lease: Lock,
}

impl Shim {
    /// Compiles the shim, once for each compiler and `level` of optimisation.
    pub(crate) fn get(
        context: &Context,
        toolchain: &Toolchain,
        linker: Option<&Path>,
        level: &str,
    ) -> Result<Self> {
        let key = hash::key(&(SOURCES, level, &toolchain.id));
        let entry = Entry::new(context, Area::Shims, &key);

        let state =
            |dir: &Path| NAMES.map(|name| files::size_and_time(&dir.join(executable(name))));
        let read = |dir: &Path| {
            (files::read_sealed(&dir.join("shim.json")) == Some(state(dir))).then_some(())
        };
        let make = |dir: &Path| {
            for (name, text) in SOURCES {
                fs_err::write(dir.join(name), text)?;
            }
            let first = dir.join(executable(NAMES[0]));
            let mut rustc = cargo::Environment::new(context).command(&toolchain.rustc());
            rustc.args(["--edition=2021", "--cap-lints=allow", level]);
            rustc.args(["-Cstrip=symbols", "-o"]);
            rustc.arg(&first).arg(dir.join("main.rs"));
            rustc.args(linker.map(|linker| format!("-Clinker={}", linker.display())));
            process::stdout(context, &mut rustc)?;
            fs_err::create_dir(dir.join("recorder"))?;
            for name in &NAMES[1..] {
                let path = dir.join(executable(name));
                if !System::CURRENT.may_hard_link_programs()
                    || fs_err::hard_link(&first, &path).is_err()
                {
                    fs_err::copy(&first, &path)?;
                }
            }
            files::write_sealed(&dir.join("shim.json"), &state(dir))
        };
        let what = format!("the compiler wrapper for Rust {}", toolchain.version);
        let ((), lease) = entry
            .get_or_make(context, &what, read, make)
            .map_err(|error| {
                error.context(ErrorKind::Backend, "could not build the compiler wrapper")
            })?;
        Ok(Self {
            dir: entry.dir,
            _lease: lease,
        })
    }

    /// A hash of the shim's source, which decides what it adds to cargo's fingerprints.
    pub(crate) fn source_hash() -> String {
        hash::key(&SOURCES)
    }

    pub(crate) fn rustc_wrapper(&self) -> PathBuf {
        self.dir.join(executable(NAMES[0]))
    }

    pub(crate) fn cxx(&self) -> PathBuf {
        self.dir.join(executable(NAMES[1]))
    }

    /// The folder that holds the recording `cargo`.
    pub(crate) fn recorder_dir(&self) -> PathBuf {
        self.dir.join("recorder")
    }
}
