//! Decides whether an existing file may be replaced by an output.
//!
//! Invariant: gpu-kiln never replaces a file that neither it nor Rust-GPU's cargo-gpu wrote.

use crate::fingerprint::generated;
use crate::util::{Error, Result, files};
use std::path::{Path, PathBuf};

/// Fails unless `path` is free, empty, or has content that `is_ours` accepts. Returns the path to
/// write to, which for a link is its target.
pub(super) fn check(
    path: &Path,
    way_out: &str,
    is_ours: impl FnOnce(&[u8]) -> bool,
) -> Result<PathBuf> {
    let is_free = match path.symlink_metadata() {
        Err(_) => true,
        Ok(_) if !path.is_file() => false,
        Ok(_) => {
            let old = fs_err::read(path)?;
            old.trim_ascii().is_empty() || is_ours(&old)
        }
    };
    if !is_free {
        return Err(Error::not_ours(path, way_out));
    }
    Ok(files::real(path))
}

/// Whether this is SPIR-V from rust-gpu, or WGSL that was translated from SPIR-V.
pub(super) fn is_generated_module(content: &[u8]) -> bool {
    generated::is_rust_gpu_module(content)
        || std::str::from_utf8(content).is_ok_and(is_translated_wgsl)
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
            assert!(super::is_generated_module(ours.as_bytes()), "{ours}");
        }
        for theirs in [
            translated.replace("function", "helper"),
            format!("// Tuned by hand.\n{translated}"),
            "@fragment\nfn main() {\n}\n".to_owned(),
        ] {
            assert!(!super::is_generated_module(theirs.as_bytes()), "{theirs}");
        }
    }
}
