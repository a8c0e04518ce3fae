//! Prebuilt shaders and backends.

use crate::{Engine, Plan, Result, Shaders};
use std::path::{Path, PathBuf};

/// The outcome of looking for a bundle.
#[allow(dead_code)]
pub(crate) enum Lookup {
    Found(Box<Shaders>),
    Missing {
        reasons: Vec<String>,
        watch: Vec<PathBuf>,
    },
}

pub(crate) fn find(_: &Engine, _: &Plan) -> Result<Lookup> {
    Ok(Lookup::Missing {
        reasons: Vec::new(),
        watch: Vec::new(),
    })
}

/// Unpacks a signed backend into `dir`: its library, and its `*.recipe` files.
pub(crate) fn fetch_backend(_: &Engine, _: &Plan, _key: &str, _dir: &Path) -> Result<bool> {
    Ok(false)
}
