//! Finds the first bundle that verifies.

use super::remote::Asked;
use super::verify::Verifier;
use super::{Bundle, revision};
use crate::cache::{Area, Entry};
use crate::config::Location;
use crate::config::settings::Mode;
use crate::fingerprint::Inputs;
use crate::fingerprint::{Input, generated};
use crate::link::Shaders;
use crate::resolve::Plan;
use crate::store::reason;
use crate::store::slots::{Slots, Strays};
use crate::store::{Purpose, Store, error, limits, slots};
use crate::util::{Context, ErrorKind, Event, Lock, Result, files, hash};
use std::path::{Path, PathBuf};

/// The outcome of looking for a bundle.
pub(crate) enum Lookup {
    Found(Box<Shaders>),
    Missing {
        reasons: Vec<String>,
        /// The inputs whose change could make a bundle match.
        watch: Inputs,
    },
}

/// What [`Engine::fetch`](crate::Engine::fetch) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// The verified bundle, with its signature if the store has one.
    pub bundle: Bundle,
    /// The store, without credentials.
    pub store: String,
    /// The copy in the cache.
    pub path: PathBuf,
}

/// Looks in the plan's stores, and at what was fetched from them before.
pub(crate) fn find(context: &Context, plan: &Plan) -> Result<Lookup> {
    let mut search = match Search::new(context, plan) {
        // The compiler may have no need of the file that cannot be read.
        Err(cause) if cause.kind() == ErrorKind::Io => {
            return Ok(Lookup::Missing {
                reasons: vec![format!("its source key is unknown: {cause}")],
                watch: Inputs::default(),
            });
        }
        search => search?,
    };
    search.explains = plan.settings.prebuilt.mode == Mode::Prebuilt;
    let locations = Location::all(&plan.settings)?;
    let may_skip =
        plan.settings.prebuilt.mode == Mode::Auto && !locations.iter().all(Location::is_local);
    let asked = may_skip.then(|| Asked::new(context, plan, &locations));
    let asks_remote = (asked.as_ref()).is_none_or(|asked| asked.is_due(context, plan));
    let record = || {
        asked
            .iter()
            .filter(|_| asks_remote)
            .for_each(|asked| asked.record(plan))
    };
    for location in &locations {
        if let Some(bundle) = search.cache_or_store(location, asks_remote)? {
            record();
            let mut shaders = search.verifier.shaders(&bundle);
            let file = location.path().filter(|path| path.is_file());
            shaders
                .inputs
                .add(file.map(|file| Input::File(file.to_owned())));
            return Ok(Lookup::Found(Box::new(shaders)));
        }
    }
    record();
    if locations.is_empty() {
        if let Some(bundle) = search.cached(None)? {
            return Ok(Lookup::Found(Box::new(search.verifier.shaders(&bundle))));
        }
        search.reasons.push(NO_STORE.to_owned());
    }
    search.reasons.extend(may_be_a_library(plan));
    // Cargo runs a build script that went without shaders again after `fetch` has filled this.
    if plan.settings.prebuilt.optional
        && !locations.iter().all(|location| location.path().is_some())
        && let Ok((entry, _lease)) = search.open_entry()
    {
        search.watch.add([Input::Path(entry.dir)]);
    }
    let sources = search.verifier.local.paths.into_values();
    search.watch.add(sources.map(Input::File));
    Ok(Lookup::Missing {
        reasons: search.reasons,
        watch: search.watch,
    })
}

const NO_STORE: &str =
    "no store is set: name one, or a bundle, with GPU_KILN_PREBUILT or the setting `store`";

/// Takes the first bundle that verifies from the plan's stores, and keeps it in the cache.
pub(crate) fn fetch(context: &Context, plan: &Plan, commit: Option<&str>) -> Result<Fetched> {
    let commit = commit.map(revision::full_commit).transpose()?;
    let mut search = Search::new(context, plan)?;
    (search.explains, search.purpose) = (true, Purpose::Fetch);
    let locations = Location::all(&plan.settings)?;
    if locations.is_empty() {
        return Err(crate::store::upload::no_store());
    }
    for location in &locations {
        if let Some(bundle) = search.store(location, commit.as_deref())? {
            return Ok(Fetched {
                path: search.keep(location, &bundle)?,
                store: location.to_string(),
                bundle,
            });
        }
    }
    search.reasons.extend(may_be_a_library(plan));
    let (name, reasons) = (plan.name(), search.reasons.join("\n  - "));
    Err(error(format!(
        "no prebuilt bundle matches `{name}`\n  - {reasons}"
    ))
    .with_help("publish a bundle of this source with `cargo gpu publish`"))
}

