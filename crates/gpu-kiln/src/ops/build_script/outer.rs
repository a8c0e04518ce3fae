//! The cargo that runs a build script.

use crate::config::settings::Platform;
use crate::resolve::Host;
use std::path::{Path, PathBuf};

/// What cargo tells a build script, and so also each program that the script starts.
pub(crate) struct OuterCargo {
    /// The folder of the script's package.
    pub package: PathBuf,
    pub out_dir: PathBuf,
}

impl OuterCargo {
    /// `None` outside a build script.
    pub(crate) fn find() -> Option<Self> {
        // `cargo run` sets the other two as well.
        std::env::var_os("CARGO_CFG_TARGET_ARCH")?;
        Some(Self {
            package: std::env::var_os("CARGO_MANIFEST_DIR")?.into(),
            out_dir: std::env::var_os("OUT_DIR")?.into(),
        })
    }

    /// The platforms that `host` implies, with the target and features of this build.
    pub(crate) fn platforms(host: &Host) -> Vec<Platform> {
        let cfgs = Vec::from_iter(std::env::vars_os().filter_map(|(name, values)| {
            let key = name.to_str()?.strip_prefix("CARGO_CFG_")?.to_lowercase();
            Some((key, values.into_string().ok()?))
        }));
        let pairs = (cfgs.iter()).flat_map(|(key, all)| all.split(',').map(|it| (&**key, it)));
        host.platforms(&std::env::var("TARGET").unwrap_or_default(), pairs)
    }

    /// Its target directory. A folder of our own in it is shared by all profiles and build scripts, and
    /// has no lock in common with that cargo.
    pub(crate) fn target_dir(&self) -> PathBuf {
        let above = || self.out_dir.ancestors().take(7);
        let tagged = above().filter(|dir| dir.join("CACHEDIR.TAG").exists());
        above()
            .find(|dir| dir.join(".rustc_info.json").exists())
            .or_else(|| tagged.last())
            .map_or_else(|| self.out_dir.join("target"), Path::to_owned)
    }
}
