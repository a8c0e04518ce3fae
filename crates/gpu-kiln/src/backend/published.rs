//! Shares a built backend and its recipes through a store.
//!
//! Invariant: this is native code, so nothing of it is unpacked before its signature is checked.

use super::library_name;
use crate::config::Location;
use crate::config::settings::keys::Key;
use crate::resolve::Plan;
use crate::store::archive::{Entries, SizeLimits};
use crate::store::signature::Trusted;
use crate::store::slots::{self, Slots, Strays};
use crate::store::{Purpose, archive, error, limits, reason};
use crate::util::{Context, ErrorKind, Event, Result, files, hash, text::printable};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FORMAT: u64 = 1;
const MANIFEST: &str = "backend.json";
const KEYS: &str = "backend-keys";
const SIZE_LIMITS: SizeLimits = SizeLimits {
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

/// Packs the backend with its recipes. Returns its key, the archive, and a description.
#[cfg(feature = "sign")]
pub(crate) fn pack<'a>(
    backend: &'a super::Backend,
    toolchain: &crate::toolchain::Toolchain,
    release: &super::Release,
) -> Result<(&'a str, Vec<u8>, String)> {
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
        backend: release.info.version.clone(),
    };
    let json = serde_json::to_vec_pretty(&manifest).unwrap_or_default();
    let mut contents = vec![
        (MANIFEST.to_owned(), json),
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
    Ok((key, packed, what))
}

/// The keys whose native code the user trusts, if there are any.
pub(crate) fn trusted(context: &Context, plan: &Plan) -> Result<Option<Trusted>> {
    let Some(given) = plan.settings.given.get(KEYS) else {
        return Ok(None);
    };
    let variable = Key::find(KEYS).and_then(|key| key.variable);
    if given.origin != "flag" && Some(given.origin.as_str()) != variable {
        context.emit(Event::Warning(&format!(
            "`{KEYS}` in {} is ignored, because all your projects share a backend: to trust that key, put it in {}",
            given.origin,
            variable.unwrap_or_default()
        )));
        return Ok(None);
    }
    Trusted::parse(KEYS, &plan.settings.prebuilt.backend_keys).map(Some)
}

/// Unpacks a signed backend into `dir`: its library, and its `*.recipe` files.
pub(crate) fn fetch(context: &Context, plan: &Plan, key: &str, dir: &Path) -> Result<bool> {
    let Some(trusted) = trusted(context, plan)? else {
        return Ok(false);
    };
    for location in Location::all(&plan.settings)? {
        if location.as_file().is_some() {
            continue;
        }
        let open = |entries| library_and_recipes(entries, key);
        let found = search(
            context,
            plan,
            &location,
            &trusted,
            &Slots::of_backend(key),
            open,
        );
        let none = || error("it has none for this rust-gpu, compiler and host");
        match found.and_then(|it| it.ok_or_else(none)) {
            Ok(entries) => {
                for (name, content) in entries {
                    files::write_atomic(&dir.join(name), &content)?;
                }
                let what = format!("a signed backend from {location}");
                context.emit(Event::Status("Fetched", &what));
                return Ok(true);
            }
            Err(cause) if cause.kind() == ErrorKind::Cancelled => return Err(cause),
            Err(cause) => context.emit(Event::Warning(&format!(
                "no backend is taken from {}",
                reason(&location.to_string(), &cause)
            ))),
        }
    }
    Ok(false)
}

/// The first signed archive in the `slots` that `open` accepts. `None` means that they are empty.
pub(crate) fn search<T>(
    context: &Context,
    plan: &Plan,
    location: &Location,
    trusted: &Trusted,
    slots: &Slots,
    open: impl Fn(Entries) -> Result<T>,
) -> Result<Option<T>> {
    let store = &mut *location.open(context, plan, Purpose::Backend)?;
    let (mut refusal, mut strays) = (None, Strays::default());
    for path in slots.paths() {
        let Some(bytes) = store.get(&path, slots.limit)? else {
            break;
        };
        let signature = slots::signature_of(store, &path)?;
        let checked = trusted.check(&bytes, signature.as_ref());
        match (checked.and_then(|()| archive::unpack(&bytes, SIZE_LIMITS))).and_then(&open) {
            Ok(found) => return Ok(Some(found)),
            Err(cause) => refusal = Some(error(format!("`{path}`: {cause}"))),
        }
        let is_stray = signature.is_none() || !crate::fingerprint::generated::is_archive(&bytes);
        if !strays.allow_more(store, &path, hash::bytes(&bytes), is_stray) {
            break;
        }
    }
    store.denial().or(refusal).map_or(Ok(None), Err)
}

/// The library and the recipes, under names that are plain file names.
fn library_and_recipes(mut entries: Entries, key: &str) -> Result<Entries> {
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
        Some(name) => Err(error(format!("it has a stray entry `{}`", printable(name)))),
        None => Ok(entries),
    }
}

fn is_recipe(name: &str) -> bool {
    name.starts_with("spirv-")
        && name.ends_with(".recipe")
        && (name.chars()).all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
}
