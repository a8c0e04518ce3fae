//! Turns linked files into [`Shaders`]: repairs and checks them, and derives their interface and WGSL.

use super::assemble::{Link, Linked};
use super::collect::LinkedFile;
use super::{EntryPoint, Module, Origin, Shaders, libraries, paths, wgsl};
use crate::fingerprint::Inputs;
use crate::util::{Error, ErrorKind, Result, hash};
use gpu_kiln_interface::{Interface, entry_points};

impl Link<'_> {
    /// Makes the modules, with their interface and their WGSL. The warnings are added to `shown`.
    pub(crate) fn shaders(
        &self,
        mut linked: Linked,
        inputs: Inputs,
        shown: &mut Vec<String>,
    ) -> Result<Shaders> {
        let (context, settings, name) =
            (self.context, &self.plan.settings, &self.plan.package.name);
        let mut modules = self.modules(std::mem::take(&mut linked.files))?;
        let repair = || context.timed("repairing", name, || self.repaired(&linked, &modules));
        let mut repaired = self.repairs().then(repair).transpose()?;
        // From here on, `repaired` is set only if it is not what is shipped as SPIR-V.
        if let Some(repaired) = repaired.take_if(|_| self.ships_repaired_spirv()) {
            modules = repaired;
        }
        let mut reflected = context.timed("reflecting", name, || {
            self.interface(&modules, &linked.objects)
        });
        if let Ok(interface) = &mut reflected {
            let all = modules.iter_mut().chain(repaired.iter_mut().flatten());
            self.add_reports(all, interface, shown)?;
        }
        let mut shaders = Shaders {
            modules,
            interface: Interface::default(),
            inputs,
            built_with: self.prepared.built_with.clone(),
            origin: Origin::Compiled,
        };
        if let (true, Ok(interface)) = (self.repairs(), &reflected) {
            let repaired = repaired.as_ref().unwrap_or(&shaders.modules);
            context.timed("checking", name, || {
                self.check_platforms(&linked, repaired, interface, shown)
            })?;
        }
        if settings.emits(crate::config::settings::Format::Wgsl) {
            let mut translated = repaired.unwrap_or_else(|| shaders.modules.clone());
            let all = reflected
                .iter()
                .flat_map(|interface| &interface.entry_points);
            let with_subgroups: Vec<&String> = (all.filter(|it| {
                it.usage.subgroups && settings.runs_on(crate::config::settings::Platform::Web)
            }))
            .map(|it| &it.name)
            .collect();
            let has_subgroups =
                |own: &[EntryPoint]| own.iter().any(|it| with_subgroups.contains(&&it.name));
            let translate = |(module, shipped): (&mut Module, &Module)| {
                self.add_wgsl(module).map_err(|error| {
                    self.name_failing_entry_points(module, error)
                        .attach(shaders.clone())
                })?;
                if let (Some(text), true) = (&mut module.wgsl, has_subgroups(&module.entry_points))
                {
                    wgsl::enable_subgroups(text);
                }
                module.spirv = shipped
                    .spirv
                    .clone()
                    .filter(|_| settings.emits(crate::config::settings::Format::Spirv));
                Result::<()>::Ok(())
            };
            context.timed("translating", name, || {
                (translated.iter_mut().zip(&shaders.modules)).try_for_each(translate)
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

    /// Whether no output needs the modules as they are without repairs.
    pub(super) fn ships_repaired_spirv(&self) -> bool {
        let settings = &self.plan.settings;
        self.repairs()
            && (settings.repairs_spirv() || !settings.emits(crate::config::settings::Format::Spirv))
    }

    pub(super) fn modules(&self, mut files: Vec<LinkedFile>) -> Result<Vec<Module>> {
        let (plan, settings) = (self.plan, &self.plan.settings);
        let mut contents: Vec<Vec<u8>> = files
            .iter_mut()
            .map(|file| std::mem::take(&mut file.content))
            .collect();
        if settings.multimodule && !self.context.options.as_first_release {
            gpu_kiln_spirv::unite_capabilities(&mut contents)
                .map_err(|error| Error::new(ErrorKind::Compile, error.to_string()))?;
        }
        let prefixes = paths::Prefixes::new(plan, &self.prepared.library_dir);
        let module = |(file, content): (LinkedFile, Vec<u8>)| {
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
    fn interface(&self, modules: &[Module], own: &[Vec<u8>]) -> Result<Interface> {
        let mut of_libraries = Vec::new();
        let count = |module: &Vec<u8>| entry_points(module).map_or(0, |found| found.len());
        if own.iter().map(count).sum::<usize>()
            < modules.iter().map(|module| module.entry_points.len()).sum()
        {
            for library in &self.prepared.libraries {
                of_libraries.extend(
                    libraries::read_members(library)?
                        .into_iter()
                        .filter(|member| count(member) > 0),
                );
            }
        }
        let unlinked: Vec<&[u8]> = own.iter().chain(&of_libraries).map(Vec::as_slice).collect();
        let linked: Vec<&[u8]> = modules
            .iter()
            .filter_map(|module| module.spirv.as_deref())
            .collect();
        let mut interface = Interface::declared(&unlinked, &linked)?;
        if self.plan.settings.repairs_spirv() {
            interface.narrow_unused_images();
        }
        Ok(interface)
    }

    /// Adds the module's WGSL, from the cache if it has been translated before.
    fn add_wgsl(&self, module: &mut Module) -> Result<()> {
        let Some(spirv) = module.spirv.as_deref() else {
            return Ok(());
        };
        let key = (
            "wgsl",
            wgsl::translator(),
            self.repairs(),
            hash::bytes(spirv),
        );
        if let Some((entry_points, text)) = self.cache.get(&key) {
            (module.entry_points, module.wgsl) = (entry_points, String::from_utf8(text).ok());
            return Ok(());
        }
        wgsl::add_to(module, self.repairs())?;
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
            let mut linked = link.run(&mut Vec::new(), None)?;
            let modules = link.modules(std::mem::take(&mut linked.files))?;
            let mut modules = link.repaired(&linked, &modules)?;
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
