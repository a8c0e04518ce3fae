//! Gets the shader crate linked by one route or another, and turns the result into [`Shaders`].

use super::cache::LinkCache;
use super::collect::{self, BackendOutput, LinkedFile};
use super::sliced::{SlicedLink, Stop};
use super::{EntryPoint, Module, Origin, Shaders, libraries, paths, route, wgsl};
use crate::compile::flags::{codegen_flag, link_arguments};
use crate::compile::prepare::Prepared;
use crate::compile::{StateDir, replay};
use crate::fingerprint::Inputs;
use crate::fingerprint::dep_info::DepInfo;
use crate::resolve::Plan;
use crate::util::{Context, Error, ErrorKind, Event, Result, files, hash};
use gpu_kiln_interface::{Interface, entry_points};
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
}

/// A crate's linked modules, and its own unlinked ones.
pub(crate) struct Linked {
    files: Vec<LinkedFile>,
    objects: Vec<Vec<u8>>,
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
        self.read_output(&BackendOutput::find(&self.out_dir())?)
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
        let no_link = Vec::from_iter(
            codegen_flag(&link_arguments(&plan.settings))
                .into_iter()
                .chain(["-Zno-link".to_owned()]),
        );
        let compile = || replay::run(context, prepared, &no_link, &self.out_dir());
        let front_end = &context.timed("compiling", &plan.package.name, compile)?;
        if !front_end.status.success() {
            front_end.report(context, plan, prepared, shown)?;
        }
        let (objects, dep_info) = (
            collect::objects(&self.out_dir(), "")?,
            &self.dep_info().unwrap_or_default(),
        );
        let link = SlicedLink {
            link: self,
            lines,
            flags,
            dep_info,
            front_end,
            objects: &objects,
        };
        let deliver = |files| {
            if let Some(deliver) = on_unoptimised {
                deliver(Linked {
                    files,
                    objects: objects.clone(),
                    is_merged: false,
                });
            }
        };
        let (files, is_merged) = link.run(shown, on_unoptimised.and(Some(&deliver)))?;
        Ok(Linked {
            files,
            objects,
            is_merged,
        })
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
        self.read_output(&BackendOutput::read(result)?)
    }

    fn read_output(&self, output: &BackendOutput) -> Result<Linked> {
        let mut files = output.files(self.plan)?;
        files.iter_mut().for_each(|file| self.normalise(file));
        Ok(Linked {
            files,
            objects: output.objects()?,
            is_merged: false,
        })
    }

    /// Gives a module the form that it has on every route. A pass that does not apply, as none does
    /// to WGSL, leaves it as it is.
    pub(super) fn normalise(&self, file: &mut LinkedFile) {
        let settings = &self.plan.settings;
        let passes = [
            (
                settings.strips_debug_info(),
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

    /// Makes the modules, with their interface and their WGSL.
    pub(crate) fn shaders(&self, linked: Linked, inputs: Inputs) -> Result<Shaders> {
        let (settings, name) = (&self.plan.settings, &self.plan.package.name);
        let mut shaders = Shaders {
            modules: self.modules(linked.files)?,
            interface: Interface::default(),
            inputs,
            built_with: self.prepared.built_with.clone(),
            origin: Origin::Compiled,
        };
        let mut reflected = self.context.timed("reflecting", name, || {
            self.interface(&shaders.modules, linked.objects)
        });
        if let Ok(interface) = &mut reflected {
            self.add_reports(&mut shaders.modules, interface)?;
        }
        if settings.emits("wgsl") {
            let mut translated = shaders.modules.clone();
            let translate = |module: &mut Module| {
                self.add_wgsl(module).map_err(|error| {
                    self.name_failing_entry_points(module, error)
                        .attach(shaders.clone())
                })?;
                module.spirv.take_if(|_| !settings.emits("spirv"));
                Result::<()>::Ok(())
            };
            self.context.timed("translating", name, || {
                translated.iter_mut().try_for_each(translate)
            })?;
            shaders.modules = translated;
        }
        match reflected {
            Ok(interface) => Ok(Shaders {
                interface,
                ..shaders
            }),
            Err(error) => Err(error
                .context(
                    ErrorKind::Interface,
                    "could not read the shader's interface",
                )
                .attach(shaders)),
        }
    }

    fn modules(&self, mut files: Vec<LinkedFile>) -> Result<Vec<Module>> {
        let (plan, settings) = (self.plan, &self.plan.settings);
        let mut contents: Vec<Vec<u8>> = files
            .iter_mut()
            .map(|file| std::mem::take(&mut file.content))
            .collect();
        if settings.multimodule
            && !settings.targets_wgsl()
            && !self.context.options.as_first_release
        {
            gpu_kiln_spirv::unite_capabilities(&mut contents)
                .map_err(|error| Error::new(ErrorKind::Compile, error.to_string()))?;
        }
        let prefixes = paths::Prefixes::new(plan, &self.prepared.library_dir);
        let module = |(file, content): (LinkedFile, Vec<u8>)| {
            if settings.targets_wgsl() {
                let text = String::from_utf8_lossy(&content).into_owned();
                let entry_points = wgsl::entry_points(&text, &file.entry_points)?;
                return Ok(Module {
                    name: file.name,
                    spirv: None,
                    wgsl: Some(text),
                    entry_points,
                });
            }
            let entry_points =
                entry_points(&content)?
                    .into_iter()
                    .map(|(stage, name)| EntryPoint {
                        name,
                        stage,
                        wgsl_name: None,
                    });
            Ok(Module {
                name: file.name,
                entry_points: entry_points.collect(),
                spirv: Some(prefixes.remap(content)),
                wgsl: None,
            })
        };
        files.into_iter().zip(contents).map(module).collect()
    }

    /// The declared interface. Linking merges and drops declarations, so it is read from the
    /// unlinked modules: the crate's own, and those of dependencies that have entry points.
    fn interface(&self, modules: &[Module], mut unlinked: Vec<Vec<u8>>) -> Result<Interface> {
        let count = |module: &Vec<u8>| entry_points(module).map_or(0, |found| found.len());
        if unlinked.iter().map(count).sum::<usize>()
            < modules.iter().map(|module| module.entry_points.len()).sum()
        {
            for library in &self.prepared.libraries {
                unlinked.extend(
                    libraries::read_members(library)?
                        .into_iter()
                        .filter(|member| count(member) > 0),
                );
            }
        }
        let unlinked: Vec<&[u8]> = unlinked.iter().map(Vec::as_slice).collect();
        let linked: Vec<&[u8]> = modules
            .iter()
            .filter_map(|module| module.spirv.as_deref())
            .collect();
        Ok(Interface::declared(&unlinked, &linked)?)
    }

    /// Adds the module's WGSL, from the cache if it has been translated before.
    fn add_wgsl(&self, module: &mut Module) -> Result<()> {
        let Some(spirv) = module.spirv.as_deref() else {
            return Ok(());
        };
        // Another program may have been built with another version of naga.
        let program = std::env::current_exe()
            .ok()
            .and_then(|path| files::size_and_time(&path));
        let key = ("wgsl", program, hash::bytes(spirv));
        if let Some((entry_points, text)) = self.cache.get(&key) {
            (module.entry_points, module.wgsl) = (entry_points, String::from_utf8(text).ok());
            return Ok(());
        }
        wgsl::add_to(module)?;
        self.cache.put(
            &key,
            &module.entry_points,
            module.wgsl.as_deref().unwrap_or_default().as_bytes(),
        )
    }

    /// Names the entry points that naga fails on. It reads a module as a whole, so a module with
    /// several is linked again, into one for each.
    fn name_failing_entry_points(&self, module: &Module, error: Error) -> Error {
        if error.kind() != ErrorKind::Wgsl {
            return error;
        }
        let split = || -> Result<Vec<Module>> {
            let (context, mut plan, mut prepared) = (
                self.context.silent(),
                self.plan.clone(),
                self.prepared.clone(),
            );
            plan.settings.multimodule = true;
            // On the plain route, the recorded call has the link's arguments already.
            prepared
                .call
                .args
                .retain(|arg| !arg.starts_with("-Cllvm-args="));
            let link = Link::new(&context, &plan, &prepared, self.state);
            let mut modules = link.modules(link.run(&mut Vec::new(), None)?.files)?;
            modules.retain_mut(|module| link.add_wgsl(module).is_err());
            Ok(modules)
        };
        let failing = (module.entry_points.len() > 1)
            .then(split)
            .and_then(Result::ok)
            .filter(|modules| !modules.is_empty());
        let entries = failing
            .as_deref()
            .unwrap_or(std::slice::from_ref(module))
            .iter()
            .flat_map(|module| &module.entry_points);
        let names: Vec<String> = entries.map(|entry| format!("`{}`", entry.name)).collect();
        let noun = if names.len() == 1 {
            "entry point"
        } else {
            "entry points"
        };
        error
            .context(ErrorKind::Wgsl, format!("could not translate the {noun} {} to WGSL", names.join(", ")))
            .with_help("the SPIR-V was built; WGSL lacks some of its stages and features, so put such code behind a cargo feature or in another crate")
    }
}
