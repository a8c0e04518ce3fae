//! Tests that need more toolchains or backends than CI has time for.

mod incumbent;
mod installation;
mod releases;
mod sources;

use std::path::PathBuf;

/// A path in the folder that `cargo xtask` sets things up in.
fn set_up(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("GPU_KILN_TEST_DIR").unwrap()).join(path)
}
