//! The tests of `gpu-kiln-bevy`, which has a workspace of its own.

use crate::setup::{self, Tool};
use crate::shell::{outside_cargo, root, run, work_dir};
use anyhow::Result;

/// Tests the example with its shader embedded, and then with hot reload.
///
/// Bevy needs a newer Rust than the rest of this repository, so the shaders' toolchain builds it.
pub fn test(args: &[String]) -> Result<()> {
    setup::debian_packages(setup::VULKAN)?;
    let installed = setup::compiler(&Tool::build()?, &setup::CURRENT)?;
    let bin = installed.toolchain.join("bin");
    for flags in ["--test=embedded", "--test=hot_reload --features=hot-reload"] {
        run(outside_cargo(bin.join("cargo"))
            .args(["test", "--package=example-bevy"])
            .args(flags.split(' '))
            .arg("--")
            .args(args)
            .env("RUSTC", bin.join("rustc"))
            .env("CARGO_TARGET_DIR", work_dir().join("bevy-target"))
            .env_remove("GPU_KILN_MODE")
            .current_dir(root().join("bevy")))?;
    }
    Ok(())
}
