//! Finds the first bundle that verifies and is not outdated, or else the best outdated one.

use super::remote::Asked;
use super::verify::Verifier;
use super::{Bundle, commit};
use crate::cache::{Area, Entry};
use crate::config::Location;
use crate::config::settings::{Mode, Platform};
use crate::fingerprint::{Input, Inputs, generated};
use crate::resolve::Plan;
use crate::store::slots::{Slots, Strays};
use crate::store::{Purpose, Store, error, limits, reason, slots};
use crate::util::{Context, ErrorKind, Event, Lock, Result, files, hash};
use std::path::{Path, PathBuf};

/// The outcome of looking for a bundle.
pub(crate) enum Lookup {
    Found(Box<Bundle>, Inputs),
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
    for location in &locations {
        if search.cache_or_store(location, asks_remote)? {
            break;
        }
    }
    if let Some(asked) = asked.filter(|_| asks_remote) {
        asked.record(plan);
    }
    if locations.is_empty() {
        search.cached(None)?;
        search.reasons.push(NO_STORE.to_owned());
    }
    if let Some((bundle, location)) = search.best.take() {
        if let Some(location) = location.as_ref().filter(|it| !it.is_local()) {
            // A cache that cannot be written only costs another download.
            let _ = search.keep(location, &bundle);
        }
        let mut inputs = search.verifier.inputs(&bundle);
        let file = location
            .as_ref()
            .and_then(Location::path)
            .filter(|path| path.is_file());
        inputs.add(file.map(|file| Input::File(file.to_owned())));
        return Ok(Lookup::Found(Box::new(bundle), inputs));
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

/// Takes the best bundle that verifies from the plan's stores, and keeps it in the cache.
pub(crate) fn fetch(context: &Context, plan: &Plan, commit: Option<&str>) -> Result<Fetched> {
    let commit = commit.map(commit::full_commit).transpose()?;
    let mut search = Search::new(context, plan)?;
    (search.explains, search.purpose) = (true, Purpose::Fetch);
    let locations = Location::all(&plan.settings)?;
    if locations.is_empty() {
        return Err(crate::store::upload::no_store());
    }
    for location in &locations {
        if search.store(location, commit.as_deref())? {
            break;
        }
    }
    if let Some((bundle, Some(location))) = search.best.take() {
        return Ok(Fetched {
            path: search.keep(&location, &bundle)?,
            store: location.to_string(),
            bundle,
        });
    }
    search.reasons.extend(may_be_a_library(plan));
    let (name, reasons) = (plan.name(), search.reasons.join("\n  - "));
    Err(error(format!(
        "no prebuilt bundle matches `{name}`\n  - {reasons}"
    ))
    .with_help("publish a bundle of this source with `cargo gpu publish`"))
}

/// Each method that searches returns whether it found a bundle that is not outdated.
struct Search<'a> {
    context: &'a Context,
    plan: &'a Plan,
    verifier: Verifier<'a>,
    /// The plan's source key. If a host implies `runs-on`, those of its usual values follow.
    keys: Vec<String>,
    /// The one among them that names the cache's entry, and is the same for every host.
    cache_key: String,
    /// The best bundle so far, and its store unless it is from the cache.
    best: Option<(Bundle, Option<Location>)>,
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
        let source = &verifier.local.source;
        let mut keys = vec![source.key()];
        let mut cache_key = source.key();
        if plan.settings.platforms_implied_by().is_some() {
            cache_key = source.for_platforms(&[]).key();
            let others = [
                source.for_platforms(&[Platform::Wgpu]).key(),
                cache_key.clone(),
            ];
            keys.extend(others.into_iter().filter(|key| *key != source.key()));
        }
        Ok(Self {
            context,
            plan,
            keys,
            cache_key,
            best: None,
            verifier,
            explains: false,
            purpose: Purpose::Build,
            ignores_paths: false,
            reasons: Vec::new(),
            watch: Inputs::default(),
        })
    }

    /// Searches a store, unless it is remote and the cache has what it would give.
    fn cache_or_store(&mut self, location: &Location, asks_remote: bool) -> Result<bool> {
        if location.is_local() {
            return self.store(location, None);
        }
        let cached = self.cached(Some(location))?;
        if cached == Some(true) {
            return Ok(true);
        }
        // For an outdated bundle, `auto` looks for a successor. `prebuilt` leaves that to `fetch`.
        let has_enough = cached.is_some() && self.plan.settings.prebuilt.mode == Mode::Prebuilt;
        if has_enough || !asks_remote {
            let why = format!("`{location}`, which has been asked; `cargo gpu fetch` asks again");
            self.context.emit(Event::Detail("Skipping", &why));
            return Ok(false);
        }
        self.store(location, None)
    }

    /// Searches one store. Its faults become reasons, and never errors.
    fn store(&mut self, location: &Location, commit: Option<&str>) -> Result<bool> {
        if let Some(path) = location.path() {
            self.watch_path(path);
        }
        match self.try_store(location, commit) {
            Err(cause) if cause.kind() != ErrorKind::Cancelled => {
                self.reasons.push(reason(&location.to_string(), &cause));
                Ok(false)
            }
            result => result,
        }
    }

