//! Gets the shader crate linked by one route or another.

use super::cache::LinkCache;
use super::collect::{self, BackendOutput, LinkedFile};
use super::jobs::Panics;
use super::sliced::{SlicedLink, Stop};
use super::{libraries, route};
use crate::compile::StateDir;
use crate::compile::flags::{codegen_flag, link_arguments};
use crate::compile::prepare::Prepared;
use crate::compile::replay::{self, RustcOutput};
use crate::fingerprint::dep_info::DepInfo;
use crate::resolve::Plan;
use crate::util::{Context, Event, Result, files};
use gpu_kiln_spirv::Lines;
use std::path::{Path, PathBuf};

/// The cache's key for the note that the backend's objects cannot be read.
const UNKNOWN_BACKEND: &str = "unknown backend";

/// One link of one shader crate.
pub(crate) struct Link<'a> {
    pub(super) context: &'a Context,
    pub(super) plan: &'a Plan,
    pub(super) prepared: &'a Prepared,
    pub(super) state: &'a StateDir,
    /// The cache in the target directory.
    pub(super) cache: LinkCache,
    /// The cache of all projects, for the indexes of the libraries that they share.
    pub(super) shared_cache: LinkCache,
    /// Chooses the entry points to link, by name. A crate that is linked whole gets them all.
    pub wanted: &'a (dyn Fn(&str) -> bool + Sync),
}

/// A crate's linked modules, and its own unlinked ones.
pub(crate) struct Linked {
    pub(super) files: Vec<LinkedFile>,
    pub(super) objects: Vec<Vec<u8>>,
    pub(super) panics: Panics,
    /// Whether the objects are from the recorded call, and so its dep-info is at hand.
    is_replayed: bool,
    /// Whether the module was merged for hot reload, and so is not what any other build gives.
    pub is_merged: bool,
}

impl<'a> Link<'a> {
    pub(crate) fn new(
        context: &'a Context,
        plan: &'a Plan,
        prepared: &'a Prepared,
        state: &'a StateDir,
    ) -> Self {
        Self {
            context,
            plan,
            prepared,
            state,
            cache: LinkCache::new(prepared.ignored.generated.join("slices")),
            shared_cache: LinkCache::new(prepared.shared_dir.join("indexes")),
            wanted: &|_| true,
        }
    }

    fn out_dir(&self) -> PathBuf {
        self.state.dir.join("out")
    }

    /// What the crate's last compile read. rustc writes this before it generates code, so a failed
    /// compile often has it too.
    pub(crate) fn dep_info(&self) -> Option<DepInfo> {
        let path = files::list(&self.out_dir())
            .into_iter()
            .find(|path| files::name(path).ends_with(".d"))?;
        Some(DepInfo::parse(&std::fs::read_to_string(path).ok()?))
    }

