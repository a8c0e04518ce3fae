//! Runs the repairs on linked modules.

use crate::link::Module;
use crate::link::assemble::{Link, Linked};
use crate::link::jobs::Panics;
use crate::util::{Error, ErrorKind, Result, hash};
use gpu_kiln_spirv::has_collective_operation;

impl Link<'_> {
    /// Whether any output is repaired: WGSL always is, and SPIR-V if `runs-on` asks for it.
    pub(in crate::link) fn repairs(&self) -> bool {
        let settings = &self.plan.settings;
        (settings.repairs_spirv() || settings.emits(crate::config::settings::Format::Wgsl))
            && !self.context.options.as_first_release
    }

    /// The repaired form of the `modules` that were made from `linked`.
    pub(in crate::link) fn repaired(
        &self,
        linked: &Linked,
        modules: &[Module],
    ) -> Result<Vec<Module>> {
        let mut code = modules.iter().filter_map(|module| module.spirv.as_deref());
        let needs_link = linked.panics == Panics::Exit
            && code.any(|spirv| has_collective_operation(spirv) == Ok(true));
        let deferred = needs_link.then(|| self.link_again(linked, Panics::Defer));
        let mut modules = match deferred.transpose()?.flatten() {
            Some(files) => self.modules(files)?,
            None => modules.to_vec(),
        };
        for spirv in modules.iter_mut().filter_map(|it| it.spirv.as_mut()) {
            *spirv = self.repair(spirv)?;
        }
        Ok(modules)
    }

    pub(super) fn repair(&self, spirv: &[u8]) -> Result<Vec<u8>> {
        // This changes the layouts that fit the module, so only `runs-on` turns it on.
        let narrows_images = self.plan.settings.repairs_spirv();
        let key = ("repair", narrows_images, hash::bytes(spirv));
        if let Some(((), repaired)) = self.cache.get(&key) {
            return Ok(repaired);
        }
        let repaired =
            gpu_kiln_spirv::repair(spirv).and_then(|it| gpu_kiln_spirv::separate_handles(&it));
        let mut repaired =
            (repaired.and_then(|it| gpu_kiln_spirv::split_varyings(&it))).map_err(|error| {
                let message = format!(
                    "could not repair `{}` for wgpu and browsers: {error}",
                    self.plan.package.name
                );
                Error::new(ErrorKind::Compile, message)
            })?;
        if narrows_images {
            repaired = gpu_kiln_interface::narrow_image_access(&repaired)?;
        }
        self.cache.put(&key, &(), &repaired)?;
        Ok(repaired)
    }
}
