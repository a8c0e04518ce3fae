//! A folder as a store.

use super::{Store, archive, encode_path, error};
use crate::util::{Result, files};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

pub(super) struct Directory(pub PathBuf);

impl Store for Directory {
    fn get(&mut self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        read_file(&self.0.join(path), limit)
    }

    fn create(&mut self, path: &str, content: &[u8]) -> Result<bool> {
        let destination = self.0.join(path);
        // Others may write to a shared folder, or it may be a checkout of their repository.
        let mut inside = destination.ancestors().take_while(|path| *path != self.0);
        if let Some(link) = inside.find(|path| path.is_symlink()) {
            return Err(error(format!(
                "`{}` is a link, and nothing is written through one",
                link.display()
            )));
        }
        let mut file = files::Staged::create_beside(&destination)?;
        file.write_all(content)?;
        // It is never replaced, so it must not be left empty by a power cut.
        file.as_file().sync_all()?;
        let mut staged = Some(file);
        let persist = || match staged
            .take()
            .map(|file| file.persist_noclobber(&destination))
        {
            Some(Err(failed)) => {
                staged = Some(failed.file);
                Err(failed.error)
            }
            _ => Ok(()),
        };
        match files::retry(persist) {
            Ok(()) => Ok(true),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(cause) => Err(error(format!(
                "failed to write `{}`: {cause}",
                destination.display()
            ))),
        }
    }

    fn url(&self, path: &str) -> Option<String> {
        let path = encode_path(&files::with_slashes(&self.0.join(path)));
        Some(format!("file:///{}", path.trim_start_matches('/')))
    }
}

/// The plain file at `path`, if there is one. It is an error if it has more than `limit` bytes.
pub(crate) fn read_file(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let refuse = |why: &str| Err(error(format!("`{}` is {why}", files::name(path))));
    match fs_err::metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause.into()),
        // A device or a pipe would never end.
        Ok(metadata) if !metadata.is_file() => refuse("not a plain file"),
        Ok(metadata) if metadata.len() > limit => refuse(&archive::over(limit)),
        Ok(_) => {
            let mut bytes = Vec::new();
            (fs_err::File::open(path)?.take(limit)).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        }
    }
}
