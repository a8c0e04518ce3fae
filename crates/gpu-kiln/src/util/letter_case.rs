//! File names that differ only in letter case. Most disks of Windows and macOS take them for one.

use super::{Error, ErrorKind, Result, files};
use std::collections::BTreeMap;
use std::path::Path;

/// Two of `names` that differ only in letter case.
fn clash<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<[&'a str; 2]> {
    let mut seen = BTreeMap::new();
    names.into_iter().find_map(|name| {
        let other = seen.insert(name.to_lowercase(), name)?;
        (other != name).then_some([other, name])
    })
}

/// Whether the folder ignores letter case. The system does not tell: any of them can have either
/// kind of disk. One that cannot be written to loses nothing either way.
fn is_ignored_in(dir: &Path) -> bool {
    files::Staged::create_beside(&dir.join("any"))
        .is_ok_and(|file| dir.join(files::name(file.path()).to_uppercase()).exists())
}

/// Fails if one of the modules `names` would overwrite another in `dir`. Returns a warning if it
/// would on another disk.
pub(crate) fn check<'a>(
    dir: &Path,
    names: impl IntoIterator<Item = &'a str>,
) -> Result<Option<String>> {
    match clash(names) {
        Some(pair) if is_ignored_in(dir) => Err(error(dir, pair)),
        pair => Ok(pair.map(|[a, b]| {
            format!("`{a}` and `{b}` differ only in letter case, so this build would fail on most disks of Windows and macOS")
        })),
    }
}

/// Whether the two names are spelt differently, but are one file in `dir`.
pub(crate) fn are_one_file(dir: &Path, a: &str, b: &str) -> bool {
    a != b && a.to_lowercase() == b.to_lowercase() && is_ignored_in(dir)
}

/// The error for two modules that `dir` cannot tell apart.
fn error(dir: &Path, [a, b]: [&str; 2]) -> Error {
    let message = format!(
        "`{a}` and `{b}` would be one file in `{}`, whose disk ignores letter case",
        dir.display()
    );
    Error::new(ErrorKind::Output, message)
        .with_help("rename one entry point, or give it another `entry_point_name`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_clash_if_only_their_case_differs() {
        assert_eq!(
            clash(["Blur.spv", "a.spv", "blur.spv"]),
            Some(["Blur.spv", "blur.spv"])
        );
        assert_eq!(clash(["Élan", "élan"]), Some(["Élan", "élan"]));
        assert_eq!(clash(["blur.spv", "Blur.wgsl", "blur.spv"]), None);
    }

    #[test]
    fn a_clash_is_an_error_exactly_where_one_file_would_replace_the_other() {
        let dir = tempfile::tempdir().unwrap();

        let result = check(dir.path(), ["Blur", "blur"]);
        assert!(files::list(dir.path()).is_empty());
        std::fs::write(dir.path().join("Blur"), "").unwrap();
        assert_eq!(result.is_err(), dir.path().join("blur").exists());
    }
}
