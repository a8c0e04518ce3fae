//! Turns linked files into [`Shaders`]: finishes and checks them, and derives their interface and WGSL.

use super::collect::LinkedFile;
use super::crate_build::CrateBuild;
use super::description::Link;
use super::shaders::{Module, Origin, Shaders};
use super::slices::{Group, Slicer};
use super::{finish, libraries, platforms, wgsl};
use crate::compile::Messages;
use crate::config::settings::{Format, Platform};
use crate::util::{Error, ErrorKind, Result};
use gpu_kiln_interface::{Interface, entry_points};

/// How a crate was linked, and the means to link it in another way.
pub(super) struct Linked<'a> {
    pub build: &'a CrateBuild<'a>,
    pub link: &'a Link,
    /// The crate's own unlinked modules.
    pub objects: &'a [Vec<u8>],
    /// A crate that was linked whole has no slicer and no groups.
    pub slicer: Option<&'a Slicer<'a>>,
    pub groups: &'a [Group],
    /// Whether the files are parts, which are merged into one module.
    pub is_merged: bool,
}

impl Linked<'_> {
    /// The shaders of the linked `files`.
    pub(super) fn shaders(&self, files: &[LinkedFile], messages: &Messages<'_>) -> Result<Shaders> {
        let (build, settings) = (self.build, &self.build.plan.settings);
        let repairs_all = settings.repairs_all_modules();
        let (mut modules, mut parts) = self.modules(files, repairs_all)?;
        // WGSL is always made from repaired modules.
        let mut for_wgsl = None;
        if settings.emits(Format::Wgsl) && !repairs_all {
            let repaired = self.modules(&self.with_deferred_panics(files)?, true)?;
            (for_wgsl, parts) = (Some(repaired.0), repaired.1);
        }
        let mut interface = build.timed("reflecting", || self.interface(&modules));
        if let (true, Ok(interface)) = (settings.reports(), &mut interface) {
            let all = modules.iter_mut().chain(for_wgsl.iter_mut().flatten());
            finish::add_reports(build, all, interface, messages)?;
            parts = None;
        }
        if let (true, Ok(interface)) = (repairs_all || for_wgsl.is_some(), &interface) {
            // The verdict on each part is cached, so an edit has only its own part checked.
            let repaired = parts.as_ref().or(for_wgsl.as_ref()).unwrap_or(&modules);
            let relinker = self.slicer.map(|slicer| (slicer, self.link));
            let check = || platforms::check(build, relinker, repaired, interface, messages);
            build.timed("checking", check)?;
        }

        let mut shaders = Shaders {
            modules,
            interface: Interface::default(),
            inputs: build.inputs(),
            built_with: build.prepared.built_with.clone(),
            origin: Origin::Compiled,
        };
        if settings.emits(Format::Wgsl) {
            let repaired = for_wgsl.unwrap_or_else(|| shaders.modules.clone());
            let translate = || self.translate(repaired, &shaders.modules, interface.as_ref().ok());
            match build.timed("translating", translate) {
                Ok(modules) => shaders.modules = modules,
                Err(error) => return Err(error.attach(shaders)),
            }
        }
        match interface {
            Ok(interface) => Ok(Shaders {
                interface,
                ..shaders
            }),
            Err(error) => {
                let doing = "could not read the shader's interface";
                Err(error.context(ErrorKind::Interface, doing).attach(shaders))
            }
        }
    }

    /// The finished modules, and the parts if they were merged.
    fn modules(
        &self,
        files: &[LinkedFile],
        repair: bool,
    ) -> Result<(Vec<Module>, Option<Vec<Module>>)> {
        let phase = if repair { "repairing" } else { "finishing" };
        let mut modules =
            (self.build).timed(phase, || finish::modules(self.build, files, repair))?;
        if self.is_merged {
            return Ok((vec![finish::merged(self.build, &modules)?], Some(modules)));
        }
        modules.sort_by_cached_key(|module| format!("{}.spv", module.name));
        Ok((modules, None))
    }

    /// The `files`, linked again if that can defer a panic.
    fn with_deferred_panics(&self, files: &[LinkedFile]) -> Result<Vec<LinkedFile>> {
        let is_affected =
            |file: &LinkedFile| gpu_kiln_spirv::has_collective_operation(&file.content) == Ok(true);
        let link = self.link.deferring_panics(&self.build.plan.settings);
        match self.slicer.filter(|_| files.iter().any(is_affected)) {
            Some(slicer) => slicer.link_again(&link, self.groups),
            None => Ok(files.to_vec()),
        }
    }

    /// The declared interface. Linking merges and drops declarations, so it is read from the
    /// unlinked modules: the crate's own, and those of dependencies that have entry points.
    fn interface(&self, modules: &[Module]) -> Result<Interface> {
        let count = |module: &Vec<u8>| entry_points(module).map_or(0, |found| found.len());
        let linked_count = modules.iter().map(|module| module.entry_points.len()).sum();
        let mut of_libraries = Vec::new();
        if self.objects.iter().map(count).sum::<usize>() < linked_count {
            for library in &self.build.prepared.libraries {
                let members = libraries::read_members(library)?.into_iter();
                of_libraries.extend(members.filter(|member| count(member) > 0));
            }
        }
        let unlinked = Vec::from_iter(self.objects.iter().chain(&of_libraries).map(Vec::as_slice));
        let linked = Vec::from_iter(modules.iter().filter_map(|module| module.spirv.as_deref()));
        let mut interface = Interface::declared(&unlinked, &linked)?;
        if self.build.plan.settings.repairs_spirv() {
            interface.narrow_unused_images();
        }
        Ok(interface)
    }

    /// Gives each `repaired` module its WGSL, and the SPIR-V of `shipped` if that is emitted.
    fn translate(
        &self,
        mut repaired: Vec<Module>,
        shipped: &[Module],
        interface: Option<&Interface>,
    ) -> Result<Vec<Module>> {
        let settings = &self.build.plan.settings;
        let declared = interface.iter().flat_map(|it| &it.entry_points);
        let with_subgroups =
            declared.filter(|it| it.usage.subgroups && settings.runs_on(Platform::Web));
        let with_subgroups = Vec::from_iter(with_subgroups.map(|it| &it.name));
        for (module, shipped) in repaired.iter_mut().zip(shipped) {
            wgsl::add_to(module, &self.build.cache)
                .map_err(|error| self.name_failing_entry_points(module, error))?;
            let has_subgroups = with_subgroups
                .iter()
                .any(|name| module.has_entry_point(name));
            if let (Some(text), true) = (&mut module.wgsl, has_subgroups) {
                wgsl::enable_subgroups(text);
            }
            module.spirv = (shipped.spirv.clone()).filter(|_| settings.emits(Format::Spirv));
        }
        Ok(repaired)
    }

    /// Names the entry points that naga fails on. It reads a module as a whole, so a module with
    /// several is linked again, into one for each.
    fn name_failing_entry_points(&self, module: &Module, error: Error) -> Error {
        if error.kind() != ErrorKind::Wgsl {
            return error;
        }
        let failing_apart = |slicer: &Slicer<'_>| {
            let link = self.link.deferring_panics(&self.build.plan.settings);
            let groups = slicer.apart(|name| module.has_entry_point(name));
            let files = slicer.link_again(&link, &groups).ok()?;
            let mut modules = finish::modules(self.build, &files, true).ok()?;
            modules.retain_mut(|module| wgsl::add_to(module, &self.build.cache).is_err());
            Some(modules).filter(|modules| !modules.is_empty())
        };
        let failing = self.slicer.and_then(failing_apart);
        let failing = failing.as_deref().unwrap_or(std::slice::from_ref(module));
        let entries = failing.iter().flat_map(|module| &module.entry_points);
        let names = Vec::from_iter(entries.map(|entry| format!("`{}`", entry.name)));
        let plural = if names.len() == 1 { "" } else { "s" };
        error
            .context(ErrorKind::Wgsl, format!("could not translate the entry point{plural} {} to WGSL", names.join(", ")))
            .with_help("the SPIR-V was built; WGSL lacks some of its stages and features, so put such code behind a cargo feature or in another crate")
    }
}
