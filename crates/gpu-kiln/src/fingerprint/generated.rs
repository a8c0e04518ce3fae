//! Recognises the files that gpu-kiln and Rust-GPU's cargo-gpu write, by their content.
//!
//! A name proves nothing: a `manifest.json` may be a web app's, and a `.wgsl` hand-written.

use crate::util::files;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The comment in the gzip header of a bundle or a published backend.
pub(crate) const ARCHIVE_MARK: &[u8] = b"gpu-kiln";
pub(crate) const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const GZIP_HEADER_BYTES: usize = 10;

/// The numbers of rspirv and rust-gpu in Khronos's registry of SPIR-V generators. The backend's
/// modules carry the first since it passes them through SPIR-T.
const RUST_GPU_GENERATORS: [u16; 2] = [15, 27];

/// How many bytes the functions that take a `head` need.
pub(crate) const HEAD_BYTES: u64 = 64;

/// Whether a file that begins with `head` is a bundle or a published backend.
pub(crate) fn is_archive(head: &[u8]) -> bool {
    head.starts_with(GZIP_MAGIC)
        && head
            .get(GZIP_HEADER_BYTES..)
            .is_some_and(|rest| rest.starts_with(ARCHIVE_MARK))
}

/// Whether it is generated Rust bindings.
pub(crate) fn is_bindings(head: &[u8]) -> bool {
    head.starts_with(gpu_kiln_interface::GENERATED_MARK.as_bytes())
}

/// Whether it is a `manifest.json` of entry points.
pub(crate) fn is_manifest(head: &[u8]) -> bool {
    let text = head
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace());
    text.collect::<Vec<u8>>()
        .starts_with(br#"[{"source_path":"#)
}

/// Whether it is SPIR-V that rust-gpu made.
pub(crate) fn is_rust_gpu_module(head: &[u8]) -> bool {
    head.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes())
        && RUST_GPU_GENERATORS
            .iter()
            .any(|number| head.get(10..12) == Some(&number.to_le_bytes()))
}

/// The file names of the modules that the manifest at `path` lists. Another file lists none.
pub(crate) fn listed_modules(path: &Path) -> BTreeSet<String> {
    #[derive(Deserialize)]
    struct Item {
        source_path: String,
        wgsl_path: Option<String>,
    }
    let json = std::fs::read(path).unwrap_or_default();
    let items: Vec<Item> = serde_json::from_slice(&json).unwrap_or_default();
    let paths = items
        .into_iter()
        .flat_map(|item| [Some(item.source_path), item.wgsl_path]);
    paths
        .flatten()
        .map(|path| files::name(Path::new(&path)).to_owned())
        .collect()
}

/// Those of `paths` that a build wrote: manifests, the modules that they list, bindings and bundles.
pub(crate) fn outputs_among(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut outputs = BTreeSet::new();
    for path in paths {
        let head = files::head(path, HEAD_BYTES);
        if is_manifest(&head) {
            let modules = listed_modules(path).into_iter();
            outputs.extend(modules.map(|name| path.with_file_name(name)));
        } else if is_archive(&head) {
            outputs.insert(signature_path(path));
        } else if !is_bindings(&head) && !is_rust_gpu_module(&head) {
            continue;
        }
        outputs.insert(path.clone());
    }
    outputs
}

/// The ending that a signature's file adds to the name of the signed one.
pub(crate) const SIGNATURE_ENDING: &str = ".minisig";

/// The file that holds the signature of the one at `path`.
pub(crate) fn signature_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(SIGNATURE_ENDING);
    name.into()
}
