//! What a watcher listens to, and which changes call for a build.
//!
//! It watches folders, never files, so a file that an editor replaces is not lost. An event is
//! only a hint: a build is due when the content of an input differs, so a build's own output,
//! or a save that changes nothing, starts none.

use super::Message;
use crate::snapshot::{Input, Snapshot};
use crate::{Engine, Error, ErrorKind, Result, files};
use notify::event::{EventKind, ModifyKind};
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::SystemTime;

pub(super) struct Interest {
    engine: Engine,
    notifier: RecommendedWatcher,
    watched: BTreeSet<PathBuf>,
    /// The inputs, each as the current build saw it.
    inputs: BTreeMap<PathBuf, Snapshot>,
    /// Those that the current build has named.
    confirmed: BTreeSet<PathBuf>,
    /// The folders of the path packages.
    packages: BTreeSet<PathBuf>,
    /// Their files when the build began. A failed build may not tell what it read or missed, so
    /// until one succeeds, a new file and any Rust file may matter.
    present: BTreeSet<PathBuf>,
    has_succeeded: bool,
    is_building: bool,
}

impl Interest {
    pub(super) fn new(engine: &Engine, sender: Sender<Message>) -> Result<Self> {
        let forward = move |event: notify::Result<notify::Event>| {
            let paths = match event {
                Ok(event)
                    if matches!(
                        event.kind,
                        EventKind::Access(_) | EventKind::Modify(ModifyKind::Metadata(_))
                    ) =>
                {
                    return;
                }
                Ok(event) if !event.need_rescan() => event.paths,
                _ => Vec::new(),
            };
            let _ = sender.send(Message::Changed(paths));
        };
        let notifier = notify::recommended_watcher(forward)
            .map_err(|error| Error::new(ErrorKind::Io, format!("cannot watch files: {error}")))?;
        let start =
            engine
                .request
                .manifest_path
                .as_deref()
                .map_or(engine.request.dir.as_path(), |path| {
                    if path.is_dir() {
                        path
                    } else {
                        files::parent(path)
                    }
                });
        Ok(Self {
            engine: engine.clone(),
            notifier,
            watched: BTreeSet::new(),
            inputs: BTreeMap::from([(start.join("Cargo.toml"), Snapshot::default())]),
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
        for (path, state) in &mut self.inputs {
            *state = Snapshot::take(&self.engine, [Input::at(path.clone())]);
        }
        self.confirmed.clear();
        self.present = self.package_files();
        self.is_building = true;
    }

    /// Adds inputs of the build that began at `began`, and tells whether one has changed since.
    pub(super) fn learn(
        &mut self,
        paths: Vec<PathBuf>,
        packages: Vec<PathBuf>,
        began: SystemTime,
    ) -> bool {
        let new: Vec<PathBuf> = paths
            .iter()
            .filter(|path| !self.inputs.contains_key(*path))
            .cloned()
            .collect();
        let is_news = !new.is_empty() || packages.iter().any(|dir| !self.packages.contains(dir));
        self.confirmed.extend(paths);
        self.packages.extend(packages);
        if !is_news {
            return false;
        }
        self.inputs
            .extend(new.iter().map(|path| (path.clone(), Snapshot::default())));
        self.listen(false);
        self.present.extend(
            self.package_files()
                .into_iter()
                .filter(|path| !Input::File(path.clone()).edited_since(began)),
        );
        for path in &new {
            let input = [Input::at(path.clone())];
            // Cargo may have written the lockfile for this very build.
            let state = if path.ends_with("Cargo.lock") {
                Snapshot::take(&self.engine, input)
            } else {
                Snapshot::since(&self.engine, began, input)
            };
            self.inputs.insert(path.clone(), state);
        }
        self.has_changed(|path| new.iter().any(|new| new == path))
    }

    /// Ends a build, and tells whether the next is due already.
    pub(super) fn finish(&mut self, succeeded: bool) -> bool {
        (self.is_building, self.has_succeeded) = (false, succeeded);
        if succeeded {
            self.inputs.retain(|path, _| self.confirmed.contains(path));
        }
        self.has_changed(|_| true)
            || (!succeeded
                && self
                    .package_files()
                    .iter()
                    .any(|path| !self.present.contains(path) && is_rust(path)))
    }

    /// Whether an event at `paths` calls for a build. No paths stand for all.
    pub(super) fn is_touched_by(&mut self, paths: &[PathBuf]) -> bool {
        if paths.is_empty()
            || paths
                .iter()
                .any(|path| path.is_dir() || self.watched.contains(path))
        {
            self.listen(true);
        }
        let is_hit =
            |input: &Path| paths.is_empty() || paths.iter().any(|path| overlap(input, path));
        // Cargo updates the lockfile after an edit of a manifest. `finish` looks at it.
        if self.has_changed(|input| {
            is_hit(input) && !(self.is_building && input.ends_with("Cargo.lock"))
        }) {
            return true;
        }
        let may_matter = |path: &PathBuf| {
            let is_new = !self.present.contains(path) && !self.is_building;
            is_hit(path) && !self.inputs.contains_key(path) && (is_rust(path) || is_new)
        };
        !self.has_succeeded && self.package_files().iter().any(may_matter)
    }

    /// Whether an event at `paths` may be part of a save.
    pub(super) fn concerns(&self, paths: &[PathBuf]) -> bool {
        paths
            .iter()
            .any(|path| is_rust(path) || self.inputs.keys().any(|input| overlap(input, path)))
    }

    fn has_changed(&self, is_suspect: impl Fn(&Path) -> bool) -> bool {
        self.inputs
            .iter()
            .any(|(path, state)| is_suspect(path) && state.changed(&self.engine).is_some())
    }

    fn package_files(&self) -> BTreeSet<PathBuf> {
        self.packages
            .iter()
            .flat_map(|dir| Input::Tree(dir.clone()).files())
            .collect()
    }

    /// Watches every folder that an input or a package's file is in, or could appear in. With
    /// `again`, it renews the watches too: a folder may have been replaced.
    fn listen(&mut self, again: bool) {
        let mut wanted = BTreeSet::new();
        let mut trees: Vec<PathBuf> = self
            .inputs
            .keys()
            .filter(|path| path.is_dir())
            .chain(&self.packages)
            .cloned()
            .collect();
        wanted.extend(
            trees
                .iter()
                .filter_map(|dir| dir.ancestors().skip(1).find(|dir| dir.is_dir()))
                .map(Path::to_owned),
        );
        while let Some(dir) = trees.pop() {
            trees.extend(
                files::list(&dir).into_iter().filter(|path| {
                    path.is_dir() && !path.is_symlink() && files::is_source_dir(path)
                }),
            );
            wanted.extend(dir.is_dir().then_some(dir));
        }
        for path in self
            .inputs
            .keys()
            .flat_map(|path| [path.clone(), files::real(path)])
        {
            // A configuration file could appear in any folder up to the root. Busy ones such as
            // the home folder are not worth listening to for that.
            let is_far_config = path
                .ancestors()
                .nth(1)
                .is_some_and(|dir| dir.ends_with(".cargo") && !dir.exists());
            wanted.extend(
                path.ancestors()
                    .skip(1)
                    .find(|dir| dir.is_dir())
                    .filter(|_| !is_far_config)
                    .map(Path::to_owned),
            );
        }
        for dir in self.watched.difference(&wanted) {
            let _ = self.notifier.unwatch(dir);
        }
        for dir in wanted
            .iter()
            .filter(|dir| again || !self.watched.contains(*dir))
        {
            match self.notifier.watch(dir, RecursiveMode::NonRecursive) {
                Err(error) if dir.is_dir() => self.engine.emit(crate::Event::Warning(&format!(
                    "cannot watch `{}`: {error}",
                    dir.display()
                ))),
                _ => {}
            }
        }
        self.watched = wanted;
    }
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