struct Search<'a> {
    context: &'a Context,
    plan: &'a Plan,
    verifier: Verifier<'a>,
    key: String,
    /// Whether to fetch the commit's bundle after a miss, in order to name the files that differ.
    explains: bool,
    purpose: Purpose,
    /// Whether the store being searched gave another source's bundle for this source's key.
    ignores_paths: bool,
    reasons: Vec<String>,
    watch: Inputs,
}

impl<'a> Search<'a> {
    fn new(context: &'a Context, plan: &'a Plan) -> Result<Self> {
        let verifier = Verifier::new(context, plan)?;
        Ok(Self {
            context,
            plan,
            key: verifier.local.source.key(),
            verifier,
            explains: false,
            purpose: Purpose::Build,
            ignores_paths: false,
            reasons: Vec::new(),
            watch: Inputs::default(),
        })
    }

    /// Searches a store, unless it is remote and has already given a bundle that verifies.
    fn cache_or_store(&mut self, location: &Location, asks_remote: bool) -> Result<Option<Bundle>> {
        if location.is_local() {
            return self.store(location, None);
        }
        if let Some(bundle) = self.cached(Some(location))? {
            return Ok(Some(bundle));
        }
        if !asks_remote {
            let why = format!(
                "`{location}`, which is asked once for each commit; `cargo gpu fetch` asks now"
            );
            self.context.emit(Event::Detail("Skipping", &why));
            return Ok(None);
        }
        let found = self.store(location, None)?;
        // A cache that cannot be written only costs another download.
        Ok(found.inspect(|bundle| drop(self.keep(location, bundle))))
    }

    /// Searches one store. Its faults become reasons, and never errors.
    fn store(&mut self, location: &Location, commit: Option<&str>) -> Result<Option<Bundle>> {
        if let Some(path) = location.path() {
            self.watch_path(path);
        }
        match self.try_store(location, commit) {
            Err(cause) if cause.kind() != ErrorKind::Cancelled => {
                self.reasons.push(reason(&location.to_string(), &cause));
                Ok(None)
            }
            result => result,
        }
    }

    fn try_store(&mut self, location: &Location, commit: Option<&str>) -> Result<Option<Bundle>> {
        let (context, plan) = (self.context, self.plan);
        if let Some((folder, name)) = location.as_file() {
            let store = &mut *folder.open(context, plan, self.purpose)?;
            let bytes = store.get(&name, limits::BUNDLE_BYTES)?;
            let absent = || store.denial().unwrap_or_else(|| error("it does not exist"));
            let bundle = Bundle::from_bytes(bytes.ok_or_else(absent)?)?;
            return self.check(store, &name, bundle).map(Some);
        }
        let store = &mut *location.open(context, plan, self.purpose)?;
        self.ignores_paths = false;
        let package = &plan.name();
        let (all_slots, wanted) = match commit {
            Some(commit) => (
                vec![Slots::by_commit(commit, package)],
                format!("the commit {commit}"),
            ),
            None => (
                vec![
                    Slots::by_key(&self.key, plan.package_name()),
                    Slots::at_top(package),
                ],
                format!("the source key {}", self.key),
            ),
        };
        let before = self.reasons.len();
        for slots in &all_slots {
            if let Some(bundle) = self.search_slots(location, store, slots)? {
                return Ok(Some(bundle));
            }
        }
        if self.reasons.len() > before {
            return Ok(None);
        }
        let mut miss = error(format!("it has no bundle for {wanted}"));
        if let Some(denial) = store.denial() {
            miss = denial.context(ErrorKind::Prebuilt, format!("{miss}, or does not show it"));
        }
        self.reasons.push(reason(&location.to_string(), &miss));
        if self.explains
            && commit.is_none()
            && let Ok(head) = revision::head(context, plan)
        {
            return self.search_slots(location, store, &Slots::by_commit(&head, package));
        }
        Ok(None)
    }

