//! What a watcher listens to, and which changes call for a build.
//!
//! It watches folders, never files, so a file that an editor replaces is not lost. An event is
//! only a hint: a build is due when the content of an input differs, so a build's own output,
//! or a save that changes nothing, starts none.

use super::Message;
use super::logs::Logs;
use crate::fingerprint::{Input, InputSet, folders};
use crate::ops::Engine;
use crate::util::{Context, Error, ErrorKind, Event, Result, files};
use notify::event::{EventKind, ModifyKind};
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::SystemTime;

/// The digest and size of each path that an input covers. `None` stands for an unknown state.
type State = Option<BTreeMap<PathBuf, (String, u64)>>;

pub(super) struct WatchList {
    context: Context,
    notifier: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    /// The inputs, each as the current build saw it.
    inputs: BTreeMap<Input, State>,
    /// Those that the current build has named.
    confirmed: InputSet,
    /// The folders of the path packages.
    packages: BTreeSet<PathBuf>,
    /// Their files when the build began. A failed build may not report what it read or missed, so
    /// until one succeeds, a new file and any Rust file may matter.
    present: BTreeSet<PathBuf>,
    logs: Logs,
    has_succeeded: bool,
    is_building: bool,
}

impl WatchList {
    pub(super) fn new(engine: &Engine, sender: Sender<Message>) -> Result<Self> {
        let forward = move |event: notify::Result<notify::Event>| {
            let paths = match event {
                Ok(event) => match event.kind {
                    EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_)) => return,
                    _ if event.need_rescan() => Vec::new(),
                    _ => event.paths,
                },
                Err(_) => Vec::new(),
            };
            let _ = sender.send(Message::Changed(paths));
        };
        let notifier = notify::recommended_watcher(forward)
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot watch files: {error}")))?;
        let start = match &engine.request.manifest_path {
            Some(path) if path.is_dir() => path,
            Some(path) => files::parent(path),
            None => &engine.request.dir,
        };
        Ok(Self {
            context: engine.context.clone(),
            logs: Logs::default(),
            notifier,
            watched: BTreeSet::new(),
            inputs: BTreeMap::from([(Input::File(start.join("Cargo.toml")), None)]),
            confirmed: BTreeSet::new(),
            packages: BTreeSet::new(),
            present: BTreeSet::new(),
            has_succeeded: false,
            is_building: false,
        })
    }

    /// Notes the state that a build starts from.
    pub(super) fn begin(&mut self) {
        self.listen(true);
        for (input, state) in &mut self.inputs {
            *state = state_of(input);
        }
        self.confirmed.clear();
        self.present = self.package_files();
        self.is_building = true;
    }

    /// Adds inputs of the build that began at `began`. Returns whether one has changed since.
    pub(super) fn learn(
        &mut self,
        mut inputs: InputSet,
        packages: Vec<PathBuf>,
        began: SystemTime,
    ) -> bool {
        inputs.retain(|input| input.path().is_some());
        let mut new = inputs.clone();
        new.retain(|input| !self.inputs.contains_key(input));
        let has_new_package = packages.iter().any(|dir| !self.packages.contains(dir));
        self.confirmed.extend(inputs);
        self.packages.extend(packages);
        if new.is_empty() && !has_new_package {
            return false;
        }
        self.inputs
            .extend(new.iter().map(|input| (input.clone(), None)));
        self.listen(false);
        let mut present = self.package_files();
        present.retain(|path| !Input::File(path.clone()).edited_since(began));
        self.present.extend(present);
        for input in &new {
            let state = state_of(input);
            // Cargo may have written the lockfile for this very build.
            let is_known = is_lockfile(input) || !input.edited_since(began);
            self.inputs
                .insert(input.clone(), state.filter(|_| is_known));
        }
        // An unknown state makes `finish` start another build. This one may still be delivered.
        self.inputs
            .iter()
            .any(|(input, state)| new.contains(input) && state.is_none() && !is_folder(input))
    }

    /// Ends a build. Returns whether the next is due already.
    pub(super) fn finish(&mut self, succeeded: bool, outcome: String) -> bool {
        (self.is_building, self.has_succeeded) = (false, succeeded);
        if succeeded {
            self.inputs
                .retain(|input, _| self.confirmed.contains(input));
        }
        let changes = self.inputs.keys().flat_map(|input| self.changes(input));
        let grown: BTreeSet<PathBuf> = changes
            .filter(|change| change.has_grown)
            .map(|change| change.path)
            .collect();
        for log in self.logs.after_build(grown.into_iter().collect(), outcome) {
            self.context.emit(Event::Warning(&format!(
                "`{}` grows with every build, so it is taken for a log and no longer starts one; \
                 a build script depends on its folder, so builds are faster with the log elsewhere",
                log.display()
            )));
        }
        let is_new_rust = |path: &PathBuf| !self.present.contains(path) && is_rust(path);
        self.has_changed(|_| true) || (!succeeded && self.package_files().iter().any(is_new_rust))
    }

    /// Whether an event at `paths` calls for a build. No paths stand for all.
    pub(super) fn is_touched_by(&mut self, paths: &[PathBuf]) -> bool {
        let is_dir = |path: &PathBuf| path.is_dir() || self.watched.contains(path);
        if paths.is_empty() || paths.iter().any(is_dir) {
            self.listen(true);
        }
        let is_hit = |input: &Path| {
            paths.is_empty()
                || paths.iter().any(|path| overlap(input, path))
                || (input.is_dir() && self.is_behind_link(input, paths))
        };
        // Cargo updates the lockfile after an edit of a manifest. `finish` looks at it.
        if self.has_changed(|input| {
            input.path().is_some_and(is_hit) && !(self.is_building && is_lockfile(input))
        }) {
            return true;
        }
        let may_matter = |path: &PathBuf| {
            let is_new = !self.present.contains(path) && !self.is_building;
            is_hit(path) && !self.paths().any(|input| input == path) && (is_rust(path) || is_new)
        };
        !self.has_succeeded && self.package_files().iter().any(may_matter)
    }

    /// Whether an event at `paths` may be part of a save.
    pub(super) fn concerns(&self, paths: &[PathBuf]) -> bool {
        let is_input = |path: &Path| {
            !self.logs.contains(path) && self.paths().any(|input| overlap(input, path))
        };
        paths.iter().any(|path| is_rust(path) || is_input(path))
    }

    /// Whether one of `paths` is the target of a link in the folder `dir`.
    fn is_behind_link(&self, dir: &Path, paths: &[PathBuf]) -> bool {
        let mut links = self
            .inputs
            .iter()
            .filter(|(input, _)| input.path() == Some(dir))
            .flat_map(|(_, state)| state.iter().flat_map(BTreeMap::keys))
            .filter(|path| path.is_symlink());
        links.any(|link| paths.iter().any(|path| path.starts_with(files::real(link))))
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.inputs.keys().filter_map(Input::path)
    }

    /// Whether a change to one of the inputs that `is_suspect` picks calls for a build.
    fn has_changed(&self, is_suspect: impl Fn(&Input) -> bool) -> bool {
        // A file that has only grown may be a log, so it never cancels a build.
        let counts = |change: Change| {
            !(change.has_grown && (self.is_building || self.logs.contains(&change.path)))
        };
        let mut suspects = self.inputs.iter().filter(|(input, _)| is_suspect(input));
        suspects.any(|(input, state)| match state {
            None => !self.is_building,
            Some(_) => self.changes(input).into_iter().any(counts),
        })
    }

    /// How the files of `input` differ from what the current build saw.
    fn changes(&self, input: &Input) -> Vec<Change> {
        let (Some(before), Some(now)) = (&self.inputs[input], state_of(input)) else {
            return Vec::new();
        };
        let change = |path: &PathBuf| {
            let (old, new) = (before.get(path), now.get(path));
            let is_larger = old.zip(new).is_some_and(|(old, new)| new.1 > old.1);
            // A file that is read by name is a separate input too, and is never treated as a log there.
            let has_grown = is_larger && input.path() != Some(path);
            (old != new).then(|| Change {
                path: path.clone(),
                has_grown,
            })
        };
        before.keys().chain(now.keys()).filter_map(change).collect()
    }

    fn package_files(&self) -> BTreeSet<PathBuf> {
        self.packages
            .iter()
            .flat_map(|dir| Input::Package(dir.clone()).files())
            .collect()
    }

    /// Watches every folder that an input or a package's file is in, or could appear in. With
    /// `again`, it renews the watches too: a folder may have been replaced.
    fn listen(&mut self, again: bool) {
        let in_packages = self.packages.iter().flat_map(|it| folders::of_package(it));
        let folders = self.inputs.keys().filter(|input| is_folder(input));
        let in_inputs = folders.flat_map(Input::paths);
        // A file in a folder may be a link to one elsewhere.
        let (dirs, others): (Vec<PathBuf>, Vec<PathBuf>) =
            in_packages.chain(in_inputs).partition(|path| path.is_dir());
        let mut wanted = BTreeSet::from_iter(dirs);
        let links = others.iter().filter(|path| path.is_symlink());
        for path in self
            .paths()
            .chain(self.packages.iter().chain(links).map(PathBuf::as_path))
            .flat_map(|path| [path.to_owned(), files::real(path)])
        {
            // A configuration file could appear in any folder up to the root. Busy ones such as
            // the home folder are not worth listening to for that.
            let is_far_config = |dir: &Path| dir.ends_with(".cargo") && !dir.exists();
            if !path.parent().is_some_and(is_far_config) {
                let above = path.ancestors().skip(1).find(|dir| dir.is_dir());
                wanted.extend(above.map(Path::to_owned));
            }
        }
        for dir in self.watched.difference(&wanted) {
            let _ = self.notifier.unwatch(dir);
        }
        for dir in &wanted {
            if (again || !self.watched.contains(dir))
                && let Err(error) = self.notifier.watch(dir, RecursiveMode::NonRecursive)
                && dir.is_dir()
            {
                let warning = format!("cannot watch `{}`: {error}", dir.display());
                self.context.emit(Event::Warning(&warning));
            }
        }
        self.watched = wanted;
    }
}

/// A path that was added, removed or edited.
struct Change {
    path: PathBuf,
    /// Whether it is a file in a watched folder that became larger.
    has_grown: bool,
}

fn state_of(input: &Input) -> State {
    let with_size = |(path, digest): (PathBuf, String)| {
        let file = path.metadata().ok().filter(|metadata| metadata.is_file());
        (path, (digest, file.map_or(0, |metadata| metadata.len())))
    };
    let mut state: BTreeMap<_, _> = input.contents().into_iter().map(with_size).collect();
    state.retain(|path, _| path.exists());
    Some(state)
}

fn is_folder(input: &Input) -> bool {
    input.path().is_some_and(Path::is_dir)
}

fn is_lockfile(input: &Input) -> bool {
    input
        .path()
        .is_some_and(|path| path.ends_with("Cargo.lock"))
}

/// Whether an event at `path` can mean a change of `input`.
fn overlap(input: &Path, path: &Path) -> bool {
    input.starts_with(path)
        || path.starts_with(input)
        || (input.file_name() == path.file_name() || input.is_symlink())
            && files::real(input) == files::real(path)
}

fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs") || path.ends_with("Cargo.toml")
}
