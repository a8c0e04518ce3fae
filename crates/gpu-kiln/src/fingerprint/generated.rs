//! Recognises the files that gpu-kiln and Rust-GPU's cargo-gpu write, by their content.
//!
//! A name proves nothing: a `manifest.json` may be a web app's, and a `.wgsl` hand-written.

use crate::util::files;
use serde::{Deserialize, Serialize};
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
    let mut text = head.to_vec();
    text.retain(|byte| !byte.is_ascii_whitespace());
    text.starts_with(br#"[{"source_path":"#)
}

/// Whether it is SPIR-V that rust-gpu made.
pub(crate) fn is_rust_gpu_module(head: &[u8]) -> bool {
    head.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes())
        && RUST_GPU_GENERATORS
            .iter()
            .any(|number| head.get(10..12) == Some(&number.to_le_bytes()))
}

/// An item of `manifest.json`. The first three fields are those of Rust-GPU's cargo-gpu.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Linkage {
    pub source_path: String,
    #[serde(default)]
    pub entry_point: String,
    #[serde(default)]
    pub wgsl_entry_point: String,
    /// Only where there is both SPIR-V and WGSL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wgsl_path: Option<String>,
    /// Only where two entry points have one name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// Only where several packages or variants share the manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
}

impl Linkage {
    /// The items of the manifest at `path`. Another file has none.
    pub(crate) fn read(path: &Path) -> Vec<Self> {
        serde_json::from_slice(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()
    }

    /// The names of its files, which lie beside the manifest.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        let paths = std::iter::once(&self.source_path).chain(&self.wgsl_path);
        paths.map(|path| files::name(Path::new(path)))
    }
}

/// Those of `paths` that a build wrote: manifests, the modules that they list, bindings and bundles.
pub(crate) fn outputs_among(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut outputs = BTreeSet::new();
    for path in paths {
        let head = files::head(path, HEAD_BYTES);
        if is_manifest(&head) {
            let items = Linkage::read(path);
            let modules = items.iter().flat_map(Linkage::files);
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

/// Whether this is SPIR-V from rust-gpu, or WGSL that was translated from SPIR-V.
pub(crate) fn is_module(content: &[u8]) -> bool {
    is_rust_gpu_module(content) || std::str::from_utf8(content).is_ok_and(is_translated_wgsl)
}

/// naga writes no comments. It moves each entry point's code into a function without parameters,
/// which it names `function`, or with a number if the module has names, and calls it from a wrapper.
fn is_translated_wgsl(text: &str) -> bool {
    let functions = text
        .lines()
        .filter_map(|line| line.trim_end().strip_prefix("fn ")?.strip_suffix("() {"));
    let is_wrapped = |name: &str| {
        let has_number = name
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .ends_with('_');
        (name == "function" || has_number) && text.contains(&format!("    {name}();"))
    };
    !text.contains("//") && !text.contains("/*") && functions.into_iter().any(is_wrapped)
}

#[cfg(test)]
mod tests {
    #[test]
    fn hand_written_wgsl_is_told_from_translated() {
        let translated =
            "fn function() {\n    return;\n}\n\n@fragment \nfn main_fs() {\n    function();\n}\n";
        for ours in [
            translated.to_owned(),
            translated.replace("function", "main_fs_1"),
            translated.replace('\n', "\r\n"),
        ] {
            assert!(super::is_module(ours.as_bytes()), "{ours}");
        }
        for theirs in [
            translated.replace("function", "helper"),
            format!("// Tuned by hand.\n{translated}"),
            "@fragment\nfn main() {\n}\n".to_owned(),
        ] {
            assert!(!super::is_module(theirs.as_bytes()), "{theirs}");
        }
    }
}