    fn search_slots(
        &mut self,
        location: &Location,
        store: &mut dyn Store,
        slots: &Slots,
    ) -> Result<Option<Bundle>> {
        let mut strays = Strays::default();
        for path in slots.paths() {
            let Some(bytes) = store.get(&path, slots.limit)? else {
                break;
            };
            let content_hash = hash::bytes(&bytes);
            let bundle = Bundle::from_bytes(bytes);
            let is_stray = bundle.as_ref().map_or(true, |bundle| {
                // A commit's folder rightly has bundles of several keys, for different settings.
                let is_foreign = bundle.source_key() != self.key;
                self.ignores_paths |= is_foreign && slots.is_by_key();
                is_foreign && self.ignores_paths
                    || bundle.package_name() != self.plan.package_name()
            });
            match bundle.and_then(|bundle| self.check(store, &path, bundle)) {
                Ok(bundle) => return Ok(Some(bundle)),
                Err(cause) if cause.kind() == ErrorKind::Cancelled => return Err(cause),
                Err(cause) => self
                    .reasons
                    .push(format!("`{path}` in `{location}`: {cause}")),
            }
            if !strays.allow_more(store, &path, content_hash, is_stray) {
                break;
            }
        }
        Ok(None)
    }

    fn check(&mut self, store: &mut dyn Store, path: &str, mut bundle: Bundle) -> Result<Bundle> {
        if !self.verifier.trusted.is_empty() {
            bundle.signature = slots::signature_of(store, path)?;
        } else if self.purpose == Purpose::Fetch {
            // No key is trusted, so a signature that cannot be read is no reason to refuse.
            bundle.signature = slots::signature_of(store, path).unwrap_or_default();
        }
        self.verify(&bundle).map(|()| bundle)
    }

    fn verify(&mut self, bundle: &Bundle) -> Result<()> {
        if bundle.source_key() == self.key {
            let read = bundle.manifest.discovered.inputs(self.context, self.plan);
            self.watch.add(read.set());
            self.watch.variables.extend(read.variables);
        }
        self.verifier.check(bundle)
    }

    /// Cargo cannot watch a path that does not exist, nor a folder that holds its own output.
    fn watch_path(&mut self, path: &Path) {
        let candidates = [path, files::parent(path)];
        let existing = candidates.into_iter().find(|path| path.exists());
        let usable = existing.filter(|path| !self.plan.target_dir.starts_with(path));
        let watched = usable
            .map(Path::to_owned)
            .into_iter()
            .chain([generated::signature_path(path)]);
        self.watch.add(watched.map(Input::File));
    }

    fn entry(&self) -> Entry {
        Entry::new(self.context, Area::Bundles, &self.key[..20])
    }

    /// Creates the cache's entry for this source, and keeps it while the lock lives.
    fn open_entry(&self) -> Result<(Entry, Lock)> {
        let entry = self.entry();
        let lease = entry.lease(self.context)?;
        entry.describe(&format!("prebuilt shaders of {}", self.plan.package_name()))?;
        Ok((entry, lease))
    }

    /// A bundle that came from `location`, or from any store. A project with stores
    /// never gets a bundle that another project fetched from a different store.
    fn cached(&mut self, location: Option<&Location>) -> Result<Option<Bundle>> {
        let entry = self.entry();
        if !entry.dir.exists() {
            return Ok(None);
        }
        let _lease = entry.lease(self.context)?;
        let prefix = location.map(cache_prefix).unwrap_or_default();
        let mut paths = files::list(&entry.dir);
        paths.retain(|path| files::name(path).starts_with(&prefix));
        paths.retain(|path| files::name(path).ends_with(".kiln"));
        let mut bundles = paths.iter().filter_map(|path| Bundle::read(path).ok());
        Ok(bundles.find(|bundle| self.verify(bundle).is_ok()))
    }

    fn keep(&self, location: &Location, bundle: &Bundle) -> Result<PathBuf> {
        let name = self.plan.name();
        self.context
            .emit(Event::Status("Fetched", &format!("{name} from {location}")));
        let (entry, _lease) = self.open_entry()?;
        let content = &hash::bytes(bundle.as_bytes())[..20];
        let path = (entry.dir).join(format!("{}{content}.kiln", cache_prefix(location)));
        // The name is a hash of the content, so any other content is damage.
        if !files::holds(&path, bundle.as_bytes()) {
            files::remove(&path)?;
        }
        bundle.write(&path)?;
        Ok(path)
    }
}

/// Only a compile can tell that a member of the workspace has no entry point, and so no bundle.
fn may_be_a_library(plan: &Plan) -> Option<String> {
    let hint =
        "if it has no entry point, set `shader = false` in its `[package.metadata.rust-gpu.build]`";
    (!plan.is_required).then(|| hint.to_owned())
}

fn cache_prefix(location: &Location) -> String {
    format!("{}-", hash::key(&location.to_string()))
}
