//! Writes a result.

use anyhow::{Context, Result};
use std::io::Write;
use std::path::Path;

/// Replaces the file by one rename, so that a failure leaves the old one whole.
pub(crate) fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    // A link stays a link.
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let dir = path.parent().context("it is not a file")?;
    fs_err::create_dir_all(dir)?;
    let mut file = tempfile::Builder::new().make_in(dir, |path| std::fs::File::create_new(path))?;
    file.write_all(content)?;
    Ok(file.persist(&path).map(drop).map_err(|it| it.error)?)
}
