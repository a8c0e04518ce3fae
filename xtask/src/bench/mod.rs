//! Times this tool against Rust-GPU's cargo-gpu. docs/performance.md describes each row.

mod baselines;
mod gpu_tests;
mod installs;
mod kernels;
mod lowering;
mod measure;
mod one_crate;
mod preview;
mod projects;
mod real;
mod watching;
mod workspaces;

pub use measure::disk_use;

use crate::incumbent::Incumbent;
use crate::setup::{self, Installed, Tool};
use crate::shell::{output, status, work_dir};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(clap::Args)]
pub struct Options {
    /// The groups of rows to run [default: all but the cold ones]
    #[arg(value_parser = GROUPS.map(|(name, _)| name))]
    groups: Vec<String>,
    /// Also build the backend from nothing, once with each tool and route (35 minutes on 2 cores)
    #[arg(long)]
    cold: bool,
    /// How many times to run what takes a minute; what takes a second runs 11 times
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
}

type Group = fn(&Bench) -> Result<()>;

const GROUPS: [(&str, Group); 18] = [
    ("vortx", real::vortx),
    ("vortx-app", real::vortx_in_an_app),
    ("nexus", real::nexus),
    ("kernels", kernels::scale),
    ("edits", one_crate::edits),
    ("lowering", lowering::edits),
    ("gpu-tests", gpu_tests::edit),
    ("watch", watching::watch),
    ("preview", preview::save),
    ("new", one_crate::new_project),
    ("disk", one_crate::disk),
    ("workspace", workspaces::forty_crates),
    ("scale", workspaces::scale),
    ("dependency", installs::build_dependency),
    ("cold-incumbent", installs::cold_incumbent),
    ("cold", installs::cold),
    ("cold-installed-tools", installs::cold_with_installed_tools),
    ("stores", installs::from_stores),
];

pub struct Bench {
    tool: Tool,
    incumbent: Incumbent,
    installed: Installed,
    /// The user's cache.
    cache: PathBuf,
    dir: PathBuf,
    runs: usize,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark needs Linux");
    let tool = Tool::build_with(&["--release"])?;
    let installed = setup::compiler(&tool, &setup::CURRENT)?;
    let bench = Bench {
        incumbent: Incumbent::install(&installed)?,
        cache: output(tool.command().args(["show", "cache-directory"]))?.into(),
        dir: work_dir().join("bench"),
        runs: options.runs.into(),
        installed,
        tool,
    };
    println!("| Work | cargo-gpu | gpu-kiln | Ratio |\n|---|---|---|---|");
    for (name, group) in GROUPS {
        let is_named = options.groups.iter().any(|named| named == name);
        let is_default = if name.starts_with("cold") {
            options.cold
        } else {
            options.groups.is_empty()
        };
        if is_named || is_default {
            status("Timing", name);
            let _ = fs_err::remove_dir_all(&bench.dir);
            group(&bench)?;
        }
    }
    Ok(fs_err::remove_dir_all(&bench.dir)?)
}

impl Bench {
    /// This tool in `dir`.
    fn ours(&self, dir: &Path, args: &str) -> Command {
        let mut command = self.tool.command();
        command.args(args.split_whitespace()).current_dir(dir);
        command
    }

    /// The incumbent in `dir`.
    fn theirs(&self, dir: &Path, args: &str) -> Command {
        let mut command = self.incumbent.command();
        command.args(args.split_whitespace()).current_dir(dir);
        command
    }

    /// A cache that has the backend, but has compiled no `core` and no dependency.
    fn cache_with_backend(&self) -> Result<PathBuf> {
        let dir = self.dir.join("cache");
        let _ = fs_err::remove_dir_all(&dir);
        fs_err::create_dir_all(&dir)?;
        let parts = [
            "backends",
            "recipes",
            "releases",
            "shims",
            "toolchains.json",
        ];
        let parts = parts
            .map(|part| self.cache.join(part))
            .into_iter()
            .filter(|part| part.exists());
        crate::shell::run(
            Command::new("cp")
                .args(["--archive", "-t"])
                .arg(&dir)
                .args(parts),
        )?;
        Ok(dir)
    }
}
