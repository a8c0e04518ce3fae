//! Adds a bundle or a backend to a store.

use super::signature::Signature;
use super::slots::{Placed, Slots};
use super::{Purpose, Store, error, url_of};
use crate::config::Location;
use crate::fingerprint::generated::SIGNATURE_ENDING;
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Result, hash};
use serde::Serialize;
use std::time::Duration;

/// How many races in a row a publisher may lose. Each has a winner, so this many can run at once.
const ATTEMPTS: u64 = 40;

/// How to publish.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PublishOptions {
    /// Fail, rather than warn, if the bundle cannot also be filed under `rev/<commit>`.
    pub require_rev: bool,
    /// The URL at which the store is served, if that is not the store's own.
    pub public_url: Option<String>,
}

/// What a store has after publishing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// The store, without credentials.
    pub store: String,
    /// The key of the source or of the backend.
    pub key: String,
    /// The commit that it is also filed under.
    pub commit: Option<String>,
    /// Whether anything had to be added.
    pub is_new: bool,
    /// The file: under its commit if it has one, and else under its key.
    pub file: Link,
    /// Its signature.
    pub signature: Option<Link>,
}

/// A file in a store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Link {
    /// Its path in the store.
    pub path: String,
    /// Where it can be downloaded. Not every git host has such a URL.
    pub url: Option<String>,
    /// Its hash in the SRI form that Nix's `fetchurl` takes.
    pub hash: String,
}

/// A file to publish.
pub(crate) struct Upload<'a> {
    pub key: &'a str,
    pub commit: Option<String>,
    pub all_slots: Vec<Slots>,
    pub content: &'a [u8],
    pub signature: Option<&'a Signature>,
    /// What it is, for messages and for git's log.
    pub what: String,
}

impl Upload<'_> {
    pub(crate) fn send(
        self,
        context: &Context,
        plan: &Plan,
        location: &Location,
        options: &PublishOptions,
    ) -> Result<Published> {
        let doing = format!("could not publish {} to `{location}`", self.what);
        let failed = |cause: Error| cause.context(ErrorKind::Prebuilt, &doing);
        let store = &mut *location
            .open(context, plan, Purpose::Publish)
            .map_err(failed)?;
        let placed = self.place(store).map_err(failed)?;
        let link = |path: String, content: &[u8]| Link {
            url: match &options.public_url {
                Some(base) => Some(url_of(base.trim_end_matches('/'), &path)),
                None => store.url(&path),
            },
            hash: hash::sri(content),
            path,
        };
        let beside = format!("{}{}", placed.path, SIGNATURE_ENDING);
        Ok(Published {
            store: location.to_string(),
            key: self.key.to_owned(),
            commit: self.commit,
            is_new: placed.is_new,
            file: link(placed.path, self.content),
            signature: placed.signature.map(|found| link(beside, &found.text)),
        })
    }

    /// Puts the file under each of its keys, and returns its place under the last.
    fn place(&self, store: &mut dyn Store) -> Result<Placed> {
        for attempt in 1..=ATTEMPTS {
            let mut places = (self.all_slots.iter())
                .map(|slots| slots.put(store, self.content, self.signature))
                .collect::<Result<Vec<_>>>()?;
            let is_new = places.iter().any(|placed| placed.is_new);
            if store.commit(&format!("Add {}", self.what))?
                && let Some(last) = places.pop()
            {
                return Ok(Placed { is_new, ..last });
            }
            let random = u64::from_str_radix(&hash::nonce(), 16).unwrap_or_default();
            std::thread::sleep(Duration::from_millis(random % (100 * attempt.min(20))));
        }
        Err(error(format!("others published first {ATTEMPTS} times"))
            .with_help("run the command again"))
    }
}

pub(crate) fn destination(context: &Context, plan: &Plan) -> Result<Location> {
    let locations = Location::all(&plan.settings)?;
    let first = locations.first().ok_or_else(no_store)?.to_string();
    let location = locations.into_iter().find(Location::is_writable);
    let location = location.ok_or_else(|| {
        error(format!("`{first}` can only be read")).with_help(
            "publish to a folder, `git+URL` or `s3://BUCKET`; `cargo gpu bundle` writes a single file",
        )
    })?;
    let doing = format!("cannot publish to `{location}`");
    location
        .check_reachable(context, plan)
        .map_err(|cause| cause.context(ErrorKind::Prebuilt, doing))?;
    Ok(location)
}

pub(crate) fn no_store() -> Error {
    Error::new(ErrorKind::Settings, "no store is set").with_help(
        "name one with `--store`, GPU_KILN_PREBUILT, or `store` in `[package.metadata.rust-gpu.prebuilt]`",
    )
}
