//! Gives the engine an id that changes with its source.
//!
//! The version number does not: two commits or a patched copy share it, and would then accept each
//! other's stamps.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // A stamp also holds the reflected interface. In a registry, that crate is not beside this one,
    // and the version number identifies it.
    for dir in [
        "src",
        "../gpu-kiln-ir/src",
        "../gpu-kiln-interface/src",
        "../gpu-kiln-lower/src",
        "../gpu-kiln-report/src",
        "../gpu-kiln-spirv/src",
    ] {
        if Path::new(dir).exists() {
            println!("cargo::rerun-if-changed={dir}");
            for entry in walkdir::WalkDir::new(dir).sort_by_file_name() {
                let entry = entry?;
                if entry.path().is_file() {
                    std::fs::read(entry.path())?.hash(&mut hasher);
                }
            }
        }
    }
    let (version, hash) = (env!("CARGO_PKG_VERSION"), hasher.finish());
    println!("cargo::rustc-env=GPU_KILN_TOOL_ID={version}+{hash:016x}");
    Ok(())
}
