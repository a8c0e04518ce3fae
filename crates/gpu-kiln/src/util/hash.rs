//! SHA-256, as lower-case hex.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Serialize;
use sha2::{Digest, Sha256};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

/// The hash of `bytes`.
pub(crate) fn bytes(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// The same in the form of Subresource Integrity, which Nix takes too.
pub(crate) fn sri(bytes: &[u8]) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(bytes)))
}

/// The hash of a file's content.
pub(crate) fn file(path: &Path) -> io::Result<String> {
    let mut file = fs_err::File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = [0; 16 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

/// A hash of `value` that is short enough for a folder name.
pub(crate) fn key(value: &impl Serialize) -> String {
    // Only a path that is not Unicode fails to serialise, and `Engine::new` refuses those.
    bytes(&serde_json::to_vec(value).unwrap_or_default())[..20].to_owned()
}

/// A random value, different on every call.
pub(crate) fn nonce() -> String {
    format!("{:016x}", RandomState::new().hash_one(SystemTime::now()))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let halves = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    halves
        .filter_map(|half| char::from_digit(half.into(), 16))
        .collect()
}
