//! Gets what `gpu-kiln-agree` needs, and runs it.

use crate::setup::{self, Tool};
use crate::shell::{self, cargo, work_dir};
use anyhow::Result;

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

pub fn run(options: &Options) -> Result<()> {
    let tool = Tool::build_with(&[FAST_NAGA])?;
    setup::debian_packages(&[setup::VULKAN, &["chromium"]].concat())?;
    setup::compiler(&tool, &setup::CURRENT)?;
    let mut agree = cargo();
    if cfg!(target_os = "linux") && !options.system_driver {
        // Debian 12's Mesa, 22.3, gets a few valid programs wrong.
        let bin = setup::conda_packages("mesa", &["mesa-lavapipe=26.2"])?;
        let driver = format!("share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
        agree.env("VK_DRIVER_FILES", bin.with_file_name(driver));
    }
    agree.args(["run", FAST_NAGA, "--package=gpu-kiln-agree", "--"]);
    agree.arg("--tool").arg(&tool.0);
    agree.arg("--dir").arg(work_dir().join("agree"));
    shell::run(agree.args(&options.args))
}
