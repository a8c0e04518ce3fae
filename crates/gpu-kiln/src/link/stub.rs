//! Has the unmodified backend link one slice.
//!
//! The backend links a crate's own objects and those of its rlibs. So the slice goes into an rlib
//! with the metadata of an empty crate, and rustc builds an empty dylib that depends on it. Both are
//! `no_core`, so that nothing else is loaded.

use super::crate_build::{CrateBuild, Stop};
use super::description::Link;
use crate::compile::replay::{self, RustcOutput};
use crate::util::Result;
use std::path::Path;

const EMPTY_CRATE: &str = "#![allow(warnings)]\n#![feature(no_core)]\n#![no_core]\n";
const LIBRARY: &str = "gpu_kiln_slice";

/// Links `slice` in the empty folder `dir`.
pub(super) fn link(
    build: &CrateBuild<'_>,
    link: &Link,
    slice: &[u8],
    dir: &Path,
) -> Result<RustcOutput, Stop> {
    let rustc = |name: &str, source: &str, flags: &[String]| -> Result<RustcOutput> {
        let path = dir.join("stub.rs");
        fs_err::write(&path, source)?;
        let mut rustc = replay::compiler(build.context, &build.prepared.call);
        // With more codegen units, rustc tries ThinLTO, on which the backend crashes.
        rustc.args(["--edition=2021", "-Ccodegen-units=1", "--crate-name", name]);
        rustc.arg(path).args(&link.recorded_flags).args(flags);
        RustcOutput::of(build.context, rustc.arg("--out-dir").arg(dir))
    };
    let rlib = dir.join(format!("lib{LIBRARY}.rlib"));
    let ((), empty) = build
        .shared_cache
        .get_or_make(&("empty", &link.recorded_flags), || {
            let output = rustc(LIBRARY, EMPTY_CRATE, &["--crate-type=rlib".to_owned()])?;
            if !output.status.success() {
                let reason =
                    gpu_kiln_spirv::Error::Unsupported("flags that an empty crate fails with");
                return Err(Stop::Unreadable(reason));
            }
            Ok(((), fs_err::read(&rlib)?))
        })?;

    let mut archive = ar::Builder::new(Vec::new());
    let header = ar::Header::new(b"slice.o".to_vec(), slice.len() as u64);
    archive.append(&header, slice)?;
    let archive = archive.into_inner()?;
    let member = archive.strip_prefix(b"!<arch>\n").unwrap_or(&archive);
    fs_err::write(&rlib, [&empty, member].concat())?;

    let mut flags = link.added_flags();
    flags.push("--crate-type=dylib".to_owned());
    flags.push(format!("--extern={LIBRARY}={}", rlib.display()));
    let source = format!("{EMPTY_CRATE}extern crate {LIBRARY};\n");
    Ok(rustc(&link.crate_name, &source, &flags)?)
}
