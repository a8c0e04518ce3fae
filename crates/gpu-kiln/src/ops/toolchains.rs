//! Listing, adding and removing toolchains.

use super::Engine;
use crate::toolchain::{KnownToolchain, Toolchain, known};
use crate::util::Result;

impl Engine {
    /// The toolchains that were added or installed.
    pub fn toolchains(&self) -> Vec<KnownToolchain> {
        known::toolchains(&self.context)
    }

    /// Remembers a sysroot or rustup toolchain. Later builds choose it when it fits their backend.
    pub fn add_toolchain(&self, name_or_path: &str) -> Result<Toolchain> {
        known::add_toolchain(&self.context, name_or_path)
    }

    /// Forgets an added toolchain, or uninstalls one that gpu-kiln installed. It deletes no other.
    pub fn remove_toolchain(&self, name_or_path: &str) -> Result<KnownToolchain> {
        known::remove_toolchain(&self.context, name_or_path)
    }
}