    fn try_store(&mut self, location: &Location, commit: Option<&str>) -> Result<bool> {
        let (context, plan) = (self.context, self.plan);
        if let Some((folder, name)) = location.as_file() {
            let store = &mut *folder.open(context, plan, self.purpose)?;
            let bytes = store.get(&name, limits::BUNDLE_BYTES)?;
            let absent = || store.denial().unwrap_or_else(|| error("it does not exist"));
            let bundle = Bundle::from_bytes(bytes.ok_or_else(absent)?)?;
            return self.check(location, store, &name, bundle);
        }
        let store = &mut *location.open(context, plan, self.purpose)?;
        self.ignores_paths = false;
        let package = &plan.name();
        let by_key = (self.keys.iter()).map(|key| Slots::by_key(key, plan.package_name()));
        let (all_slots, wanted) = match commit {
            Some(commit) => (
                vec![Slots::by_commit(commit, package)],
                format!("the commit {commit}"),
            ),
            None => (
                by_key.chain([Slots::at_top(package)]).collect(),
                format!("the source key {}", self.keys[0]),
            ),
        };
        let before = self.reasons.len();
        for slots in &all_slots {
            if self.search_slots(location, store, slots)? {
                return Ok(true);
            }
        }
        if self.best.is_some() || self.reasons.len() > before {
            return Ok(false);
        }
        let mut miss = error(format!("it has no bundle for {wanted}"));
        if let Some(denial) = store.denial() {
            miss = denial.context(ErrorKind::Prebuilt, format!("{miss}, or does not show it"));
        }
        self.reasons.push(reason(&location.to_string(), &miss));
        if self.explains
            && commit.is_none()
            && let Ok(head) = commit::head(context, plan)
        {
            return self.search_slots(location, store, &Slots::by_commit(&head, package));
        }
        Ok(false)
    }

    fn search_slots(
        &mut self,
        location: &Location,
        store: &mut dyn Store,
        slots: &Slots,
    ) -> Result<bool> {
        let mut strays = Strays::default();
        for path in slots.paths() {
            let Some(bytes) = store.get(&path, slots.limit)? else {
                break;
            };
            let content_hash = hash::bytes(&bytes);
            let bundle = Bundle::from_bytes(bytes);
            let is_stray = bundle.as_ref().map_or(true, |bundle| {
                // A commit's folder rightly has bundles of several keys, for different settings.
                let is_foreign = !self.has_key(bundle);
                self.ignores_paths |= is_foreign && slots.is_by_key();
                is_foreign && self.ignores_paths
                    || bundle.package_name() != self.plan.package_name()
            });
            match bundle.and_then(|bundle| self.check(location, store, &path, bundle)) {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(cause) if cause.kind() == ErrorKind::Cancelled => return Err(cause),
                Err(cause) => self
                    .reasons
                    .push(format!("`{path}` in `{location}`: {cause}")),
            }
            if !strays.allow_more(store, &path, content_hash, is_stray) {
                break;
            }
        }
        Ok(false)
    }

    fn check(
        &mut self,
        location: &Location,
        store: &mut dyn Store,
        path: &str,
        mut bundle: Bundle,
    ) -> Result<bool> {
        if !self.verifier.trusted.is_empty() {
            bundle.signature = slots::signature_of(store, path)?;
        } else if self.purpose == Purpose::Fetch {
            // No key is trusted, so a signature that cannot be read is no reason to refuse.
            bundle.signature = slots::signature_of(store, path).unwrap_or_default();
        }
        location.check_pin(bundle.as_bytes())?;
        self.consider(bundle, Some(location))
    }

    /// Verifies the bundle, and keeps it if it is the best so far.
    fn consider(&mut self, bundle: Bundle, location: Option<&Location>) -> Result<bool> {
        if self.has_key(&bundle) {
            let read = bundle.manifest.discovered.inputs(self.context, self.plan);
            self.watch.add(read.set());
            self.watch.variables.extend(read.variables);
        }
        self.verifier.check(&bundle)?;
        let settings = &self.plan.settings;
        let is_current = bundle.outdated(settings).is_none();
        if (self.best.as_ref()).is_none_or(|(best, _)| bundle.rank(settings) > best.rank(settings))
        {
            self.best = Some((bundle, location.cloned()));
        }
        Ok(is_current)
    }

    fn has_key(&self, bundle: &Bundle) -> bool {
        self.keys.iter().any(|key| key == bundle.source_key())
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
        Entry::new(self.context, Area::Bundles, &self.cache_key[..20])
    }

    /// Creates the cache's entry for this source, and keeps it while the lock lives.
    fn open_entry(&self) -> Result<(Entry, Lock)> {
        let entry = self.entry();
        let lease = entry.lease(self.context)?;
        entry.describe(&format!("prebuilt shaders of {}", self.plan.package_name()))?;
        Ok((entry, lease))
    }

    /// Considers the bundles that came from `location`, or from any store. A project with stores
    /// never gets a bundle that another project fetched from a different store. Without one that
    /// verifies, the result is `None`.
    fn cached(&mut self, location: Option<&Location>) -> Result<Option<bool>> {
        let entry = self.entry();
        if !entry.dir.exists() {
            return Ok(None);
        }
        let _lease = entry.lease(self.context)?;
        let prefix = location.map(cache_prefix).unwrap_or_default();
        let mut paths = files::list(&entry.dir);
        paths.retain(|path| files::name(path).starts_with(&prefix));
        paths.retain(|path| files::name(path).ends_with(".kiln"));
        let mut bundles = Vec::from_iter(paths.iter().filter_map(|path| Bundle::read(path).ok()));
        bundles.retain(|bundle| {
            location.is_none_or(|it| it.trusts_copy(self.plan, bundle.as_bytes()))
        });
        let verified = bundles
            .into_iter()
            .filter_map(|it| self.consider(it, None).ok());
        Ok(verified.max())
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
