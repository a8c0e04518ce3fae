//! Takes this machine's paths out of a module, so that the same source gives the same bytes.
//!
//! Rustc's `--remap-path-prefix` would rebuild `core`, and would hide the sources of dependencies
//! from the backend's diagnostics and from `spirv-metadata = "full"`. So the module is edited.

use crate::{Plan, files};
use std::path::Path;

const HEADER_WORDS: usize = 5;

/// `module`, with each package's folder in its strings replaced by `name-version`.
pub(super) fn remap(module: Vec<u8>, plan: &Plan, library_dir: &Path) -> Vec<u8> {
    let local = plan.local_packages.iter().map(|package| {
        (
            &package.dir,
            format!("{}-{}", package.name, package.version),
        )
    });
    let downloaded = plan.dependencies.iter().map(|package| {
        (
            &package.dir,
            format!("{}-{}", package.locked.name, package.locked.version),
        )
    });
    let mut prefixes: Vec<(String, String)> = local
        .chain(downloaded)
        .map(|(dir, name)| (dir.display().to_string(), name))
        .collect();
    prefixes.push((library_dir.display().to_string(), "library".to_owned()));
    prefixes.push((plan.workspace_root.display().to_string(), ".".to_owned()));
    prefixes.sort_by_key(|(dir, _)| std::cmp::Reverse(dir.len()));
    replace_in_strings(&module, |text| {
        let text = real_path(text);
        prefixes.iter().fold(text, |text, (dir, name)| {
            text.replace(
                &format!("{dir}{}", std::path::MAIN_SEPARATOR),
                &format!("{name}/"),
            )
        })
    })
    .unwrap_or(module)
}

/// Resolves the links in a string that is a file's path, as vendored and sysroot sources have them.
fn real_path(text: &str) -> String {
    let path = Path::new(text);
    if path.is_absolute() && path.is_file() {
        files::real(path).display().to_string()
    } else {
        text.to_owned()
    }
}

/// The module with every `OpString` passed through `change`, or `None` if it is malformed.
fn replace_in_strings(module: &[u8], change: impl Fn(&str) -> String) -> Option<Vec<u8>> {
    let (header, mut rest) = module.split_at_checked(HEADER_WORDS * 4)?;
    let mut result = header.to_vec();
    while !rest.is_empty() {
        let first = u32::from_le_bytes(rest.get(..4)?.try_into().ok()?);
        let (instruction, next) = rest.split_at_checked((first >> 16).max(1) as usize * 4)?;
        rest = next;
        if first & 0xffff != spirv::Op::String as u32 {
            result.extend(instruction);
            continue;
        }
        let (id, text) = instruction.get(4..)?.split_at_checked(4)?;
        let mut text = change(std::str::from_utf8(text).ok()?.trim_end_matches('\0')).into_bytes();
        text.resize(text.len() / 4 * 4 + 4, 0);
        let words = u16::try_from(2 + text.len() / 4).ok()?;
        result.extend((u32::from(words) << 16 | spirv::Op::String as u32).to_le_bytes());
        result.extend(id.iter().chain(&text));
    }
    Some(result)
}
