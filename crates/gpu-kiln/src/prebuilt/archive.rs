//! The container of bundles and backends: a gzipped tar of plain files.
//!
//! Invariant: an archive is unpacked into memory. No name in it is ever used as a path unless the
//! caller has checked it.

use super::{error, limits, printable};
use crate::{Error, Result};
use flate2::{Compression, GzBuilder, bufread::GzDecoder};
use std::collections::BTreeMap;
use std::io::{self, Read};

/// The comment in the gzip header, by which our files are known under any name.
const MARK: &[u8] = b"gpu-kiln";
const GZIP: &[u8] = &[0x1f, 0x8b];
const GZIP_HEADER_BYTES: usize = 10;
/// `tar` pads an archive to a multiple of this.
const RECORD_BYTES: u64 = 10_240;

/// The files of an archive, by name.
pub(super) type Entries = BTreeMap<String, Vec<u8>>;

/// How much an archive may unpack to.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub entry: u64,
    pub total: u64,
}

/// The archive of `entries`. It records no time, owner or system.
pub(super) fn pack(entries: &[(String, &[u8])]) -> Result<Vec<u8>> {
    let gzip = GzBuilder::new()
        .comment(MARK)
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

/// Whether a file that begins with `head` was made by [`pack`].
pub(super) fn is_ours(head: &[u8]) -> bool {
    head.starts_with(GZIP)
        && head
            .get(GZIP_HEADER_BYTES..)
            .is_some_and(|rest| rest.starts_with(MARK))
}

pub(super) fn unpack(bytes: &[u8], room: Room) -> Result<Entries> {
    if !bytes.starts_with(GZIP) {
        return Err(error("it is not a gzip file"));
    }
    let mut gzip = GzDecoder::new(bytes);
    let entries = read_tar(&mut gzip, room)?;
    // Gzip's checksum is compared only once the stream has been read to its end.
    let padding =
        io::copy(&mut (&mut gzip).take(RECORD_BYTES + 1024), &mut io::sink()).map_err(damaged)?;
    if padding == RECORD_BYTES + 1024 || !gzip.into_inner().is_empty() {
        return Err(error("it has data after its end"));
    }
    Ok(entries)
}

pub(super) fn read_tar(reader: impl Read, room: Room) -> Result<Entries> {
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
        if size > room.entry {
            return Err(refuse(&format!("is {}", over(room.entry))));
        }
        total += size;
        if total > room.total {
            return Err(error(format!("unpacked, it is {}", over(room.total))));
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
pub(super) fn over(limit: u64) -> String {
    match limit >> 20 {
        0 => format!("larger than the limit of {} KiB", limit >> 10),
        mebibytes => format!("larger than the limit of {mebibytes} MiB"),
    }
}

fn damaged(cause: io::Error) -> Error {
    error(format!("it is damaged: {}", printable(&cause.to_string())))
}
