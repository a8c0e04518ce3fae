//! Builds a toolchain that can host rust-gpu's backend, from Debian's packages alone.
//!
//! Debian ships a compiler but no `rustc-dev`, so the compiler's crates are rebuilt from its
//! source package, without LLVM. The rebuilt `rustc` serves the calls that name a codegen backend,
//! and hands all others to Debian's. docs/toolchains.md has the whole method.

mod packages;
mod rebuild;

use crate::shell::{has, status, work_dir};
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::time::Instant;

const HOST: &str = "x86_64-unknown-linux-gnu";

/// Where Debian keeps one Rust release.
struct Suite {
    release: &'static str,
    /// The Debian release, and the suite of it that has this Rust, each with its archive.
    base: (&'static str, &'static str),
    suite: (&'static str, &'static str),
    /// Packages that are taken without their dependencies.
    tools: &'static [&'static str],
    /// Packages that are taken with theirs.
    libraries: &'static [&'static str],
}

const SUITES: &[Suite] = &[
    Suite {
        release: "1.99",
        base: ("debian", "trixie"),
        suite: ("debian", "trixie-backports"),
        tools: &[
            "rustc",
            "cargo",
            "rust-clippy",
            "rust-src",
            "libstd-rust-dev",
        ],
        libraries: &[
            "libstd-rust-1.99",
            "libcurl4t64/trixie",
            "libgit2-1.9",
            "libsqlite3-0",
        ],
    },
    Suite {
        release: "1.96",
        base: ("debian", "bookworm"),
        suite: ("debian-security", "bookworm-security"),
        tools: &[
            "rustc-web",
            "cargo-web",
            "rust-web-clippy",
            "rust-web-src",
            "libstd-rust-web-dev",
        ],
        libraries: &[
            "libstd-rust-web-1.96",
            "libcurl4",
            "libgit2-1.5",
            "libsqlite3-0",
        ],
    },
];

/// The folders of one toolchain. It cannot be moved: its programs name their loader by path.
struct Layout {
    dir: PathBuf,
    sysroot: PathBuf,
    scratch: PathBuf,
}

impl Layout {
    fn program(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name)
    }
}

/// Builds the toolchain of a Rust `release`, or goes on with an interrupted build, and returns
/// its sysroot.
pub fn build(release: &str) -> Result<PathBuf> {
    let known: Vec<&str> = SUITES.iter().map(|suite| suite.release).collect();
    let suite = SUITES.iter().find(|suite| suite.release == release);
    let suite = suite.with_context(|| {
        format!(
            "no Debian packages are known for Rust {release}; there are for {}",
            known.join(" and ")
        )
    })?;
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64"))
            && has("apt-get")
            && Path::new(packages::KEYRING).exists(),
        "building a toolchain needs Debian on x86-64; docs/toolchains.md lists the other ways to get one"
    );
    let dir = work_dir().join(format!("rust-{release}"));
    let layout = Layout {
        sysroot: dir.join("usr"),
        scratch: dir.join("scratch"),
        dir,
    };
    let steps: [(&str, &dyn Fn() -> Result<()>); 3] = [
        ("packages", &|| packages::unpack(suite, &layout)),
        ("compiler", &|| rebuild::compiler(&layout)),
        ("clippy", &|| rebuild::clippy(&layout)),
    ];

    let began = Instant::now();
    let marker = |name: &str| layout.dir.join(format!("{name}.done"));
    if !marker("clippy").exists() {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let minutes = (46 / cores).max(6);
        status(
            "Building",
            format_args!(
                "Rust {release} in {}: about {minutes} minutes on {cores} cores, once",
                layout.dir.display()
            ),
        );
    }
    for (index, (name, step)) in steps
        .iter()
        .enumerate()
        .filter(|(_, (name, _))| !marker(name).exists())
    {
        status(
            "Step",
            format_args!(
                "{} of {}: {name} ({} min so far)",
                index + 1,
                steps.len(),
                began.elapsed().as_secs() / 60
            ),
        );
        step().with_context(|| {
            format!("the step `{name}` failed; running this again goes on from there")
        })?;
        fs_err::write(marker(name), "")?;
    }
    let _ = fs_err::remove_dir_all(&layout.scratch);
    Ok(layout.sysroot)
}
