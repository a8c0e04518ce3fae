//! The container of bundles and backends: a gzipped tar of plain files.
//!
//! Invariant: an archive is unpacked into memory. No name in it is ever used as a path unless the
//! caller has checked it.

use super::{error, limits};
use crate::fingerprint::generated::{ARCHIVE_MARK, GZIP_MAGIC};
use crate::util::text::printable;
use crate::util::{Error, Result};
use flate2::{Compression, GzBuilder, bufread::GzDecoder};
use std::collections::BTreeMap;
use std::io::{self, Read};

/// `tar` pads an archive to a multiple of this.
const RECORD_BYTES: u64 = 10_240;

/// The files of an archive, by name.
pub(crate) type Entries = BTreeMap<String, Vec<u8>>;

/// How much an archive may unpack to.
#[derive(Clone, Copy)]
pub(crate) struct SizeLimits {
    pub entry: u64,
    pub total: u64,
}

/// The archive of `entries`. It records no time, owner or system.
pub(crate) fn pack(entries: &[(String, &[u8])]) -> Result<Vec<u8>> {
    let gzip = GzBuilder::new()
        .comment(ARCHIVE_MARK)
        .write(Vec::new(), Compression::default());
    let mut tar = tar::Builder::new(gzip);
    for (name, content) in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        tar.append_data(&mut header, name, *content)?;
    }
    Ok(tar.into_inner()?.finish()?)
}

pub(crate) fn unpack(bytes: &[u8], sizes: SizeLimits) -> Result<Entries> {
    if !bytes.starts_with(GZIP_MAGIC) {
        return Err(error("it is not a gzip file"));
    }
    let mut gzip = GzDecoder::new(bytes);
    let entries = read_tar(&mut gzip, sizes)?;
    // Gzip's checksum is compared only once the stream has been read to its end.
    let padding =
        io::copy(&mut (&mut gzip).take(RECORD_BYTES + 1024), &mut io::sink()).map_err(damaged)?;
    if padding == RECORD_BYTES + 1024 || !gzip.into_inner().is_empty() {
        return Err(error("it has data after its end"));
    }
    Ok(entries)
}

pub(crate) fn read_tar(reader: impl Read, sizes: SizeLimits) -> Result<Entries> {
    let mut tar = tar::Archive::new(reader);
    let (mut entries, mut total) = (Entries::new(), 0);
    // Unless it is raw, the reader loads extension headers of any size.
    for entry in tar.entries().map_err(damaged)?.raw(true) {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let refuse = |why: &str| error(format!("its entry `{}` {why}", printable(&name)));
        if !entry.header().entry_type().is_file() {
            return Err(refuse("is not a plain file"));
        }
        if entries.contains_key(&name) {
            return Err(refuse("is there twice"));
        }
        if entries.len() == limits::ENTRIES {
            let message = format!("it has more than {} entries", limits::ENTRIES);
            return Err(error(message));
        }
        let size = entry.size();
        if size > sizes.entry {
            return Err(refuse(&format!("is {}", over(sizes.entry))));
        }
        total += size;
        if total > sizes.total {
            return Err(error(format!("unpacked, it is {}", over(sizes.total))));
        }
        let mut content = Vec::new();
        if entry.read_to_end(&mut content).map_err(damaged)? as u64 != size {
            return Err(refuse("is cut short"));
        }
        entries.insert(name, content);
    }
    Ok(entries)
}

/// How a message says that something exceeds `limit` bytes.
pub(crate) fn over(limit: u64) -> String {
    match limit >> 20 {
        0 => format!("larger than the limit of {} KiB", limit >> 10),
        mebibytes => format!("larger than the limit of {mebibytes} MiB"),
    }
}

fn damaged(cause: io::Error) -> Error {
    error(format!("it is damaged: {}", printable(&cause.to_string())))
}
