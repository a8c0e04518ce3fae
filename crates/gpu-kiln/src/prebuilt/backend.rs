//! Shares a built backend and its recipes through a store.
//!
//! Invariant: this is native code, so nothing of it is unpacked before its signature is checked.

use super::archive::{self, Entries, Room};
use super::lookup::{MAX_UNREADABLE, reason};
use super::shelf::{self, Shelf};
use super::signature::Trusted;
use super::store::Location;
use super::{error, limits};
use crate::backend::library_name;
use crate::settings::keys::Key;
use crate::{Engine, ErrorKind, Event, Plan, Result, files};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FORMAT: u64 = 1;
const MANIFEST: &str = "backend.json";
const KEYS: &str = "backend-keys";
const ROOM: Room = Room {
    entry: limits::UNPACKED_BACKEND_BYTES,
    total: limits::UNPACKED_BACKEND_BYTES,
};

/// `backend.json`. Being signed, it keeps a store from passing one backend off as another.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u64,
    key: String,
    compiler: String,
    host: String,
    backend: String,
}

#[cfg(feature = "sign")]
impl Engine {
    /// Gets the plan's backend, and adds it with its recipes to the first store that can be
    /// written to. Only the very same compiler on the same kind of host will find it.
    pub fn publish_backend(
        &self,
        plan: &Plan,
        signing_key: &super::SigningKey,
        options: &super::PublishOptions,
    ) -> Result<super::Published> {
        use super::publish::{Upload, destination};

        let location = destination(self, plan)?;
        let compiler = self.install(plan)?;
        let (backend, toolchain) = (&compiler.backend, &compiler.toolchain);
        let entry = backend.entry.as_ref().ok_or_else(|| {
            error("a backend that was built elsewhere cannot be published: its source is unknown")
                .with_help("unset the `backend` setting and GPU_KILN_BACKEND")
        })?;
        let key = files::name(&entry.dir);
        let manifest = Manifest {
            format: FORMAT,
            key: key.to_owned(),
            compiler: toolchain.description.clone(),
            host: toolchain.host.clone(),
            backend: compiler.release.facts.version.clone(),
        };
        let mut contents = vec![
            (
                MANIFEST.to_owned(),
                serde_json::to_vec_pretty(&manifest).unwrap_or_default(),
            ),
            (library_name(), fs_err::read(&backend.library)?),
        ];
        for path in files::list(&backend.recipes.dir) {
            if is_recipe(files::name(&path)) {
                contents.push((files::name(&path).to_owned(), fs_err::read(&path)?));
            }
        }
        let entries = contents
            .iter()
            .map(|(name, bytes)| (name.clone(), &bytes[..]));
        let packed = archive::pack(&entries.collect::<Vec<_>>())?;
        let what = format!(
            "the backend {} for {} on {}",
            manifest.backend, manifest.compiler, manifest.host
        );
        if packed.len() as u64 > limits::BACKEND_BYTES {
            let size = archive::over(limits::BACKEND_BYTES);
            return Err(error(format!("{what} is {size}")));
        }
        let upload = Upload {
            key,
            commit: None,
            shelves: vec![Shelf::of_backend(key)],
            content: &packed,
            signature: Some(&signing_key.sign(&packed, &what)?),
            what,
        };
        upload.send(self, plan, &location, options)
    }
}

/// Unpacks a signed backend into `dir`: its library, and its `*.recipe` files.
pub(crate) fn fetch_backend(engine: &Engine, plan: &Plan, key: &str, dir: &Path) -> Result<bool> {
    let Some(given) = plan.settings.given.get(KEYS) else {
        return Ok(false);
    };
    let variable = Key::find(KEYS).and_then(|key| key.variable);
    if given.origin != "flag" && Some(given.origin.as_str()) != variable {
        engine.emit(Event::Warning(&format!(
            "`{KEYS}` in {} is ignored, because all your projects share a backend: to trust that key, put it in {}",
            given.origin,
            variable.unwrap_or_default()
        )));
        return Ok(false);
    }
    let trusted = Trusted::parse(KEYS, &plan.settings.prebuilt.backend_keys)?;
    for location in Location::all(plan)? {
        if location.as_file().is_some() {
            continue;
        }
        match search(engine, plan, &location, &trusted, key) {
            Ok(entries) => {
                for (name, content) in entries {
                    files::write_atomic(&dir.join(name), &content)?;
                }
                let what = format!("a signed backend from {location}");
                engine.emit(Event::Status("Fetched", &what));
                return Ok(true);
            }
            Err(cause) if cause.kind() == ErrorKind::Cancelled => return Err(cause),
            Err(cause) => engine.emit(Event::Warning(&format!(
                "no backend is taken from {}",
                reason(&location.to_string(), &cause)
            ))),
        }
    }
    Ok(false)
}

fn search(
    engine: &Engine,
    plan: &Plan,
    location: &Location,
    trusted: &Trusted,
    key: &str,
) -> Result<Entries> {
    let store = &mut *location.open(engine, plan)?;
    let shelf = Shelf::of_backend(key);
    let mut refusal = error("it has none for this rust-gpu, compiler and host");
    let mut unreadable = 0;
    for path in shelf.paths() {
        let Some(bytes) = store.get(&path, shelf.limit)? else {
            break;
        };
        let signature = shelf::signature_of(store, &path)?;
        match (trusted.check(&bytes, signature.as_ref())).and_then(|()| unpack(&bytes, key)) {
            Ok(entries) => return Ok(entries),
            Err(cause) => refusal = error(format!("`{path}`: {cause}")),
        }
        unreadable += usize::from(!archive::is_ours(&bytes));
        if unreadable == MAX_UNREADABLE {
            break;
        }
    }
    Err(refusal)
}

/// The library and the recipes, under names that are plain file names.
fn unpack(bytes: &[u8], key: &str) -> Result<Entries> {
    let mut entries = archive::unpack(bytes, ROOM)?;
    let manifest = entries.remove(MANIFEST).unwrap_or_default();
    let manifest = serde_json::from_slice::<Manifest>(&manifest).ok();
    let manifest = manifest
        .filter(|manifest| manifest.format == FORMAT)
        .ok_or_else(|| error("it is not a backend that this gpu-kiln can read"))?;
    if manifest.key != key {
        return Err(error(
            "it was published for another rust-gpu, compiler or host",
        ));
    }
    let library = library_name();
    if !entries.contains_key(&library) {
        return Err(error(format!("it has no `{library}`")));
    }
    match (entries.keys()).find(|name| **name != library && !is_recipe(name)) {
        Some(name) => Err(error(format!(
            "it has a stray entry `{}`",
            super::printable(name)
        ))),
        None => Ok(entries),
    }
}

fn is_recipe(name: &str) -> bool {
    name.starts_with("spirv-")
        && name.ends_with(".recipe")
        && (name.chars()).all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
}
