//! The requests that a build script made, kept in its `OUT_DIR` for `Engine::prebuild`.

use crate::bundle::PortableRequest;
use crate::config::Request;
use crate::util::{Result, files, hash};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Once;

const FOLDER: &str = "gpu-kiln-requests";

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub request: Request,
    pub portable: PortableRequest,
}

pub(super) fn write(out_dir: &Path, request: &Request, portable: &PortableRequest) -> Result<()> {
    let dir = out_dir.join(FOLDER);
    // Cargo leaves the files of the script's last run in place.
    static CLEARED: Once = Once::new();
    CLEARED.call_once(|| drop(files::remove(&dir)));
    let mut record = Record {
        request: request.clone(),
        portable: portable.clone(),
    };
    // A store's URL may hold a token.
    record.request.settings.remove("store");
    files::write_sealed(&dir.join(hash::key(portable)), &record)
}

pub(crate) fn read(out_dir: &Path) -> Vec<Record> {
    let paths = files::list(&out_dir.join(FOLDER));
    paths
        .iter()
        .filter_map(|path| files::read_sealed(path))
        .collect()
}
