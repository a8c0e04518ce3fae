//! Has the unmodified backend link one slice.
//!
//! The backend links a crate's own objects and those of its rlibs. So the slice goes into an rlib
//! with the metadata of an empty crate, and rustc builds an empty dylib that depends on it. Both are
//! `no_core`, so that nothing else is loaded.

use super::cache::LinkCache;
use crate::compile::prepare::Prepared;
use crate::compile::replay::{self, RustcOutput};
use crate::util::{Context, Error, ErrorKind, Result, files};
use std::path::Path;

const EMPTY_CRATE: &str = "#![allow(warnings)]\n#![feature(no_core)]\n#![no_core]\n";
const LIBRARY: &str = "gpu_kiln_slice";

/// The linker for the slices of one crate.
pub(super) struct StubLinker<'a> {
    context: &'a Context,
    prepared: &'a Prepared,
    crate_name: &'a str,
    flags: &'a [String],
    /// The rlib of the empty crate.
    empty: Vec<u8>,
}

impl<'a> StubLinker<'a> {
    /// `flags` are the linker's flags of the crate's own call. `dir` is a new folder for scratch files.
    pub(super) fn new(
        context: &'a Context,
        prepared: &'a Prepared,
        crate_name: &'a str,
        flags: &'a [String],
        cache: &LinkCache,
        dir: &Path,
    ) -> Result<Self> {
        let mut linker = Self {
            context,
            prepared,
            crate_name,
            flags,
            empty: Vec::new(),
        };
        let key = ("empty", flags);
        if let Some(((), empty)) = cache.get(&key) {
            return Ok(Self { empty, ..linker });
        }
        let output = linker.rustc(dir, LIBRARY, EMPTY_CRATE, &["--crate-type=rlib".to_owned()])?;
        if !output.status.success() {
            return Err(Error::new(
                ErrorKind::Compile,
                "an empty crate does not compile",
            ));
        }
        linker.empty = fs_err::read(dir.join(format!("lib{LIBRARY}.rlib")))?;
        cache.put(&key, &(), &linker.empty)?;
        Ok(linker)
    }

    /// Links `slice` with more `flags`, in the new folder `dir`.
    pub(super) fn link(&self, slice: &[u8], flags: &[String], dir: &Path) -> Result<RustcOutput> {
        let mut archive = ar::Builder::new(Vec::new());
        archive.append(
            &ar::Header::new(b"slice.o".to_vec(), slice.len() as u64),
            slice,
        )?;
        let archive = archive.into_inner()?;
        let member = archive.strip_prefix(b"!<arch>\n").unwrap_or(&archive);
        let rlib = dir.join(format!("lib{LIBRARY}.rlib"));
        fs_err::create_dir_all(dir)?;
        fs_err::write(&rlib, [&self.empty, member].concat())?;

        let own = [
            "--crate-type=dylib".to_owned(),
            format!("--extern={LIBRARY}={}", rlib.display()),
        ];
        let source = format!("{EMPTY_CRATE}extern crate {LIBRARY};\n");
        self.rustc(dir, self.crate_name, &source, &[&own, flags].concat())
    }

    fn rustc(&self, dir: &Path, name: &str, source: &str, flags: &[String]) -> Result<RustcOutput> {
        let path = dir.join("stub.rs");
        files::write_atomic(&path, source.as_bytes())?;
        let mut rustc = replay::compiler(self.context, self.prepared);
        // With more codegen units, rustc tries ThinLTO, on which the backend crashes.
        rustc
            .arg(path)
            .args(["--edition=2021", "-Ccodegen-units=1", "--crate-name", name]);
        RustcOutput::of(
            self.context,
            rustc.args(self.flags).args(flags).arg("--out-dir").arg(dir),
        )
    }
}
