//! Gets what `gpu-kiln-agree` needs, and runs it.

use crate::setup::{self, Tool};
use crate::shell::{self, cargo, work_dir};
use anyhow::Result;
use std::path::PathBuf;

/// Unoptimised, naga takes more of a run than the compiler does.
const FAST_NAGA: &str = "--config=profile.dev.package.naga.opt-level=2";

#[derive(clap::Args)]
pub struct Options {
    /// Use this machine's own Vulkan driver
    #[arg(long)]
    system_driver: bool,
    /// What to run. `--help` lists the choices
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

/// The Vulkan manifest of a software driver for Linux. Debian 12's Mesa, 22.3, gets a few valid programs wrong.
pub fn recent_mesa() -> Result<PathBuf> {
    let bin = setup::conda_packages("mesa", &["mesa-lavapipe=26.2"])?;
    let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    Ok(bin.with_file_name(driver))
}

pub fn run(options: &Options) -> Result<()> {
    let tool = Tool::build_with(&[FAST_NAGA])?;
    setup::debian_packages(&[setup::VULKAN, &["chromium"]].concat())?;
    setup::compiler(&tool, &setup::CURRENT)?;
    let mut agree = cargo();
    if cfg!(target_os = "linux") && !options.system_driver {
        agree.env("VK_DRIVER_FILES", recent_mesa()?);
    }
    agree.args(["run", FAST_NAGA, "--package=gpu-kiln-agree", "--"]);
    agree.arg("--tool").arg(&tool.0);
    agree.arg("--dir").arg(work_dir().join("agree"));
    shell::run(agree.args(&options.args))
}