    /// Compiles the crate by its recorded call, and links it. The warnings are added to `shown`.
    /// If a link is slow, `on_unoptimised` gets a valid result sooner.
    pub(crate) fn run(
        &self,
        shown: &mut Vec<String>,
        on_unoptimised: Option<&dyn Fn(Linked)>,
    ) -> Result<Linked> {
        let Self {
            context,
            plan,
            prepared,
            ..
        } = *self;
        let flags = route::linker_flags(&prepared.call.args);
        let reason = match route::choose(
            &plan.settings,
            &context.options,
            &prepared.built_with.backend,
            &flags,
        ) {
            Err(reason) => reason.to_owned(),
            Ok(_) if self.cache.get::<()>(&UNKNOWN_BACKEND).is_some() => {
                gpu_kiln_spirv::Error::UnknownBackend.to_string()
            }
            Ok(lines) => match self.by_slices(lines, &flags, shown, on_unoptimised) {
                Ok(linked) => return Ok(linked),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Unsupported(reason)) => reason,
                Err(Stop::Unreadable(error)) => self.recover_from(&error)?,
            },
        };
        context.emit(Event::Detail(
            "Unsliced",
            &format!("`{}` is linked whole: {reason}", plan.package.name),
        ));
        let flags = Vec::from_iter(codegen_flag(&link_arguments(&plan.settings)));
        let compile = || replay::run(context, prepared, &flags, &self.out_dir());
        context
            .timed("compiling and linking", &plan.package.name, compile)?
            .report(context, plan, prepared, shown)?;
        self.read_output(&BackendOutput::find(&self.out_dir())?, true)
    }

    fn by_slices(
        &self,
        lines: Lines,
        flags: &[String],
        shown: &mut Vec<String>,
        on_unoptimised: Option<&dyn Fn(Linked)>,
    ) -> Result<Linked, Stop> {
        let Self {
            context,
            plan,
            prepared,
            ..
        } = *self;
        let front_end = &self.compile_only()?;
        if !front_end.status.success() {
            front_end.report(context, plan, prepared, shown)?;
        }
        let objects = collect::objects(&self.out_dir(), "")?;
        let panics = match self.ships_repaired_spirv() {
            true => Panics::Defer,
            false => Panics::Exit,
        };
        let link = SlicedLink {
            link: self,
            lines,
            panics: &panics,
            flags,
            dep_info: &self.dep_info().unwrap_or_default(),
            front_end,
            objects: &objects,
        };
        let linked = |files, is_merged| Linked {
            files,
            objects: objects.clone(),
            panics: panics.clone(),
            is_replayed: true,
            is_merged,
        };
        let deliver = |files| {
            if let Some(deliver) = on_unoptimised {
                deliver(linked(files, false));
            }
        };
        let (files, is_merged) = link.run(shown, on_unoptimised.and(Some(&deliver)))?;
        Ok(linked(files, is_merged))
    }

    /// Repeats the recorded call, without its link.
    fn compile_only(&self) -> Result<RustcOutput> {
        let flags = codegen_flag(&link_arguments(&self.plan.settings)).into_iter();
        let flags = Vec::from_iter(flags.chain(["-Zno-link".to_owned()]));
        let compile = || replay::run(self.context, self.prepared, &flags, &self.out_dir());
        (self.context).timed("compiling", &self.plan.package.name, compile)
    }

    /// Links the crate of `linked` once more, by slices whatever its route was, and shows nothing.
    /// Returns `None` if it cannot be sliced, as with a backend older than 0.10.
    pub(super) fn link_again(
        &self,
        linked: &Linked,
        panics: Panics,
    ) -> Result<Option<Vec<LinkedFile>>> {
        let (mut context, mut plan, mut prepared) = (
            self.context.silent(),
            self.plan.clone(),
            self.prepared.clone(),
        );
        context.options.hot_reload = linked.is_merged;
        if !linked.is_replayed {
            // On the plain route, the recorded call has the link's arguments already.
            let own = codegen_flag(&link_arguments(&plan.settings));
            prepared.call.args.retain(|arg| Some(arg) != own.as_ref());
        }
        let flags = route::linker_flags(&prepared.call.args);
        let mut lines = route::lines(&plan.settings, &flags);
        if matches!(panics, Panics::DeferWithLines(_)) {
            (plan.settings.multimodule, lines) = (true, Lines::Keep);
            plan.settings.shader_panic_strategy =
                crate::config::settings::PanicStrategy::SilentExit;
        }
        if !route::has_slices(&prepared.built_with.backend) {
            return Ok(None);
        }
        let link = Link::new(&context, &plan, &prepared, self.state);
        if !linked.is_replayed {
            link.compile_only()?;
        }
        let sliced = SlicedLink {
            link: &link,
            lines,
            panics: &panics,
            flags: &flags,
            dep_info: &link.dep_info().unwrap_or_default(),
            front_end: &RustcOutput::default(),
            objects: &linked.objects,
        };
        match sliced.run(&mut Vec::new(), None) {
            Ok((files, _)) => Ok(Some(files)),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::Unsupported(_) | Stop::Unreadable(_)) => Ok(None),
        }
    }

    /// Spares the next build the same failure. Returns it in words.
    fn recover_from(&self, error: &gpu_kiln_spirv::Error) -> Result<String> {
        match error {
            gpu_kiln_spirv::Error::UnknownBackend => self.cache.put(&UNKNOWN_BACKEND, &(), b"")?,
            gpu_kiln_spirv::Error::DamagedIndex => {
                libraries::forget(self, &self.dep_info().unwrap_or_default())
            }
            _ => {}
        }
        Ok(error.to_string())
    }

    /// Reads what cargo linked itself. `result` is the backend's `.spv.json`.
    pub(crate) fn read(&self, result: &Path) -> Result<Linked> {
        self.read_output(&BackendOutput::read(result)?, false)
    }

    fn read_output(&self, output: &BackendOutput, is_replayed: bool) -> Result<Linked> {
        let mut files = output.files(self.plan)?;
        files.iter_mut().for_each(|file| self.normalise(file));
        Ok(Linked {
            files,
            objects: output.objects()?,
            panics: Panics::Exit,
            is_replayed,
            is_merged: false,
        })
    }

    /// Gives a module the form that it has on every route. A pass that does not apply, as none does
    /// to WGSL, leaves it as it is.
    pub(super) fn normalise(&self, file: &mut LinkedFile) {
        let settings = &self.plan.settings;
        let passes = [
            (
                settings.debug_info() == crate::config::settings::DebugInfo::None,
                gpu_kiln_spirv::strip_debug_info as fn(&[u8]) -> _,
            ),
            (settings.multimodule, gpu_kiln_spirv::canonical),
        ];
        for (_, pass) in passes
            .iter()
            .filter(|(applies, _)| *applies && !self.context.options.as_first_release)
        {
            if let Ok(content) = pass(&file.content) {
                file.content = content;
            }
        }
    }
}
